// The smooth part of the surface on stable ground: a shift, a plane or a quadric.
#pragma once

#include <Eigen/Core>
#include <span>

#include "field/stable/samples.h"

namespace subpix::stable {

/// The terms are 1, u, v, uu, uv and vv, where u and v run from -1 to 1 down and across the grid.
using Terms = Eigen::Matrix<double, 6, 1>;
using TermPairs = Eigen::Matrix<double, 6, 6>;

/// The windows that have an offset, over which a trend's error counts.
class Domain {
 public:
  explicit Domain(const Field& field);

  [[nodiscard]] Terms terms(Point at) const;
  /// Returns the mean over the domain of the variance that this covariance of the coefficients gives.
  [[nodiscard]] double mean_variance(const TermPairs& covariance) const {
    return moments_.cwiseProduct(covariance).sum();
  }
  [[nodiscard]] double mean_square(const Terms& coefficients) const {
    return coefficients.dot(moments_ * coefficients);
  }

 private:
  Point middle_;
  Offset half_;
  TermPairs moments_ = TermPairs::Zero();
};

struct Trend {
  int degree = 0;
  Terms coefficients = Terms::Zero();
  TermPairs covariance = TermPairs::Zero();
  /// The samples lie in too small a part of the domain to show a plane.
  bool confined = false;
};

/// The degrees among which a trend is chosen. A degree that the samples cannot determine is never taken.
struct Degrees {
  int least = 0;
  int most = 2;
};

/// Fits the samples' residuals robustly, with the terms whose predicted error over the domain is least. It
/// takes the trend out of the residuals, and sets the weights to suit what is left.
[[nodiscard]] Trend remove_trend(std::span<Sample> samples, const Domain& domain, Degrees degrees);

}  // namespace subpix::stable
