#include "mosaic/rows.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/samples.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mosaic/rows.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

template <class Real>
void correct(Real* HWY_RESTRICT values, const float* dark, const float* flat, Index count) {
  for (Index x = 0; x < count; ++x) values[x] = (values[x] - dark[x]) / flat[x];
}

template <class Real>
void filter(const mosaic::FilterRow<Real> row) {
  for (Index x = 0; x < row.count; x += kLanesOf<Real>) {
    const auto middle = load(row.nearest + x);
    auto change = splat(Real{0});
    for (std::size_t tap = 0; tap < row.weights.size(); ++tap) {
      const auto step = hn::Sub(load(row.taps[tap] + x), middle);
      change = hn::MulAdd(splat(row.weights[tap]), hn::IfThenZeroElse(hn::IsNaN(step), step), change);
    }
    store(hn::Add(middle, change), row.out + x);
  }
}

template <class Real>
void blend(const mosaic::BlendRow<Real> row) {
  const auto none = splat(Real{0});
  const auto kept = splat(row.replace ? Real{0} : Real{1});
  for (Index x = 0; x < row.count; x += kLanesOf<Real>) {
    const auto value = load(row.values + x);
    const auto own =
        hn::IfThenElseZero(hn::IsFinite(value), hn::Mul(splat(row.row_weight), load(row.column_weights + x)));
    const auto before = hn::Mul(kept, load(row.weight + x));
    const auto after = hn::Add(before, own);
    const auto mean = load(row.mean + x);
    const auto moved = hn::MulAdd(hn::Sub(value, mean), hn::Div(own, after), mean);
    store(hn::IfThenElse(hn::Eq(own, none), mean, hn::IfThenElse(hn::Eq(before, none), value, moved)),
          row.mean + x);
    store(hn::Add(load(row.weight + x), own), row.weight + x);
  }
}

// The rest are plain loops, which the compiler vectorises for each instruction set.

template <class T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class T>
HWY_INLINE T to_sample(RealFor<T> value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    return static_cast<T>(std::rint(clamped<float>(value, Limits::lowest(), Limits::max())));
  } else {
    return value;
  }
}

struct Store {
  const void* values;
  Index count;
  void* samples;

  template <class T, Index kSamples>
  void run() const {
    const auto* HWY_RESTRICT in = static_cast<const RealFor<T>*>(values);
    T* HWY_RESTRICT out = static_cast<T*>(samples);
    for (Index x = 0, end = count; x < end; ++x) out[x * kSamples] = to_sample<T>(in[x]);
  }
};

struct Halve {
  const void* block;
  Size size;
  Index side;
  void* half;

  template <class T>
  static HWY_INLINE T mean(T a, T b, T c, T d) {
    constexpr RealFor<T> kQuarter = 0.25;
    return to_sample<T>((kQuarter * a + kQuarter * b) + (kQuarter * c + kQuarter * d));
  }

  template <class T, Index kSamples>
  void run() const {
    const Index pitch = side * kSamples;
    const Index pairs = size.cols / 2;
    for (Index y = 0; y < size.rows; y += 2) {
      const T* upper = static_cast<const T*>(block) + y * pitch;
      const T* lower = y + 1 < size.rows ? upper + pitch : upper;
      T* HWY_RESTRICT out = static_cast<T*>(half) + y / 2 * pitch;
      for (Index x = 0; x < pairs; ++x) {
        for (Index sample = 0; sample < kSamples; ++sample) {
          const Index k = 2 * x * kSamples + sample;
          out[x * kSamples + sample] = mean(upper[k], upper[k + kSamples], lower[k], lower[k + kSamples]);
        }
      }
      for (Index k = 2 * pairs * kSamples; k < size.cols * kSamples; ++k)
        out[k - pairs * kSamples] = mean(upper[k], upper[k], lower[k], lower[k]);
    }
  }
};

template <class Loop>
struct Typed {
  Loop loop;
  Index samples;

  template <class T>
  void operator()(T /*type*/) const {
    if constexpr (!kIsComplex<T>) samples == 1 ? loop.template run<T, 1>() : loop.template run<T, 3>();
  }
};

void store_samples(const MosaicShape& shape, const void* values, Index count, void* out) {
  with_sample_type(shape.type, Typed<Store>{{values, count, out}, shape.samples});
}

void halve(const MosaicShape& shape, const void* in, Size size, void* out) {
  with_sample_type(shape.type, Typed<Halve>{{in, size, shape.block, out}, shape.samples});
}

// Highway exports no templates.
constexpr auto& correct_floats = correct<float>;
constexpr auto& correct_doubles = correct<double>;
constexpr auto& filter_floats = filter<float>;
constexpr auto& filter_doubles = filter<double>;
constexpr auto& blend_floats = blend<float>;
constexpr auto& blend_doubles = blend<double>;

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

namespace mosaic {

void correct_row(float* values, const float* dark, const float* flat, Index count) {
  SUBPIX_DISPATCH(correct_floats)(values, dark, flat, count);
}
void correct_row(double* values, const float* dark, const float* flat, Index count) {
  SUBPIX_DISPATCH(correct_doubles)(values, dark, flat, count);
}

void filter_row(const FilterRow<float>& row) {
  SUBPIX_DISPATCH(filter_floats)(row);
}
void filter_row(const FilterRow<double>& row) {
  SUBPIX_DISPATCH(filter_doubles)(row);
}

void blend_row(const BlendRow<float>& row) {
  SUBPIX_DISPATCH(blend_floats)(row);
}
void blend_row(const BlendRow<double>& row) {
  SUBPIX_DISPATCH(blend_doubles)(row);
}

void store_row(const MosaicShape& shape, const void* values, Index count, void* out) {
  SUBPIX_DISPATCH(store_samples)(shape, values, count, out);
}

void round_to_integers(const MosaicShape& shape, void* block) {
  if (shape.integers == WideIntegers::none) return;
  const double least = shape.integers == WideIntegers::int32 ? std::numeric_limits<std::int32_t>::min() : 0;
  const double most = least + std::numeric_limits<std::uint32_t>::max();
  for (double& value : std::span(static_cast<double*>(block), shape.block * shape.block * shape.samples))
    value = std::rint(std::clamp(value, least, most));
}

void halve_block(const MosaicShape& shape, const void* in, Size size, void* out) {
  if (!shape.labels) return SUBPIX_DISPATCH(halve)(shape, in, size, out);
  const Index pixel_bytes = shape.samples * sample_bytes(shape.type);
  for (Index y = 0; y < size.rows; y += 2) {
    for (Index x = 0; x < size.cols; x += 2) {
      const Index at = (y * shape.block + x) * pixel_bytes;
      std::memcpy(static_cast<char*>(out) + at / 2, static_cast<const char*>(in) + at, pixel_bytes);
    }
  }
}

}  // namespace mosaic
}  // namespace subpix
#endif
