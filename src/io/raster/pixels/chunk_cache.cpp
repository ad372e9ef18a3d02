#include "io/raster/pixels/chunk_cache.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/rect.h"
#include "io/raster/pixels/band_store.h"
#include "subpix/error.h"
#include "subpix/io/decoder_limit.h"

namespace subpix::io {
namespace {

/// The cache keeps the strip being read, the one before, which it overlaps, and the one that the fastest
/// threads have begun.
constexpr Index kStripsKept = 3;

/// Sixteen cores inflate this much of each of two images in about half the time that CUDA takes to start.
constexpr Index kMostBytesAhead = Index{256} << 20;

std::atomic<Index> live_caches = 0;

}  // namespace

ChunkCache::ChunkCache(const ImageInfo& info, Size chunk, Index min_bytes, Decode decode, Decoders decoders)
    : size_(info.size),
      chunk_(chunk),
      sample_bytes_(sample_bytes(info.type)),
      decode_(std::move(decode)),
      decoders_(decoders),
      capacity_(min_bytes / sample_bytes_) {
  ++live_caches;
}

ChunkCache::~ChunkCache() {
  --live_caches;
}

Index ChunkCache::allowed_pixels() const {
  return std::max<Index>(DecoderLimit::for_caches() - BandStore::memory_held(), 0) / live_caches /
         sample_bytes_;
}

std::optional<Index> ChunkCache::rows_at_once() const {
  // Of square chunks, only those on a strip's edge are decoded again.
  if (chunk_.cols < size_.cols && chunk_.cols <= 4 * chunk_.rows) return std::nullopt;
  return allowed_pixels() / size_.cols - 2 * chunk_.rows;
}

void ChunkCache::read(const Rect& area, void* out, Index row_bytes) {
  const Chunks chunks = find_or_add(area);
  // Threads that want the same chunks share the work: each first takes those that no other has begun.
  std::atomic<std::size_t> next = 0;
  const auto take_free_chunks = [&](Index /*thread*/) {
    for (std::size_t k = next++; k < chunks.size(); k = next++) {
      if (const std::unique_lock lock(chunks[k]->mutex, std::try_to_lock); lock) decode(*chunks[k]);
    }
  };
  // A few rows across a wide image may need many chunks, which one thread would keep a whole job waiting for.
  const Index waiting = std::ranges::count_if(chunks, [](const auto& chunk) { return !chunk->decoded; });
  if (decoders_ == Decoders::any_threads && waiting > 1) {
    tbb::this_task_arena::isolate([&] { parallel_each(waiting, take_free_chunks); });
  } else {
    take_free_chunks(0);
  }
  for (const auto& chunk : chunks) {
    const std::scoped_lock lock(chunk->mutex);
    decode(*chunk);
  }
  for (const auto& chunk : chunks) {
    const Rect& held = chunk->area;
    const Rect part = overlap(held, area);
    for (Index row = part.row; row < part.end_row(); ++row) {
      std::memcpy(
          static_cast<std::byte*>(out) + (row - area.row) * row_bytes + (part.col - area.col) * sample_bytes_,
          &chunk->pixels[((row - held.row) * held.cols + part.col - held.col) * sample_bytes_],
          part.cols * sample_bytes_);
    }
  }
}

void ChunkCache::decode_ahead(const std::function<bool()>& go_on) {
  // Most of the share is left for other reads, such as a survey's, and for caches that are not made yet.
  const Index room = std::min(kMostBytesAhead / sample_bytes_, allowed_pixels() / 4);
  const Index rows = size_.area() <= room ? size_.rows : room / size_.cols / chunk_.rows * chunk_.rows;
  if (rows == 0 || pixels_ > 0 || !go_on()) return;
  const Index usual = std::max(capacity_, kStripsKept * chunk_.rows * size_.cols);
  const Chunks chunks = find_or_add({0, 0, rows, size_.cols});
  capacity_ = pixels_ + usual;

  // Small pages would take as long to fault in and to free as the wait saves.
  const Index bytes = pixels_ * sample_bytes_;
  const std::shared_ptr<std::byte[]> memory = std::make_unique_for_overwrite<std::byte[]>(bytes);
  prefer_huge_pages(memory.get(), bytes);
  for (std::byte* next = memory.get(); const auto& chunk : chunks) {
    chunk->pixels = {memory, next};
    next += chunk->area.area() * sample_bytes_;
  }
  std::atomic<Index> next = 0;
  parallel_each(std::ssize(chunks), [&](Index /*turn*/) {
    try {
      if (go_on()) decode(*chunks[next++]);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): The job may never read this chunk.
    }
  });
}

ChunkCache::Chunks ChunkCache::find_or_add(const Rect& area) {
  const std::scoped_lock lock(mutex_);
  Chunks chunks;
  std::vector<Chunk*> without_memory;
  for (Index row = area.row - area.row % chunk_.rows; row < area.end_row(); row += chunk_.rows) {
    for (Index col = area.col - area.col % chunk_.cols; col < area.end_col(); col += chunk_.cols) {
      const Index key = row * size_.cols + col;
      if (const auto place = places_.find(key); place != places_.end()) {
        recent_.splice(recent_.begin(), recent_, place->second);
      } else {
        Chunk& added = *recent_.emplace_front(std::make_shared<Chunk>());
        added.key = key;
        added.area = overlap({row, col, chunk_.rows, chunk_.cols}, {0, 0, size_.rows, size_.cols});
        places_.emplace(key, recent_.begin());
        pixels_ += added.area.area();
        without_memory.push_back(&added);
      }
      chunks.push_back(recent_.front());
    }
  }

  capacity_ = std::max(capacity_, kStripsKept * (area.rows + chunk_.rows) * size_.cols);
  // Chunks that a reader still holds stay, since dropping them would free nothing.
  const Index most = std::min(capacity_, allowed_pixels());
  for (auto oldest = recent_.end(); pixels_ > most && oldest != recent_.begin();) {
    if ((--oldest)->use_count() > 1) continue;
    const std::shared_ptr<Chunk> dropped = *oldest;
    pixels_ -= dropped->area.area();
    places_.erase(dropped->key);
    oldest = recent_.erase(oldest);
    // Memory that went back to the system would have to be faulted in again, page by page.
    const auto heir = std::ranges::find(without_memory, dropped->area.area(),
                                        [](const Chunk* chunk) { return chunk->area.area(); });
    if (heir == without_memory.end()) continue;
    (*heir)->pixels = std::move(dropped->pixels);
    without_memory.erase(heir);
  }
  return chunks;
}

void ChunkCache::decode(Chunk& chunk) const {
  if (chunk.decoded) return;
  if (!chunk.pixels)
    chunk.pixels = std::make_unique_for_overwrite<std::byte[]>(chunk.area.area() * sample_bytes_);
  decode_(chunk.area, chunk.pixels.get());
  chunk.decoded = true;
}

}  // namespace subpix::io
