// A product of tile spectra is a convolution that wraps around the tile, so a tap far out fetches some of the
// wrong pixel. The inverse is fitted with that error counted, and so cannot do worse than no filter.
#include "lapped/wiener.h"

#include <Eigen/Cholesky>
#include <numbers>

namespace subpix::lapped {
namespace {

using Eigen::MatrixXcd;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using std::numbers::pi;

// The inverse reaches this many pixels. 7 would gain about 0.2 dB on most blurs, for over three times the
// work.
constexpr int kInverseReach = 5;
constexpr int kInverseSide = 2 * kInverseReach + 1;
constexpr int kPeriod = 64;  // The period, in pixels, is over twice the span of what wraps around.

/// What the taps on one axis do, averaged over the places of a pixel in its tiles. The matrices have a row
/// for each frequency, with the positive ones last.
struct AxisResponses {
  AxisResponses() {
    const auto window = [](int n) { return std::sin(pi * (n + 0.5) / kTileSide); };
    for (int place = 0; place < kTileStride; ++place) {
      MatrixXcd own = MatrixXcd::Zero(kPeriod, kInverseSide);
      for (int u = -kInverseReach; u <= kInverseReach; ++u) {
        for (const int n : {place, place + kTileStride}) {
          const double weight = window(n) * window(n - u) / std::cos(pi * u / kTileSide);
          const int step = (n - u + kTileSide) % kTileSide - n;
          for (int k = 0; k < kPeriod; ++k)
            own(k, kInverseReach + u) += weight * std::polar(1.0, frequencies[k] * step);
        }
      }
      responses += own / kTileStride;
      for (int pair = 0; pair < kInverseSide * kInverseSide; ++pair)
        products.col(pair) +=
            own.col(pair / kInverseSide).conjugate().cwiseProduct(own.col(pair % kInverseSide)) / kTileStride;
    }
  }

  VectorXd frequencies = VectorXd::LinSpaced(kPeriod, 1 - kPeriod, kPeriod - 1) * (pi / kPeriod);
  MatrixXcd responses = MatrixXcd::Zero(kPeriod, kInverseSide);
  /// The products of each two taps' responses.
  MatrixXcd products = MatrixXcd::Zero(kPeriod, kInverseSide* kInverseSide);
};

/// A constant fills only the lowest bins. If every kernel passes those unchanged, a pedestal leaves no trace
/// where kernels differ. That holds when these moments of the taps are 1, 0, 0 and 0.
MatrixXd moments() {
  MatrixXd all(kInverseSide * kInverseSide, 4);
  for (int tap = 0; tap < all.rows(); ++tap) {
    const int row = tap / kInverseSide - kInverseReach;
    const int col = tap % kInverseSide - kInverseReach;
    const double down = std::tan(pi * row / kTileSide);
    const double across = std::tan(pi * col / kTileSide);
    all.row(tap) << 1, down, across, down * across;
  }
  return all;
}

}  // namespace

MatrixXcd tap_waves(const VectorXd& frequencies, double centre) {
  MatrixXcd all(frequencies.size(), kPsfSide);
  for (Index k = 0; k < all.rows(); ++k) {
    for (int u = 0; u < kPsfSide; ++u)
      all(k, u) = std::polar(1.0, -frequencies[k] * (u - kPsfReach - centre));
  }
  return all;
}

ShiftedKernel wiener_inverse(const MatrixXd& psf, double noise) {
  constexpr int kHalf = kPeriod / 2;  // Across, the negative frequencies only mirror the others.
  static const AxisResponses kAxis;
  static const MatrixXd kMoments = moments();
  const VectorXd offsets = VectorXd::LinSpaced(kPsfSide, -kPsfReach, kPsfReach);
  const double down = psf.rowwise().sum().dot(offsets);
  const double across = psf.colwise().sum().dot(offsets);
  MatrixXcd signal = MatrixXcd(tap_waves(kAxis.frequencies, down) * psf)
                         .lazyProduct(tap_waves(kAxis.frequencies.tail(kHalf), across).transpose());
  MatrixXd power(kPeriod, kHalf);
  for (int y = 0; y < kPeriod; ++y) {
    for (int x = 0; x < kHalf; ++x) {
      const double scene =
          1 / (std::pow(kAxis.frequencies[y], 2) + std::pow(kAxis.frequencies[kHalf + x], 2));
      power(y, x) = scene * std::norm(signal(y, x)) + noise;
      signal(y, x) *= scene;
    }
  }

  // These are the normal equations.
  const MatrixXd real = kAxis.products.real();
  const MatrixXd imag = kAxis.products.imag();
  const MatrixXd sums = MatrixXd(real.transpose() * power) * real.bottomRows(kHalf) -
                        MatrixXd(imag.transpose() * power) * imag.bottomRows(kHalf);
  const MatrixXd wanted = MatrixXcd(kAxis.responses.transpose().lazyProduct(signal))
                              .lazyProduct(kAxis.responses.bottomRows(kHalf))
                              .real();
  MatrixXd gram(kInverseSide * kInverseSide, kInverseSide * kInverseSide);
  MatrixXd solved(gram.rows(), 5);
  solved.rightCols(4) = kMoments;
  for (int a = 0; a < gram.rows(); ++a) {
    solved(a, 0) = wanted(a / kInverseSide, a % kInverseSide);
    for (int b = 0; b < gram.rows(); ++b)
      gram(b, a) = sums(a / kInverseSide * kInverseSide + b / kInverseSide,
                        a % kInverseSide * kInverseSide + b % kInverseSide);
  }
  solved = gram.llt().solve(solved);
  const MatrixXd reached = kMoments.transpose() * solved;
  const MatrixXd multipliers =
      MatrixXd(reached.rightCols(4)).llt().solve(MatrixXd(MatrixXd::Identity(4, 1) - reached.col(0)));
  const MatrixXd fitted = solved.col(0) + solved.rightCols(4) * multipliers;

  MatrixXd taps = MatrixXd::Zero(kPsfSide, kPsfSide);
  taps.block(kPsfReach - kInverseReach, kPsfReach - kInverseReach, kInverseSide, kInverseSide) =
      fitted.reshaped(kInverseSide, kInverseSide).transpose();
  return {taps, {static_cast<float>(down), static_cast<float>(across)}};
}

}  // namespace subpix::lapped
