#include "stitch/match/flaws.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <span>

#include "core/median.h"
#include "dsp/cpu/correlate.h"
#include "stitch/cpu/kernels.h"
#include "stitch/match/searcher.h"
#include "stitch/tiles.h"

namespace subpix::stitch {
namespace {

/// The pixels of an area, in the coordinates of its tile.
struct Strip {
  /// The values begin as zeros. Kernels may read a vector beyond each row.
  explicit Strip(const Rect& own) : area(own), pitch(dsp::cpu::pitch_for(own.cols)) {
    values.reserve(area.rows * pitch);
  }

  [[nodiscard]] float* at(Index y, Index x) const {
    return values.data() + (y - area.row) * pitch + x - area.col;
  }
  [[nodiscard]] Plane<float> plane() const { return {values.data(), pitch, area}; }

  [[nodiscard]] Strip band_passed(const Rect& part) const {
    Strip filtered(part);
    Buffer<float> scratch;
    const TileView view{reinterpret_cast<const char*>(values.data()), pitch * Index{sizeof(float)},
                        area.size()};
    cpu::prepare(view, {moved(part, -area.row, -area.col), whole(area.size())}, Treatment::band_passed,
                 filtered.values.data(), filtered.pitch, scratch);
    return filtered;
  }

  Rect area;
  Index pitch;
  Buffer<float> values;
};

Strip read_strip(const ImageSource& tile, const Rect& area) {
  Strip strip(area);
  Buffer<std::uint8_t> scratch;
  dsp::cpu::decode_area<float>(tile, strip.area, strip.plane(), {}, scratch);
  return strip;
}

/// The sum of a strip's squares over any part of it.
class Energies {
 public:
  explicit Energies(const Strip& strip) : area_(strip.area), sums_((area_.rows + 1) * (area_.cols + 1)) {
    for (Index y = 0; y < area_.rows; ++y) {
      const float* row = strip.at(area_.row + y, area_.col);
      double* sums = &sums_[(y + 1) * (area_.cols + 1) + 1];
      double sum = 0;
      for (Index x = 0; x < area_.cols; ++x) {
        sum += static_cast<double>(row[x]) * row[x];
        sums[x] = sums[x - area_.cols - 1] + sum;
      }
    }
  }

  [[nodiscard]] double within(const Rect& part) const {
    return before(part.end_row(), part.end_col()) - before(part.row, part.end_col()) -
           before(part.end_row(), part.col) + before(part.row, part.col);
  }

 private:
  [[nodiscard]] double before(Index y, Index x) const {
    return sums_[(y - area_.row) * (area_.cols + 1) + x - area_.col];
  }

  Rect area_;
  std::vector<double> sums_;
};

/// The correlation of two band-passed strips at every shift in a box.
class Correlations {
 public:
  Correlations(Strip first, Strip second, const Rect& shifts)
      : first_(std::move(first)),
        second_(std::move(second)),
        shifts_(shifts),
        values_(shifts.area() + 2 * kMaxLanes) {
    const Strip swept({second_.area.row + shifts.row, second_.area.col + shifts.col,
                       second_.area.rows + shifts.rows - 1, second_.area.cols + shifts.cols - 1});
    const Rect under = overlap(first_.area, swept.area);
    for (Index y = under.row; y < under.end_row(); ++y)
      std::copy_n(first_.at(y, under.col), under.cols, swept.at(y, under.col));
    dsp::cpu::FftCorrelator correlator(swept.area.size());
    dsp::cpu::Patch chip(correlator.padded());
    dsp::cpu::Patch pattern(correlator.padded());
    chip.assign(swept.plane(), swept.area, 0, dsp::cpu::Patch::Gaps::zero);
    pattern.assign(second_.plane(), second_.area, 0, dsp::cpu::Patch::Gaps::zero);
    correlator.correlate(pattern, chip, values_.data());

    const Energies of_first(first_);
    const Energies of_second(second_);
    variance_ = of_second.within(second_.area) / static_cast<double>(second_.area.area());
    for (Index k = 0; k < shifts.area(); ++k) {
      const Pixel shift{shifts.row + k / shifts.cols, shifts.col + k % shifts.cols};
      const Rect part = shared(shift);
      const double scale = of_first.within(moved(part, shift.row, shift.col)) * of_second.within(part);
      values_[k] = scale > 0 ? static_cast<float>(values_[k] / std::sqrt(scale)) : 0;
    }
  }

