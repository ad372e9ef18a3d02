// The surface that stable ground supports on one axis: a trend, and up to two families of stripes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "field/stable/samples.h"
#include "field/stable/stripes.h"
#include "field/stable/trend.h"

namespace subpix::stable {

class Surface {
 public:
  /// `domain` must outlive the surface.
  Surface(std::vector<Sample> samples, const Grid& grid, const Domain& domain, bool shift_only);

  [[nodiscard]] const Trend& trend() const { return trend_; }
  [[nodiscard]] const std::vector<Profile>& stripes() const { return stripes_; }

  [[nodiscard]] double at(Point place) const;
  [[nodiscard]] double variance_at(Point place) const;

 private:
  /// A plane and stripes can each hide the other. This looks for stripes with the plane taken on trust, and
  /// keeps that plane if it finds any.
  [[nodiscard]] std::optional<Profile> stripes_on_a_plane(std::vector<Sample>& samples, const Grid& grid);
  /// Puts the present trend back into the residuals, and takes out a new one.
  [[nodiscard]] Trend trend_again(std::vector<Sample>& samples, Degrees degrees) const;
  void refit(std::vector<Sample>& samples, const Grid& grid);
  /// The cells follow any stripes, so that their profile is not taken for a trend.
  [[nodiscard]] Evidence weigh(std::span<const Sample> samples, double Sample::*value) const;
  /// Makes the trend's covariance allow for correlated errors, and for terms that were left out.
  void widen_errors(std::span<const Sample> samples);

  const Domain& domain_;
  std::optional<Evidence> evidence_;  ///< This is of the offsets themselves, with any stripes still in them.
  Trend trend_;
  std::vector<Profile> stripes_;
};

}  // namespace subpix::stable
