// Decoded pixels shared between threads, so that neighbouring reads decode what they have in common once.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "subpix/image.h"

namespace subpix::io {

/// Keeps the most recently used chunks of an image. It sizes itself to the strip that its readers are
/// working across, whatever the height of the scene, but keeps within its share of any DecoderLimit.
class ChunkCache {
 public:
  /// Fills a buffer with an area, its rows packed. It is called from several threads at once, for different
  /// chunks.
  using Decode = std::function<void(const Rect& area, std::byte* out)>;

  /// Who decodes the chunks of a read: only the threads that want them, or also any that idle in the
  /// reader's arena. The latter suits a decoder that seldom needs anything of its own for each thread.
  enum class Decoders : std::uint8_t { readers, any_threads };

  /// `min_bytes` may be kept however small the reads are.
  ChunkCache(const ImageInfo& info, Size chunk, Index min_bytes, Decode decode,
             Decoders decoders = Decoders::readers);
  ~ChunkCache();
  ChunkCache(const ChunkCache&) = delete;
  ChunkCache& operator=(const ChunkCache&) = delete;

  /// See ImageSource::rows_at_once().
  [[nodiscard]] std::optional<Index> rows_at_once() const;

  void read(const Rect& area, void* out, Index row_bytes);

  /// See io::decode_ahead(). It must not overlap a read.
  void decode_ahead(const std::function<bool()>& go_on);

 private:
  struct Chunk {
    Index key = 0;
    Rect area;
    std::mutex mutex;                   ///< This is held while the chunk is decoded.
    std::atomic<bool> decoded = false;  ///< The pixels are constant once this is set.
    std::shared_ptr<std::byte[]> pixels;
  };
  using Chunks = std::vector<std::shared_ptr<Chunk>>;

  /// Returns the chunks under `area`. They outlive eviction for as long as the caller holds them.
  Chunks find_or_add(const Rect& area);
  void decode(Chunk& chunk) const;
  [[nodiscard]] Index allowed_pixels() const;

  const Size size_;
  const Size chunk_;
  const Index sample_bytes_;
  const Decode decode_;
  const Decoders decoders_;

  std::mutex mutex_;                          ///< This guards what follows.
  std::list<std::shared_ptr<Chunk>> recent_;  ///< The most recently used chunk comes first.
  std::unordered_map<Index, decltype(recent_)::iterator> places_;
  Index pixels_ = 0;
  Index capacity_;  ///< The pixels that the cache would keep if there were no limit.
};

}  // namespace subpix::io
