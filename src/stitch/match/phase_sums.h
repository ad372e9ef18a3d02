// What plain phase correlation of one pair gives, before any choice is made.
#pragma once

#include <limits>
#include <vector>

#include "dsp/whitening.h"
#include "stitch/match/task.h"

namespace subpix::stitch {

struct PhaseSums {
  std::vector<Peak<double>> peaks;
  /// The sums of each reading, which are zero for a reading that is not allowed.
  std::vector<OverlapSums<double>> overlaps;
};

/// Bins that are zero in theory hold rounding, whose phase differs between devices. It is about a fixed share
/// of the root of each image's energy.
template <class Real>
dsp::Whitening<Real> phase_whitening(const OverlapSums<double>& energy) {
  constexpr double kShare = 16 * std::numeric_limits<Real>::epsilon();
  return {false, static_cast<Real>(kShare * std::sqrt(energy.sum[OverlapSums<double>::aa])),
          static_cast<Real>(kShare * std::sqrt(energy.sum[OverlapSums<double>::bb]))};
}

/// Collects the peaks and their readings' sums, which `sums_of(reading, lag)` gives.
template <class Real, class SumsOf>
PhaseSums gather(const Task& task, const std::vector<Peak<Real>>& peaks, SumsOf sums_of) {
  PhaseSums sums;
  for (const Peak<Real>& peak : peaks) sums.peaks.push_back({peak.down, peak.across, peak.height});
  sums.overlaps.resize(peaks.size() * kReadingsPerPeak);
  for (int reading = 0; reading < std::ssize(sums.overlaps); ++reading) {
    if (Pixel lag; task.reading(peaks.data(), reading, lag)) sums.overlaps[reading] = sums_of(reading, lag);
  }
  return sums;
}

}  // namespace subpix::stitch
