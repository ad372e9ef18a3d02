// Displacement gradients and strain from an offset field. See docs/velocity.md.
#pragma once

#include <span>
#include <vector>

#include "subpix/field.h"

namespace subpix {

struct StrainOptions {
  /// The number of neighbours to each side, from 1 to 10, so 1 fits 3 x 3. A wider fit is less noisy, and
  /// blurs more.
  int reach = 1;
};

/// Throws OptionError if an option is out of range.
void validate(const StrainOptions& options);

/// For each window, row by row, the slopes of the least-squares plane through it and its measured
/// neighbours, which are taken at least half a window apart. The slopes are NaN where the window was not
/// measured, or lies on one line with all those neighbours. A merged field needs the sizes that Match::window
/// counts through.
[[nodiscard]] std::vector<Gradient> fit_gradients(const Field& field, const StrainOptions& options = {},
                                                  std::span<const Size> merged_windows = {});

/// Green-Lagrange strain on the reference's axes, which a rigid rotation leaves at zero.
struct Strain {
  float down = 0;  ///< A positive strain is a stretch.
  float across = 0;
  float shear = 0;     ///< The tensor's component: half the engineering shear.
  float rotation = 0;  ///< The angle in radians, anticlockwise when the first row is shown at the top.
};

[[nodiscard]] Strain strain_of(const Gradient& gradient);

}  // namespace subpix
