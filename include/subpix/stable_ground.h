// What ground that does not move says of a field's bias and its errors. See docs/velocity.md.
#pragma once

#include <span>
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

struct StableGround {
  Index windows = 0;       ///< The windows on stable ground.
  Index measured = 0;      ///< The stable windows that were measured. Filled ones do not count.
  bool corrected = false;  ///< Whether enough were measured. If not, the statistics are zero.
  Scatter down;            ///< The statistics in pixels, before the correction.
  Scatter across;

  [[nodiscard]] Offset shift() const { return {down.median, across.median}; }
  [[nodiscard]] Offset excess() const { return {down.excess, across.excess}; }
};

/// Subtracts the median offset of the measured `stable` windows from every offset, unless they are too few.
StableGround remove_stable_shift(Field& field, std::span<const Index> stable);

}  // namespace subpix
