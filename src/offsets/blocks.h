// Cuts the grid into blocks that fit the memory allowed, and places each window's search.
#pragma once

#include <vector>

#include "offsets/backend.h"

namespace subpix::offsets {

class BlockCutter {
 public:
  /// `memory` is in bytes, for all blocks together; 0 leaves it to the device. Throws OptionError if it
  /// cannot hold one window.
  BlockCutter(const Job& job, const Grid& grid, Offset prior, const OffsetsExtras& extras,
              const Traits& traits, Index memory);

  /// How many blocks may be computed at once.
  [[nodiscard]] int concurrency() const { return concurrency_; }

  /// Blocks come strip by strip, each strip whole rows of the grid. False when none is left.
  bool next(Block& block);

  /// Rows of the grid in a strip; the last may have fewer.
  [[nodiscard]] Index strip_rows() const { return shape_.rows; }

 private:
  [[nodiscard]] Index bytes(Size windows, Size reference, Size secondary) const;
  [[nodiscard]] Index typical_bytes(Size windows) const;
  void choose_shape(Index memory);
  void begin_strip();
  void place_row(Index i, Window* out);
  void describe(const Rect& place, Block& block) const;
  void list_cells(Block& block) const;

  const Job& job_;
  Grid grid_;
  Offset prior_;
  const OffsetsExtras& extras_;
  Traits traits_;

  Size shape_;  ///< Windows in a block.
  Index block_bytes_ = 0;
  int concurrency_ = 1;

  Rect strip_;
  std::vector<Window> windows_;  ///< The strip's.
  std::vector<Rect> pending_;    ///< The strip's blocks still to come, the next one last.
};

}  // namespace subpix::offsets
