// One search for the shift between two tiles, as a device runs it:
//  1. prepare an area of each, and correlate them by FFT;
//  2. pick the highest peaks, and score each of their wrap-around readings on the overlap it implies;
//  3. refine the most significant to a fraction of a pixel (refine.h).
#pragma once

#include "dsp/two_axes.h"
#include "stitch/match/band_pass.h"
#include "stitch/match/likeness.h"
#include "stitch/match/peaks.h"

namespace subpix::stitch {

inline constexpr int kReadingsPerPeak = 4;

/// A shift is where the second tile's top-left pixel lies in the first. A lag is the same for their areas.
struct Task {
  TileView first{};
  TileView second{};
  Rect first_area;
  Rect second_area;
  /// The parts of the second tile and of the first on which a match may be refined. They hold no padding.
  Rect refined_area{};
  Rect first_picture{};
  Rect lags{};  ///< The lags that are allowed.
  Size period;  ///< The size of the FFT, which is no smaller than either area.
  int peaks = 0;
  float min_distance = 0;

  Index index = 0;  ///< The index at which the back end writes this task's finding.

  [[nodiscard]] constexpr Pixel shift_of(Pixel lag) const {
    return {lag.row + first_area.row - second_area.row, lag.col + first_area.col - second_area.col};
  }

  /// The overlap at a lag, within the second area and counted from its corner.
  [[nodiscard]] constexpr Rect shared(Pixel lag) const {
    return overlap(whole(second_area.size()), moved(whole(first_area.size()), -lag.row, -lag.col));
  }

  /// The part of the second tile on which a lag is refined.
  [[nodiscard]] constexpr Rect refined(Pixel lag) const {
    const Pixel shift = shift_of(lag);
    return overlap(refined_area, moved(first_picture, -shift.row, -shift.col));
  }

  template <class Real>
  [[nodiscard]] constexpr Surface<Real> surface(const Real* values) const {
    const Rect last{lags.end_row() - period.rows, lags.end_col() - period.cols, period.rows, period.cols};
    return {values, period, overlap(lags, last), min_distance};
  }

  /// A peak of a circular correlation can be read as four lags. This sets `lag` to reading number `reading`
  /// of the peaks `found`, and returns whether that lag is allowed.
  template <class Real>
  constexpr bool reading(const Peak<Real>* found, int reading, Pixel& lag) const {
    const Peak<Real>& peak = found[reading / kReadingsPerPeak];
    lag = {peak.down - reading / 2 % 2 * period.rows, peak.across - reading % 2 * period.cols};
    return peak.height > -kInfinity && lag.row >= lags.row && lag.col >= lags.col && !shared(lag).empty();
  }
};

/// The lags at which two areas overlap by at least `least` pixels each way.
constexpr Rect overlapping_lags(Size first, Size second, Index least) {
  if (lesser(lesser(first.rows, first.cols), lesser(second.rows, second.cols)) < least) return {};
  return between(least - second.rows, least - second.cols, first.rows - least + 1, first.cols - least + 1);
}

/// Whether a shift is so small that it must be the sensor's. Whatever is fixed to the sensor matches at no
/// shift, with flanks as wide as the filter, and no scan makes such a step.
constexpr bool is_sensor_shift(Pixel shift) {
  return greater(greater(shift.row, -shift.row), greater(shift.col, -shift.col)) <= kFilterReach;
}

struct Candidate {
  Pixel lag;
  Likeness likeness;
};

/// Whether a spot or two make the likeness, however exact it is.
constexpr bool is_lone(const Task& task, const Candidate& candidate) {
  constexpr double kPixelsPerSample = 100;  // Noise and dense texture have 10 to 40 pixels for each sample.
  const Likeness& found = candidate.likeness;
  return found.significance > 0 &&
         kPixelsPerSample * found.samples < static_cast<double>(task.shared(candidate.lag).area());
}

/// What a back end reports of one task.
struct Finding {
  enum class State : std::uint8_t { unrefined, refining, refined };

  Candidate best;
  Candidate rival;
  double contrast = 0;  ///< The most contrast that any reading had, which tells bare glass from a specimen.
  State state = State::unrefined;
  dsp::Vector fraction{};      ///< The fraction of a pixel to add to the best lag.
  float score = 0;             ///< The correlation at the summit, or as high as the climb got.
  dsp::Symmetric curvature{};  ///< The curvature at the summit, per square pixel.
};

/// Ranks the readings. `score(reading, lag)` gives the likeness of one.
template <class Score>
SUBPIX_HD Finding choose(const Task& task, const Peak<float>* peaks, Score score) {
  // No search is so narrow that less than this could count.
  constexpr double kWorthRefining = 2.5;
  // Plain noise reaches this, and would then outrank a lone spot.
  constexpr double kAboveNoise = 4;

  Finding finding;
  Candidate highest;
  for (int reading = 0; reading < task.peaks * kReadingsPerPeak; ++reading) {
    Pixel lag;
    if (!task.reading(peaks, reading, lag)) continue;
    if (is_sensor_shift(task.shift_of(lag))) continue;
    const Candidate candidate{lag, score(reading, lag)};
    finding.contrast = greater(finding.contrast, candidate.likeness.contrast);
    if (candidate.likeness.significance > finding.best.likeness.significance) {
      finding.rival = finding.best;
      finding.best = candidate;
    } else if (candidate.likeness.significance > finding.rival.likeness.significance) {
      finding.rival = candidate;
    }
    if (reading < kReadingsPerPeak && candidate.likeness.significance > highest.likeness.significance)
      highest = candidate;
  }
  // Significance favours the repeats of a pattern that overlap most, and whitening the one where its flaws
  // match too.
  if (highest.lag != finding.best.lag &&
      3 * highest.likeness.significance > finding.best.likeness.significance)
    finding.rival = highest;
  if (finding.best.likeness.significance < kAboveNoise && is_lone(task, highest) &&
      highest.likeness.ncc > finding.best.likeness.ncc) {
    finding.rival = finding.best;
    finding.best = highest;
  }
  if ((finding.best.likeness.significance > kWorthRefining || is_lone(task, finding.best)) &&
      !task.refined(finding.best.lag).empty())
    finding.state = Finding::State::refining;
  return finding;
}

}  // namespace subpix::stitch
