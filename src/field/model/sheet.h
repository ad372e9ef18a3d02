// One layer of a rubbersheet: a plane fitted around each knot of a lattice, blended by quadratic B-splines.
//
// Layers are fitted from coarse to fine, each to what those before it left (after Lee, Wolberg and Shin
// 1997). A knot with no windows near it stays zero, so a hole of any size is spanned smoothly by the coarser
// layers, and the cost is linear in the windows. Planes, unlike means, keep the slope at the edges of the
// data.
#pragma once

#include <cmath>

#include "field/model/observation.h"

namespace subpix::models {

class Sheet {
 public:
  /// Fits `values` at the observations' positions. A plane is kept only so far as it explains more than
  /// `least_gain` of their weighted squares, on each axis. The observations must be in the field's order.
  Sheet(Size reference, Vector spacing, std::span<const Observation> observations,
        std::span<const Vector> values, std::span<const Vector> weights, const Vector& least_gain);

  [[nodiscard]] Vector at(const Vector& position) const;
  /// Subtracts the sheet from the value of each observation, whose position is first clamped to a box.
  void subtract(std::span<const Observation> observations, std::span<Vector> values,
                const Vector& low = Vector::Constant(-INFINITY),
                const Vector& high = Vector::Constant(INFINITY)) const;
  [[nodiscard]] const Vector& spacing() const { return spacing_; }

 private:
  Vector spacing_;
  Size knots_;
  std::vector<Eigen::Matrix<float, 2, 3>> planes_;
};

}  // namespace subpix::models
