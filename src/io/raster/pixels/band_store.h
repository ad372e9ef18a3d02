// Bands that are costly to decode twice, kept once they are decoded.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "io/raster/pixels/band_decoder.h"

namespace subpix::io {

/// A stream can go back only by starting again, and a cube that is stored pixel by pixel gives one band only
/// by decoding all. Here each chunk is decoded once, when it is first needed, so time follows the file's size
/// in whatever order it is read. The pixels lie in memory if the DecoderLimit allows, and else in a temporary
/// file.
class BandStore {
 public:
  /// `chunk` is made of whole blocks.
  BandStore(Dataset dataset, std::vector<BandDecoder> decoders, Size chunk);
  ~BandStore();
  BandStore(const BandStore&) = delete;
  BandStore& operator=(const BandStore&) = delete;

  [[nodiscard]] const ImageInfo& info(std::size_t band) const { return decoders_[band].info(); }
  void read(std::size_t band, const Rect& area, void* out, Index row_bytes);

  /// Returns the bytes that all stores of the process hold in memory.
  [[nodiscard]] static Index memory_held();

 private:
  class Storage;

  /// A piece is a chunk of the bands that are decoded together. They are numbered in the order of the file.
  void ensure_decoded(Index piece);
  void decode(Index piece);
  [[nodiscard]] Rect area_of(Index chunk) const;
  /// Returns where the band's samples of that chunk begin in the storage. They are packed, row by row.
  [[nodiscard]] Index position_of(Index band, const Rect& chunk) const;

  Dataset dataset_;
  const std::vector<BandDecoder> decoders_;
  const Size size_;
  const Size chunk_;
  const Size chunk_count_;
  const bool stream_;
  const Index bands_per_piece_;  ///< A piece holds all of the bands, or one.
  /// For each band, the bytes of a pixel in the bands before it. The last entry is the total.
  std::vector<Index> bytes_before_;
  std::vector<std::atomic<bool>> decoded_;  ///< Whether each piece is in the storage.

  std::mutex mutex_;                  ///< This is held while decoding, and guards what follows.
  std::unique_ptr<Storage> storage_;  ///< This is null until the first piece is decoded.
  Index next_piece_ = 0;              ///< In a stream, every piece before this one is decoded.
  std::exception_ptr failure_;
};

}  // namespace subpix::io
