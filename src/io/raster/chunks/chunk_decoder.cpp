#include "io/raster/chunks/chunk_decoder.h"

#include <libdeflate.h>
#include <zstd.h>

#include <bit>
#include <cstring>
#include <new>

namespace subpix::io {
namespace {

/// Gathers each sample's bytes from planes that lie `plane_bytes` apart. A fixed width lets it be vectorised.
template <Index kBytes>
void unshuffle(const std::byte* __restrict in, Index plane_bytes, Index count, std::byte* __restrict out) {
  for (Index k = 0; k < count; ++k) {
    for (Index plane = 0; plane < kBytes; ++plane) out[k * kBytes + plane] = in[plane * plane_bytes + k];
  }
}

template <class Word>
void accumulate(const std::byte* in, Index count, std::byte* out) {
  Word sum = 0;
  for (Index k = 0; k < count; ++k) {
    Word difference = 0;
    std::memcpy(&difference, in + k * sizeof(Word), sizeof(Word));
    sum += difference;
    std::memcpy(out + k * sizeof(Word), &sum, sizeof(Word));
  }
}

/// Undoes the filter for the first `count` samples of a row of the chunk.
void restore_row(const ChunkFormat& format, const std::byte* chunk, Index row, Index count, std::byte* out) {
  const Index bytes = format.sample_bytes;
  const Index first = row * format.size.cols;
  if (format.filter == ChunkFilter::shuffle && bytes > 1) {
    const auto gather = bytes == 2   ? unshuffle<2>
                        : bytes == 4 ? unshuffle<4>
                        : bytes == 8 ? unshuffle<8>
                                     : unshuffle<16>;
    gather(chunk + first, format.size.area(), count, out);
  } else if (format.filter == ChunkFilter::differences) {
    const auto sum = bytes == 1   ? accumulate<std::uint8_t>
                     : bytes == 2 ? accumulate<std::uint16_t>
                                  : accumulate<std::uint32_t>;
    sum(chunk + first * bytes, count, out);
  } else {
    std::memcpy(out, chunk + first * bytes, count * bytes);
  }
}

/// The cases are chosen by masks, so that the loop is vectorised. A NaN gets every bit of its mantissa, as it
/// does from HDF5.
void widen_half_floats(const std::byte* __restrict in, Index count, std::byte* __restrict out) {
  constexpr std::int32_t kLeastNormal = 0x0400;
  constexpr std::int32_t kInfinity = 0x7C00;
  constexpr std::int32_t kExtraBias = (127 - 15) << 23;
  const auto mask = [](bool condition) { return -static_cast<std::int32_t>(condition); };
  for (Index k = 0; k < count; ++k) {
    std::int16_t half = 0;
    std::memcpy(&half, in + k * sizeof half, sizeof half);
    const std::int32_t magnitude = half & 0x7FFF;
    const std::int32_t small = mask(magnitude < kLeastNormal);
    const std::int32_t bits =
        (small & std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * 0x1p-24F)) |
        (~small & ((magnitude << 13) + kExtraBias)) | (mask(magnitude >= kInfinity) & 0x7F800000) |
        (mask(magnitude > kInfinity) & 0x007FFFFF) | (half & ~0x7FFFFFFF);
    std::memcpy(out + k * sizeof bits, &bits, sizeof bits);
  }
}

}  // namespace

ChunkDecoder::ChunkDecoder()
    : zlib_(libdeflate_alloc_decompressor(), libdeflate_free_decompressor), zstd_(nullptr, ZSTD_freeDCtx) {
  if (!zlib_) throw std::bad_alloc();
}

std::span<const std::byte> ChunkDecoder::decompress(const ChunkFormat& format,
                                                    std::span<const std::byte> stored) {
  if (format.codec == ChunkCodec::none) return stored;
  const auto room = static_cast<std::size_t>(format.bytes());
  if (decompressed_.size() < room) decompressed_.resize(room);
  std::size_t bytes = 0;
  if (format.codec == ChunkCodec::zlib) {
    if (libdeflate_zlib_decompress(zlib_.get(), stored.data(), stored.size(), decompressed_.data(), room,
                                   &bytes) != LIBDEFLATE_SUCCESS)
      return {};
  } else {
    if (!zstd_) zstd_.reset(ZSTD_createDCtx());
    if (!zstd_) throw std::bad_alloc();
    // Like libtiff, this ignores any padding after the first frame.
    const std::size_t frame = ZSTD_findFrameCompressedSize(stored.data(), stored.size());
    if (ZSTD_isError(frame) != 0) return {};
    bytes = ZSTD_decompressDCtx(zstd_.get(), decompressed_.data(), room, stored.data(), frame);
    if (ZSTD_isError(bytes) != 0) return {};
  }
  return {decompressed_.data(), bytes};
}

bool ChunkDecoder::decode(const ChunkFormat& format, std::span<const std::byte> stored, Size part,
                          std::byte* out, Index row_bytes) {
  const std::span<const std::byte> chunk = decompress(format, stored);
  // A TIFF may leave out the rows that lie below the image.
  const Index rows = format.filter == ChunkFilter::shuffle ? format.size.rows : part.rows;
  if (std::ssize(chunk) < rows * format.size.cols * format.sample_bytes) return false;
  if (format.half_floats) row_.resize(part.cols * format.sample_bytes);
  for (Index row = 0; row < part.rows; ++row, out += row_bytes) {
    restore_row(format, chunk.data(), row, part.cols, format.half_floats ? row_.data() : out);
    if (format.half_floats) widen_half_floats(row_.data(), std::ssize(row_) / 2, out);
  }
  return true;
}

}  // namespace subpix::io
