// Stripes on stable ground: an error that is the same all along each line of one direction.
//
// The profile across the stripes is a random curve of known variance, whose values at evenly spaced knots are
// a first-order autoregression. So where no stable ground lies on a stripe, the estimate fades to zero, and
// its variance rises to that of the stripes themselves.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "field/stable/samples.h"
#include "field/stable/terms.h"

namespace subpix::stable {

/// Evenly spaced parallel lines that cover a grid.
class Knots {
 public:
  /// `angle` is that of the lines, in radians anticlockwise from the rows.
  Knots(const Grid& grid, double angle);

  [[nodiscard]] double angle() const { return angle_; }
  [[nodiscard]] int count() const { return count_; }
  /// Returns the distance between lines, in pixels.
  [[nodiscard]] double spacing() const { return spacing_; }
  /// Returns a place on the grid as a number of lines from the first, which is less than count() - 1.
  [[nodiscard]] double position(Point at) const;
  [[nodiscard]] double interpolate(std::span<const double> values, Point at) const;

 private:
  double angle_;
  Offset normal_;
  double first_ = 0;
  double spacing_ = 1;
  int count_ = 0;
};

struct Profile {
  Knots knots;
  std::vector<double> values;
  std::vector<double> variances;

  [[nodiscard]] double at(Point place) const { return knots.interpolate(values, place); }
  [[nodiscard]] double variance_at(Point place) const { return knots.interpolate(variances, place); }
};

/// Returns the stripes in the residuals that best predict one part of the stable ground from the others, if
/// any do so beyond chance. They lie at a clear angle to the `known` ones. Unless `any_angle` is set, they
/// follow the rows or the columns. The samples must reach across the share `least_coverage` of the grid's
/// stripes.
[[nodiscard]] std::optional<Profile> find_stripes(std::span<const Sample> samples, const Grid& grid,
                                                  const Domain& domain, std::span<const Profile> known,
                                                  bool any_angle, double least_coverage);

/// Fits stripes at this angle to the residuals. If they are tilted, it also refines the angle.
[[nodiscard]] Profile fit_stripes(std::span<const Sample> samples, const Grid& grid, double angle);

}  // namespace subpix::stable
