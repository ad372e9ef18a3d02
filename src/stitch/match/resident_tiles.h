// Which tile is in which of a back end's slots.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "mosaic/padding.h"
#include "stitch/match/band_pass.h"

namespace subpix::stitch {

/// The tile in one slot. Its number is -1 while the slot is empty.
struct ResidentTile {
  Index tile = -1;
  Index batch = -1;  ///< The last batch that needed the tile.
  TileView view;
  mosaic::Padding padding;
  std::shared_ptr<const ImageSource> source;  ///< The open tile, kept only if the view may point into it.
};

class ResidentTiles {
 public:
  ResidentTiles(Index count, Index tiles) : slots_(count), slot_of_(tiles, -1) {}

  /// Begins a run of queries. `last_use` is the turn of the last query that needs each tile, or -1 if none
  /// does.
  void schedule(std::vector<Index> last_use) {
    last_use_ = std::move(last_use);
    for (ResidentTile& slot : slots_) slot.batch = -1;
  }

  [[nodiscard]] Index count() const { return std::ssize(slots_); }

  [[nodiscard]] ResidentTile& of(Index tile) { return slots_[slot_of_[tile]]; }
  [[nodiscard]] int index_of(Index tile) const { return slot_of_[tile]; }
  [[nodiscard]] Index pinned() const { return pinned_; }

  void begin_batch(Index turn) {
    batch_ = turn;
    pinned_ = 0;
  }

  /// Keeps a slot for the tile through this batch. Returns true if the tile has yet to be loaded.
  bool pin(Index tile) {
    const bool fresh = slot_of_[tile] < 0;
    if (fresh) {
      // Slots are taken in order, so only the first empty one matters.
      const auto slot =
          std::ranges::min_element(slots_.begin(), slots_.begin() + std::min(used_ + 1, count()), {},
                                   [&](const ResidentTile& s) { return cost_of_taking(s); });
      used_ = std::max<Index>(used_, slot - slots_.begin() + 1);
      if (slot->tile >= 0) slot_of_[slot->tile] = -1;
      slot->tile = tile;
      slot_of_[tile] = static_cast<int>(slot - slots_.begin());
    }
    if (std::exchange(of(tile).batch, batch_) != batch_) ++pinned_;
    return fresh;
  }

 private:
  /// Ranks the slots: first one whose tile is done with, then an empty one, then the one whose tile can wait
  /// longest. If the whole scan fits, empty ones come first, so that it stays for the next run.
  [[nodiscard]] std::pair<int, Index> cost_of_taking(const ResidentTile& slot) const {
    if (slot.tile < 0) return {slots_.size() >= slot_of_.size() ? -1 : 1, 0};
    if (slot.batch == batch_) return {3, 0};
    return last_use_[slot.tile] < batch_ ? std::pair{0, Index{0}} : std::pair{2, -last_use_[slot.tile]};
  }

  std::vector<ResidentTile> slots_;
  std::vector<Index> last_use_;
  std::vector<int> slot_of_;
  Index used_ = 0;
  Index batch_ = 0;
  Index pinned_ = 0;
};

}  // namespace subpix::stitch
