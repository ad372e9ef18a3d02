// Each lane takes one output pixel. Under a smooth warp, neighbours read neighbouring samples, so a tap is
// one plain load for the whole vector. Lanes that do not keep step are served by further passes.
#include <algorithm>
#include <numbers>

#include "resample/cpu/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/cpu/interpolate.cpp"
#include <hwy/foreach_target.h>

#include "core/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using resample::cpu::kMaxRun;
using resample::cpu::Run;

constexpr int kMaxTaps = Piecewise<float>::kMaxTaps;

/// What a run's pixels need besides their places.
template <class Real>
struct Prepared {
  using Key = hwy::MakeSigned<Real>;
  static constexpr Key kInvalid = std::numeric_limits<Key>::min();

  /// The index of the first tap, less the pixel's own: equal for pixels that keep step.
  HWY_ALIGN Key keys[kMaxRun];
  HWY_ALIGN Real down[kMaxRun];
  HWY_ALIGN Real rate[kMaxRun];
  HWY_ALIGN Real across[kMaxRun];
  HWY_ALIGN Real fringe[kMaxRun];
};

template <class Real>
HWY_INLINE void prepare(const Run<Real>& run, Prepared<Real>& out) {
  const resample::Geometry geometry = run.job->geometry;
  const resample::Carriers carriers = run.carriers;
  const auto count = static_cast<int>(run.count);
  const auto padded = static_cast<int>(round_up(count, kLanesOf<Real>));
  const auto pitch = static_cast<unsigned>(run.real.pitch);
  const int top = run.real.area.row + (geometry.down.taps - 1) / 2;
  const int left = run.real.area.col + (geometry.across.taps - 1) / 2;
  const int* rows = run.down.pixel;
  const int* cols = run.across.pixel;
  for (int x = 0; x < padded; ++x) {
    const auto key = static_cast<int>(static_cast<unsigned>(rows[x] - top) * pitch + cols[x] - left - x);
    out.keys[x] = ((rows[x] | cols[x]) >= 0) & (x < count) ? key : Prepared<Real>::kInvalid;
  }
  if (carriers.any()) {
    for (int x = 0; x < padded; ++x) {
      const LocalCarrier<Real> carrier = out.keys[x] == Prepared<Real>::kInvalid
                                             ? LocalCarrier<Real>{}
                                             : carriers.at(geometry, run.down[x], run.across[x]);
      out.down[x] = carrier.down;
      out.rate[x] = carrier.rate;
      out.across[x] = carrier.across;
    }
  }
  if (const resample::Fringe fringe = run.job->fringe; fringe.wanted) {
    for (int x = 0; x < padded; ++x)
      out.fringe[x] =
          static_cast<Real>(fringe.at(run.first_col + x, geometry.across.position(run.across[x])));
  }
}

/// One piece of an even number of terms, as the smooth kernels are. Opposite taps mirror each other, so the
/// even and the odd terms of one give both.
template <class Real>
HWY_INLINE void mirrored_weights(const Real* coefficients, int taps, int terms, VecOf<Real> t,
                                 VecOf<Real>* out) {
  const auto u = hn::Sub(t, splat(Real{0.5}));
  const auto square = hn::Mul(u, u);
#pragma GCC unroll 4
  for (int tap = 0; 2 * tap < taps; ++tap) {
    auto even = splat(coefficients[(terms - 2) * taps + tap]);
    auto odd = splat(coefficients[(terms - 1) * taps + tap]);
#pragma GCC unroll 3
    for (int term = terms - 4; term >= 0; term -= 2) {
      even = hn::MulAdd(even, square, splat(coefficients[term * taps + tap]));
      odd = hn::MulAdd(odd, square, splat(coefficients[(term + 1) * taps + tap]));
    }
    out[taps - 1 - tap] = hn::NegMulAdd(odd, u, even);
    out[tap] = hn::MulAdd(odd, u, even);
  }
}

template <class Real>
HWY_NOINLINE void any_weights(const Piecewise<Real>& kernel, VecOf<Real> t, VecOf<Real>* out) {
  if (kernel.pieces == 1 && kernel.terms % 2 == 0)
    return mirrored_weights(kernel.coefficients, kernel.length, kernel.terms, t, out);
  const TagOf<Real> tag;
  const auto scaled = hn::Mul(t, splat(static_cast<Real>(kernel.pieces)));
  const auto piece = hn::Min(hn::Floor(scaled), splat(static_cast<Real>(kernel.pieces - 1)));
  const auto u = hn::Sub(hn::Sub(scaled, piece), splat(Real{0.5}));
  const auto first = hn::ConvertTo(hn::RebindToSigned<TagOf<Real>>(),
                                   hn::Mul(piece, splat(static_cast<Real>(kernel.terms * kernel.length))));
  for (int tap = 0; tap < kernel.length; ++tap) {
    auto sum = hn::Zero(tag);
    for (int term = kernel.terms - 1; term >= 0; --term)
      sum = hn::MulAdd(sum, u, hn::GatherIndex(tag, kernel.coefficients + term * kernel.length + tap, first));
    out[tap] = sum;
  }
}

