// The compression that OME-TIFF and OME-Zarr share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace subpix::io {

/// This level is the fastest. Noise fills a microscope's low bits, so higher levels gain little.
inline constexpr int kDeflateLevel = 1;

/// TIFF wraps the stream as zlib. Zarr takes gzip, since not every reader of OME-Zarr knows zlib.
enum class Wrapper : std::uint8_t { zlib, gzip };

[[nodiscard]] std::vector<std::byte> deflated(std::span<const std::byte> bytes, Wrapper wrapper);

/// Throws Error unless the stream fills `out` exactly.
void inflate(std::span<const std::byte> stream, std::span<std::byte> out, Wrapper wrapper);

}  // namespace subpix::io
