// The terms of a trend, and the part of the field over which it is judged.
#pragma once

#include <Eigen/Core>
#include <array>
#include <span>

#include "subpix/field.h"

namespace subpix::stable {

/// The terms are 1, u, v, uu, uv and vv, where u and v are the coordinates of a Domain.
using Terms = Eigen::Matrix<double, 6, 1>;
using TermPairs = Eigen::Matrix<double, 6, 6>;

/// A set of terms has a bit for each.
using TermSet = unsigned;
inline constexpr TermSet kShift = 0b1;
inline constexpr TermSet kPlane = 0b111;
inline constexpr TermSet kQuadric = 0b111111;
/// Ground along one side of the field shows the tilt along that side, but hardly the other.
inline constexpr std::array<TermSet, 5> kTrends = {kShift, 0b11, 0b101, kPlane, kQuadric};

/// The normal equations of least squares, for all six terms.
struct Normals {
  TermPairs left = TermPairs::Zero();
  Terms right = Terms::Zero();

  /// Returns the inverse for these terms, and zero for the others. A term that the samples do not determine
  /// gets a huge variance. `log_determinant` receives that of the part which was inverted.
  [[nodiscard]] TermPairs inverse(TermSet terms, double* log_determinant = nullptr) const;
};

/// Returns a place's distance across lines at this angle as its row, and along them as its column. The angle
/// is in radians, anticlockwise from the rows.
[[nodiscard]] Point turned(Point at, double angle);

/// The windows that have an offset, over which a trend's error counts.
class Domain {
 public:
  /// The coordinates run down and across the grid, unless the `stable` windows lie along a diagonal. They are
  /// then turned to follow it, since a tilt down would pass for a tilt across.
  Domain(const Field& field, std::span<const Index> stable);

  /// Returns the angle by which the coordinates are turned.
  [[nodiscard]] double angle() const { return angle_; }
  /// Returns the grid's longer side, in pixels.
  [[nodiscard]] double side() const { return side_; }
  /// Returns a window's side, in pixels.
  [[nodiscard]] double window() const { return window_; }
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
  double side_ = 1;
  double window_ = 1;
  double angle_ = 0;
  Offset turn_{1, 0};  ///< The angle's cosine and sine.
  TermPairs moments_ = TermPairs::Zero();
};

}  // namespace subpix::stable
