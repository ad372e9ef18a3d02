#include "offsets/cpu/parts.h"

#include "dsp/cpu/correlate.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "offsets/cpu/parts.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using dsp::kPatchArea;
using dsp::kPatchSide;
using offsets::FineRequest;
using offsets::PartSums;

/// Moves a part's sums from its own levels to the request's. Returns whether all are numbers.
bool move_levels(const FineRequest& own, const PartSums& sums, const FineRequest& request, PartSums& out) {
  const auto samples = static_cast<float>(own.window.area());
  const float pattern_gap = own.pattern_level - request.pattern_level;
  const float chip_gap = own.chip_level - request.chip_level;
  out.pattern[0] = sums.pattern[0] + samples * pattern_gap;
  out.pattern[1] = sums.pattern[1] + pattern_gap * (sums.pattern[0] + out.pattern[0]);
  bool numbers = std::isfinite(out.pattern[1]);
  for (int lag = 0; lag < kPatchArea; lag += kLanes) {
    const Vec before = load(sums.sums + lag);
    const Vec after = hn::Add(before, splat(samples * chip_gap));
    const Vec cross = hn::Add(load(sums.cross + lag), splat(chip_gap * sums.pattern[0]));
    const Vec squares = hn::MulAdd(splat(chip_gap), hn::Add(before, after), load(sums.squares + lag));
    store(after, out.sums + lag);
    store(hn::MulAdd(splat(pattern_gap), after, cross), out.cross + lag);
    store(squares, out.squares + lag);
    numbers &= hn::AllFalse(kFloats, hn::AndNot(hn::IsFinite(squares), first_lanes(kPatchArea - lag)));
  }
  return numbers;
}

