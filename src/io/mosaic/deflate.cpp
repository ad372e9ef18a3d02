#include "io/mosaic/deflate.h"

#include <libdeflate.h>

#include <memory>
#include <new>

#include "subpix/error.h"

namespace subpix::io {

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
