#include "field/seams.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/median.h"
#include "core/ranked.h"

namespace subpix {
namespace {

float offset_on(const Match& match, int axis) {
  return axis == 0 ? match.down : match.across;
}

float variance_on(const Match& match, int axis) {
  return axis == 0 ? match.var_down : match.var_across;
}

float change_on(const Gradient& g, Point distance, int axis) {
  return static_cast<float>(axis == 0 ? g.down_per_row * distance.row + g.down_per_col * distance.col
                                      : g.across_per_row * distance.row + g.across_per_col * distance.col);
}

Point distance_between(const Facet& from, const Facet& to) {
  return {to.centre.row - from.centre.row, to.centre.col - from.centre.col};
}

}  // namespace

float widest_gap(const Facet& from, const Facet& to) {
  const Point distance = distance_between(from, to);
  const auto on = [&](int axis) {
    return std::fabs(offset_on(*to.match, axis) - offset_on(*from.match, axis) -
                     (change_on(from.gradient, distance, axis) + change_on(to.gradient, distance, axis)) / 2);
  };
  return std::max(on(0), on(1));
}

void Seams::add(const Facet& from, const Facet& to) {
  // Noise adds about these shares of two overlapping windows' variances to the squares.
  constexpr float kGapNoise = 0.7F;
  constexpr float kAffineGapNoise = 1.6F;

  const Point distance = distance_between(from, to);
  const double down = 2 * distance.row / static_cast<double>(window_.rows);
  const double across = 2 * distance.col / static_cast<double>(window_.cols);
  const auto squared_length = static_cast<float>(down * down + across * across);
  const float scale = 1 / (squared_length * squared_length);
  for (const int axis : {0, 1}) {
    const float carried = change_on(from.gradient, distance, axis);
    const float affine_gap = offset_on(*to.match, axis) - offset_on(*from.match, axis) - carried;
    const float curve = (change_on(to.gradient, distance, axis) - carried) / 2;
    const float noise = variance_on(*from.match, axis) + variance_on(*to.match, axis);
    const float gap = (affine_gap - curve) / squared_length;
    gap_sums_[axis] += gap;
    gap_squares_[axis] += gap * gap;
    gaps_[axis].at(count_) = gap * gap - scale * kGapNoise * noise;
    affine_gaps_[axis][count_] = scale * (affine_gap * affine_gap - kAffineGapNoise * noise);
    curves_ += scale * curve * curve;
    variances_[axis][count_] = variance_on(*to.match, axis);
  }
  ++count_;
  medians_.reset();
}

float Seams::unresolved(int axis) {
  // The gaps are far below the curves under motion that the windows resolve, and rival them where the
  // spectrum goes on to finer scales. Those scales also scatter each window's parts, and so show in its
  // variance.
  const float own = gap(axis);
  if (!(own > 0)) return 0;
  const float gaps = own + gap(1 - axis);
  const float curves = curves_ / static_cast<float>(count_) + 2 * (usual_variance(0) + usual_variance(1));
  const float fineness = gaps / std::max(gaps, curves);
  return fineness * std::sqrt(fineness * own * usual_variance(axis));
}

float Seams::common_share() const {
  const auto on = [&](int axis) {
    const float all = static_cast<float>(count_) * gap_squares_[axis];
    return all > 0 ? gap_sums_[axis] * gap_sums_[axis] / all : 0;
  };
  return (on(0) + on(1)) / 2;
}

const std::array<Seams::Medians, 2>& Seams::medians() {
  const auto on = [&](int axis) {
    std::array<float, kMost + 1> all{};
    std::ranges::copy(variances_[axis], all.begin());
    all[count_] = variance_on(own_, axis);
    return Medians{typical(gaps_, axis), median(std::span(all).first(count_ + 1))};
  };
  return medians_ ? *medians_ : medians_.emplace(std::array{on(0), on(1)});
}

float Seams::typical(const Squares& squares, int axis) const {
  constexpr float kMostOverMedian = 10;
  if (count_ == 0) return 0;
  std::array<float, kMost> copy = squares[axis];
  const std::span<float> values = std::span(copy).first(count_);
  // A straight step cuts off half of the neighbours at most, so the lower median is on the window's side.
  const float most = kMostOverMedian * std::max(ranked(values, (count_ - 1) / 2), variance_on(own_, axis));
  float sum = 0;
  for (const float value : values) sum += std::min(value, most);
  return std::max(sum / static_cast<float>(count_), 0.0F);
}

}  // namespace subpix
