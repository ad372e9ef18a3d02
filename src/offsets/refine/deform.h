// Redraws a window of the reference as it would look in the secondary, given the gradient of the motion.
//
// Each window is deformed on its own, about its centre. So its match is still the offset at that centre, a
// step between windows is not smeared, and the interpolator's errors on the two sides cancel.
#pragma once

#include <cmath>

#include "dsp/two_axes.h"
#include "offsets/search/conditioning.h"
#include "subpix/field.h"

namespace subpix::offsets {

/// The largest gradient that is undone, in pixels per pixel: a turn of 14 degrees.
inline constexpr float kMaxGradient = 0.25F;

/// How far a gradient moves the corners of a window, in pixels down and across.
SUBPIX_HD dsp::Vector corner_motion(const Gradient& g, Size window) {
  const auto sum = [&](float per_row, float per_col) {
    return (std::fabs(per_row) * static_cast<float>(window.rows) +
            std::fabs(per_col) * static_cast<float>(window.cols)) /
           2;
  };
  return {sum(g.down_per_row, g.down_per_col), sum(g.across_per_row, g.across_per_col)};
}

/// How far a change of gradient moves the corners of a window, in pixels, on the axis where it is larger.
SUBPIX_HD float corner_change(const Gradient& from, const Gradient& to, Size window) {
  return longer(
      corner_motion({to.down_per_row - from.down_per_row, to.down_per_col - from.down_per_col,
                     to.across_per_row - from.across_per_row, to.across_per_col - from.across_per_col},
                    window));
}

/// How much the offset changes over `distance` pixels of the reference.
constexpr dsp::Vector change_over(const Gradient& g, dsp::Vector distance) {
  return {g.down_per_row * distance.down + g.down_per_col * distance.across,
          g.across_per_row * distance.down + g.across_per_col * distance.across};
}

struct DeformKernel {
  static constexpr int kTaps = 6;
  static constexpr int kPhases = 64;
  float weight[kPhases][kTaps];

  /// Interpolates at `position` samples from `line`. The position is at least kTaps / 2.
  [[nodiscard]] SUBPIX_HD float at(const float* line, Index stride, float position) const {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): positions are positive, and lrint would not vectorise.
    const auto fixed = static_cast<unsigned>(static_cast<int>(position * kPhases + 0.5F));
    const float* own = weight[fixed % kPhases];
    const float* taps = line + (Index{fixed / kPhases} - (kTaps / 2 - 1)) * stride;
    return (own[0] * taps[0] + own[1] * taps[stride]) +
           (own[2] * taps[2 * stride] + own[3] * taps[3 * stride]) +
           (own[4] * taps[4 * stride] + own[5] * taps[5 * stride]);
  }
};

[[nodiscard]] DeformKernel deform_kernel(const dsp::SignalModel& model);

/// The inverse of the motion, as a pass across and a pass down (Catmull and Smith 1980). Positions count from
/// the window's centre.
struct Deformation {
  float row_per_row;  ///< The source's row, from the result's row and column.
  float row_per_col;
  float col_per_row;  ///< The source's column, from the source's row and the result's column.
  float col_per_col;

  constexpr explicit Deformation(const Gradient& g) {
    const float determinant =
        (1 + g.down_per_row) * (1 + g.across_per_col) - g.down_per_col * g.across_per_row;
    row_per_row = (1 + g.across_per_col) / determinant;
    row_per_col = -g.down_per_col / determinant;
    col_per_row = -g.across_per_row / (1 + g.across_per_col);
    col_per_col = 1 / (1 + g.across_per_col);
  }

  /// The samples that are read around a result of this size.
  [[nodiscard]] SUBPIX_HD Size margin(Size size) const {
    const float down = static_cast<float>(size.rows + 1) / 2;
    const float across = static_cast<float>(size.cols + 1) / 2;
    const auto whole = [](float reach) { return static_cast<Index>(reach) + 2 + DeformKernel::kTaps / 2; };
    const Index rows = whole(std::fabs(row_per_row - 1) * down + std::fabs(row_per_col) * across);
    return {rows, whole(std::fabs(col_per_col - 1) * across +
                        std::fabs(col_per_row) * (down + static_cast<float>(rows)))};
  }

  /// The floats of scratch needed for a result of this size.
  [[nodiscard]] SUBPIX_HD Index scratch(Size size) const {
    return (size.rows + 2 * margin(size).rows) * size.cols;
  }
};

/// Fills `out` from the same area of `in`, which holds the margin too. `centre` counts from the area's
/// corner.
template <class Team>
SUBPIX_HD void deform(const Team& team, const DeformKernel& kernel, const Deformation by,
                      const Plane<float>& in, const Plane<float>& out, dsp::Vector centre, float* scratch) {
  const Size margin = by.margin(out.area.size());
  const auto rows = static_cast<int>(out.area.rows);
  const auto cols = static_cast<int>(out.area.cols);
  const float* source = in.at(out.area.row - margin.rows, out.area.col - margin.cols);
  const dsp::Vector middle{centre.down + static_cast<float>(margin.rows),
                           centre.across + static_cast<float>(margin.cols)};
  team.each(rows + 2 * static_cast<int>(margin.rows), cols, [=, &kernel](int y, int x) {
    scratch[y * cols + x] = kernel.at(source + y * in.pitch, 1,
                                      middle.across + by.col_per_row * (static_cast<float>(y) - middle.down) +
                                          by.col_per_col * (static_cast<float>(x) - centre.across));
  });
  team.each(rows, cols, [=, &kernel](int y, int x) {
    out.data[y * out.pitch + x] =
        kernel.at(scratch + x, cols,
                  middle.down + by.row_per_row * (static_cast<float>(y) - centre.down) +
                      by.row_per_col * (static_cast<float>(x) - centre.across));
  });
}

/// Deforms both planes of a window, whose pixels are `out.coarse.area`, from the reference's. A pixel is
/// missing if the one nearest to its source is.
template <class Team>
SUBPIX_HD void deform_window(const Team& team, const DeformKernel& kernel, const Gradient& gradient,
                             const Planes& in, const Planes& out, float* scratch) {
  const Rect window = out.coarse.area;
  const Deformation by(gradient);
  const dsp::Vector twice_centre{static_cast<float>(window.rows - 1), static_cast<float>(window.cols - 1)};
  deform(team, kernel, by, in.fine, out.fine, twice_centre, scratch);
  const float* pixels = in.coarse.at(window.row, window.col);
  const Index pitch = in.coarse.pitch;
  team.each(static_cast<int>(window.rows), static_cast<int>(window.cols), [=](int y, int x) {
    const float across = static_cast<float>(x) - twice_centre.across / 2;
    const float row =
        by.row_per_row * (static_cast<float>(y) - twice_centre.down / 2) + by.row_per_col * across;
    const float col = by.col_per_row * row + by.col_per_col * across;
    const float nearest = pixels[static_cast<int>(std::rint(row + twice_centre.down / 2)) * pitch +
                                 static_cast<int>(std::rint(col + twice_centre.across / 2))];
    out.coarse.data[y * out.coarse.pitch + x] = out.fine.data[2 * (y * out.fine.pitch + x)] + 0 * nearest;
  });
}

}  // namespace subpix::offsets
