// The data are real, so two strips of columns go through one complex FFT, and only half of the frequencies
// down are kept. Spectra are stored transposed, which makes the second pass a column FFT too.
#include <algorithm>
#include <utility>

#include "dsp/cpu/correlate.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/cpu/correlate_fft.cpp"
#include <hwy/foreach_target.h>

#include "dsp/cpu/fft-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using FftPlan = dsp::FftPlan<float>;
using dsp::cpu::Patch;

// Columns handled in one turn: two strips, and at least the 4 that a transposition moves.
constexpr Index kGroup = HWY_MAX(2 * kLanes, 4);

struct Workspace {
  Workspace(const FftPlan& down_plan, const FftPlan& across_plan, Buffer<float>& memory)
      : down(down_plan), across(across_plan), half(down.length() / 2 + 1) {
    const Index pitch = round_up(half, HWY_MAX(kLanes, 4));
    const Index spectrum = round_up(across.length(), kGroup) * pitch;
    const Index longest = std::max(down.length(), across.length());
    float* next = memory.reserve(4 * spectrum + 2 * pitch * kGroup + 2 * kLanes * down.length() +
                                 fft_scratch<float>(longest));
    const auto take = [&](Index count) { return std::exchange(next, next + count); };
    pattern = {take(spectrum), take(spectrum), pitch};
    chip = {take(spectrum), take(spectrum), pitch};
    group = {take(pitch * kGroup), take(pitch * kGroup), kGroup};
    packed = {take(kLanes * down.length()), take(kLanes * down.length()), kLanes};
    scratch = next;
  }

  const FftPlan& down;
  const FftPlan& across;
  Index half;              ///< Frequencies down that are kept.
  Strip<float> pattern{};  ///< A row for each column of the patch, a column for each frequency down.
  Strip<float> chip{};
  Strip<float> group{};   ///< Half spectra of kGroup columns, not transposed.
  Strip<float> packed{};  ///< The spectrum of one strip plus i times the next.
  float* scratch = nullptr;
};

/// Twice the spectrum of each column of `patch`, into the rows of `out`.
void transform_down(const Patch& patch, const Workspace& w, Strip<float> out) {
  const Index length = w.down.length();
  // Transposition rounds the frequencies up; left to themselves, the extra ones would decay to slow
  // denormals.
  std::fill(w.group.real + w.half * kGroup, w.group.real + out.pitch * kGroup, 0.0F);
  std::fill(w.group.imag + w.half * kGroup, w.group.imag + out.pitch * kGroup, 0.0F);
  Index x = 0;
  for (; x < patch.size().cols; x += kGroup) {
    for (Index pair = 0; pair < kGroup; pair += 2 * kLanes) {
      float* columns = patch.row(0) + x + pair;
      fft_strip(w.down, Strip<float>{columns, columns + kLanes, patch.pitch()}, w.packed, w.scratch);
      const Strip<float> left = w.group.from_column(pair);
      const Strip<float> right = left.from_column(kLanes);
      for (Index k = 0; k < w.half; ++k) {
        const ComplexVec<float> a = w.packed.get(k);
        const ComplexVec<float> b = w.packed.get(k == 0 ? 0 : length - k);
        left.put(k, {hn::Add(a.real, b.real), hn::Sub(a.imag, b.imag)});
        right.put(k, {hn::Add(a.imag, b.imag), hn::Sub(b.real, a.real)});
      }
    }
    const Index cols = std::min(kGroup, w.across.length() - x);
    transpose(w.group.real, kGroup, w.half, cols, out.real + x * out.pitch, out.pitch);
    transpose(w.group.imag, kGroup, w.half, cols, out.imag + x * out.pitch, out.pitch);
  }
  const Index rest = std::max<Index>(w.across.length() - x, 0) * out.pitch;
  std::fill_n(out.real + x * out.pitch, rest, 0.0F);
  std::fill_n(out.imag + x * out.pitch, rest, 0.0F);
}

/// Leaves in `chip` a row for each lag across, still by frequency down.
void correlate_across(const Workspace& w) {
  const Index length = w.across.length();
  const Vec scale = splat(0.25F / static_cast<float>(length * w.down.length()));
  for (Index k = 0; k < w.half; k += kLanes) {
    const Strip<float> pattern = w.pattern.from_column(k);
    const Strip<float> chip = w.chip.from_column(k);
    fft_strip(w.across, pattern, pattern, w.scratch);
    fft_strip(w.across, chip, chip, w.scratch);
    for (Index i = 0; i < length; ++i) {
      const ComplexVec<float> p = pattern.get(i);
      chip.put(i, times_conjugate(chip.get(i), {hn::Mul(p.real, scale), hn::Mul(p.imag, scale)}));
    }
    fft_strip(w.across, chip.swapped(), chip.swapped(), w.scratch);
  }
}

void invert_down(const Workspace& w, Size lags, float* out) {
  const Index length = w.down.length();
  // From the right, so that what the last vector writes past the end of a row is overwritten later.
  for (Index x = round_down(lags.cols - 1, kGroup); x >= 0; x -= kGroup) {
    transpose(w.chip.real + x * w.chip.pitch, w.chip.pitch, kGroup, w.half, w.group.real, kGroup);
    transpose(w.chip.imag + x * w.chip.pitch, w.chip.pitch, kGroup, w.half, w.group.imag, kGroup);
    for (Index pair = kGroup - 2 * kLanes; pair >= 0; pair -= 2 * kLanes) {
      const Strip<float> left = w.group.from_column(pair);
      const Strip<float> right = left.from_column(kLanes);
      for (Index k = 0; k < w.half; ++k) {
        const ComplexVec<float> a = left.get(k);
        const ComplexVec<float> b = right.get(k);
        w.packed.put(k == 0 ? 0 : length - k, {hn::Add(a.real, b.imag), hn::Sub(b.real, a.imag)});
        w.packed.put(k, {hn::Sub(a.real, b.imag), hn::Add(a.imag, b.real)});
      }
      fft_strip(w.down, w.packed.swapped(), w.packed.swapped(), w.scratch);
      const Index col = x + pair;
      for (Index y = 0; y < lags.rows; ++y) {
        const ComplexVec<float> value = w.packed.get(y);
        if (col < lags.cols) store(value.real, out + y * lags.cols + col);
        if (col + kLanes < lags.cols) store(value.imag, out + y * lags.cols + col + kLanes);
      }
    }
  }
}

void by_fft(const FftPlan& down, const FftPlan& across, Buffer<float>& memory, const Patch& pattern,
            const Patch& chip, float* out) {
  const Workspace w(down, across, memory);
  transform_down(pattern, w, w.pattern);
  transform_down(chip, w, w.chip);
  correlate_across(w);
  invert_down(w, {chip.size().rows - pattern.size().rows + 1, chip.size().cols - pattern.size().cols + 1},
              out);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

HWY_EXPORT(by_fft);

namespace dsp::cpu {

FftCorrelator::FftCorrelator(Size largest_chip)
    : down_(smooth_length(largest_chip.rows)), across_(smooth_length(largest_chip.cols)) {}

void FftCorrelator::correlate(const Patch& pattern, const Patch& chip, float* out) {
  HWY_DYNAMIC_DISPATCH(by_fft)(down_, across_, scratch_, pattern, chip, out);
}

}  // namespace dsp::cpu
}  // namespace subpix
#endif
