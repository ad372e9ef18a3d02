#include "io/mosaic/block_encoding.h"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <new>

#include "io/gdal_support.h"
#include "io/mosaic/huffman_deflate.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

std::vector<std::byte> deflated_with_matches(std::span<const std::byte> bytes, Wrapper wrapper) {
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

std::vector<std::byte> deflated_as_literals(std::span<const std::byte> bytes, Wrapper wrapper) {
  std::vector<std::byte> out;
  out.reserve(bytes.size());
  const auto put = [&](std::initializer_list<std::uint32_t> values) {
    for (const std::uint32_t value : values) out.push_back(static_cast<std::byte>(value));
  };
  // The wrappers are those of RFC 1950 and RFC 1952, as libdeflate writes them at its fastest level.
  if (wrapper == Wrapper::zlib) {
    put({0x78, 0x01});
    append_huffman_deflate(bytes, out);
    const std::uint32_t sum = libdeflate_adler32(1, bytes.data(), bytes.size());
    put({sum >> 24, sum >> 16, sum >> 8, sum});
  } else {
    put({0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 4, 0xFF});
    append_huffman_deflate(bytes, out);
    for (const std::uint32_t word :
         {libdeflate_crc32(0, bytes.data(), bytes.size()), static_cast<std::uint32_t>(bytes.size())})
      put({word, word >> 8, word >> 16, word >> 24});
  }
  return out;
}

/// Whether matches would save next to nothing. Both ways are tried on slices that make up a thirty-second of
/// the block. In the usual block, a slice is two rows.
bool is_mostly_noise(std::span<const std::byte> bytes) {
  constexpr std::size_t kSlices = 8;
  constexpr std::size_t kLeastSlice = 1024;
  constexpr double kToleratedGrowth = 1.05;
  const std::size_t slice = std::max(bytes.size() / (32 * kSlices), kLeastSlice);
  // A small block would be tried nearly whole.
  if (bytes.size() < 4 * kSlices * slice) return false;
  std::vector<std::byte> sample;
  for (std::size_t k = 0; k < kSlices; ++k) {
    const std::span part = bytes.subspan((2 * k + 1) * bytes.size() / (2 * kSlices), slice);
    sample.insert(sample.end(), part.begin(), part.end());
  }
  return static_cast<double>(deflated_as_literals(sample, Wrapper::zlib).size()) <=
         kToleratedGrowth * static_cast<double>(deflated_with_matches(sample, Wrapper::zlib).size());
}

}  // namespace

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
  if (is_mostly_noise(bytes)) {
    std::vector<std::byte> stream = deflated_as_literals(bytes, wrapper);
    if (stream.size() < bytes.size()) return stream;
  }
  return deflated_with_matches(bytes, wrapper);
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
