// Finds areas filled with a constant. They stay put while the scene moves, so they would capture a match.
#pragma once

#include "core/portable.h"
#include "core/samples.h"
#include "subpix/image.h"

namespace subpix::dsp {

/// How many equal samples, along a row or a column, are fill.
struct FillRule {
  int run = 0;  ///< The least length of a run of fill, in samples; 0 turns the test off.
  /// Complex samples never repeat by chance, so a short run is fill too. Quantised or clipped brightness
  /// does, so there it also takes a cliff at each end.
  bool complex = false;
  /// Runs of a value in this range are data. It is empty by default.
  float least_data = kInfinity;
  float most_data = -kInfinity;

  [[nodiscard]] constexpr int short_run() const { return run / 4; }
  /// Any run holds two samples at consecutive multiples of this, so only those need comparing.
  [[nodiscard]] constexpr int spacing() const { return short_run() / 2; }
};

inline constexpr int kMinFillRun = 8;

/// This many samples beyond a run decide whether it ends in a cliff.
inline constexpr int kCliffSamples = 6;

/// This many samples beside the fill of a real image are dropped with it, since resampling blends a rim of it
/// into the data.
inline constexpr int kFillRim = 2;

/// Whether height(0), height(1) and so on all lie far from zero, for how much they vary.
template <class Height>
SUBPIX_HD bool is_cliff(Height height) {
  constexpr float kOverRange = 2;
  constexpr float kOverQuantum = 16;  // Without this, a step between two nearly flat areas would pass.
  float low = height(0);
  float high = low;
  float quantum = kInfinity;
  for (int k = 1; k < kCliffSamples; ++k) {
    low = lesser(low, height(k));
    high = greater(high, height(k));
    if (const float change = std::fabs(height(k) - height(k - 1)); change > 0)
      quantum = lesser(quantum, change);
  }
  return greater(low, -high) > greater(kOverRange * (high - low), kOverQuantum * quantum);
}

/// If samples `seed` and `seed + spacing` of a line lie in a run of fill, calls mark(i) on the part of the
/// run that no other seed would reach. Trying every multiple of the spacing thus marks every run whole.
template <class Sample, class Mark>
SUBPIX_HD void mark_fill(const FillRule& rule, int seed, int length, Sample sample, Mark mark) {
  const int spacing = rule.spacing();
  const auto value = sample(seed);
  if (!(sample(seed + spacing) == value)) [[likely]]
    return;
  if (real_part(value) >= rule.least_data && real_part(value) <= rule.most_data) return;

  const int needed = rule.complex ? rule.short_run() : rule.run;
  int end = seed + 1;
  while (end < lesser(length, seed + needed) && sample(end) == value) ++end;
  if (end <= seed + spacing) return;
  int begin = seed;
  while (begin > greater(0, lesser(end - needed, seed - spacing + 1)) && sample(begin - 1) == value) --begin;
  if (end - begin < needed) {
    const auto cliff = [&](int first, int direction) {
      const int last = first + direction * (kCliffSamples - 1);
      return last >= 0 && last < length &&
             is_cliff([&](int k) { return real_part(sample(first + direction * k)) - real_part(value); });
    };
    if (end - begin < rule.short_run() || !cliff(end, 1) || !cliff(begin - 1, -1)) return;
  }
  for (int i = greater(begin, seed - spacing + 1); i < lesser(end, seed + 2 * spacing); ++i) mark(i);
}

/// In a real image, a patch of fill shows cliffs along only some of its lines. So from each sample that
/// mark_fill() marked, this marks the equal ones that adjoin it along a line, for up to a run, and then the
/// rim. `marks(i)` is 1 for the first kind, and becomes 2 for the others, which spread no further.
template <class Sample, class Marks>
SUBPIX_HD void spread_fill(const FillRule& rule, int from, int length, Sample sample, Marks marks) {
  for (int way = -1; way <= 1; way += 2) {
    int rim = 0;
    for (int i = from + way; i >= 0 && i < length && way * (i - from) <= rule.run; i += way) {
      if (rim > 0 || !(sample(i) == sample(from))) ++rim;
      if (marks(i) == 1 || rim > kFillRim) break;
      marks(i) = 2;
    }
  }
}

}  // namespace subpix::dsp
