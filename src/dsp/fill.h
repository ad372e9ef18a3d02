// Finds areas filled with a constant. They stay put while the scene moves, so they would capture a match.
#pragma once

#include "core/portable.h"
#include "core/samples.h"
#include "subpix/image.h"

namespace subpix::dsp {

/// How many equal samples, along a row or a column, are fill.
struct FillRule {
  int run = 0;  ///< 0 finds nothing.
  int zero_run = 0;

  /// Any such run holds two samples at consecutive multiples of this, so only those need comparing.
  [[nodiscard]] constexpr int spacing() const { return zero_run / 2; }
};

inline constexpr int kMinFillRun = 8;

/// Quantised or clipped brightness repeats by chance, so it takes the full run. Complex samples do not,
/// nor does zero in an image wider than 8 bits.
inline FillRule fill_rule(SampleType type, Index run) {
  const auto full = static_cast<int>(run);
  return {is_complex(type) ? full / 4 : full, type == SampleType::uint8 ? full : full / 4};
}

/// If samples `seed` and `seed + spacing` of a line lie in a run of fill, calls mark(i) on the part of the
/// run that no other seed would reach. Trying every multiple of the spacing thus marks every run whole.
template <class Sample, class Mark>
SUBPIX_HD void mark_fill(const FillRule& rule, int seed, int length, Sample sample, Mark mark) {
  const int spacing = rule.spacing();
  const auto value = sample(seed);
  if (!(sample(seed + spacing) == value)) [[likely]]
    return;

  const int needed = value == decltype(value){} ? rule.zero_run : rule.run;
  int end = seed + 1;
  while (end < lesser(length, seed + needed) && sample(end) == value) ++end;
  if (end <= seed + spacing) return;
  int begin = seed;
  while (begin > greater(0, lesser(end - needed, seed - spacing + 1)) && sample(begin - 1) == value) --begin;
  if (end - begin < needed) return;
  for (int i = greater(begin, seed - spacing + 1); i < lesser(end, seed + 2 * spacing); ++i) mark(i);
}

}  // namespace subpix::dsp
