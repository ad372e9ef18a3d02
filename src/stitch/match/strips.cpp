#include "stitch/match/strips.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "dsp/cpu/correlate.h"
#include "dsp/cpu/decode.h"
#include "stitch/cpu/kernels.h"

namespace subpix::stitch {
namespace {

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

}  // namespace

Strip Strip::band_passed(const Rect& part) const {
  Strip filtered(part);
  Buffer<float> scratch;
  const TileView view{reinterpret_cast<const char*>(values.data()), pitch * Index{sizeof(float)},
                      area.size()};
  cpu::prepare(view, {moved(part, -area.row, -area.col), whole(area.size())}, Treatment::band_passed,
               filtered.values.data(), filtered.pitch, scratch);
  return filtered;
}

Strip read_strip(const ImageSource& tile, const Rect& area) {
  Strip strip(area);
  Buffer<std::uint8_t> scratch;
  dsp::cpu::decode_area<float>(tile, strip.area, strip.plane(), {}, scratch);
  return strip;
}

Correlations::Correlations(Strip first, Strip second, const Rect& shifts)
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

std::array<Offset, 2> Correlations::parabolas(Pixel shift) const {
  const auto [y, x] = shift;
  return {Offset{(at(y + 1, x) - at(y - 1, x)) / 2, (at(y, x + 1) - at(y, x - 1)) / 2},
          Offset{at(y + 1, x) + at(y - 1, x) - 2 * at(y, x), at(y, x + 1) + at(y, x - 1) - 2 * at(y, x)}};
}

double Correlations::beside(Pixel shift, Offset fraction) const {
  const auto [slope, curvature] = parabolas(shift);
  const Offset rise = fraction * (slope + 0.5 * (curvature * fraction));
  return at(shift.row, shift.col) + rise.down + rise.across;
}

double Correlations::significance(Pixel shift) const {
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

std::vector<Summit> Correlations::summits() const {
  std::vector<Summit> summits;
  for (Index y = shifts_.row + 1; y + 1 < shifts_.end_row(); ++y) {
    for (Index x = shifts_.col + 1; x + 1 < shifts_.end_col(); ++x) {
      bool highest = at(y, x) > 0;
      for (Index k = 0; k < 9 && highest; ++k)
        highest = k == 4 || at(y, x) > at(y + k / 3 - 1, x + k % 3 - 1);
      if (!highest) continue;
      const auto [slope, curvature] = parabolas({y, x});
      const Offset fraction{-slope.down / curvature.down, -slope.across / curvature.across};
      summits.push_back({{y, x}, fraction, beside({y, x}, fraction)});
    }
  }
  std::ranges::stable_sort(summits, std::greater{}, &Summit::height);
  return summits;
}

}  // namespace subpix::stitch
