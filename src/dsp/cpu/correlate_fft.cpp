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

using dsp::FftPlan;
using dsp::cpu::Patch;

// This many columns are handled in one turn: two strips, and at least the 4 that a transposition moves.
template <class Real>
constexpr Index kGroup = HWY_MAX(2 * kLanesOf<Real>, 4);

template <class Real>
struct FftWorkspace {
  FftWorkspace(const FftPlan<Real>& down_plan, const FftPlan<Real>& across_plan, Buffer<Real>& memory)
      : down(down_plan), across(across_plan), half(down.length() / 2 + 1) {
    const Index pitch = round_up(half, HWY_MAX(kLanesOf<Real>, 4));
    const Index spectrum = round_up(across.length(), kGroup<Real>) * pitch;
    const Index longest = std::max(down.length(), across.length());
    Real* next = memory.reserve(4 * spectrum + 2 * pitch * kGroup<Real> + 2 * kLanesOf<Real> * down.length() +
                                fft_scratch<Real>(longest));
    const auto take = [&](Index count) { return std::exchange(next, next + count); };
    pattern = {take(spectrum), take(spectrum), pitch};
    chip = {take(spectrum), take(spectrum), pitch};
    group = {take(pitch * kGroup<Real>), take(pitch * kGroup<Real>), kGroup<Real>};
    packed = {take(kLanesOf<Real> * down.length()), take(kLanesOf<Real> * down.length()), kLanesOf<Real>};
    scratch = next;
  }

  const FftPlan<Real>& down;
  const FftPlan<Real>& across;
  Index half;             ///< The number of frequencies down that are kept.
  Strip<Real> pattern{};  ///< A row for each column of the patch, a column for each frequency down.
  Strip<Real> chip{};
  Strip<Real> group{};   ///< Half spectra of kGroup columns, not transposed.
  Strip<Real> packed{};  ///< The spectrum of one strip plus i times the next.
  Real* scratch = nullptr;
};

/// Writes twice the spectrum of each column of `plane` into the rows of `out`.
template <class Real>
void transform_down(const Plane<Real>& plane, const FftWorkspace<Real>& w, Strip<Real> out) {
  const Index length = w.down.length();
  // Transposition rounds the frequencies up; left to themselves, the extra ones would decay to slow
  // denormals.
  std::fill(w.group.real + w.half * kGroup<Real>, w.group.real + out.pitch * kGroup<Real>, Real{0});
  std::fill(w.group.imag + w.half * kGroup<Real>, w.group.imag + out.pitch * kGroup<Real>, Real{0});
  Index x = 0;
  for (; x < plane.area.cols; x += kGroup<Real>) {
    for (Index pair = 0; pair < kGroup<Real>; pair += 2 * kLanesOf<Real>) {
      Real* columns = plane.data + x + pair;
      fft_strip(w.down, Strip<Real>{columns, columns + kLanesOf<Real>, plane.pitch}, w.packed, w.scratch);
      const Strip<Real> left = w.group.from_column(pair);
      const Strip<Real> right = left.from_column(kLanesOf<Real>);
      for (Index k = 0; k < w.half; ++k) {
        const ComplexVec<Real> a = w.packed.get(k);
        const ComplexVec<Real> b = w.packed.get(k == 0 ? 0 : length - k);
        left.put(k, {hn::Add(a.real, b.real), hn::Sub(a.imag, b.imag)});
        right.put(k, {hn::Add(a.imag, b.imag), hn::Sub(b.real, a.real)});
      }
    }
    // The whole group is transposed, zeros included: the inverse pairs columns up, so leftovers would leak
    // into the result.
    transpose(w.group.real, kGroup<Real>, w.half, kGroup<Real>, out.real + x * out.pitch, out.pitch);
    transpose(w.group.imag, kGroup<Real>, w.half, kGroup<Real>, out.imag + x * out.pitch, out.pitch);
  }
  const Index rest = std::max<Index>(w.across.length() - x, 0) * out.pitch;
  std::fill_n(out.real + x * out.pitch, rest, Real{0});
  std::fill_n(out.imag + x * out.pitch, rest, Real{0});
}

struct Product {
  float scale;

  HWY_INLINE ComplexVec<float> operator()(ComplexVec<float> chip, ComplexVec<float> pattern) const {
    return times_conjugate(chip, scaled(splat(scale), pattern));
  }
};

template <class Real>
struct WhitenedProduct {
  dsp::Whitening<Real> whitening;
  Real scale;

  HWY_INLINE ComplexVec<Real> operator()(ComplexVec<Real> chip, ComplexVec<Real> pattern) const {
    const auto first = hn::Sqrt(hn::MulAdd(chip.real, chip.real, hn::Mul(chip.imag, chip.imag)));
    const auto second = hn::Sqrt(hn::MulAdd(pattern.real, pattern.real, hn::Mul(pattern.imag, pattern.imag)));
    // These spectra are doubled.
    const auto real = hn::And(hn::Gt(first, splat(2 * whitening.first_floor)),
                              hn::Gt(second, splat(2 * whitening.second_floor)));
    const auto modulus = hn::Mul(first, second);
    const auto gain =
        whitening.half ? hn::Div(splat(scale / 2), hn::Sqrt(modulus)) : hn::Div(splat(scale), modulus);
    return scaled(hn::IfThenElseZero(real, gain), times_conjugate(chip, pattern));
  }
};

