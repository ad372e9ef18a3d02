// Sample types as kernels see them, on the host and on the device.
#pragma once

#include <cstdint>

#include "subpix/error.h"
#include "subpix/image.h"

namespace subpix {

template <class T>
struct Complex {
  T real;
  T imag;
};

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<Complex<T>> = true;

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
