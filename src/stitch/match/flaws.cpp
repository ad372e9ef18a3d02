#include "stitch/match/flaws.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <functional>
#include <vector>

namespace subpix::stitch {
namespace {

/// The most pixels of a tile that take part in a fit.
constexpr Index kFitPixels = 2000;

/// Returns pixel `n` of `count` that are spread over an area.
Pixel spread_over(const Rect& area, Index n, Index count) {
  constexpr double kGolden = 0.6180339887;
  const double across = std::fmod(kGolden * static_cast<double>(n), 1.0) * static_cast<double>(area.cols);
  return {area.row + n * area.rows / count, area.col + static_cast<Index>(across)};
}

/// Returns the weights with which the other columns best give the last one. The last weight is a constant.
/// Rows with a missing value are left out, and the result is empty if too few remain.
Eigen::VectorXd regression(Eigen::MatrixXd samples) {
  constexpr double kRidge = 1e-10;
  const Index terms = samples.cols() - 1;
  Index count = 0;
  for (Index n = 0; n < samples.rows(); ++n) {
    if (!samples.row(n).hasNaN()) samples.row(count++) = samples.row(n);
  }
  if (count <= terms) return {};
  const Eigen::RowVectorXd means = samples.topRows(count).colwise().mean();
  const Eigen::MatrixXd centred = samples.topRows(count).rowwise() - means;
  Eigen::MatrixXd sums = centred.transpose() * centred;
  sums.diagonal() *= 1 + kRidge;
  Eigen::VectorXd weights(terms + 1);
  weights.head(terms) = sums.topLeftCorner(terms, terms).ldlt().solve(sums.col(terms).head(terms));
  weights[terms] = means[terms] - means.head(terms).dot(weights.head(terms));
  return weights;
}

/// Returns a row or a column of an area as a number between -1 and 1.
double scaled(Index at, Index count) {
  return 2 * static_cast<double>(at) / static_cast<double>(count) - 1;
}

/// Shading makes a prediction err by a gain and an offset that vary slowly. That error is fixed to the
/// sensor, and would favour one repeat on every seam. This fits both as polynomials, and takes them off
/// `left`, which is the strip less its prediction.
void remove_shading(const Strip& strip, const Strip& left) {
  constexpr int kPowers = 5;
  constexpr int kMonomials = kPowers * (kPowers + 1) / 2;
  const Rect& area = left.area;
  const auto predicted = [&](Index y, Index x) {
    return static_cast<double>(*strip.at(y, x)) - *left.at(y, x);
  };

  // The columns are the gain's monomials, then the offset's but for the constant, then what is left.
  Eigen::MatrixXd samples(kFitPixels, 2 * kMonomials);
  for (Index n = 0; n < kFitPixels; ++n) {
    const auto [y, x] = spread_over(area, n, kFitPixels);
    double down = 1;
    for (int i = 0, k = 0; i < kPowers; ++i, down *= scaled(y - area.row, area.rows)) {
      double monomial = down;
      for (int j = 0; i + j < kPowers; ++j, ++k, monomial *= scaled(x - area.col, area.cols)) {
        samples(n, k) = monomial * predicted(y, x);
        if (k > 0) samples(n, kMonomials + k - 1) = monomial;
      }
    }
    samples(n, 2 * kMonomials - 1) = *left.at(y, x);
  }
  const Eigen::VectorXd weights = regression(std::move(samples));
  if (weights.size() == 0) return;
  for (Index y = area.row; y < area.end_row(); ++y) {
    std::array<double, kPowers> gains{};
    std::array<double, kPowers> offsets{};
    double down = 1;
    for (int i = 0, k = 0; i < kPowers; ++i, down *= scaled(y - area.row, area.rows)) {
      for (int j = 0; i + j < kPowers; ++j, ++k) {
        gains[j] += down * weights[k];
        offsets[j] += down * weights[k > 0 ? kMonomials + k - 1 : 2 * kMonomials - 1];
      }
    }
    for (Index x = area.col; x < area.end_col(); ++x) {
      const double across = scaled(x - area.col, area.cols);
      double error = 0;
      for (int j = kPowers - 1; j >= 0; --j) error = error * across + gains[j] * predicted(y, x) + offsets[j];
      *left.at(y, x) -= static_cast<float>(error);
    }
  }
}

/// Predicts each pixel from those around the place one step further on. A fit by least squares finds the
/// step's fraction of a pixel, and weighs the noise.
class Predictor {
 public:
  static constexpr int kReach = 2;

