// The blank rim that a drift or lens correction leaves around a tile's picture.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "subpix/image.h"

namespace subpix::mosaic {

/// The blank pixels that a straight run of such pixels joins to an edge of the tile.
class Padding {
 public:
  /// The pixels of one row or column that lie between the blank runs at its two ends.
  struct Span {
    std::int32_t begin = 0;
    std::int32_t end = 0;
  };

  /// Finds a rim of one value that no no-data value declares. The result is empty if the value may as well be
  /// the picture's own, as the zeros of photon counts and the outline of a saturated specimen are.
  [[nodiscard]] static Padding of_constant(const ImageSource& tile);
  /// Finds a rim of NaN or of the no-data value.
  [[nodiscard]] static Padding of_missing(const ImageSource& tile);

  /// The calls below need a padding that is not empty.
  [[nodiscard]] bool empty() const { return rows_.empty(); }

  /// The value that fills the rim.
  [[nodiscard]] double value() const { return value_; }

  [[nodiscard]] bool covers(Index row, Index col) const {
    return col < rows_[row].begin || col >= rows_[row].end || row < cols_[col].begin || row >= cols_[col].end;
  }

  [[nodiscard]] Span row(Index row) const { return rows_[row]; }
  [[nodiscard]] Span col(Index col) const { return cols_[col]; }

  /// Calls `visit` with each column from `begin` to `end` that is padding in this row.
  template <class Visit>
  void for_each_in_row(Index row, Index begin, Index end, Visit visit) const {
    const Index first = std::clamp<Index>(rows_[row].begin, begin, end);
    const Index last = std::clamp<Index>(rows_[row].end, first, end);
    for (Index col = begin; col < first; ++col) visit(col);
    for (Index col = last; col < end; ++col) visit(col);
    if (row >= clear_rows_.begin && row < clear_rows_.end) return;
    for (Index col = first; col < last; ++col) {
      if (row < cols_[col].begin || row >= cols_[col].end) visit(col);
    }
  }

  /// Returns this padding with every run longer by `pixels`.
  [[nodiscard]] Padding widened(int pixels) const;
  /// Returns a large rectangle within `area` that holds no padding. It may be empty.
  [[nodiscard]] Rect picture_in(Rect area) const;

 private:
  [[nodiscard]] static Padding of_zeros(const ImageSource& tile);
  [[nodiscard]] static Padding of_value(const ImageSource& tile, double value);

  /// Finds the runs, and returns the number of pixels that are not blank.
  template <class IsBlank>
  Index trace(const ImageSource& tile, IsBlank is_blank);
  void find_clear_rows();

  double value_ = 0;
  std::vector<Span> rows_;
  std::vector<Span> cols_;
  Span clear_rows_;  ///< The rows whose spans no column's run enters.
};

}  // namespace subpix::mosaic
