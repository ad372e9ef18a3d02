#include "offsets/cpu/cleaner.h"

#include <algorithm>
#include <cmath>

namespace subpix::offsets::cpu {

Samples Cleaner::clean(const Input& input) {
  tile_.erase_fill(input.fill);
  const Samples samples{tile_.real(), tile_.imag()};
  const Rect& area = samples.area();
  if (input.mask != nullptr) {
    mask_.load(*input.mask, area);
    for (Index y = area.row; y < area.end_row(); ++y) {
      float* row = samples.real.at(y, area.col);
      std::transform(row, row + area.cols, mask_.real().at(y, area.col), row,
                     [](float value, float use) { return std::fabs(use) > 0 ? value : kNan; });
    }
  }
  return input.prefilters.count > 0 ? run_prefilters(input.prefilters, samples.real, scratch_) : samples;
}

void Cleaner::bridge(const Samples& samples) {
  const Rect& area = samples.area();
  const auto rows = static_cast<int>(area.rows);
  const auto cols = static_cast<int>(area.cols);
  const bool complex = samples.imag.data != nullptr;
  gaps_.clear();
  std::vector<int> rows_with_gaps;
  for (int y = 0; y < rows; ++y) {
    float* real = samples.real.at(area.row + y, area.col);
    float* imag = complex ? samples.imag.at(area.row + y, area.col) : real;
    int missing = 0;
    for (int x = 0; x < cols; ++x) missing += std::isunordered(real[x], imag[x]) ? 1 : 0;
    if (missing == 0) continue;
    rows_with_gaps.push_back(y);
    gaps_.resize(area.area());
    for (int x = 0; x < cols; ++x) {
      if (!std::isunordered(real[x], imag[x])) continue;
      gaps_[y * area.cols + x] = 1;
      if (complex) real[x] = imag[x] = 0;
    }
  }
  for (int round = 1; !complex && round <= kBridgeRounds; ++round) {
    const Bridge step{rows, cols, samples.real.pitch, samples.real.data, gaps_.data(), round};
    for (const int y : rows_with_gaps) {
      const std::uint8_t* row = &gaps_[y * area.cols];
      for (const std::uint8_t* gap = row; (gap = std::find(gap, row + cols, round)) != row + cols; ++gap)
        step(y, static_cast<int>(gap - row));
    }
  }
}

void Cleaner::restore_gaps(const Plane<float>& plane, const Rect& area) const {
  if (gaps_.empty()) return;
  const Rect& held = tile_.real().area;
  const Rect both = overlap(area, held);
  for (Index y = both.row; y < both.end_row() && both.cols > 0; ++y) {
    float* row = plane.at(y, both.col);
    std::transform(row, row + both.cols, &gaps_[(y - held.row) * held.cols + both.col - held.col], row,
                   [](float value, std::uint8_t gap) { return gap == 0 ? value : kNan; });
  }
}

}  // namespace subpix::offsets::cpu
