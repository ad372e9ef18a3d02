// The offsets job's fast kernels again: slow, from their definitions, in double precision.
#pragma once

#include <complex>

#include "offsets/setup.h"
#include "support/images.h"

namespace subpix::test::twin {

/// A plane that owns its values. NaN is no-data.
struct Values {
  explicit Values(const Rect& where) : area(where), image(where.size()) {}

  double& operator()(Index row, Index col) { return image(row - area.row, col - area.col); }
  double operator()(Index row, Index col) const { return image(row - area.row, col - area.col); }

  Rect area;
  Image<double> image;
};

struct Planes {
  Values coarse;
  Values fine;
};

/// `area` may leave the image.
[[nodiscard]] Planes condition(const ImageView& image, const Rect& area, Index constant_run = 32);

struct Sums {
  double cross = 0;
  double chip = 0;
  double chip_squares = 0;
  double pattern = 0;
  double pattern_squares = 0;
};

/// Sums over `area` of the reference and the same moved by `lag` in the secondary, each less its level. With
/// `skip_gaps`, the secondary's missing values count as its level.
[[nodiscard]] Sums sum(const Values& reference, const Values& secondary, const Rect& area, Pixel lag,
                       double pattern_level, double chip_level, bool skip_gaps);

/// The mean of the values present.
[[nodiscard]] double mean(const Values& plane, const Rect& area);

/// The whole job. Only the arithmetic that is not hot, such as the peak fit, is the library's own. It
/// searches each window once, so the options must pin the window and the search.
[[nodiscard]] Field measure(const ImageView& reference, const ImageView& secondary,
                            const OffsetsOptions& options);

}  // namespace subpix::test::twin