/// Leaves in `chip` a row for each lag across, still by frequency down.
template <class Real, class Multiply>
void correlate_across(const FftWorkspace<Real>& w, Multiply multiply) {
  const Index length = w.across.length();
  for (Index k = 0; k < w.half; k += kLanesOf<Real>) {
    const Strip<Real> pattern = w.pattern.from_column(k);
    const Strip<Real> chip = w.chip.from_column(k);
    fft_strip(w.across, pattern, pattern, w.scratch);
    fft_strip(w.across, chip, chip, w.scratch);
    for (Index i = 0; i < length; ++i) chip.put(i, multiply(chip.get(i), pattern.get(i)));
    fft_strip(w.across, chip.swapped(), chip.swapped(), w.scratch);
  }
}

template <class Real>
void invert_down(const FftWorkspace<Real>& w, Size lags, Real* out) {
  const Index length = w.down.length();
  // The loop runs from the right, so that what the last vector writes past the end of a row is overwritten
  // later.
  for (Index x = round_down(lags.cols - 1, kGroup<Real>); x >= 0; x -= kGroup<Real>) {
    transpose(w.chip.real + x * w.chip.pitch, w.chip.pitch, kGroup<Real>, w.half, w.group.real, kGroup<Real>);
    transpose(w.chip.imag + x * w.chip.pitch, w.chip.pitch, kGroup<Real>, w.half, w.group.imag, kGroup<Real>);
    for (Index pair = kGroup<Real> - 2 * kLanesOf<Real>; pair >= 0; pair -= 2 * kLanesOf<Real>) {
      const Strip<Real> left = w.group.from_column(pair);
      const Strip<Real> right = left.from_column(kLanesOf<Real>);
      for (Index k = 0; k < w.half; ++k) {
        const ComplexVec<Real> a = left.get(k);
        const ComplexVec<Real> b = right.get(k);
        w.packed.put(k == 0 ? 0 : length - k, {hn::Add(a.real, b.imag), hn::Sub(b.real, a.imag)});
        w.packed.put(k, {hn::Sub(a.real, b.imag), hn::Add(a.imag, b.real)});
      }
      fft_strip(w.down, w.packed.swapped(), w.packed.swapped(), w.scratch);
      const Index col = x + pair;
      for (Index y = 0; y < lags.rows; ++y) {
        const ComplexVec<Real> value = w.packed.get(y);
        if (col < lags.cols) store(value.real, out + y * lags.cols + col);
        if (col + kLanesOf<Real> < lags.cols) store(value.imag, out + y * lags.cols + col + kLanesOf<Real>);
      }
    }
  }
}

void correlate_by_fft(const FftPlan<float>& down, const FftPlan<float>& across, Buffer<float>& memory,
                      const Patch& pattern, const Patch& chip, float* out) {
  const FftWorkspace w(down, across, memory);
  transform_down({pattern.row(0), pattern.pitch(), whole(pattern.size())}, w, w.pattern);
  transform_down({chip.row(0), chip.pitch(), whole(chip.size())}, w, w.chip);
  correlate_across(w, Product{0.25F / static_cast<float>(down.length() * across.length())});
  invert_down(w, {chip.size().rows - pattern.size().rows + 1, chip.size().cols - pattern.size().cols + 1},
              out);
}

template <class Real>
void whitened(const Plane<Real>& first, const Plane<Real>& second, const dsp::Whitening<Real>& whitening,
              const FftPlan<Real>& down, const FftPlan<Real>& across, Buffer<Real>& memory, Real* out) {
  const FftWorkspace w(down, across, memory);
  transform_down(first, w, w.chip);
  transform_down(second, w, w.pattern);
  correlate_across(w, WhitenedProduct<Real>{whitening, 1 / static_cast<Real>(first.area.area())});
  invert_down(w, first.area.size(), out);
}

constexpr auto& whitened_float = whitened<float>;
constexpr auto& whitened_double = whitened<double>;

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::dsp::cpu {

FftCorrelator::FftCorrelator(Size largest_chip)
    : down_(smooth_length(largest_chip.rows)), across_(smooth_length(largest_chip.cols)) {}

void FftCorrelator::correlate(const Patch& pattern, const Patch& chip, float* out) {
  SUBPIX_DISPATCH(correlate_by_fft)(down_, across_, scratch_, pattern, chip, out);
}

template <class Real>
void WhitenedCorrelator<Real>::correlate(const Plane<Real>& first, const Plane<Real>& second,
                                         const Whitening<Real>& whitening, Real* out) {
  const FftPlan<Real>& down = plans_.try_emplace(first.area.rows, first.area.rows).first->second;
  const FftPlan<Real>& across = plans_.try_emplace(first.area.cols, first.area.cols).first->second;
  if constexpr (std::is_same_v<Real, float>) {
    SUBPIX_DISPATCH(whitened_float)(first, second, whitening, down, across, scratch_, out);
  } else {
    SUBPIX_DISPATCH(whitened_double)(first, second, whitening, down, across, scratch_, out);
  }
}

template class WhitenedCorrelator<float>;
template class WhitenedCorrelator<double>;

}  // namespace subpix::dsp::cpu
#endif