  /// One fit serves both tiles, so that it leaves the same of a flaw in each.
  Predictor(std::span<const Strip, 2> strips, std::span<const Rect, 2> areas, Pixel step) : step_(step) {
    // Each tile's shading gets terms of its own. The taps would otherwise bend to predict it, and leave some
    // of the pattern.
    constexpr int kSlopes = 5;
    constexpr int kShading = 2 * kSlopes;
    constexpr int kTerms = kTaps + 2 * kShading + 1;
    Eigen::MatrixXd samples = Eigen::MatrixXd::Zero(2 * kFitPixels, kTerms + 1);
    samples.col(kTerms).setConstant(kNan);
    for (const int tile : {0, 1}) {
      const Strip& strip = strips[tile];
      const Rect part = predictable(strip, areas[tile]);
      for (Index n = 0; n < kFitPixels && !part.empty(); ++n) {
        const Pixel pixel = spread_over(part, n, kFitPixels);
        auto row = samples.row(2 * n + tile);
        for (int k = 0; k < kTaps; ++k) row[k] = *tap(strip, pixel, k);
        const double y = scaled(pixel.row - part.row, part.rows);
        const double x = scaled(pixel.col - part.col, part.cols);
        const Eigen::Matrix<double, 1, kSlopes> slopes(y, x, y * y - 1.0 / 3, y * x, x * x - 1.0 / 3);
        row.segment<kShading>(kTaps + tile * kShading) << slopes, row[kTaps / 2] * slopes;
        row[kTerms - 1] = tile;
        row[kTerms] = *strip.at(pixel.row, pixel.col);
      }
    }
    weights_ = regression(std::move(samples));
  }

  /// Adds to `flaws` the band-passed difference of a strip from its prediction, wherever it has one.
  void add_unpredicted(const Strip& strip, const Strip& flaws) const {
    const Rect part = predictable(strip, flaws.area);
    if (part.empty() || weights_.size() == 0) return;
    const Strip left(part);
    std::vector<double> row(part.cols);
    for (Index y = part.row; y < part.end_row(); ++y) {
      std::copy_n(strip.at(y, part.col), part.cols, row.begin());
      for (int k = 0; k < kTaps; ++k) {
        const float* source = tap(strip, {y, part.col}, k);
        const double weight = weights_[k];
        for (Index x = 0; x < part.cols; ++x) row[x] -= weight * source[x];
      }
      std::ranges::transform(row, left.at(y, part.col), [&](double value) {
        return static_cast<float>(value - weights_[weights_.size() - 1]);
      });
    }
    remove_shading(strip, left);
    const Strip filtered = left.band_passed(part);
    for (Index y = part.row; y < part.end_row(); ++y) {
      float* sums = flaws.at(y, part.col);
      std::transform(sums, sums + part.cols, filtered.at(y, part.col), sums, std::plus{});
    }
  }

 private:
  static constexpr int kSide = 2 * kReach + 1;
  static constexpr int kTaps = kSide * kSide;

  [[nodiscard]] Rect predictable(const Strip& strip, const Rect& area) const {
    return overlap(area, moved(grown(strip.area, -kReach, -kReach), -step_.row, -step_.col));
  }
  [[nodiscard]] const float* tap(const Strip& strip, Pixel pixel, int k) const {
    return strip.at(pixel.row + step_.row + k / kSide - kReach, pixel.col + step_.col + k % kSide - kReach);
  }

  Pixel step_;
  Eigen::VectorXd weights_;
};

}  // namespace

// The flaws are found in both directions, since near a tile's edge only one of them has pixels to predict
// from.
Correlations correlate_flaws(std::span<const Strip, 2> strips, std::span<const Rect, 2> areas, Pixel period,
                             const Rect& shifts) {
  const Predictor forward(strips, areas, period);
  const Predictor backward(strips, areas, {-period.row, -period.col});
  const auto flaws_of = [&](int tile) {
    Strip flaws(overlap(areas[tile], grown(strips[tile].area, -Predictor::kReach, -Predictor::kReach)));
    forward.add_unpredicted(strips[tile], flaws);
    backward.add_unpredicted(strips[tile], flaws);
    return flaws;
  };
  return {flaws_of(0), flaws_of(1), shifts};
}

}  // namespace subpix::stitch
