#include "io/mosaic/stored_type.h"

#include <gdal.h>

#include <cstring>

#include "subpix/error.h"

namespace subpix::io {
namespace {

GDALDataType integer_type(const MosaicShape& shape) {
  return shape.integers == WideIntegers::int32 ? GDT_Int32 : GDT_UInt32;
}

}  // namespace

StoredType stored_type(const MosaicShape& shape) {
  using enum StoredType::Kind;
  if (is_complex(shape.type)) throw InputError("a mosaic takes real samples");
  if (shape.integers != WideIntegers::none)
    return {shape.integers == WideIntegers::int32 ? signed_integer : unsigned_integer, 4};
  const Index bytes = sample_bytes(shape.type);
  return {bytes > 2                         ? floating_point
          : shape.type == SampleType::int16 ? signed_integer
                                            : unsigned_integer,
          bytes};
}

std::span<const std::byte> to_stored(const MosaicShape& shape, const void* pixels,
                                     std::vector<std::byte>& scratch) {
  if (shape.integers == WideIntegers::none)
    return {static_cast<const std::byte*>(pixels), static_cast<std::size_t>(shape.block_bytes())};
  scratch.resize(stored_block_bytes(shape));
  GDALCopyWords64(pixels, GDT_Float64, 8, scratch.data(), integer_type(shape), 4, std::ssize(scratch) / 4);
  return scratch;
}

void from_stored(const MosaicShape& shape, std::span<const std::byte> stored, void* pixels) {
  if (shape.integers == WideIntegers::none) {
    std::memcpy(pixels, stored.data(), stored.size());
  } else {
    GDALCopyWords64(stored.data(), integer_type(shape), 4, pixels, GDT_Float64, 8, std::ssize(stored) / 4);
  }
}

}  // namespace subpix::io
