// A measured window, as models are fitted to it.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "subpix/field.h"

namespace subpix::models {

using Vector = Eigen::Vector2d;  ///< The components are down and across.

struct Observation {
  Vector at;  ///< The window's centre.
  Vector offset;
  Eigen::Matrix2d covariance;
  Index window;         ///< The window's index in the field.
  bool confirmed;       ///< The window has enough neighbours, and agrees with them.
  bool smooth = false;  ///< The motion is continuous all around it, however steep.
};

struct Observations {
  std::vector<Observation> kept;
  Vector usual_variance;
};

/// Whether the window had data, so that its failure counts against a model.
constexpr bool was_tried(Status status) {
  return status != Status::masked && status != Status::outside && status != Status::no_data;
}

/// Whether the window gave an offset, even one that the matcher then culled.
constexpr bool found_a_match(Status status) {
  return status == Status::measured || status == Status::outlier;
}

/// The distance in pixels within which a model fits or predicts a window of this variance.
[[nodiscard]] double near_enough(double variance);

/// Every measured window. Throws NoAlignment if there is none.
[[nodiscard]] Observations observe(const Field& field);

/// Leaves out the observations whose residuals from some model fail the normalised median test, with this
/// floor in pixels. Testing the offsets themselves would fault every window on the edge of a steep slope.
/// Smooth windows stay unless they fail with `smooth_floor` too.
[[nodiscard]] Observations cull(const Observations& all, std::span<const Vector> residuals, const Grid& grid,
                                double floor, double smooth_floor);

/// Throws NoAlignment if so few windows matched that chance could explain them, or too few for `terms`.
void require_enough(const Field& field, std::span<const Observation> kept, Index terms);

/// The share of the grid that has an observation in the same patch of two windows by two.
[[nodiscard]] double coverage(std::span<const Observation> observations, const Grid& grid);

/// Simulates errors such as the windows would have: any two windows share as much of their error as of their
/// pixels. The seed is fixed.
[[nodiscard]] std::vector<Vector> shared_noise(std::span<const Observation> observations, const Grid& grid);

/// How far each observation may be trusted, given its distance from a model.
class RobustWeights {
 public:
  RobustWeights(const Observations& all, std::span<const Vector> residuals);

  /// The inverse of the observation's covariance, widened by the scatter that the model leaves beyond what
  /// covariances explain.
  [[nodiscard]] Eigen::Matrix2d precision(const Observation& observation) const {
    const double down = observation.covariance(0, 0) + extra_[0];
    const double across = observation.covariance(1, 1) + extra_[1];
    const double both = observation.covariance(0, 1);
    const double scale = 1 / (down * across - both * both);
    Eigen::Matrix2d inverse;
    inverse << scale * Vector(across, -both), scale * Vector(-both, down);
    return inverse;
  }
  [[nodiscard]] Vector usual_variance() const { return usual_ + extra_; }
  /// The length of the residual, in standard deviations.
  [[nodiscard]] double distance(const Observation& observation, const Vector& residual) const;
  /// Tukey's biweight: 1 on the model, falling smoothly to 0 for outliers, so that no one point flips a fit.
  [[nodiscard]] double weight(const Observation& observation, const Vector& residual) const;

 private:
  Vector usual_;
  Vector extra_;
};

}  // namespace subpix::models