  [[nodiscard]] double variance() const { return variance_; }

  /// The overlap at a shift, in the second tile.
  [[nodiscard]] Rect shared(Pixel shift) const {
    return overlap(second_.area, moved(first_.area, -shift.row, -shift.col));
  }

  [[nodiscard]] double at(Index down, Index across) const {
    return values_[(down - shifts_.row) * shifts_.cols + across - shifts_.col];
  }

  /// The slopes and the curvatures around a shift, which must not lie on the box's edge.
  [[nodiscard]] std::array<Offset, 2> parabolas(Pixel shift) const {
    const auto [y, x] = shift;
    return {Offset{(at(y + 1, x) - at(y - 1, x)) / 2, (at(y, x + 1) - at(y, x - 1)) / 2},
            Offset{at(y + 1, x) + at(y - 1, x) - 2 * at(y, x), at(y, x + 1) + at(y, x - 1) - 2 * at(y, x)}};
  }

  [[nodiscard]] double beside(Pixel shift, Offset fraction) const {
    const auto [slope, curvature] = parabolas(shift);
    const Offset rise = fraction * (slope + 0.5 * (curvature * fraction));
    return at(shift.row, shift.col) + rise.down + rise.across;
  }

  [[nodiscard]] double significance(Pixel shift) const {
    // The sums need one pitch for both strips.
    const Rect part = shared(shift);
    const Strip first(part);
    const Strip second(part);
    for (Index y = part.row; y < part.end_row(); ++y) {
      std::copy_n(first_.at(y + shift.row, part.col + shift.col), part.cols, first.at(y, part.col));
      std::copy_n(second_.at(y, part.col), part.cols, second.at(y, part.col));
    }
    return likeness(cpu::overlap_sums(first.values.data(), second.values.data(), first.pitch, part.size()),
                    static_cast<double>(part.area()))
        .significance;
  }

 private:
  Strip first_;
  Strip second_;
  Rect shifts_;
  std::vector<float> values_;
  double variance_ = 0;  ///< The variance of the second strip.
};

struct Summit {
  Pixel at;
  Offset fraction;
  double height = 0;

