// Displacement gradients and strain from an offset field. See docs/velocity.md.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "subpix/field.h"
#include "subpix/velocity.h"

namespace subpix {

struct StrainOptions {
  /// The number of neighbours to each side, from 1 to 10, so 1 fits 3 x 3. A wider fit is less noisy, and
  /// blurs more.
  int reach = 1;
  /// At a reach of 1, a window's Match::gradient replaces the plane where it is the more precise. Leave this
  /// off if you have changed the offsets since they were measured.
  bool own_shapes = false;
};

/// Throws OptionError if an option is out of range.
void validate(const StrainOptions& options);

/// For each window, row by row, the slopes of the least-squares plane through it and its measured
/// neighbours, which are taken at least half a window apart. The slopes are NaN where the window was not
/// measured, or lies on one line with all those neighbours. A merged field needs the sizes that Match::window
/// counts through.
[[nodiscard]] std::vector<Gradient> fit_gradients(const Field& field, const StrainOptions& options = {},
                                                  std::span<const Size> merged_windows = {});

struct GradientFit {
  Gradient gradient;
  /// The covariance of the gradient's members, in their order. It allows for the noise that overlapping
  /// windows share.
  std::array<std::array<double, 4>, 4> covariance{};

  /// Returns the standard error of each member.
  [[nodiscard]] Gradient sigma() const;
};

/// Fits window (i, j) as fit_gradients() does, and gives the errors too. Both are NaN where there is no fit.
[[nodiscard]] GradientFit fit_gradient(const Field& field, Index i, Index j,
                                       const StrainOptions& options = {},
                                       std::span<const Size> merged_windows = {});

/// The scale of an image whose pixels are square, in a unit of one pixel.
inline constexpr GroundScale kSquarePixels{0, 1, -1, 0};

/// Green-Lagrange strain on the reference's axes, which a rigid rotation leaves at zero.
struct Strain {
  float down = 0;  ///< A positive strain is a stretch.
  float across = 0;
  float shear = 0;     ///< The tensor's component: half the engineering shear.
  float rotation = 0;  ///< The angle in radians, anticlockwise when the first row is shown at the top.
};

/// Lengths and angles are those on the ground, so only the shape of `scale`'s pixel matters. If the image's
/// axes are oblique on the ground, the strain is on the perpendicular axes that lie nearest to them.
[[nodiscard]] Strain strain_of(const Gradient& gradient, const GroundScale& scale);
/// Takes the pixels to be square.
[[nodiscard]] Strain strain_of(const Gradient& gradient);
/// Returns the standard error of each member of the strain.
[[nodiscard]] Strain strain_sigma(const GradientFit& fit, const GroundScale& scale = kSquarePixels);

/// The symmetric part of the velocity's gradient on the ground, per year, with its standard errors.
struct StrainRate {
  float east = 0;  ///< A positive rate is a stretch.
  float north = 0;
  float shear =
      0;  ///< The tensor's component, which is positive when the angle between east and north closes.
  float sigma_east = 0;
  float sigma_north = 0;
  float sigma_shear = 0;
};

/// `interval` is in seconds, as in VelocityOptions. Throws OptionError if it is zero or not finite.
[[nodiscard]] StrainRate strain_rate_of(const GradientFit& fit, const GroundScale& scale, double interval);

}  // namespace subpix
