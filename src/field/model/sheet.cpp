#include "field/model/sheet.h"

#include <Eigen/LU>
#include <cmath>

namespace subpix::models {
namespace {

// Each plane is drawn toward zero with this share of the mean weight of the windows near it.
constexpr double kRestraint = 0.1;

struct Equations {
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Vector3d right = Eigen::Vector3d::Zero();
  double shares = 0;

  [[nodiscard]] Eigen::Vector3d solve(double least_gain) const {
    if (!(normal(0, 0) > 0)) return Eigen::Vector3d::Zero();
    const double mean_weight = normal(0, 0) / shares;
    const Eigen::Vector3d plane =
        (normal / mean_weight + kRestraint * Eigen::Matrix3d::Identity()).inverse() * right / mean_weight;
    const double gain = plane.dot(right);
    return (gain > least_gain ? 1 - least_gain / gain : 0) * plane;
  }
};

}  // namespace

template <class Visit>
void Sheet::each_knot(const Vector& position, Visit visit) const {
  const Vector scaled =
      position.cwiseQuotient(spacing_).cwiseMax(0).cwiseMin(Vector(knots_.rows - 3, knots_.cols - 3));
  const Vector nearest = scaled.array().round();
  const Eigen::Array2d t = scaled - nearest;
  const Eigen::Array2d shares[3]{(0.5 - t).square() / 2, 0.75 - t.square(), (0.5 + t).square() / 2};
  const Index first = static_cast<Index>(nearest[0]) * knots_.cols + static_cast<Index>(nearest[1]);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j)
      visit(first + i * knots_.cols + j, shares[i][0] * shares[j][1],
            Eigen::Vector3d(1, t[0] + 1 - i, t[1] + 1 - j));
  }
}

Sheet::Sheet(Size reference, Vector spacing, std::span<const Observation> observations,
             std::span<const Vector> values, std::span<const Vector> weights, const Vector& least_gain)
    : spacing_(std::move(spacing)),
      knots_{static_cast<Index>(std::ceil(static_cast<double>(reference.rows) / spacing_[0])) + 3,
             static_cast<Index>(std::ceil(static_cast<double>(reference.cols) / spacing_[1])) + 3},
      planes_(knots_.area()) {
  for (int axis = 0; axis < 2; ++axis) {
    std::vector<Equations> knots(planes_.size());
    for (std::size_t k = 0; k < observations.size(); ++k) {
      each_knot(observations[k].at, [&](Index knot, double share, const Eigen::Vector3d& basis) {
        const Eigen::Vector3d weighted = share * weights[k][axis] * basis;
        knots[knot].normal += weighted * basis.transpose();
        knots[knot].shares += share;
        knots[knot].right += weighted * values[k][axis];
      });
    }
    for (std::size_t knot = 0; knot < knots.size(); ++knot)
      planes_[knot].row(axis) = knots[knot].solve(least_gain[axis]).cast<float>();
  }
}

Vector Sheet::at(const Vector& position) const {
  Vector sum = Vector::Zero();
  each_knot(position, [&](Index knot, double share, const Eigen::Vector3d& basis) {
    sum += share * planes_[knot].cast<double>() * basis;
  });
  return sum;
}

}  // namespace subpix::models
