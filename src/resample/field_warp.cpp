#include <algorithm>
#include <cmath>

#include "dsp/nearest_fill.h"
#include "subpix/error.h"
#include "subpix/resample.h"

namespace subpix {
namespace {

/// Straight lines across a hole, summed with the weights that a stretched membrane would give them.
struct Bridges {
  Offset sum;
  double weight = 0;
};

void bridge_line(const Offset* cells, Bridges* out, Index count, Index stride, Index step) {
  Index last = -1;
  for (Index next = 0; next < count; ++next) {
    if (!dsp::is_known(cells[next * stride])) continue;
    for (Index k = last + 1; last >= 0 && k < next; ++k) {
      const double share = static_cast<double>(k - last) / static_cast<double>(next - last);
      const double weight =
          1 / (static_cast<double>((k - last) * step) * static_cast<double>((next - k) * step));
      Bridges& hole = out[k * stride];
      hole.sum.down += weight * std::lerp(cells[last * stride].down, cells[next * stride].down, share);
      hole.sum.across += weight * std::lerp(cells[last * stride].across, cells[next * stride].across, share);
      hole.weight += weight;
    }
    last = next;
  }
}

void bridge_holes(std::vector<Offset>& cells, const Grid& grid) {
  const auto [rows, cols] = grid.count;
  std::vector<Bridges> bridges(cells.size());
  for (Index i = 0; i < rows; ++i) bridge_line(&cells[i * cols], &bridges[i * cols], cols, 1, grid.step.cols);
  for (Index j = 0; j < cols; ++j) bridge_line(&cells[j], &bridges[j], rows, cols, grid.step.rows);
  for (std::size_t k = 0; k < cells.size(); ++k) {
    const auto& [sum, weight] = bridges[k];
    if (weight > 0) cells[k] = {sum.down / weight, sum.across / weight};
  }
}

}  // namespace

FieldWarp::FieldWarp(const Field& field, Offset origin_shift) {
  const Grid& grid = field.grid;
  const Index count = grid.count.area();
  if (std::ssize(field.matches) != count) throw InputError("the field does not have a match for each window");
  std::vector<Offset> cells(count);
  std::ranges::transform(field.matches, cells.begin(), [](const Match& m) {
    return Offset{m.down, m.across};
  });
  holes_ = count - std::ranges::count_if(cells, dsp::is_known);
  if (holes_ == count) throw InputError("no window of the field has an offset");
  if (holes_ > 0) {
    bridge_holes(cells, grid);
    dsp::fill_from_nearest(cells, grid.count, grid.step);
  }

  values_.resize(2 * count);
  for (Index k = 0; k < count; ++k) {
    values_[k] = static_cast<float>(cells[k].down);
    values_[count + k] = static_cast<float>(cells[k].across);
  }
  warp_ = {origin_shift, &down_.emplace(values_.data(), grid.count),
           &across_.emplace(&values_[count], grid.count), grid.centre(0, 0), grid.step};
}

}  // namespace subpix
