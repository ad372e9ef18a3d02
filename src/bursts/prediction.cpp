#include "bursts/prediction.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>
#include <vector>

#include "core/rect.h"
#include "dsp/cpu/tile.h"

namespace subpix::bursts {
namespace {

/// A sample is predicted from this many rows.
constexpr Index kOrder = 14;
/// One predictor serves this many rows.
constexpr Index kPredictedRows = 128;

using Samples = std::vector<std::complex<double>>;

/// Returns the samples row by row, without the centroid's sweep. Missing ones are zero.
Samples deramped(const dsp::cpu::Tile& tile, const Rect& area, double rate) {
  Samples samples;
  samples.reserve(area.area());
  for (Index y = 0; y < area.rows; ++y) {
    const std::complex<double> turn = std::polar(1.0, -std::numbers::pi * rate * static_cast<double>(y * y));
    const float* real = tile.real().at(area.row + y, area.col);
    const float* imag = tile.imag().at(area.row + y, area.col);
    for (Index x = 0; x < area.cols; ++x)
      samples.push_back(std::isfinite(real[x] + imag[x]) ? turn * std::complex<double>(real[x], imag[x]) : 0);
  }
  return samples;
}

/// The errors of predicting each sample down its column, by Burg's recursion (Burg 1975).
class PredictionErrors {
 public:
  PredictionErrors(Samples samples, Index cols)
      : samples_(std::move(samples)), from_above_(samples_), from_below_(samples_), cols_(cols) {
    for (Index lag = cols; lag <= kOrder * cols; lag += cols) {
      const std::complex<double> reflection = reflection_at(lag);
      for (Index k = lag; k < std::ssize(samples_); ++k) {
        const std::complex<double> before = from_above_[k];
        from_above_[k] -= reflection * from_below_[k - lag];
        from_below_[k - lag] -= std::conj(reflection) * before;
      }
    }
  }

  [[nodiscard]] ProductSum from_above(Index row) const { return likeness(from_above_, row); }
  [[nodiscard]] ProductSum from_below(Index row) const { return likeness(from_below_, row); }

 private:
  /// Each row has one vote, so that a bright flaw does not spoil the predictor.
  [[nodiscard]] std::complex<double> reflection_at(Index lag) const {
    std::complex<double> sum;
    double rows = 0;
    for (Index first = lag; first < std::ssize(samples_); first += cols_) {
      std::complex<double> cross;
      double power = 0;
      for (Index k = first; k < first + cols_; ++k) {
        cross += from_above_[k] * std::conj(from_below_[k - lag]);
        power += std::norm(from_above_[k]) + std::norm(from_below_[k - lag]);
      }
      if (power == 0) continue;
      sum += 2.0 * cross / power;
      ++rows;
    }
    return sum / std::max(rows, 1.0);
  }

  [[nodiscard]] ProductSum likeness(const Samples& errors, Index row) const {
    ProductSum sum;
    for (Index k = row * cols_; k < (row + 1) * cols_; ++k) {
      const std::complex<double> product = samples_[k] * std::conj(samples_[k] - errors[k]);
      if (product == 0.0) continue;
      sum.value += product / std::sqrt(std::norm(product));
      ++sum.count;
    }
    return sum;
  }

  Samples samples_;
  Samples from_above_;
  Samples from_below_;
  Index cols_;
};

}  // namespace

Predictions read_predictions(const ImageSource& image, const Strip& strip) {
  const Size size = image.info().size;
  const Index left = std::llround(strip.col()) - dsp::kCarrierCols / 2;
  std::vector<ProductSum> from_above(size.rows - 1);
  std::vector<ProductSum> from_below(size.rows - 1);
  dsp::cpu::Tile tile;
  for (Index top = 0; top + 1 < size.rows; top += kPredictedRows) {
    const Rect area =
        overlap({top - kOrder, left, kPredictedRows + 2 * kOrder, dsp::kCarrierCols}, whole(size));
    tile.load(image, area);
    const PredictionErrors errors(deramped(tile, area, strip.rate()), area.cols);
    for (Index y = top; y < std::min(top + kPredictedRows, size.rows - 1); ++y) {
      from_above[y] = errors.from_above(y + 1 - area.row);
      from_below[y] = errors.from_below(y - area.row);
    }
  }
  return {{strip.col(), std::move(from_above), 0}, {strip.col(), std::move(from_below), 0}};
}

}  // namespace subpix::bursts
