// Cuts the grid into blocks that fit the memory allowed.
#pragma once

#include <vector>

#include "offsets/schedule/search_areas.h"

namespace subpix::offsets {

/// A rectangle of the grid.
struct Block {
  Rect place;  ///< The block's place in the grid, counted in windows.
  /// The row at which the block's strip ends, if it is the strip's last block, and else 0.
  Index strip_end = 0;
  std::vector<Site> sites;  ///< The sites of the wanted windows, row by row.
  /// The window of each site. Its status is `outside` if too little of it could be in the images.
  std::vector<Window> windows;
  Footprints images;

  /// Whether every window is skipped.
  [[nodiscard]] bool idle() const { return images.reference.planes.empty(); }
};

/// The reach of a lost window's next try.
[[nodiscard]] inline Size widened(const Sweep& sweep, Size search) {
  if (sweep.common.widening == 0) return search;
  return {rounded_reach(static_cast<double>(search.rows + sweep.common.widening)),
          rounded_reach(static_cast<double>(search.cols + sweep.common.widening))};
}

class BlockCutter {
 public:
  /// `setup` is that of the usual search. `memory` is in bytes, for all blocks together; 0
  /// leaves it to the device. Throws TooLittleMemory if it cannot hold one window.
  BlockCutter(const Sweep& sweep, const SweepInputs& inputs, const Setup& setup, const BackendTraits& traits,
              Index memory);

  /// How many blocks may be computed at once.
  [[nodiscard]] int concurrency() const { return concurrency_; }

  /// What those blocks will probably take together, with some to spare.
  [[nodiscard]] Index expected_bytes() const;

  /// Cuts the next block, or returns false if none is left. Blocks come strip by strip, and a strip is whole
  /// rows of the grid.
  bool next(Block& block);

  /// Makes the first block begin at this row of the grid. Call it before next().
  void skip_rows(Index rows) { strip_.row = rows; }

  /// What a block has left for one batch, beside its images.
  [[nodiscard]] Index batch_bytes() const { return std::max(search_bytes(shape_), block_bytes_ / 8); }

 private:
  [[nodiscard]] Index search_bytes(Size windows) const;
  [[nodiscard]] Index bytes(Size windows, Size reference, Size secondary) const;
  [[nodiscard]] Index typical_bytes(Size windows) const;
  [[nodiscard]] Index strip_row_bytes() const;
  [[nodiscard]] Index most_strip_rows(Index memory) const;
  void choose_shape(Index memory);
  /// Whether a block just taken from those pending should be halved, so that the threads end together.
  [[nodiscard]] bool is_late(const Rect& place) const;
  void begin_strip();
  /// Whether a block's windows are so few that reading each on its own would cost less.
  [[nodiscard]] bool is_sparse(const Block& block) const;
  void describe(const Rect& place, Block& block) const;

  const Sweep& sweep_;
  const SweepInputs& inputs_;
  const Setup& setup_;
  Grid grid_;
  BackendTraits traits_;

  Size shape_;  ///< The size of a block, counted in windows.
  Index block_bytes_ = 0;
  int concurrency_ = 1;

  Rect strip_;
  std::vector<std::vector<Site>> sites_;  ///< The sites of each row of the current strip.
  std::vector<Rect> pending_;             ///< The strip's blocks still to come, the next one last.
};

}  // namespace subpix::offsets
