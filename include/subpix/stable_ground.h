// What ground that does not move says of a field's bias and its errors. See docs/velocity.md.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "subpix/field.h"
#include "subpix/image.h"

namespace subpix {

/// Fewer measurements than this have no trustworthy median and scatter.
inline constexpr Index kMinStableWindows = 10;

/// Robust statistics of measurements that ought to be equal, in the measurements' unit.
struct Scatter {
  double median = 0;
  double observed = 0;   ///< 1.4826 times the median absolute deviation.
  double predicted = 0;  ///< What `observed` would be if the standard errors told the whole story.
  double excess = 0;     ///< What must be added to them, in quadrature, to explain the deviations.
};

struct Measurement {
  double value = 0;
  double sigma = 0;
};

/// Measurements with a NaN are left out. Every statistic is NaN if none remains.
[[nodiscard]] Scatter scatter_of(std::vector<Measurement> measurements);

/// The windows, as indices into Field::matches, at whose centre `mask` is non-zero. Throws OptionError if it
/// is complex, or does not hold every centre.
[[nodiscard]] std::vector<Index> stable_windows(const ImageSource& mask, const Grid& grid);

/// What was taken out of the offsets on one axis. The means are over the windows that have an offset.
struct SurfaceShape {
  int degree = 0;  ///< The trend is a shift at 0, a plane at 1 and a quadric at 2.
  /// The direction of each family of stripes, in degrees from -90 to 90, anticlockwise from the rows.
  std::vector<double> stripes{};
  double shift = 0;  ///< The surface's mean, in pixels.
  double rms = 0;    ///< Its RMS about that mean.
  double error = 0;  ///< The RMS of its standard error.
  /// The stable ground lies in too small a part of the field to show whether there is a tilt.
  bool confined = false;

  [[nodiscard]] bool is_shift() const { return degree == 0 && stripes.empty(); }
};

/// Returns such as "a shift", or "a plane, with stripes along the rows".
[[nodiscard]] std::string to_string(const SurfaceShape& shape);

struct StableGround {
  Index windows = 0;       ///< The windows on stable ground.
  Index measured = 0;      ///< The stable windows that were measured. Filled ones do not count.
  bool corrected = false;  ///< Whether enough were measured. If not, the statistics are zero.
  Scatter down;            ///< The statistics in pixels, with all of the surface taken out but its shift.
  Scatter across;
  SurfaceShape down_surface;
  SurfaceShape across_surface;

  [[nodiscard]] Offset shift() const { return {down_surface.shift, across_surface.shift}; }
  [[nodiscard]] Offset excess() const { return {down.excess, across.excess}; }
  [[nodiscard]] bool is_shift() const { return down_surface.is_shift() && across_surface.is_shift(); }
};

/// The surface at one window, less its shift, in pixels; and the variance of the whole of it.
struct SurfaceCell {
  float down = 0;
  float across = 0;
  float var_down = 0;
  float var_across = 0;
};

struct StableFit {
  StableGround ground;
  std::vector<SurfaceCell> surface;  ///< A cell for each window, or none if the field was not corrected.
};

/// Fits the simplest surface that the measured `stable` windows support, and subtracts it from every offset,
/// unless they are too few. The matches' variances stay as they are. A merged field needs the sizes that
/// Match::window counts through.
StableFit remove_stable_surface(Field& field, std::span<const Index> stable,
                                std::span<const Size> merged_windows = {});

/// Does the same with a surface that is only a shift.
StableGround remove_stable_shift(Field& field, std::span<const Index> stable);

}  // namespace subpix
