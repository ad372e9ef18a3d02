// The separable distance transform of Felzenszwalb and Huttenlocher (2012), in linear time.
#include "dsp/nearest_fill.h"

#include <cmath>
#include <cstdint>
#include <limits>

namespace subpix::dsp {
namespace {

constexpr std::int32_t kNoRow = -1;

/// For each cell, the row of the nearest known cell in its column.
std::vector<std::int32_t> nearest_rows(const std::vector<Offset>& cells, Size count) {
  std::vector<std::int32_t> rows(cells.size(), kNoRow);
  for (Index k = 0; k < count.area(); ++k) {
    if (is_known(cells[k])) {
      rows[k] = k / count.cols;
    } else if (k >= count.cols) {
      rows[k] = rows[k - count.cols];
    }
  }
  for (Index k = count.area() - count.cols - 1; k >= 0; --k) {
    const Index row = k / count.cols;
    const std::int32_t below = rows[k + count.cols];
    if (rows[k] == kNoRow || std::abs(below - row) < row - rows[k]) rows[k] = below;
  }
  return rows;
}

/// A column whose nearest known cell is the nearest of all, for positions along a row from `from` on.
struct Candidate {
  Index col;
  double height;  ///< Its squared distance from position 0, in column steps.
  double from;
};

}  // namespace

void fill_from_nearest(std::vector<Offset>& cells, Size count, Size step) {
  const std::vector<std::int32_t> rows = nearest_rows(cells, count);
  const double aspect = static_cast<double>(step.rows) / step.cols;
  std::vector<Candidate> envelope;
  for (Index i = 0; i < count.rows; ++i) {
    const std::int32_t* nearest = &rows[i * count.cols];
    envelope.clear();
    for (Index j = 0; j < count.cols; ++j) {
      if (nearest[j] == kNoRow) continue;
      const double rise = (nearest[j] - i) * aspect;
      Candidate next{j, rise * rise + static_cast<double>(j * j), -std::numeric_limits<double>::infinity()};
      for (; !envelope.empty(); envelope.pop_back()) {
        next.from = (next.height - envelope.back().height) / (2.0 * (j - envelope.back().col));
        if (next.from > envelope.back().from) break;
      }
      envelope.push_back(next);
    }
    if (envelope.empty()) {
      cells.assign(cells.size(), {std::nan(""), std::nan("")});
      return;
    }
    auto best = envelope.begin();
    for (Index j = 0; j < count.cols; ++j) {
      while (best + 1 != envelope.end() && best[1].from < j) ++best;
      cells[i * count.cols + j] = cells[nearest[best->col] * count.cols + best->col];
    }
  }
}

}  // namespace subpix::dsp
