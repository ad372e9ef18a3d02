// The kernel that best undoes a point-spread function, within what a tile can do.
#pragma once

#include <Eigen/Core>

#include "lapped/ops.h"

namespace subpix::lapped {

struct ShiftedKernel {
  Eigen::MatrixXd taps;  ///< There are 15x15 taps.
  Shift shift;
};

/// Returns exp(-i w (u - centre)), with a row for each frequency and a column for each tap u, from -7 to 7.
[[nodiscard]] Eigen::MatrixXcd tap_waves(const Eigen::VectorXd& frequencies, double centre = 0);

/// Fits the inverse by least squares, for a scene whose power falls as the square of the frequency. `psf`
/// sums to 1. Its centroid goes into the shift, which keeps the kernel compact.
[[nodiscard]] ShiftedKernel wiener_inverse(const Eigen::MatrixXd& psf, double noise);

}  // namespace subpix::lapped
