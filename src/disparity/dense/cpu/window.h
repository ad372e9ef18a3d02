// The part of a volume that a CPU holds, which moves down a strip at a time.
#pragma once

#include <algorithm>

#include "disparity/dense/volume.h"

namespace subpix::dense {

/// Gives record() the sums around a pixel's chosen one. A lambda would have its kernel's instruction set, and
/// so could not be inlined there.
struct SumsAround {
  int operator()(int past) const { return chosen[past]; }

  const std::uint8_t* chosen;
};

/// It has a strip's sums, the costs of that strip and of the rows below it, and the paths from above.
class Window {
 public:
  explicit Window(const Volume& whole)
      : volume(whole),
        row_bytes_(whole.area.cols * whole.pitch),
        sums_(whole.costs + std::min(whole.area.rows, kCostRows) * row_bytes_),
        paths_(sums_ + std::min(whole.area.rows, kStripRows) * row_bytes_) {}

  [[nodiscard]] static Index room(Size area, int pitch) {
    return ((std::min(area.rows, kCostRows) + std::min(area.rows, kStripRows)) * pitch + path_bytes(pitch)) *
           area.cols;
  }

  /// A path has its cost at each level, and then the least of those, repeated.
  [[nodiscard]] static constexpr Index path_bytes(int pitch) { return pitch + kLevelsAtOnce; }

  [[nodiscard]] std::uint8_t* costs(Index row, Index col) const {
    return volume.costs + place(row, col, kCostRows);
  }
  [[nodiscard]] std::uint8_t* sums(Index row, Index col) const { return sums_ + place(row, col, kStripRows); }
  [[nodiscard]] std::uint8_t* path_from_above(Index col) const {
    return paths_ + (col - volume.area.col) * path_bytes(volume.pitch);
  }

  Volume volume;

 private:
  static constexpr Index kCostRows = kStripRows + kRowsBelow;

  [[nodiscard]] Index place(Index row, Index col, Index held) const {
    return (row - volume.area.row) % held * row_bytes_ + (col - volume.area.col) * volume.pitch;
  }

  Index row_bytes_;
  std::uint8_t* sums_;
  std::uint8_t* paths_;
};

}  // namespace subpix::dense