/// Takes out the terms of `line`, which is one row or one column. A lane takes each lag across.
void leave_out(const FineRequest& request, const Rect& line, const Plane<float>& patterns,
               const Plane<float>& chips, PartSums& out) {
  const hn::CappedTag<float, kPatchSide + 1> tag;
  using Lags = hn::Vec<decltype(tag)>;
  constexpr int kWidth = hn::MaxLanes(tag);
  const Rect chip = request.chip(line);
  const float* pattern = patterns.at(line.row, line.col);
  const Index pattern_step = line.rows > 1 ? patterns.pitch : 1;
  const Index chip_step = line.rows > 1 ? chips.pitch : 1;
  const Index count = line.area();
  const Lags chip_level = hn::Set(tag, request.chip_level);

  for (int across = 0; across < kPatchSide; across += kWidth) {
    Lags cross[kPatchSide];
    Lags sums[kPatchSide];
    Lags squares[kPatchSide];
    for (int down = 0; down < kPatchSide; ++down) cross[down] = sums[down] = squares[down] = hn::Zero(tag);
    const float* corner = chips.at(chip.row, chip.col + across);
    float sum = 0;
    float square = 0;
    for (Index k = 0; k < count; ++k, corner += chip_step) {
      const float sample = pattern[k * pattern_step] - request.pattern_level;
      sum += sample;
      square += sample * sample;
#pragma GCC unroll 7
      for (int down = 0; down < kPatchSide; ++down) {
        const Lags value = hn::Sub(hn::LoadU(tag, corner + down * chips.pitch), chip_level);
        cross[down] = hn::MulAdd(hn::Set(tag, sample), value, cross[down]);
        sums[down] = hn::Add(sums[down], value);
        squares[down] = hn::MulAdd(value, value, squares[down]);
      }
    }
    if (across == 0) {
      out.pattern[0] -= sum;
      out.pattern[1] -= square;
    }
    // The eighth lane would reach the next row's first lag.
    const auto own = hn::FirstN(tag, kPatchSide - across);
    const auto take = [&](const Lags(&terms)[kPatchSide], float* from) HWY_ATTR {
      Lags left[kPatchSide];
      for (int down = 0; down < kPatchSide; ++down) {
        left[down] = hn::Sub(hn::LoadU(tag, from + down * kPatchSide), hn::IfThenElseZero(own, terms[down]));
      }
      for (int down = 0; down < kPatchSide; ++down) hn::StoreU(left[down], tag, from + down * kPatchSide);
    };
    take(cross, out.cross + across);
    take(sums, out.sums + across);
    take(squares, out.squares + across);
  }
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::offsets::cpu {

using dsp::cpu::Patch;

namespace {

float rough_level(const Plane<float>& plane, const Rect& area) {
  float sum = 0;
  for (int k = 0; k < kLevelSamples; ++k) sum += level_sample(plane, area, k);
  return sum / kLevelSamples;
}

}  // namespace

void PartSummer::begin(Size window, Index step) {
  step_ = step;
  if (window != window_) {
    const Size part{2 * ceil_div(window.rows, kPartsPerSide), 2 * ceil_div(window.cols, kPartsPerSide)};
    pattern_ = Patch(part);
    chip_ = Patch(FineRequest{}.chip(whole(part)).size());
    window_ = window;
  }
  cache_.resize(1 << kCacheBits);
  for (CachedPart& cached : cache_) cached.own.window = {};
}

void PartSummer::sum_afresh(const FineRequest& request, const Rect& part, PartSums& out) {
  pattern_.assign(patterns_, part, request.pattern_level, Patch::Gaps::keep);
  chip_.assign(chips_, request.chip(part), request.chip_level, Patch::Gaps::keep);
  const dsp::cpu::Moments pattern = dsp::cpu::moments(pattern_);
  out.pattern[0] = pattern.sum;
  out.pattern[1] = pattern.squares;
  // The next window will most likely need the same part, a step further on.
  const auto next = [&](const Plane<float>& plane, const Rect& area) {
    const Rect there = overlap(moved(area, 0, 2 * step_), plane.area);
    return there.empty() ? Plane<float>{} : Plane<float>{plane.at(there.row, there.col), plane.pitch, there};
  };
  const Plane<float> coming[]{next(patterns_, part), next(chips_, request.chip(part))};
  dsp::cpu::correlate_direct(pattern_, chip_, out.cross, coming);
  dsp::cpu::box_sums(chip_, part.size(), out.sums, out.squares, box_scratch_);
}

const PartSummer::CachedPart& PartSummer::cached_part(const Rect& part, Pixel offset) {
  CachedPart& cached = cache_[part_hash(part, offset, kCacheBits)];
  if (cached.own.window != part || cached.own.offset != offset) {
    cached.own = {part, offset, rough_level(patterns_, part),
                  rough_level(chips_, moved(part, offset.row, offset.col))};
    sum_afresh(cached.own, part, cached.sums);
  }
  return cached;
}

void PartSummer::sum(const FineRequest& request, const Plane<float>& patterns, const Plane<float>& chips,
                     bool lasting, PartSums (&out)[kParts]) {
  patterns_ = patterns;
  chips_ = chips;
  for (int index = 0; index < kParts; ++index) {
    const Rect part = fine_part(request.window, index);
    const Rect full = whole_part(part);
    const CachedPart* cached = lasting ? &cached_part(full, request.offset) : nullptr;
    const bool known =
        cached != nullptr && SUBPIX_DISPATCH(move_levels)(cached->own, cached->sums, request, out[index]);
    if (!known) {
      sum_afresh(request, part, out[index]);
      continue;
    }
    if (part == full) continue;
    const PartSums before = out[index];
    for (const Rect& line : {Rect{part.end_row(), part.col, full.rows - part.rows, full.cols},
                             Rect{part.row, part.end_col(), part.rows, full.cols - part.cols}}) {
      if (!line.empty()) SUBPIX_DISPATCH(leave_out)(request, line, patterns, chips, out[index]);
    }
    bool good = survives_subtraction(out[index].pattern[1], before.pattern[1]);
    for (int lag = 0; lag < dsp::kPatchArea; ++lag)
      good &= survives_subtraction(out[index].squares[lag], before.squares[lag]);
    if (!good) sum_afresh(request, part, out[index]);
  }
}

}  // namespace subpix::offsets::cpu
#endif
