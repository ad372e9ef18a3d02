// A polynomial model of offsets, fitted robustly.
#pragma once

#include <functional>

#include "core/option_ranges.h"
#include "field/model/observation.h"
#include "subpix/model.h"

namespace subpix::models {

inline constexpr auto kMaxDegree = static_cast<int>(ranges::kDegree.most);

constexpr Index term_count(int degree) {
  return (degree + 1) * (degree + 2) / 2;
}

class Polynomial {
 public:
  /// Fits by generalised least squares, reweighted from the least absolute deviations.
  Polynomial(const Observations& all, Size reference, int degree);

  [[nodiscard]] Vector at(const Vector& position) const { return coefficients_ * basis(position); }
  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] std::vector<ModelTerm> terms() const;

 private:
  using Basis = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, term_count(kMaxDegree)>;

  [[nodiscard]] Basis basis(const Vector& position) const;
  void solve(std::span<const Observation> observations,
             const std::function<Eigen::Matrix2d(Index)>& weight_of);

  int degree_;
  Vector middle_;
  Eigen::Matrix2Xd coefficients_;
};

}  // namespace subpix::models
