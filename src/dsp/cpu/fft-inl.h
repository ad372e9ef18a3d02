// FFTs down the columns of an array, one column in each lane, so that no butterfly needs a shuffle.
#if defined(SUBPIX_DSP_CPU_FFT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUBPIX_DSP_CPU_FFT_INL_H
#undef SUBPIX_DSP_CPU_FFT_INL_H
#else
#define SUBPIX_DSP_CPU_FFT_INL_H
#endif

#include "core/cpu/complex-inl.h"
#include "core/rect.h"
#include "dsp/fft.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {

/// One vector's width of complex columns.
template <class Real>
struct Strip {
  Real* real;
  Real* imag;
  Index pitch;

  [[nodiscard]] HWY_INLINE ComplexVec<Real> get(Index row) const {
    return {load(real + row * pitch), load(imag + row * pitch)};
  }
  HWY_INLINE void put(Index row, ComplexVec<Real> value) const {
    store(value.real, real + row * pitch);
    store(value.imag, imag + row * pitch);
  }
  [[nodiscard]] Strip from_column(Index col) const { return {real + col, imag + col, pitch}; }
  /// A forward transform between swapped strips is the unscaled inverse.
  [[nodiscard]] Strip swapped() const { return {imag, real, pitch}; }
};

/// Fills a row with exp(2 pi i cycles(k)), for `count` values of k and on to the end of a vector.
template <class Cycles>
HWY_INLINE void fill_phasors(Index count, Strip<float> out, Cycles cycles) {
  for (Index k = 0; k < round_up(count, kLanes); ++k) out.real[k] = cycles(k);
  for (Index k = 0; k < count; k += kLanes) out.from_column(k).put(0, phasor<float>(load(out.real + k)));
}

template <class Real>
HWY_INLINE void butterfly(ComplexVec<Real> (&x)[2]) {
  const ComplexVec<Real> difference = x[0] - x[1];
  x[0] = x[0] + x[1];
  x[1] = difference;
}

template <class Real>
HWY_INLINE void butterfly(ComplexVec<Real> (&x)[3]) {
  constexpr double kSin = 0.866025403784438647;
  const ComplexVec<Real> sum = x[1] + x[2];
  const ComplexVec<Real> difference = x[1] - x[2];
  const ComplexVec<Real> middle = plus(x[0], -0.5, sum);
  x[0] = x[0] + sum;
  x[1] = plus_i(middle, -kSin, difference);
  x[2] = plus_i(middle, kSin, difference);
}

template <class Real>
HWY_INLINE void butterfly(ComplexVec<Real> (&x)[4]) {
  const ComplexVec<Real> even_sum = x[0] + x[2];
  const ComplexVec<Real> even = x[0] - x[2];
  const ComplexVec<Real> odd_sum = x[1] + x[3];
  const ComplexVec<Real> odd = x[1] - x[3];
  x[0] = even_sum + odd_sum;
  x[1] = {hn::Add(even.real, odd.imag), hn::Sub(even.imag, odd.real)};
  x[2] = even_sum - odd_sum;
  x[3] = {hn::Sub(even.real, odd.imag), hn::Add(even.imag, odd.real)};
}

template <class Real>
HWY_INLINE void butterfly(ComplexVec<Real> (&x)[5]) {
  constexpr double kCos1 = 0.309016994374947424;
  constexpr double kCos2 = -0.809016994374947424;
  constexpr double kSin1 = 0.951056516295153572;
  constexpr double kSin2 = 0.587785252292473129;
  const ComplexVec<Real> sum1 = x[1] + x[4];
  const ComplexVec<Real> sum2 = x[2] + x[3];
  const ComplexVec<Real> difference1 = x[1] - x[4];
  const ComplexVec<Real> difference2 = x[2] - x[3];
  const ComplexVec<Real> even1 = plus(plus(x[0], kCos1, sum1), kCos2, sum2);
  const ComplexVec<Real> even2 = plus(plus(x[0], kCos2, sum1), kCos1, sum2);
  const ComplexVec<Real> odd1 = plus(difference1, kSin2 / kSin1, difference2);
  const ComplexVec<Real> odd2 = plus(difference1, -kSin1 / kSin2, difference2);
  x[0] = x[0] + sum1 + sum2;
  x[1] = plus_i(even1, -kSin1, odd1);
  x[2] = plus_i(even2, -kSin2, odd2);
  x[3] = plus_i(even2, kSin2, odd2);
  x[4] = plus_i(even1, kSin1, odd1);
}

