// Turns the stored bytes of an HDF5 chunk, or of a TIFF's tile or strip, into samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "subpix/geometry.h"

struct libdeflate_decompressor;
struct ZSTD_DCtx_s;

namespace subpix::io {

enum class ChunkCodec : std::uint8_t { none, zlib, zstd };

/// What the writer did to the samples before it compressed them.
enum class ChunkFilter : std::uint8_t {
  none,
  shuffle,     ///< The first byte of every sample comes first, then the second, and so on, as in HDF5.
  differences  ///< Each sample is stored less the one to its left, as by TIFF's predictor 2.
};

/// How the chunks of an image are stored. Their samples are in this machine's byte order.
struct ChunkFormat {
  Size size;
  Index sample_bytes = 1;  ///< The bytes of a stored sample: 1, 2, 4, 8 or 16, and at most 4 for differences.
  ChunkCodec codec = ChunkCodec::none;
  ChunkFilter filter = ChunkFilter::none;
  bool half_floats = false;  ///< A sample is one or two 16-bit floats, which are widened to 32 bits.

  [[nodiscard]] Index bytes() const { return size.area() * sample_bytes; }
};

/// Holds the scratch memory for one chunk at a time.
class ChunkDecoder {
 public:
  ChunkDecoder();

  /// Writes the `part` of a chunk that begins at its top left corner. Returns false if the chunk is damaged.
  [[nodiscard]] bool decode(const ChunkFormat& format, std::span<const std::byte> stored, Size part,
                            std::byte* out, Index row_bytes);

 private:
  /// Returns no bytes if the stream is damaged, or holds more than a chunk.
  std::span<const std::byte> decompress(const ChunkFormat& format, std::span<const std::byte> stored);

  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> zlib_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> zstd_;  ///< This is null until it is needed.
  std::vector<std::byte> decompressed_;
  std::vector<std::byte> row_;  ///< One row of half floats, before they are widened.
};

}  // namespace subpix::io
