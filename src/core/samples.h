// Sample types as kernels see them, on the host and on the device.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/portable.h"
#include "subpix/error.h"
#include "subpix/image.h"

namespace subpix {

template <class T>
struct Complex {
  T real;
  T imag;

  friend constexpr bool operator==(const Complex&, const Complex&) = default;
};

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<Complex<T>> = true;

constexpr float real_part(float value) {
  return value;
}
constexpr float real_part(Complex<float> value) {
  return value.real;
}

constexpr bool is_double(SampleType type) {
  return type == SampleType::float64 || type == SampleType::complex128;
}

/// The declared no-data value, in the precision in which samples are compared with it; NaN for none.
template <class Real = float>
Real no_data_of(const ImageInfo& info) {
  if (!info.no_data) return kNan;
  return is_double(info.type) ? static_cast<Real>(*info.no_data) : static_cast<float>(*info.no_data);
}

/// A sample in floating point, or NaN if it is missing: NaN is how every kernel marks no-data.
template <class T, class Real>
SUBPIX_HD Real decode(T sample, Real no_data) {
  const auto value = static_cast<Real>(sample);
  return (value != no_data) & (std::fabs(value) < kInfinity) ? value : kNan;
}

template <class T, class Real>
SUBPIX_HD Complex<Real> decode(Complex<T> sample, Real no_data) {
  const auto real = static_cast<Real>(sample.real);
  const auto imag = static_cast<Real>(sample.imag);
  // The tests do not short-circuit, so that loops over this function vectorise.
  const bool declared = (real == no_data) & ((imag == 0) | (imag == no_data));
  const bool valid = !declared & (std::fabs(real) + std::fabs(imag) < kInfinity);
  return {valid ? real : kNan, valid ? imag : kNan};
}

/// Calls `visit` with a value of the C++ type that `type` names.
template <class Visit>
decltype(auto) with_sample_type(SampleType type, Visit&& visit) {
  switch (type) {
    case SampleType::uint8:
      return visit(std::uint8_t{});
    case SampleType::uint16:
      return visit(std::uint16_t{});
    case SampleType::int16:
      return visit(std::int16_t{});
    case SampleType::float32:
      return visit(float{});
    case SampleType::float64:
      return visit(double{});
    case SampleType::complex_int16:
      return visit(Complex<std::int16_t>{});
    case SampleType::complex64:
      return visit(Complex<float>{});
    case SampleType::complex128:
      return visit(Complex<double>{});
  }
  throw InputError("unknown sample type");
}

}  // namespace subpix
