#include "subpix/strain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/option_ranges.h"
#include "core/rect.h"
#include "subpix/error.h"

namespace subpix {
namespace {

constexpr Gradient kUnknown = {Match::kNone, Match::kNone, Match::kNone, Match::kNone};

/// Least-squares planes through offsets at whole-numbered places (y, x).
class PlaneFit {
 public:
  void add(Index y, Index x, double down, double across) {
    ++count_;
    y_ += y;
    x_ += x;
    yy_ += y * y;
    yx_ += y * x;
    xx_ += x * x;
    down_.add(y, x, down);
    across_.add(y, x, across);
  }

  /// `apart` is the distance in pixels from one place to the next.
  [[nodiscard]] Gradient gradient(Size apart) const {
    // These are the moments about the centroid, times the count. They are integers, so the test for a line is
    // exact.
    const Index yy = count_ * yy_ - y_ * y_;
    const Index yx = count_ * yx_ - y_ * x_;
    const Index xx = count_ * xx_ - x_ * x_;
    const Index determinant = yy * xx - yx * yx;
    if (determinant == 0) return kUnknown;
    const auto slopes = [&](const Sums& sums) {
      const double y = count_ * sums.times_y - y_ * sums.plain;
      const double x = count_ * sums.times_x - x_ * sums.plain;
      return std::pair<float, float>((xx * y - yx * x) / determinant / apart.rows,
                                     (yy * x - yx * y) / determinant / apart.cols);
    };
    const auto [down_per_row, down_per_col] = slopes(down_);
    const auto [across_per_row, across_per_col] = slopes(across_);
    return {down_per_row, down_per_col, across_per_row, across_per_col};
  }

 private:
  struct Sums {
    void add(Index y, Index x, double value) {
      plain += value;
      times_y += y * value;
      times_x += x * value;
    }
    double plain = 0, times_y = 0, times_x = 0;
  };

  Index count_ = 0, y_ = 0, x_ = 0, yy_ = 0, yx_ = 0, xx_ = 0;
  Sums down_, across_;
};

Gradient fit_at(const Field& field, Index i, Index j, Size window, Index reach) {
  const Grid& grid = field.grid;
  // Windows that share most of their pixels share their errors, and differ by little else.
  const Size spacing{ceil_div(window.rows, 2 * grid.step.rows), ceil_div(window.cols, 2 * grid.step.cols)};
  PlaneFit fit;
  for (Index y = -reach; y <= reach; ++y) {
    for (Index x = -reach; x <= reach; ++x) {
      const Index row = i + y * spacing.rows;
      const Index col = j + x * spacing.cols;
      if (row < 0 || row >= grid.count.rows || col < 0 || col >= grid.count.cols) continue;
      const Match& match = field.at(row, col);
      if (match.status == Status::measured) fit.add(y, x, match.down, match.across);
    }
  }
  return fit.gradient({spacing.rows * grid.step.rows, spacing.cols * grid.step.cols});
}

}  // namespace

void validate(const StrainOptions& options) {
  ranges::kStrainReach.check(options.reach);
}

std::vector<Gradient> fit_gradients(const Field& field, const StrainOptions& options,
                                    std::span<const Size> merged_windows) {
  validate(options);
  const Grid& grid = field.grid;
  if (std::min(grid.step.rows, grid.step.cols) <= 0 || std::ssize(field.matches) != grid.count.area())
    throw InputError("a field needs a positive step, and a match for each window");
  std::vector<Gradient> gradients(field.matches.size(), kUnknown);
  for (Index i = 0; i < grid.count.rows; ++i) {
    for (Index j = 0; j < grid.count.cols; ++j) {
      const Match& match = field.at(i, j);
      if (match.status != Status::measured) continue;
      const Size window = match.window < merged_windows.size() ? merged_windows[match.window] : grid.window;
      gradients[i * grid.count.cols + j] = fit_at(field, i, j, window, options.reach);
    }
  }
  return gradients;
}

Strain strain_of(const Gradient& gradient) {
  const double a = gradient.down_per_row;
  const double b = gradient.down_per_col;
  const double c = gradient.across_per_row;
  const double d = gradient.across_per_col;
  // With G = [a b; c d], the strain is (G + G' + G'G) / 2, and the rotation that of I + G's polar form.
  return {.down = static_cast<float>(a + (a * a + c * c) / 2),
          .across = static_cast<float>(d + (b * b + d * d) / 2),
          .shear = static_cast<float>((b + c + a * b + c * d) / 2),
          .rotation = static_cast<float>(std::atan2(c - b, 2 + a + d))};
}

}  // namespace subpix
