// The type in which a file stores a mosaic's samples.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "subpix/mosaic.h"

namespace subpix::io {

struct StoredType {
  /// The values are NumPy's letters.
  enum class Kind : char { unsigned_integer = 'u', signed_integer = 'i', floating_point = 'f' };

  Kind kind;
  Index bytes;
};

/// Throws InputError if the samples are complex.
[[nodiscard]] StoredType stored_type(const MosaicShape& shape);

[[nodiscard]] inline Index stored_block_bytes(const MosaicShape& shape) {
  return shape.block * shape.block * shape.samples * stored_type(shape).bytes;
}

/// Returns a block's samples as they are stored. They lie in `scratch` if they had to be converted.
[[nodiscard]] std::span<const std::byte> to_stored(const MosaicShape& shape, const void* pixels,
                                                   std::vector<std::byte>& scratch);
/// Converts a block's stored samples back to the mosaic's type.
void from_stored(const MosaicShape& shape, std::span<const std::byte> stored, void* pixels);

}  // namespace subpix::io
