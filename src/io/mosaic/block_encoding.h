// How OME-TIFF and OME-Zarr encode a mosaic's blocks: the type of their samples, and their compression.
#pragma once

#include <gdal.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "subpix/mosaic.h"

namespace subpix::io {

/// Throws InputError if the samples are complex.
[[nodiscard]] GDALDataType stored_type(const MosaicShape& shape);

/// Returns NumPy's letter for a real type: 'f' for floating point, 'i' if it is signed, and else 'u'.
[[nodiscard]] inline char numpy_kind(GDALDataType type) {
  return GDALDataTypeIsFloating(type) != 0 ? 'f' : GDALDataTypeIsSigned(type) != 0 ? 'i' : 'u';
}

[[nodiscard]] inline Index stored_block_bytes(const MosaicShape& shape) {
  return shape.block * shape.block * shape.samples * GDALGetDataTypeSizeBytes(stored_type(shape));
}

/// Returns a block's samples as they are stored. They lie in `scratch` if they had to be converted.
[[nodiscard]] std::span<const std::byte> to_stored(const MosaicShape& shape, const void* pixels,
                                                   std::vector<std::byte>& scratch);
/// Converts a block's stored samples back to the mosaic's type.
void from_stored(const MosaicShape& shape, std::span<const std::byte> stored, void* pixels);

/// This level is the fastest. Noise fills a microscope's low bits, so higher levels gain little.
inline constexpr int kDeflateLevel = 1;

/// TIFF wraps the stream as zlib. Zarr takes gzip, since not every reader of OME-Zarr knows zlib.
enum class Wrapper : std::uint8_t { zlib, gzip };

[[nodiscard]] std::vector<std::byte> deflated(std::span<const std::byte> bytes, Wrapper wrapper);

/// Throws Error unless the stream fills `out` exactly.
void inflate(std::span<const std::byte> stream, std::span<std::byte> out, Wrapper wrapper);

}  // namespace subpix::io
