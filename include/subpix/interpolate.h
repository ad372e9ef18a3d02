// Interpolation inside your own loops and CUDA kernels: small value types, with nothing to link and no
// virtual call. subpix/kernel.h designs the longer kernels. See docs/resampling.md.
//
// The rule for edges and no-data: a result is NaN if any sample that it needs is NaN or lies outside the
// image. On an axis where the position is whole, it needs that one sample only, and returns it exactly.
#pragma once

#include <cmath>
#include <type_traits>

#include "subpix/geometry.h"
#include "subpix/host_device.h"

namespace subpix {

/// `T` is float, double, or any pair of either as a complex number: std::complex, float2, thrust::complex.
template <class T>
struct Samples {
  const T* data;
  Index rows;  ///< Each side is below 2^30.
  Index cols;
  Index pitch;  ///< Samples from one row to the next.
};

// A kernel gives the weight of each of its taps, for t in [0, 1). With an even number of taps, t is how far
// the position lies past the tap before the middle. With an odd number it is 0.5 on the middle tap.

template <class R>
struct Nearest {
  using Real = R;
  static constexpr int kMaxTaps = 1;
  [[nodiscard]] SUBPIX_HD int taps() const { return 1; }
  [[nodiscard]] SUBPIX_HD Real weight(int /*tap*/, Real /*t*/) const { return 1; }
};

template <class R>
struct Bilinear {
  using Real = R;
  static constexpr int kMaxTaps = 2;
  [[nodiscard]] SUBPIX_HD int taps() const { return 2; }
  [[nodiscard]] SUBPIX_HD Real weight(int tap, Real t) const { return tap == 0 ? 1 - t : t; }
};

/// Catmull-Rom, which is Keys's cubic with a = -0.5.
template <class R>
struct Bicubic {
  using Real = R;
  static constexpr int kMaxTaps = 4;
  [[nodiscard]] SUBPIX_HD int taps() const { return 4; }
  [[nodiscard]] SUBPIX_HD Real weight(int tap, Real t) const {
    const Real d = tap < 2 ? t + static_cast<Real>(1 - tap) : static_cast<Real>(tap - 1) - t;
    return (tap == 1 || tap == 2 ? (3 * d - 5) * d * d + 2 : ((5 - d) * d - 8) * d + 4) / 2;
  }
};

/// Any kernel, from Kernel::view(). The range of t is cut into equal pieces, on each of which the weights are
/// polynomials in u, from -0.5 to 0.5. A table is many pieces of one term.
template <class R>
struct Piecewise {
  using Real = R;
  static constexpr int kMaxTaps = 32;

  /// The coefficients are indexed [piece][term][tap], the constant term first, and lie in the caller's memory
  /// space.
  const Real* coefficients;
  int length;
  int pieces;
  int terms;

  [[nodiscard]] SUBPIX_HD int taps() const { return length; }
  [[nodiscard]] SUBPIX_HD Real weight(int tap, Real t) const {
    const Real scaled = t * static_cast<Real>(pieces);
    const int piece = t < 1 ? static_cast<int>(scaled) : pieces - 1;
    const Real u = scaled - static_cast<Real>(piece) - Real{0.5};
    const Real* own = coefficients + piece * terms * length + tap;
    Real sum = 0;
    for (int term = terms - 1; term >= 0; --term) sum = sum * u + own[term * length];
    return sum;
  }
};

/// Where a complex image's spectrum is centred, at the position sampled.
template <class Real>
struct LocalCarrier {
  Real down = 0;    ///< The Doppler centroid, in cycles per row.
  Real rate = 0;    ///< Its change from one row to the next.
  Real across = 0;  ///< Cycles per column.
};

/// A position on one axis, as a kernel takes it.
template <class Real>
struct Place {
  int pixel;  ///< The pixel under tap (taps - 1) / 2. It is negative if the position is invalid.
  Real t;
};

/// The t of a whole position.
template <class Real>
SUBPIX_HD Real whole_t(int taps) {
  return taps % 2 == 0 ? 0 : Real{0.5};
}

/// The place of the position pixel + offset, for |pixel| < 2^30. Halves round up.
template <class Real, class Number>
SUBPIX_HD Place<Real> place(int pixel, Number offset, int taps) {
  constexpr Number kFar = 1 << 30;
  const Number moved = offset + whole_t<Number>(taps);
  const bool valid = std::fabs(moved) < kFar;
  const Number whole = std::floor(valid ? moved : 0);
  return {valid ? pixel + static_cast<int>(whole) : -1, static_cast<Real>(valid ? moved - whole : 0)};
}

namespace detail {

/// A sample's one or two parts.
template <class Real, int kCount>
struct Parts {
  Real part[kCount];

