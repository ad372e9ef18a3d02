#include "io/mosaic/block_encoding.h"

#include <libdeflate.h>

#include <cstring>
#include <memory>
#include <new>

#include "io/gdal_support.h"
#include "subpix/error.h"

namespace subpix::io {

GDALDataType stored_type(const MosaicShape& shape) {
  if (is_complex(shape.type)) throw InputError("a mosaic takes real samples");
  if (shape.integers == WideIntegers::none) return gdal_type(shape.type);
  return shape.integers == WideIntegers::int32 ? GDT_Int32 : GDT_UInt32;
}

std::span<const std::byte> to_stored(const MosaicShape& shape, const void* pixels,
                                     std::vector<std::byte>& scratch) {
  if (shape.integers == WideIntegers::none)
    return {static_cast<const std::byte*>(pixels), static_cast<std::size_t>(shape.block_bytes())};
  scratch.resize(stored_block_bytes(shape));
  GDALCopyWords64(pixels, GDT_Float64, 8, scratch.data(), stored_type(shape), 4, std::ssize(scratch) / 4);
  return scratch;
}

void from_stored(const MosaicShape& shape, std::span<const std::byte> stored, void* pixels) {
  if (shape.integers == WideIntegers::none) {
    std::memcpy(pixels, stored.data(), stored.size());
  } else {
    GDALCopyWords64(stored.data(), stored_type(shape), 4, pixels, GDT_Float64, 8, std::ssize(stored) / 4);
  }
}

std::vector<std::byte> deflated(std::span<const std::byte> bytes, Wrapper wrapper) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kDeflateLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const auto bound =
      wrapper == Wrapper::gzip ? libdeflate_gzip_compress_bound : libdeflate_zlib_compress_bound;
  const auto compress = wrapper == Wrapper::gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  std::vector<std::byte> out(bound(compressor.get(), bytes.size()));
  out.resize(compress(compressor.get(), bytes.data(), bytes.size(), out.data(), out.size()));
  return out;
}

void inflate(std::span<const std::byte> stream, std::span<std::byte> out, Wrapper wrapper) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  const auto decompress = wrapper == Wrapper::gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  if (decompress(decompressor.get(), stream.data(), stream.size(), out.data(), out.size(), nullptr) !=
      LIBDEFLATE_SUCCESS)
    throw Error("a block of the unfinished mosaic is damaged");
}

}  // namespace subpix::io
