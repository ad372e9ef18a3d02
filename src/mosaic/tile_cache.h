// Keeps decoded tiles between the blocks that need them.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "mosaic/job.h"

namespace subpix::mosaic {

/// One plane's channels of a tile, read by the first thread to ask.
class HeldTile {
 public:
  HeldTile(Index tile, std::unique_ptr<std::byte[]> pixels) : tile_(tile), pixels_(std::move(pixels)) {}

  /// A view for each sample.
  const std::vector<ImageView>& load(const Job& job, Index plane);

 private:
  friend class TileCache;

  Index tile_;
  std::unique_ptr<std::byte[]> pixels_;
  std::mutex mutex_;  ///< Held while reading.
  std::vector<ImageView> views_;
  int pins_ = 0;
  Index next_step_ = kNever;
};

/// The schedule is known, so a full cache drops the tile that is needed latest, which is the best that can
/// be done (Belady, 1966). One thread at a time may call it.
class TileCache {
 public:
  struct Pin {
    HeldTile* tile = nullptr;  ///< Null if there is no room.
    bool is_new = false;       ///< It has yet to be loaded.
  };

  TileCache(const Job& job, Index capacity) : job_(job), capacity_(capacity), held_(job.placements.size()) {}

  /// Keeps a tile until it is released as often.
  [[nodiscard]] Pin pin(const Use& use);
  void release(HeldTile& tile);

 private:
  /// Null if the pinned tiles leave too little.
  std::unique_ptr<std::byte[]> make_room(Index bytes);

  const Job& job_;
  Index capacity_;  ///< Bytes, as are the next two.
  Index used_ = 0;
  Index pinned_ = 0;
  std::vector<std::unique_ptr<HeldTile>> held_;  ///< By tile.
  std::set<std::pair<Index, Index>> idle_;       ///< The next step and the tile, of those not pinned.
};

}  // namespace subpix::mosaic
