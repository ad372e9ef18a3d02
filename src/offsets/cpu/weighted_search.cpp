#include "offsets/cpu/weighted_search.h"

#include <algorithm>

namespace subpix::offsets::cpu {

using dsp::cpu::Patch;

void WeightedSearch::resize_for(Size pattern, Size chip) {
  constexpr Index kMostDirectLags = 100;
  if (pattern == pattern_size_ && chip == chip_size_) return;
  Size capacity = chip;
  fft_.reset();
  if ((chip.rows - pattern.rows + 1) * (chip.cols - pattern.cols + 1) > kMostDirectLags)
    capacity = fft_.emplace(chip).padded();
  for (Powers* powers : {&pattern_, &chip_}) *powers = {Patch(capacity), Patch(capacity), Patch(capacity)};
  pattern_size_ = pattern;
  chip_size_ = chip;
}

void WeightedSearch::fill_powers(const Plane<float>& plane, const Rect& area, float mean, Powers& out) {
  const Plane<float> power{scratch_.reserve(area.area() + kMaxLanes), area.cols, area};
  const auto assign = [&](Patch& patch, auto function) {
    for (Index y = area.row; y < area.end_row(); ++y)
      std::transform(plane.at(y, area.col), plane.at(y, area.end_col()), power.at(y, area.col), function);
    patch.assign(power, area, 0, Patch::Gaps::zero);
  };
  assign(out.weights, [](float value) { return 1 + 0 * value; });
  assign(out.squares, [mean](float value) { return (value - mean) * (value - mean); });
}

Coverage WeightedSearch::correlate(const Plane<float>& patterns, const Rect& pattern,
                                   const Plane<float>& chips, const Rect& chip, float* surface) {
  resize_for(pattern.size(), chip.size());
  const dsp::cpu::Mean pattern_mean = dsp::cpu::mean(patterns, pattern);
  const dsp::cpu::Mean chip_mean = dsp::cpu::mean(chips, chip);
  pattern_.values.assign(patterns, pattern, pattern_mean.value, Patch::Gaps::zero);
  chip_.values.assign(chips, chip, chip_mean.value, Patch::Gaps::zero);
  const auto pixels = static_cast<float>(pattern.area());
  const Coverage coverage{static_cast<float>(pattern_mean.count) / pixels,
                          static_cast<float>(chip_mean.count) / static_cast<float>(chip.area()),
                          pattern_mean.value,
                          chip_mean.value,
                          dsp::cpu::moments(pattern_.values).squares,
                          dsp::cpu::moments(chip_.values).squares};
  if (!coverage.searchable()) return coverage;
  fill_powers(patterns, pattern, pattern_mean.value, pattern_);
  fill_powers(chips, chip, chip_mean.value, chip_);

  const Index lags = (chip.rows - pattern.rows + 1) * (chip.cols - pattern.cols + 1);
  const Index pitch = lags + 2 * kMaxLanes;
  float* sums = sums_.reserve(6 * pitch);
  const auto products = [&](const Patch& first, const Patch& second, int index) {
    if (fft_) return fft_->correlate(first, second, sums + index * pitch);
    dsp::cpu::correlate_direct(first, second, sums + index * pitch);
  };
  // An area with no gaps spares the correlations with its weights. The image's edges are the usual case.
  if (chip_mean.count == chip.area()) {
    std::fill_n(sums, lags, static_cast<float>(pattern_mean.count));
    std::fill_n(sums + pitch, lags, dsp::cpu::moments(pattern_.values).sum);
    std::fill_n(sums + 2 * pitch, lags, coverage.pattern_squares);
  } else {
    if (pattern_mean.count == pattern.area()) {
      dsp::cpu::box_sums(chip_.weights, pattern.size(), sums, sums + pitch, scratch_);
    } else {
      products(pattern_.weights, chip_.weights, 0);
    }
    products(pattern_.values, chip_.weights, 1);
    products(pattern_.squares, chip_.weights, 2);
  }
  if (pattern_mean.count == pattern.area()) {
    dsp::cpu::box_sums(chip_.values, pattern.size(), sums + 3 * pitch, sums + 4 * pitch, scratch_);
  } else {
    products(pattern_.weights, chip_.values, 3);
    products(pattern_.weights, chip_.squares, 4);
  }
  products(pattern_.values, chip_.values, 5);

  SerialTeam{}.each(1, static_cast<int>(lags), [=](int /*row*/, int lag) {
    const float* at = sums + lag;
    surface[lag] = weighted_correlation(
        {at[0], at[pitch], at[2 * pitch], at[3 * pitch], at[4 * pitch], at[5 * pitch]}, coverage, pixels);
  });
  return coverage;
}

}  // namespace subpix::offsets::cpu