template <int kRadix, bool kTwiddled, class Real>
HWY_INLINE void butterflies(const Complex<Real>* twiddles, Strip<Real> in, Strip<Real> out, Index repeats,
                            Index out_gap) {
  ComplexVec<Real> factor[kRadix];
  for (int k = 1; k < kRadix; ++k) factor[k] = {splat(twiddles[k - 1].real), splat(twiddles[k - 1].imag)};
  for (Index i = 0; i < repeats; ++i) {
    ComplexVec<Real> x[kRadix];
    x[0] = in.get(i);
    for (int k = 1; k < kRadix; ++k)
      x[k] = kTwiddled ? in.get(k * repeats + i) * factor[k] : in.get(k * repeats + i);
    butterfly(x);
    for (int k = 0; k < kRadix; ++k) out.put(k * out_gap + i, x[k]);
  }
}

template <int kRadix, class Real>
HWY_NOINLINE void fft_pass(const dsp::FftPass<Real>& pass, Strip<Real> in, Strip<Real> out) {
  const Index repeats = pass.repeats;
  const Index done = pass.done;
  const Complex<Real>* twiddles = pass.twiddles.data();
  butterflies<kRadix, false>(twiddles, in, out, repeats, done * repeats);
  for (Index frequency = 1; frequency < done; ++frequency) {
    in = in.from_column(kRadix * repeats * in.pitch);
    out = out.from_column(repeats * out.pitch);
    butterflies<kRadix, true>(twiddles + frequency * (kRadix - 1), in, out, repeats, done * repeats);
  }
}

/// The number of elements of scratch that fft_strip() needs.
template <class Real>
constexpr Index fft_scratch(Index length) {
  return 4 * length * kLanesOf<Real>;
}

/// The forward transform of each column of `in`. `out` may be `in`.
template <class Real>
void fft_strip(const dsp::FftPlan<Real>& plan, Strip<Real> in, Strip<Real> out, Real* scratch) {
  Strip<Real> next{scratch, scratch + kLanesOf<Real>, 2 * kLanesOf<Real>};
  Strip<Real> spare = next.from_column(2 * kLanesOf<Real> * plan.length());
  for (const auto& pass : plan.passes()) {
    const Strip<Real> to = &pass == &plan.passes().back() ? out : next;
    switch (pass.radix) {
      case 2:
        fft_pass<2>(pass, in, to);
        break;
      case 3:
        fft_pass<3>(pass, in, to);
        break;
      case 4:
        fft_pass<4>(pass, in, to);
        break;
      default:
        fft_pass<5>(pass, in, to);
        break;
    }
    in = to;
    std::swap(next, spare);
  }
}

template <class Real>
inline void transpose(const Real* in, Index in_pitch, Index rows, Index cols, Real* out, Index out_pitch) {
  for (Index y = 0; y < rows; ++y) {
    for (Index x = 0; x < cols; ++x) out[x * out_pitch + y] = in[y * in_pitch + x];
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Transposes `rows` x `cols` floats, both rounded up to a multiple of 4.
inline void transpose(const float* in, Index in_pitch, Index rows, Index cols, float* out, Index out_pitch) {
  const hn::Full128<float> quad;
  for (Index y = 0; y < rows; y += 4) {
    for (Index x = 0; x < cols; x += 4) {
      const float* from = in + y * in_pitch + x;
      const auto a = hn::LoadU(quad, from);
      const auto b = hn::LoadU(quad, from + in_pitch);
      const auto c = hn::LoadU(quad, from + 2 * in_pitch);
      const auto d = hn::LoadU(quad, from + 3 * in_pitch);
      const auto ac_left = hn::InterleaveLower(quad, a, c);
      const auto bd_left = hn::InterleaveLower(quad, b, d);
      const auto ac_right = hn::InterleaveUpper(quad, a, c);
      const auto bd_right = hn::InterleaveUpper(quad, b, d);
      float* to = out + x * out_pitch + y;
      hn::StoreU(hn::InterleaveLower(quad, ac_left, bd_left), quad, to);
      hn::StoreU(hn::InterleaveUpper(quad, ac_left, bd_left), quad, to + out_pitch);
      hn::StoreU(hn::InterleaveLower(quad, ac_right, bd_right), quad, to + 2 * out_pitch);
      hn::StoreU(hn::InterleaveUpper(quad, ac_right, bd_right), quad, to + 3 * out_pitch);
    }
  }
}
#endif

}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
