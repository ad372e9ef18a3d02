// Vectors of complex numbers, with the real and imaginary parts in separate registers. This file is compiled
// once for each instruction set.
#if defined(SUBPIX_CORE_CPU_COMPLEX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUBPIX_CORE_CPU_COMPLEX_INL_H
#undef SUBPIX_CORE_CPU_COMPLEX_INL_H
#else
#define SUBPIX_CORE_CPU_COMPLEX_INL_H
#endif

#include <array>
#include <numbers>
#include <type_traits>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {

template <class Real>
struct ComplexVec {
  VecOf<Real> real;
  VecOf<Real> imag;
};

template <class Real>
HWY_INLINE ComplexVec<Real> operator+(ComplexVec<Real> a, ComplexVec<Real> b) {
  return {hn::Add(a.real, b.real), hn::Add(a.imag, b.imag)};
}
template <class Real>
HWY_INLINE ComplexVec<Real> operator-(ComplexVec<Real> a, ComplexVec<Real> b) {
  return {hn::Sub(a.real, b.real), hn::Sub(a.imag, b.imag)};
}
template <class Real>
HWY_INLINE ComplexVec<Real> operator*(ComplexVec<Real> a, ComplexVec<Real> b) {
  return {hn::NegMulAdd(a.imag, b.imag, hn::Mul(a.real, b.real)),
          hn::MulAdd(a.imag, b.real, hn::Mul(a.real, b.imag))};
}

/// Returns a times the conjugate of b.
template <class Real>
HWY_INLINE ComplexVec<Real> times_conjugate(ComplexVec<Real> a, ComplexVec<Real> b) {
  return {hn::MulAdd(a.imag, b.imag, hn::Mul(a.real, b.real)),
          hn::NegMulAdd(a.real, b.imag, hn::Mul(a.imag, b.real))};
}

template <class Real>
HWY_INLINE ComplexVec<Real> scaled(VecOf<Real> k, ComplexVec<Real> a) {
  return {hn::Mul(k, a.real), hn::Mul(k, a.imag)};
}

/// Returns a + k b.
template <class Real>
HWY_INLINE ComplexVec<Real> plus(ComplexVec<Real> a, VecOf<Real> k, ComplexVec<Real> b) {
  return {hn::MulAdd(k, b.real, a.real), hn::MulAdd(k, b.imag, a.imag)};
}
template <class Real>
HWY_INLINE ComplexVec<Real> plus(ComplexVec<Real> a, double k, ComplexVec<Real> b) {
  return plus(a, splat(static_cast<Real>(k)), b);
}

/// Returns a + i k b.
template <class Real>
HWY_INLINE ComplexVec<Real> plus_i(ComplexVec<Real> a, double k, ComplexVec<Real> b) {
  const auto factor = splat(static_cast<Real>(k));
  return {hn::NegMulAdd(factor, b.imag, a.real), hn::MulAdd(factor, b.real, a.imag)};
}

template <class Real>
HWY_INLINE ComplexVec<Real> select(hn::Mask<TagOf<Real>> mask, ComplexVec<Real> yes, ComplexVec<Real> no) {
  return {hn::IfThenElse(mask, yes.real, no.real), hn::IfThenElse(mask, yes.imag, no.imag)};
}

/// Returns exp(2 pi i cycles), to a few units in the last place, by squaring Taylor's series for half of the
/// angle.
template <class Real>
HWY_INLINE ComplexVec<Real> phasor(VecOf<Real> cycles) {
  constexpr int kTerms = std::is_same_v<Real, float> ? 12 : 22;
  static constexpr std::array<Real, kTerms> kSeries = [] {
    std::array<Real, kTerms> series{};
    double term = 1;
    for (int k = 0; k < kTerms; term *= std::numbers::pi / ++k)
      series[k] = static_cast<Real>(k % 4 < 2 ? term : -term);
    return series;
  }();
  const auto x = hn::Sub(cycles, hn::Round(cycles));
  const auto square = hn::Mul(x, x);
  auto cosine = splat(kSeries[kTerms - 2]);
  auto sine = splat(kSeries[kTerms - 1]);
#pragma GCC unroll 10
  for (int k = kTerms - 4; k >= 0; k -= 2) {
    cosine = hn::MulAdd(cosine, square, splat(kSeries[k]));
    sine = hn::MulAdd(sine, square, splat(kSeries[k + 1]));
  }
  sine = hn::Mul(sine, x);
  const auto twice = hn::Add(sine, sine);
  return {hn::NegMulAdd(twice, sine, splat(Real{1})), hn::Mul(twice, cosine)};
}

}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
