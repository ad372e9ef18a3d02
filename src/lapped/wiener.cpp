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

constexpr double kHalfTurn = std::numbers::pi;
constexpr int kMiddle = kPsfSide / 2;
// The inverse reaches this many pixels. 7 would gain about 0.2 dB on most blurs, for over three times the
// work.
constexpr int kReach = 5;
constexpr int kSide = 2 * kReach + 1;
constexpr int kPeriod = 64;  // The period, in pixels, is over twice the span of what wraps around.

/// What the taps on one axis do, averaged over the places of a pixel in its tiles. The matrices have a row
/// for each frequency, with the positive ones last.
struct Axis {
  Axis() {
    const auto window = [](int n) { return std::sin(kHalfTurn * (n + 0.5) / kTileSide); };
    for (int place = 0; place < kTileStride; ++place) {
      MatrixXcd own = MatrixXcd::Zero(kPeriod, kSide);
      for (int u = -kReach; u <= kReach; ++u) {
        for (const int n : {place, place + kTileStride}) {
          const double weight = window(n) * window(n - u) / std::cos(kHalfTurn * u / kTileSide);
          const int step = (n - u + kTileSide) % kTileSide - n;
          for (int k = 0; k < kPeriod; ++k)
            own(k, kReach + u) += weight * std::polar(1.0, frequencies[k] * step);
        }
      }
      responses += own / kTileStride;
      for (int pair = 0; pair < kSide * kSide; ++pair)
        products.col(pair) +=
            own.col(pair / kSide).conjugate().cwiseProduct(own.col(pair % kSide)) / kTileStride;
    }
  }

  VectorXd frequencies = VectorXd::LinSpaced(kPeriod, 1 - kPeriod, kPeriod - 1) * (kHalfTurn / kPeriod);
  MatrixXcd responses = MatrixXcd::Zero(kPeriod, kSide);
  /// The products of each two taps' responses.
  MatrixXcd products = MatrixXcd::Zero(kPeriod, kSide* kSide);
};

/// A constant fills only the lowest bins. If every kernel passes those unchanged, a pedestal leaves no trace
/// where kernels differ. That holds when these moments of the taps are 1, 0, 0 and 0.
MatrixXd moments() {
  MatrixXd all(kSide * kSide, 4);
  for (int tap = 0; tap < all.rows(); ++tap) {
    const int row = tap / kSide - kReach;
    const int col = tap % kSide - kReach;
    const double down = std::tan(kHalfTurn * row / kTileSide);
    const double across = std::tan(kHalfTurn * col / kTileSide);
    all.row(tap) << 1, down, across, down * across;
  }
  return all;
}

}  // namespace

MatrixXcd tap_waves(const VectorXd& frequencies, double centre) {
  MatrixXcd all(frequencies.size(), kPsfSide);
  for (Index k = 0; k < all.rows(); ++k) {
    for (int u = 0; u < kPsfSide; ++u) all(k, u) = std::polar(1.0, -frequencies[k] * (u - kMiddle - centre));
  }
  return all;
}

Kernel wiener_inverse(const MatrixXd& psf, double noise) {
  constexpr int kHalf = kPeriod / 2;  // Across, the negative frequencies only mirror the others.
  static const Axis kAxis;
  static const MatrixXd kMoments = moments();
  const VectorXd offsets = VectorXd::LinSpaced(kPsfSide, -kMiddle, kMiddle);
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
  MatrixXd gram(kSide * kSide, kSide * kSide);
  MatrixXd solved(gram.rows(), 5);
  solved.rightCols(4) = kMoments;
  for (int a = 0; a < gram.rows(); ++a) {
    solved(a, 0) = wanted(a / kSide, a % kSide);
    for (int b = 0; b < gram.rows(); ++b)
      gram(b, a) = sums(a / kSide * kSide + b / kSide, a % kSide * kSide + b % kSide);
  }
  solved = gram.llt().solve(solved);
  const MatrixXd reached = kMoments.transpose() * solved;
  const MatrixXd multipliers =
      MatrixXd(reached.rightCols(4)).llt().solve(MatrixXd(MatrixXd::Identity(4, 1) - reached.col(0)));
  const MatrixXd fitted = solved.col(0) + solved.rightCols(4) * multipliers;

  MatrixXd taps = MatrixXd::Zero(kPsfSide, kPsfSide);
  taps.block(kMiddle - kReach, kMiddle - kReach, kSide, kSide) = fitted.reshaped(kSide, kSide).transpose();
  return {taps, {static_cast<float>(down), static_cast<float>(across)}};
}

}  // namespace subpix::lapped