/// A vector of output pixels. kTaps is 0 for any kernel, or the taps and terms of one known when compiling.
template <class Real, bool kComplex, int kTaps>
struct Group {
  using V = VecOf<Real>;
  using Z = ComplexVec<Real>;
  using Mask = hn::Mask<TagOf<Real>>;
  static constexpr int kRoom = kTaps > 0 ? kTaps : kMaxTaps;

  HWY_INLINE void weigh(const Piecewise<Real>& kernel, V t, V* out) const {
    if (kTaps > 0) {
      mirrored_weights(kernel.coefficients, kTaps, kTaps, t, out);
    } else {
      any_weights(kernel, t, out);
    }
  }

  /// The distance of the first tap from the position.
  [[nodiscard]] HWY_INLINE V first_tap(V t) const {
    return hn::Sub(splat(whole_t<Real>(taps) - static_cast<Real>((taps - 1) / 2)), t);
  }

  HWY_INLINE void turn_down(V t, V frequency, V rate) {
    const V first = first_tap(t);
    const V last = hn::Add(first, splat(static_cast<Real>(taps - 1)));
    const V half = splat(Real{0.5});
    chirped = !hn::AllTrue(TagOf<Real>(), hn::Eq(rate, splat(Real{0})));
    if (chirped) chirp = phasor<Real>(rate);
    first_turn = phasor<Real>(hn::MulAdd(rate, hn::Add(first, half), frequency));
    last_turn = phasor<Real>(hn::Mul(hn::Neg(last), hn::MulAdd(hn::Mul(rate, half), last, frequency)));
  }

  HWY_INLINE void turn_across(V t, V frequency) {
    const int count = taps;
    const Z turn = phasor<Real>(hn::Neg(frequency));
    Z own = phasor<Real>(hn::Neg(hn::Mul(frequency, first_tap(t))));
#pragma GCC unroll 8
    for (int k = 0; k < count; ++k, own = own * turn) {
      across_imag[k] = hn::Mul(across[k], own.imag);
      across[k] = hn::Mul(across[k], own.real);
    }
  }

  [[nodiscard]] HWY_INLINE Z sample(Index at) const {
    return {load(real + at), kComplex ? load(imag + at) : splat(Real{0})};
  }

  [[nodiscard]] HWY_INLINE Z weighted(const V* weights, Index at) const {
    const int count = taps;
    Z sum = scaled(weights[0], sample(at));
#pragma GCC unroll 8
    for (int k = 1; k < count; ++k) sum = plus(sum, weights[k], sample(at + k));
    return sum;
  }

  [[nodiscard]] HWY_INLINE Z along(Index at) const {
    Z sum = weighted(across, at);
    if (kComplex && turned_across) {
      const Z other = weighted(across_imag, at);
      sum = {hn::Sub(sum.real, other.imag), hn::Add(sum.imag, other.real)};
    }
    return any_whole ? select(whole_across, sample(at + (taps - 1) / 2), sum) : sum;
  }

  /// The result for the lanes whose first tap is at `at` plus their own number. See detail::sum_down().
  [[nodiscard]] HWY_INLINE Z pass(Index at) const {
    const int count = taps;
    Z sum = scaled(down[0], along(at));
    Z turn = first_turn;
#pragma GCC unroll 8
    for (int k = 1; k < count; ++k) {
      if (kComplex && turned_down) {
        sum = sum * turn;
        if (chirped) turn = turn * chirp;
      }
      sum = plus(sum, down[k], along(at + k * pitch));
    }
    if (kComplex && turned_down) sum = sum * last_turn;
    return any_whole ? select(whole_down, along(at + (taps - 1) / 2 * pitch), sum) : sum;
  }

  /// The same where no lane has a carrier or a whole position, with no branch between the taps.
  [[nodiscard]] HWY_INLINE Z plain_pass(Index at) const {
    const int count = taps;
    Z sum = scaled(down[0], weighted(across, at));
#pragma GCC unroll 8
    for (int k = 1; k < count; ++k) sum = plus(sum, down[k], weighted(across, at + k * pitch));
    return sum;
  }

  V down[kRoom];
  V across[kRoom];
  V across_imag[kRoom];
  Z first_turn;
  Z last_turn;
  Z chirp;
  Mask whole_down;
  Mask whole_across;
  const Real* real;
  const Real* imag;
  Index pitch;
  std::conditional_t<(kTaps > 0), std::integral_constant<int, kTaps>, int> taps;
  bool any_whole;
  bool turned_down;
  bool turned_across;
  bool chirped;
};

