#include "field/model/polynomial.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>

namespace subpix::models {
namespace {

// More observations would fix a few coefficients no better than the offsets' bias allows.
constexpr double kMostObservations = 20000;

// The first steps are toward the least absolute deviations, which outliers cannot lead far astray.
constexpr int kAbsoluteSteps = 12;
constexpr int kBiweightSteps = 12;

/// Thins the observations. They are chosen by position alone, so that losing one window does not change which
/// others are kept.
Observations thinned(const Observations& all) {
  const double share = kMostObservations / static_cast<double>(all.kept.size());
  Observations some{{}, all.usual_variance};
  for (const Observation& observation : all.kept) {
    // Two irrational steps spread the choice evenly on any grid.
    const double lot = observation.at.dot(Vector(0.7548776662466927, 0.5698402909980532));
    if (lot - std::floor(lot) < share) some.kept.push_back(observation);
  }
  return some;
}

}  // namespace

Polynomial::Polynomial(const Observations& all, Size reference, int degree)
    : degree_(degree), middle_(Vector(reference.rows - 1, reference.cols - 1).cwiseMax(1) / 2) {
  const Observations some = thinned(all);
  const std::size_t count = some.kept.size();
  std::vector<Basis> bases;
  bases.reserve(count);
  for (const Observation& observation : some.kept) bases.push_back(basis(observation.at));
  std::vector<Eigen::Matrix2d> weights(count, Eigen::Matrix2d::Identity());
  std::vector<Vector> residuals(count);
  solve(bases, some.kept, weights);
  for (int step = 0; step < kAbsoluteSteps + kBiweightSteps; ++step) {
    for (std::size_t k = 0; k < count; ++k) residuals[k] = some.kept[k].offset - coefficients_ * bases[k];
    const RobustWeights robust(some, residuals);
    for (std::size_t k = 0; k < count; ++k) {
      const Observation& observation = some.kept[k];
      const double weight = step < kAbsoluteSteps
                                ? 1 / std::max(robust.distance(observation, residuals[k]), 0.1)
                                : robust.weight(observation, residuals[k]);
      weights[k] = weight * robust.covariance(observation).inverse();
    }
    solve(bases, some.kept, weights);
  }
}

Polynomial::Basis Polynomial::basis(const Vector& position) const {
  const Vector scaled = (position - middle_).cwiseQuotient(middle_);
  Basis values(term_count(degree_));
  values[0] = 1;
  for (Index total = 1, first = 1; total <= degree_; first += ++total) {
    for (Index j = 0; j < total; ++j) values[first + j] = values[first - total + j] * scaled[0];
    values[first + total] = values[first - 1] * scaled[1];
  }
  return values;
}

void Polynomial::solve(const std::vector<Basis>& bases, const std::vector<Observation>& observations,
                       const std::vector<Eigen::Matrix2d>& weights) {
  const Index terms = term_count(degree_);
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(2 * terms, 2 * terms);
  Eigen::VectorXd right = Eigen::VectorXd::Zero(2 * terms);
  for (std::size_t k = 0; k < bases.size(); ++k) {
    const Vector pull = weights[k] * observations[k].offset;
    for (Index j = 0; j < terms; ++j) {
      right.segment<2>(2 * j) += bases[k][j] * pull;
      for (Index i = j; i < terms; ++i)
        normal.block<2, 2>(2 * i, 2 * j) += bases[k][i] * bases[k][j] * weights[k];
    }
  }
  // A term that the windows do not fix, such as a slope across a single row of them, stays zero.
  normal.diagonal().tail(2 * terms - 2).array() += 1e-10 * normal.topLeftCorner<2, 2>().trace();
  const Eigen::VectorXd solution = normal.ldlt().solve(right);
  coefficients_ = solution.reshaped(2, terms);
}

std::vector<ModelTerm> Polynomial::terms() const {
  std::vector<ModelTerm> all;
  for (int total = 0; total <= degree_; ++total) {
    for (int j = 0; j <= total; ++j) {
      const Vector coefficient = coefficients_.col(std::ssize(all));
      all.push_back({total - j, j, {coefficient[0], coefficient[1]}});
    }
  }
  return all;
}

}  // namespace subpix::models
