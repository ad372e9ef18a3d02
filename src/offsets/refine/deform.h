// Redraws a window of the reference as it would look in the secondary, given the gradient of the motion.
//
// Each window is deformed on its own, about its centre. So its match is still the offset at that centre, a
// step between windows is not smeared, and the interpolator's errors on the two sides cancel.
#pragma once

#include <cmath>
#include <type_traits>

#include "dsp/two_axes.h"
#include "offsets/search/conditioning.h"
#include "subpix/field.h"

namespace subpix::offsets {

/// How many times larger a patch of ground is in the secondary than in the reference.
constexpr float area_ratio(const Gradient& g) {
  return (1 + g.down_per_row) * (1 + g.across_per_col) - g.down_per_col * g.across_per_row;
}

/// The cosine and the sine of the gradient's rotation, each times its mean scale.
constexpr dsp::Vector turn_of(const Gradient& g) {
  return {1 + (g.down_per_row + g.across_per_col) / 2, (g.across_per_row - g.down_per_col) / 2};
}

/// The gradient of a motion that only turns and scales; see turn_of().
constexpr Gradient turning_by(dsp::Vector turn) {
  return {turn.down - 1, -turn.across, turn.across, turn.down - 1};
}

/// Whether a gradient turns the ground by over 14 degrees.
constexpr bool is_turned(const Gradient& g) {
  const dsp::Vector turn = turn_of(g);
  return 4 * greater(turn.across, -turn.across) > turn.down;
}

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

/// The inverse of the motion, as a pass along the source's lines and a pass down the result (Catmull and
/// Smith 1980). Positions count from the window's centre.
struct Deformation {
  /// The lines are the source's columns, and not its rows, since the ground has turned nearer to those.
  bool transposed;
  float line_per_row;  ///< The source's line, from the result's row and column.
  float line_per_col;
  float along_per_line;  ///< The place along that line, from the line and the result's column.
  float along_per_col;

  constexpr explicit Deformation(const Gradient& g)
      : transposed(g.across_per_row * g.across_per_row > (1 + g.across_per_col) * (1 + g.across_per_col)) {
    const dsp::Vector per_row{1 + g.down_per_row, g.across_per_row};
    const dsp::Vector per_col{g.down_per_col, 1 + g.across_per_col};
    const dsp::Vector along = transposed ? per_row : per_col;
    const float determinant = transposed ? -area_ratio(g) : area_ratio(g);
    line_per_row = along.across / determinant;
    line_per_col = -along.down / determinant;
    along_per_line = -(transposed ? per_col : per_row).across / along.across;
    along_per_col = 1 / along.across;
  }

  /// Turns the source's rows and columns into lines and their length, or back.
  [[nodiscard]] constexpr Size as_lines(Size size) const {
    return transposed ? Size{size.cols, size.rows} : size;
  }
  [[nodiscard]] constexpr dsp::Vector as_lines(dsp::Vector place) const {
    return transposed ? dsp::Vector{place.across, place.down} : place;
  }

  /// The samples that are read around a result of this size.
  [[nodiscard]] SUBPIX_HD Size margin(Size size) const {
    const dsp::Vector half{static_cast<float>(size.rows + 1) / 2, static_cast<float>(size.cols + 1) / 2};
    const dsp::Vector held = as_lines(half);
    const auto beyond = [](float reach, float own) {
      return static_cast<Index>(greater(reach - own, 0.0F)) + 2 + DeformKernel::kTaps / 2;
    };
    const Index lines =
        beyond(std::fabs(line_per_row) * half.down + std::fabs(line_per_col) * half.across, held.down);
    const float along = std::fabs(along_per_col) * half.across +
                        std::fabs(along_per_line) * (held.down + static_cast<float>(lines));
    return as_lines(Size{lines, beyond(along, held.across)});
  }

  /// The lines that are read for a result of this size.
  [[nodiscard]] SUBPIX_HD Index lines(Size size) const {
    return as_lines(size).rows + 2 * as_lines(margin(size)).rows;
  }

  /// The floats of scratch needed for a result of this size.
  [[nodiscard]] SUBPIX_HD Index scratch(Size size) const { return lines(size) * size.cols; }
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
  const dsp::Vector middle =
      by.as_lines(centre + dsp::Vector{static_cast<float>(margin.rows), static_cast<float>(margin.cols)});
  const auto pass_along = [&](Index between_lines, auto between_samples) {
    team.each(static_cast<int>(by.lines(out.area.size())), cols, [=, &kernel](int line, int x) {
      scratch[line * cols + x] =
          kernel.at(source + line * between_lines, between_samples,
                    middle.across + by.along_per_line * (static_cast<float>(line) - middle.down) +
                        by.along_per_col * (static_cast<float>(x) - centre.across));
    });
  };
  if (by.transposed) {
    pass_along(1, in.pitch);
  } else {
    pass_along(in.pitch, std::integral_constant<Index, 1>{});
  }
  team.each(rows, cols, [=, &kernel](int y, int x) {
    out.data[y * out.pitch + x] =
        kernel.at(scratch + x, cols,
                  middle.down + by.line_per_row * (static_cast<float>(y) - centre.down) +
                      by.line_per_col * (static_cast<float>(x) - centre.across));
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
    const float line =
        by.line_per_row * (static_cast<float>(y) - twice_centre.down / 2) + by.line_per_col * across;
    const dsp::Vector source =
        by.as_lines(dsp::Vector{line, by.along_per_line * line + by.along_per_col * across}) +
        0.5F * twice_centre;
    const float nearest =
        pixels[static_cast<int>(std::rint(source.down)) * pitch + static_cast<int>(std::rint(source.across))];
    out.coarse.data[y * out.coarse.pitch + x] = out.fine.data[2 * (y * out.fine.pitch + x)] + 0 * nearest;
  });
}

}  // namespace subpix::offsets