  SUBPIX_HD void add(Real weight, const Parts& other) {
    for (int k = 0; k < kCount; ++k) part[k] += weight * other.part[k];
  }
};

template <class Real>
SUBPIX_HD Parts<Real, 2> operator*(const Parts<Real, 2>& a, const Parts<Real, 2>& b) {
  return {{a.part[0] * b.part[0] - a.part[1] * b.part[1], a.part[0] * b.part[1] + a.part[1] * b.part[0]}};
}

template <bool kExact = false, class Real>
SUBPIX_HD Parts<Real, 2> phasor(Real cycles) {
  const Real angle = static_cast<Real>(6.283185307179586477) * (cycles - std::rint(cycles));
#ifdef __CUDA_ARCH__
  // The fast sine and cosine are good to 4e-7 within half a turn.
  if constexpr (std::is_same_v<Real, float>) {
    return {{kExact ? cospif(2 * cycles) : __cosf(angle), kExact ? sinpif(2 * cycles) : __sinf(angle)}};
  }
#endif
  return {{std::cos(angle), std::sin(angle)}};
}

/// Whether the samples that a place needs lie on an axis of this length.
template <class Real>
SUBPIX_HD bool fits(Place<Real> at, int taps, Index length) {
  const int needed = at.t == whole_t<Real>(taps) ? 1 : taps;
  return at.pixel >= (needed - 1) / 2 && at.pixel < static_cast<int>(length) - needed / 2;
}

/// The weighted sum of row(k) over the taps, k counting from the middle one, with the carrier removed.
template <class Kernel, class Real, class Row>
SUBPIX_HD auto sum_down(const Kernel& kernel, Real t, const LocalCarrier<Real>& carrier, Row row) {
  using Value = decltype(row(0));
  const int taps = kernel.taps();
  const int first = -((taps - 1) / 2);
  if (t == whole_t<Real>(taps)) return row(0);
  Value sum{};
  if constexpr (sizeof(Value) > sizeof(Real)) {
    if (carrier.down != 0 || carrier.rate != 0) {
      // By Horner's rule: the sum is turned to each row's phase before that row joins it.
      const Real nearest = static_cast<Real>(first) - t + whole_t<Real>(taps);
      const Real last = nearest + static_cast<Real>(taps - 1);
      // The error of the chirp's phasor grows with the square of the taps.
      const Value chirp = carrier.rate == 0 ? Value{{1, 0}} : phasor<true>(carrier.rate);
      Value turn = phasor(carrier.down + carrier.rate * (nearest - Real{0.5}));
      SUBPIX_UNROLL
      for (int k = 0; k < taps; ++k) {
        sum = sum * turn;
        sum.add(kernel.weight(k, t), row(first + k));
        turn = turn * chirp;
      }
      return sum * phasor(-last * (carrier.down + carrier.rate * last / 2));
    }
  }
  SUBPIX_UNROLL
  for (int k = 0; k < taps; ++k) sum.add(kernel.weight(k, t), row(first + k));
  return sum;
}

/// The value as a sample, all of it NaN unless it is valid and finite.
template <class T, class Real, int kCount>
SUBPIX_HD T or_missing(Parts<Real, kCount> value, bool valid) {
  for (const Real part : value.part) valid = valid && std::fabs(part) < static_cast<Real>(INFINITY);
  for (Real& part : value.part) part = valid ? part : static_cast<Real>(NAN);
  return __builtin_bit_cast(T, value);
}

}  // namespace detail

/// Interpolates the image with a kernel and a place for each axis. A real image ignores the carrier.
template <class T, class Kernel, class Real>
[[nodiscard]] SUBPIX_HD T interpolate(const Samples<T>& image, const Kernel& down, const Kernel& across,
                                      Place<Real> row, Place<Real> col, LocalCarrier<Real> carrier = {}) {
  static_assert(std::is_same_v<Real, typename Kernel::Real> &&
                    sizeof(T) == (std::is_arithmetic_v<T> ? 1 : 2) * sizeof(Real) && !std::is_integral_v<T>,
                "the kernel must have the precision of the samples");
  constexpr int kParts = std::is_arithmetic_v<T> ? 1 : 2;
  using Value = detail::Parts<Real, kParts>;
  const int taps = across.taps();
  const int first = -((taps - 1) / 2);

  const auto sum = [&]() -> Value {
    const T* middle = image.data + row.pixel * image.pitch + col.pixel;
    const auto at = [&](int y, int x) {
      const T sample = middle[y * image.pitch + x];
      return __builtin_bit_cast(Value, sample);
    };
    if (col.t == whole_t<Real>(taps))
      return detail::sum_down(down, row.t, carrier, [&](int y) { return at(y, 0); });

    Real weights[Kernel::kMaxTaps];
    SUBPIX_UNROLL
    for (int k = 0; k < taps; ++k) weights[k] = across.weight(k, col.t);
    if constexpr (kParts == 2) {
      if (carrier.across != 0) {
        Value turned[Kernel::kMaxTaps];
        const Value turn = detail::phasor(-carrier.across);
        Value phasor =
            detail::phasor(carrier.across * (col.t - whole_t<Real>(taps) - static_cast<Real>(first)));
        SUBPIX_UNROLL
        for (int k = 0; k < taps; ++k, phasor = phasor * turn)
          turned[k] = {{weights[k] * phasor.part[0], weights[k] * phasor.part[1]}};
        return detail::sum_down(down, row.t, carrier, [&](int y) {
          Value along{};
          SUBPIX_UNROLL
          for (int k = 0; k < taps; ++k) {
            const Value sample = at(y, first + k);
            along.add(turned[k].part[0], sample);
            along.add(turned[k].part[1], {{-sample.part[1], sample.part[0]}});
          }
          return along;
        });
      }
    }
    return detail::sum_down(down, row.t, carrier, [&](int y) {
      Value along{};
      SUBPIX_UNROLL
      for (int k = 0; k < taps; ++k) along.add(weights[k], at(y, first + k));
      return along;
    });
  };

  const bool valid = detail::fits(row, down.taps(), image.rows) && detail::fits(col, taps, image.cols);
  return detail::or_missing<T>(valid ? sum() : Value{}, valid);
}

/// The image at (row, col), pixel centres lying at integers.
template <class T, class Kernel>
[[nodiscard]] SUBPIX_HD T interpolate(const Samples<T>& image, const Kernel& kernel, double row, double col,
                                      LocalCarrier<typename Kernel::Real> carrier = {}) {
  using Real = typename Kernel::Real;
  return interpolate(image, kernel, kernel, place<Real>(0, row, kernel.taps()),
                     place<Real>(0, col, kernel.taps()), carrier);
}

}  // namespace subpix
