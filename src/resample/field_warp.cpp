#include <algorithm>
#include <cmath>
#include <functional>

#include "core/portable.h"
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

/// The first row of the grid whose centres lie in each burst, and last the number of its rows.
std::vector<Index> burst_starts(const Grid& grid, std::span<const Index> seams) {
  std::vector<Index> starts{0};
  for (const Index seam : seams) {
    const double row = std::ceil((static_cast<double>(seam) - grid.centre(0, 0).row) / grid.step.rows);
    starts.push_back(static_cast<Index>(std::clamp(row, 0.0, static_cast<double>(grid.count.rows))));
  }
  starts.push_back(grid.count.rows);
  return starts;
}

/// One axis of a field, with a row for each row of the reference. Each is interpolated between the rows of
/// windows in its own burst, so that the back ends need not know of seams.
class OffsetsByRow final : public ImageSource {
 public:
  OffsetsByRow(const float* values, const Grid& grid, std::span<const Index> seams)
      : values_(values),
        grid_(grid),
        seams_(seams.begin(), seams.end()),
        starts_(burst_starts(grid, seams)),
        info_{{std::max(grid.corner(grid.count.rows - 1, 0).row + grid.window.rows, seams.back() + 1),
               grid.count.cols},
              SampleType::float32,
              {}} {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    for (Index y = 0; y < area.rows; ++y) {
      auto* row = reinterpret_cast<float*>(static_cast<std::byte*>(out) + y * row_bytes);
      const Index burst = std::ranges::upper_bound(seams_, area.row + y) - seams_.begin();
      const Index last = starts_[burst + 1] - 1;
      if (last < starts_[burst]) {
        std::fill_n(row, area.cols, kNan);
        continue;
      }
      const double at =
          std::clamp<double>((area.row + y - grid_.centre(0, 0).row) / grid_.step.rows, starts_[burst], last);
      const auto low = static_cast<Index>(at);
      const float* above = values_ + low * grid_.count.cols + area.col;
      const float* below = low < last ? above + grid_.count.cols : above;
      for (Index x = 0; x < area.cols; ++x)
        row[x] = above[x] + static_cast<float>(at - low) * (below[x] - above[x]);
    }
  }

 private:
  const float* values_;
  Grid grid_;
  std::vector<Index> seams_;
  std::vector<Index> starts_;
  ImageInfo info_;
};

}  // namespace

FieldWarp::FieldWarp(const Field& field, Offset origin_shift, std::span<const Index> seams) {
  const Grid& grid = field.grid;
  const Index count = grid.count.area();
  if (std::ssize(field.matches) != count) throw InputError("the field does not have a match for each window");
  if (std::ranges::adjacent_find(seams, std::greater_equal{}) != seams.end())
    throw InputError("the seams between bursts are not in rising order");

  values_.resize(2 * count);
  const std::vector<Index> starts = burst_starts(grid, seams);
  for (std::size_t burst = 0; burst <= seams.size(); ++burst) {
    Grid part = grid;
    part.count.rows = starts[burst + 1] - starts[burst];
    const Index first = starts[burst] * grid.count.cols;
    std::vector<Offset> cells(part.count.area());
    std::ranges::transform(std::span(field.matches).subspan(first, cells.size()), cells.begin(),
                           [](const Match& m) {
                             return Offset{m.down, m.across};
                           });
    const Index known = std::ranges::count_if(cells, dsp::is_known);
    holes_ += std::ssize(cells) - known;
    if (known > 0 && known < std::ssize(cells)) {
      bridge_holes(cells, part);
      dsp::fill_from_nearest(cells, part.count, part.step);
    }
    for (Index k = 0; k < std::ssize(cells); ++k) {
      values_[first + k] = static_cast<float>(cells[k].down);
      values_[count + first + k] = static_cast<float>(cells[k].across);
    }
  }
  if (holes_ == count) throw InputError("no window of the field has an offset");

  const auto axis = [&](const float* values) -> std::unique_ptr<ImageSource> {
    if (seams.empty()) return std::make_unique<ImageView>(values, grid.count);
    return std::make_unique<OffsetsByRow>(values, grid, seams);
  };
  down_ = axis(values_.data());
  across_ = axis(&values_[count]);
  warp_ = {origin_shift, down_.get(), across_.get(), grid.centre(0, 0), grid.step};
  if (seams.empty()) return;
  warp_.first.row = 0;
  warp_.step.rows = 1;
}

}  // namespace subpix
