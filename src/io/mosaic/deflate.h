// The compression that OME-TIFF and OME-Zarr share.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace subpix::io {

/// The fastest. Noise fills a microscope's low bits, so higher levels gain little.
inline constexpr int kDeflateLevel = 1;

/// A zlib stream.
[[nodiscard]] std::vector<std::byte> deflated(std::span<const std::byte> bytes);

/// Throws Error unless the stream fills `out` exactly.
void inflate(std::span<const std::byte> stream, std::span<std::byte> out);

}  // namespace subpix::io
