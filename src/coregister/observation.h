// A measured window, as models are fitted to it.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "subpix/field.h"

namespace subpix::models {

using Vector = Eigen::Vector2d;  ///< (down, across).

struct Observation {
  Vector at;  ///< The window's centre.
  Vector offset;
  Eigen::Matrix2d covariance;
  bool confirmed;  ///< It has enough neighbours, and agrees with them.
};

struct Observations {
  /// The measured windows that their neighbours do not contradict.
  std::vector<Observation> kept;
  Vector usual_variance;
};

/// Throws NoAlignment if so few windows matched that chance could explain them, or too few for `terms`.
[[nodiscard]] Observations cull(const Field& field, Index terms);

/// Errors such as the windows would have: any two share as much of theirs as of their pixels. Always the
/// same.
[[nodiscard]] std::vector<Vector> shared_noise(std::span<const Observation> observations, const Grid& grid);

/// How far each observation may be trusted, given its distance from a model.
class Trust {
 public:
  Trust(const Observations& all, std::span<const Vector> residuals);

  /// The observation's covariance, and the scatter that the model leaves beyond what covariances explain.
  [[nodiscard]] Eigen::Matrix2d covariance(const Observation& observation) const {
    return observation.covariance + Eigen::Matrix2d(extra_.asDiagonal());
  }
  /// In standard deviations.
  [[nodiscard]] double distance(const Observation& observation, const Vector& residual) const;
  /// Tukey's biweight: 1 on the model, falling smoothly to 0 for outliers, so that no one point flips a fit.
  [[nodiscard]] double weight(const Observation& observation, const Vector& residual) const;

 private:
  Vector extra_;
};

}  // namespace subpix::models