template <class Real, bool kComplex, int kTaps>
HWY_NOINLINE Index interpolate_groups(const Run<Real>& run, const Prepared<Real>& prepared) {
  constexpr Index kWidth = kLanesOf<Real>;
  constexpr Index kParts = kComplex ? 2 : 1;
  const TagOf<Real> tag;
  const hn::RebindToSigned<TagOf<Real>> key_tag;
  const Piecewise<Real> kernel_down = run.job->kernel_down->template view<Real>();
  const Piecewise<Real> kernel_across = run.job->kernel_across->template view<Real>();
  const auto none = splat(Real{0});
  const auto nan = splat(std::numeric_limits<Real>::quiet_NaN());
  const bool has_carrier = kComplex && run.carriers.any();

  Group<Real, kComplex, kTaps> group;
  group.real = run.real.data;
  group.imag = run.imag.data;
  group.pitch = run.real.pitch;
  if constexpr (kTaps == 0) group.taps = kernel_down.length;
  group.first_turn = group.last_turn = group.chirp = {none, none};
  group.turned_down = group.turned_across = group.chirped = false;
  for (auto& weight : group.across_imag) weight = none;

  Index present = 0;
  for (Index x = 0; x < run.count; x += kWidth) {
    const auto t_down = load(run.down.t + x);
    const auto t_across = load(run.across.t + x);
    group.weigh(kernel_down, t_down, group.down);
    group.weigh(kernel_across, t_across, group.across);
    group.whole_down = hn::Eq(t_down, splat(whole_t<Real>(group.taps)));
    group.whole_across = hn::Eq(t_across, splat(whole_t<Real>(group.taps)));
    group.any_whole = !hn::AllFalse(tag, hn::Or(group.whole_down, group.whole_across));
    if (has_carrier) {
      const auto down = load(prepared.down + x);
      const auto rate = load(prepared.rate + x);
      const auto across = load(prepared.across + x);
      group.turned_down = !hn::AllTrue(tag, hn::And(hn::Eq(down, none), hn::Eq(rate, none)));
      group.turned_across = !hn::AllTrue(tag, hn::Eq(across, none));
      if (group.turned_down) group.turn_down(t_down, down, rate);
      if (group.turned_across) group.turn_across(t_across, across);
    }

    const bool plain = !group.any_whole && !group.turned_down && !group.turned_across;
    ComplexVec<Real> result{nan, nan};
    const auto keys = hn::Load(key_tag, prepared.keys + x);
    auto pending = hn::Not(hn::Eq(keys, hn::Set(key_tag, Prepared<Real>::kInvalid)));
    while (!hn::AllFalse(key_tag, pending)) {
      const auto key = prepared.keys[x + hn::FindFirstTrue(key_tag, pending)];
      const auto served = hn::Eq(keys, hn::Set(key_tag, key));
      result = select(hn::RebindMask(tag, served), plain ? group.plain_pass(key + x) : group.pass(key + x),
                      result);
      pending = hn::AndNot(served, pending);
    }
    if (kComplex && run.job->fringe.wanted) result = result * phasor<Real>(load(prepared.fringe + x));
    present += hn::CountTrue(tag, hn::Eq(result.real, result.real));

    Real spare[kParts * kWidth];
    Real* out = x + kWidth <= run.count ? run.out + kParts * x : spare;
    if (kComplex) {
      hn::StoreInterleaved2(result.real, result.imag, tag, out);
    } else {
      store(result.real, out);
    }
    if (out == spare) std::copy_n(spare, kParts * (run.count - x), run.out + kParts * x);
  }
  return run.count - present;
}

template <class Real, int kTaps>
HWY_INLINE Index interpolate_run(const Run<Real>& run) {
  Prepared<Real> prepared;
  prepare(run, prepared);
  return run.imag.data != nullptr ? interpolate_groups<Real, true, kTaps>(run, prepared)
                                  : interpolate_groups<Real, false, kTaps>(run, prepared);
}

Index interpolate_float(const Run<float>& run) {
  const Piecewise<float> kernel = run.job->kernel_down->view<float>();
  const bool usual = kernel.length == 8 && kernel.terms == 8 && kernel.pieces == 1;
  return usual ? interpolate_run<float, 8>(run) : interpolate_run<float, 0>(run);
}

Index interpolate_double(const Run<double>& run) {
  return interpolate_run<double, 0>(run);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

HWY_EXPORT(interpolate_float);
HWY_EXPORT(interpolate_double);

namespace resample::cpu {

template <>
Index interpolate_row(const Run<float>& run) {
  return HWY_DYNAMIC_DISPATCH(interpolate_float)(run);
}
template <>
Index interpolate_row(const Run<double>& run) {
  return HWY_DYNAMIC_DISPATCH(interpolate_double)(run);
}

}  // namespace resample::cpu
}  // namespace subpix
#endif