  [[nodiscard]] Offset shift() const { return extent({at.row, at.col}) + fraction; }
};

/// Returns the summits that are about as high as the highest near `expected`, nearest first.
std::vector<Summit> summits_of(const Correlations& pattern, const Rect& shifts, Offset expected) {
  constexpr double kLeastShare = 0.7;
  constexpr double kSlack = 0.15;
  constexpr double kShoulder = 6;  // Summits within this many pixels are ripples on one peak.
  constexpr std::size_t kMost = 100;
  std::vector<Summit> summits;
  for (Index y = shifts.row + 1; y + 1 < shifts.end_row(); ++y) {
    for (Index x = shifts.col + 1; x + 1 < shifts.end_col(); ++x) {
      bool highest = pattern.at(y, x) > 0;
      for (Index k = 0; k < 9 && highest; ++k)
        highest = k == 4 || pattern.at(y, x) > pattern.at(y + k / 3 - 1, x + k % 3 - 1);
      if (!highest) continue;
      const auto [slope, curvature] = pattern.parabolas({y, x});
      const Offset fraction{-slope.down / curvature.down, -slope.across / curvature.across};
      summits.push_back({{y, x}, fraction, pattern.beside({y, x}, fraction)});
    }
  }
  if (summits.empty()) return {};
  std::ranges::stable_sort(summits, std::greater{}, &Summit::height);
  const double best = std::min(summits.front().height, 1.0);
  const double least = std::max(kLeastShare * best, best - 2 * (1 - best) - kSlack);
  std::vector<Summit> distinct;
  for (const Summit& summit : summits) {
    const auto is_near = [&](const Summit& other) {
      return length(other.shift() - summit.shift()) < kShoulder;
    };
    if (summit.height >= least && std::ranges::none_of(distinct, is_near)) distinct.push_back(summit);
  }
  summits = std::move(distinct);
  std::ranges::stable_sort(summits, {},
                           [&](const Summit& summit) { return length(summit.shift() - expected); });
  summits.resize(std::min(summits.size(), kMost));
  return summits;
}

/// Returns a step after which the pattern repeats, or nothing if no two summits are significant and nearly
/// equal. A step of nearly whole pixels is best, since the pattern is then sampled alike at both ends. It
/// should also run along the seam, and not along the seam's `axis`, so that both tiles hold both of its ends.
std::optional<Pixel> period_of(const Correlations& pattern, std::vector<Summit> summits, Offset reach,
                               int axis) {
  constexpr double kSlack = 0.1;
  constexpr double kLeastSignificance = 6;
  // A shorter step would predict a flaw from the flaw itself.
  constexpr double kShortest = 8;
  // A step this many pixels longer is as bad as one that misses whole pixels by a whole one.
  constexpr double kLong = 200;
  constexpr double kAslant = 20;  // The same, for pixels across the seam.

  if (summits.empty()) return {};
  const double best = std::min(std::ranges::max(summits, {}, &Summit::height).height, 1.0);
  std::erase_if(summits, [&](const Summit& summit) { return 1 - summit.height > 2 * (1 - best) + kSlack; });
  const auto is_significant = [&](const Summit& summit) {
    return pattern.significance(summit.at) > kLeastSignificance;
  };
  const auto origin = std::ranges::find_if(summits, is_significant);
  std::optional<Pixel> period;
  double least = kInfinity;
  for (auto other = origin; other != summits.end(); ++other) {
    const Offset step = other->shift() - origin->shift();
    const Pixel rounded{std::lround(step.down), std::lround(step.across)};
    const double cost = length(step - extent({rounded.row, rounded.col})) + length(step) / kLong +
                        std::abs(part(step, axis)) / kAslant;
    if (length(step) < kShortest || !within(step, reach) || cost >= least || !is_significant(*other))
      continue;
    least = cost;
    period = rounded;
  }
  return period;
}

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

/// Shading makes a prediction err by a gain and an offset that vary slowly. That error is fixed to the
/// sensor, and would favour one repeat on every seam. This fits both as polynomials, and takes them off
/// `left`, which is the strip less its prediction.
void remove_shading(const Strip& strip, const Strip& left) {
  constexpr int kPowers = 5;
  constexpr int kMonomials = kPowers * (kPowers + 1) / 2;
  const Rect& area = left.area;
  const auto scaled = [](Index at, Index count) {
    return 2 * static_cast<double>(at) / static_cast<double>(count) - 1;
  };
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
    Eigen::MatrixXd samples = Eigen::MatrixXd::Constant(2 * kFitPixels, kTaps + 1, kNan);
    for (const int tile : {0, 1}) {
      const Strip& strip = strips[tile];
      const Rect part = predictable(strip, areas[tile]);
      for (Index n = 0; n < kFitPixels && !part.empty(); ++n) {
        const Pixel pixel = spread_over(part, n, kFitPixels);
        for (int k = 0; k < kTaps; ++k) samples(2 * n + tile, k) = *tap(strip, pixel, k);
        samples(2 * n + tile, kTaps) = *strip.at(pixel.row, pixel.col);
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
      std::ranges::transform(row, left.at(y, part.col),
                             [&](double value) { return static_cast<float>(value - weights_[kTaps]); });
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

/// Correlates what does not repeat in the two areas. That is found in both directions, since near a tile's
/// edge only one of them has pixels to predict from.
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

/// Returns the flaws' correlation at each summit, in standard deviations of chance. What the prediction
/// leaves of the pattern matches at every repeat, and so raises that deviation above the one of plain noise.
std::vector<double> evidence_at(const Correlations& flaws, const Correlations& pattern,
                                std::span<const Summit> summits) {
  constexpr double kGrain = 12;  // The pixels in one independent sample of band-passed noise.
  constexpr double kSigmasPerMedian = 1.4826;
  constexpr std::size_t kEnough = 5;
  // Flaws below this share of the pattern's contrast may be the prediction's own error, so they count less.
  constexpr double kFaintest = 0.005;

  const double trust = flaws.variance() / (flaws.variance() + kFaintest * kFaintest * pattern.variance());
  std::vector<double> evidence(summits.size());
  std::vector<double> sizes(summits.size());
  for (std::size_t k = 0; k < summits.size(); ++k) {
    const Summit& summit = summits[k];
    evidence[k] = trust * flaws.beside(summit.at, summit.fraction) *
                  std::sqrt(static_cast<double>(flaws.shared(summit.at).area()) / kGrain);
    sizes[k] = std::abs(evidence[k]);
  }
  const double scale = summits.size() < kEnough ? 1 : std::max(kSigmasPerMedian * median(sizes), 1.0);
  for (double& value : evidence) value /= scale;
  return evidence;
}

/// Where the repeats around a shift are sought. The areas are empty if the shifts are.
struct RepeatSearch {
  RepeatSearch(Size first, Size second, Offset expected) {
    // Repeats are sought within this share of a tile, up to this many pixels.
    constexpr double kShare = 0.3;
    constexpr double kFurthest = 192;
    constexpr Index kLeastOverlap = 8;

    const Offset side = extent(first);
    reach = {std::min(kShare * side.down, kFurthest), std::min(kShare * side.across, kFurthest)};
    shifts = overlap(shifts_around(expected, reach), overlapping_lags(first, second, kLeastOverlap));
    if (shifts.empty()) return;
    const Size swept{shifts.rows - 1, shifts.cols - 1};
    areas = {
        overlap(whole(first), {shifts.row, shifts.col, second.rows + swept.rows, second.cols + swept.cols}),
        overlap(whole(second), {1 - shifts.end_row(), 1 - shifts.end_col(), first.rows + swept.rows,
                                first.cols + swept.cols})};
    const Size margin{std::lround(reach.down), std::lround(reach.across)};
    with_margins = {overlap(whole(first), grown(areas[0], margin.rows, margin.cols)),
                    overlap(whole(second), grown(areas[1], margin.rows, margin.cols))};
  }

  Offset reach;
  Rect shifts;
  std::array<Rect, 2> areas{};         ///< The part of each tile that can overlap the other.
  std::array<Rect, 2> with_margins{};  ///< Those parts, and the pixels from which they are predicted.
};

}  // namespace

Index bytes_to_weigh_repeats(Size first, Size second, Offset expected) {
  // Each area has a plane for its pattern, one for its flaws, and energies in double precision.
  constexpr Index kAreaPlanes = 4;
  // These are the swept strip, its two padded patches, the transform's scratch and the correlations.
  constexpr Index kSweptPlanes = 6;
  const auto [reach, shifts, areas, with_margins] = RepeatSearch(first, second, expected);
  const Index swept = (areas[1].rows + shifts.rows) * (areas[1].cols + shifts.cols);
  return Index{sizeof(float)} * (with_margins[0].area() + with_margins[1].area() +
                                 kAreaPlanes * (areas[0].area() + areas[1].area()) + kSweptPlanes * swept);
}

std::vector<Repeat> weigh_repeats(const ImageSource& first, const ImageSource& second, Offset expected) {
  constexpr double kPlenty = 5;

  const auto [reach, shifts, areas, with_margins] =
      RepeatSearch(first.info().size, second.info().size, expected);
  if (shifts.empty()) return {};
  const std::array strips{read_strip(first, with_margins[0]), read_strip(second, with_margins[1])};

  const Correlations pattern(strips[0].band_passed(areas[0]), strips[1].band_passed(areas[1]), shifts);
  std::vector<Summit> summits = summits_of(pattern, shifts, expected);
  // What is fixed to the sensor matches at no shift, and is no flaw of the specimen.
  std::erase_if(summits, [](const Summit& summit) { return is_sensor_shift(summit.at); });
  const std::optional<Pixel> period = period_of(pattern, summits, reach, main_axis(expected));
  if (!period) return {};

  const Correlations flaws = correlate_flaws(strips, areas, *period, shifts);
  const std::vector<double> evidence = evidence_at(flaws, pattern, summits);
  std::vector<Repeat> repeats;
  repeats.reserve(summits.size());
  for (std::size_t k = 0; k < summits.size(); ++k) {
    repeats.push_back({summits[k].shift(), evidence[k],
                       evidence[k] > kPlenty && flaws.significance(summits[k].at) > kPlenty});
  }
  return repeats;
}

}  // namespace subpix::stitch
