// Keeps decoded tiles between the blocks that need them.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "mosaic/inputs.h"

namespace subpix::mosaic {

/// One plane's channels of a tile, which the first thread to ask reads.
class CachedTile {
 public:
  CachedTile(Index tile, std::unique_ptr<std::byte[]> pixels) : tile_(tile), pixels_(std::move(pixels)) {}

  /// Reads the tile unless that is done, and returns a view for each sample.
  const std::vector<ImageView>& load(const Inputs& inputs, Index plane);

 private:
  friend class TileCache;

  Index tile_;
  std::unique_ptr<std::byte[]> pixels_;
  std::mutex mutex_;  ///< A thread holds this while it reads the tile.
  std::vector<ImageView> views_;
  int pins_ = 0;
  Index next_step_ = kNever;
};

/// The schedule is known, so a full cache drops the tile that is needed latest, which is the best that can
/// be done (Belady, 1966). One thread at a time may call it.
class TileCache {
 public:
  struct Pin {
    CachedTile* tile = nullptr;  ///< The pinned tile, or null if there is no room.
    bool is_new = false;         ///< Whether the tile has yet to be loaded.
  };

  TileCache(const Inputs& inputs, Index capacity)
      : inputs_(inputs), capacity_(capacity), cached_(inputs.placements.size()) {}

  /// Keeps a tile until it has been released as often as it was pinned.
  [[nodiscard]] Pin pin(const TileUse& use);
  void release(CachedTile& tile);

 private:
  /// Returns memory for one more tile, or null if the pinned tiles leave too little.
  std::unique_ptr<std::byte[]> make_room(Index bytes);

  const Inputs& inputs_;
  Index capacity_;  ///< This and the next two are in bytes.
  Index used_ = 0;
  Index pinned_ = 0;
  /// An entry for each tile of the scan, which is null unless it is cached.
  std::vector<std::unique_ptr<CachedTile>> cached_;
  /// The next step and the number of each cached tile that is not pinned.
  std::set<std::pair<Index, Index>> idle_;
};

}  // namespace subpix::mosaic
