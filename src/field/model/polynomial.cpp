#include "field/model/polynomial.h"

#include <Eigen/Cholesky>
#include <algorithm>

#include "field/model/partial_sums.h"

namespace subpix::models {
namespace {

// More observations would fix a few coefficients no better than the offsets' bias allows.
constexpr double kMostObservations = 20000;

// The first steps are toward the least absolute deviations, which outliers cannot lead far astray.
constexpr int kAbsoluteSteps = 12;
constexpr int kBiweightSteps = 12;
// Steps of each kind end sooner if one moves the model nowhere by more than this many standard deviations of
// one window.
constexpr double kAbsoluteSettled = 3e-3;
constexpr double kBiweightSettled = 1e-4;

/// The lower triangle of the normal equations, with the terms of the two axes interleaved.
struct NormalEquations {
  NormalEquations& operator+=(const NormalEquations& other) {
    normal += other.normal;
    right += other.right;
    return *this;
  }

  Eigen::MatrixXd normal;
  Eigen::VectorXd right;
};

/// Thins the observations. They are chosen by position alone, so that losing one window does not change which
/// others are kept.
Observations thinned(const Observations& all) {
  const double share = kMostObservations / static_cast<double>(all.kept.size());
  Observations some{{}, all.usual_variance};
  some.kept.reserve(std::min(all.kept.size(), static_cast<std::size_t>(1.05 * kMostObservations)));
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
  solve(some.kept, [](Index /*k*/) { return Eigen::Matrix2d::Identity(); });
  std::vector<Vector> residuals(some.kept.size());
  const auto reweigh = [&](int steps, double settled, auto weight_of) {
    for (int step = 0; step < steps; ++step) {
      parallel_for(std::ssize(residuals),
                   [&](Index k) { residuals[k] = some.kept[k].offset - at(some.kept[k].at); });
      const RobustWeights robust(some, residuals);
      const Eigen::Matrix2Xd before = coefficients_;
      solve(some.kept, [&](Index k) -> Eigen::Matrix2d {
        return weight_of(robust, some.kept[k], residuals[k]) * robust.precision(some.kept[k]);
      });
      // No term of the basis exceeds 1 within the reference.
      const Vector moved = (coefficients_ - before).cwiseAbs().rowwise().sum();
      if ((moved.array() < settled * robust.usual_variance().array().sqrt()).all()) return;
    }
  };
  reweigh(kAbsoluteSteps, kAbsoluteSettled,
          [](const RobustWeights& robust, const Observation& own, const Vector& residual) {
            return 1 / std::max(robust.distance(own, residual), 0.1);
          });
  reweigh(kBiweightSteps, kBiweightSettled, std::mem_fn(&RobustWeights::weight));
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

void Polynomial::solve(std::span<const Observation> observations,
                       const std::function<Eigen::Matrix2d(Index)>& weight_of) {
  const Index terms = term_count(degree_);
  auto [normal, right] = sum_in_runs(std::ssize(observations), kWindowsPerTask, [&](Index first, Index end) {
    NormalEquations sums{Eigen::MatrixXd::Zero(2 * terms, 2 * terms), Eigen::VectorXd::Zero(2 * terms)};
    for (Index k = first; k < end; ++k) {
      const Basis values = basis(observations[k].at);
      const Eigen::Matrix2d weight = weight_of(k);
      const Vector pull = weight * observations[k].offset;
      for (Index j = 0; j < terms; ++j) {
        sums.right.segment<2>(2 * j) += values[j] * pull;
        for (Index i = j; i < terms; ++i)
          sums.normal.block<2, 2>(2 * i, 2 * j) += values[i] * values[j] * weight;
      }
    }
    return sums;
  });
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
