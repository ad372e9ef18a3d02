// Each lane takes one output pixel. Under a smooth warp, neighbours read neighbouring samples, so a tap is
// one plain load for the whole vector. Lanes that do not keep step are served by further passes. Those
// loads straddle cache lines and set the pace, so two rows of the output share them where they can.
#include <algorithm>

#include "resample/cpu/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/cpu/interpolate.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/complex-inl.h"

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
  const resample::Geometry geometry = run.setup->geometry;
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
  if (const resample::Fringe fringe = run.setup->fringe; fringe.wanted) {
    for (int x = 0; x < padded; ++x)
      out.fringe[x] =
          static_cast<Real>(fringe.at(run.first_col + x, geometry.across.position(run.across[x])));
  }
}

/// The weights of a kernel that is one piece of an even number of terms, as the smooth kernels are. Opposite
/// taps mirror each other, so the even and the odd terms of one give both.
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

  /// A sum over the rows, by Horner's rule as in detail::sum_down().
  struct Sum {
    Z value;
    Z turn;
  };

  HWY_INLINE void add_row(int k, Z row, bool turned, Sum& sum) const {
    if (k == 0) {
      sum = {scaled(down[0], row), first_turn};
    } else {
      if (turned) sum.value = sum.value * sum.turn;
      if (turned && chirped) sum.turn = sum.turn * chirp;
      sum.value = plus(sum.value, down[k], row);
    }
    if (turned && k + 1 == taps) sum.value = sum.value * last_turn;
  }

  /// The result for the lanes whose first tap is at `at` plus their own number.
  [[nodiscard]] HWY_INLINE Z pass(Index at) const {
    const int count = taps;
    Sum sum;
    add_row(0, along(at), kComplex && turned_down, sum);
#pragma GCC unroll 8
    for (int k = 1; k < count; ++k) add_row(k, along(at + k * pitch), kComplex && turned_down, sum);
    return any_whole ? select(whole_down, along(at + (taps - 1) / 2 * pitch), sum.value) : sum.value;
  }

  /// Whether rows are plain weighted sums.
  [[nodiscard]] HWY_INLINE bool plain_rows() const {
    return !any_whole && !turned_across;
  }

  /// Does what pass() does for plain rows, both for this group and for the group below, whose taps all lie
  /// one row lower.
  template <bool kTurned>
  HWY_INLINE void pass_with(const Group& below, Index at, Z (&out)[2]) const {
    Sum upper;
    Sum lower;
#pragma GCC unroll 9
    for (int k = 0; k <= kTaps; ++k) {
      if (k < kTaps) add_row(k, weighted(across, at + k * pitch), kTurned, upper);
      if (k > 0) below.add_row(k - 1, weighted(below.across, at + k * pitch), kTurned, lower);
    }
    out[0] = upper.value;
    out[1] = lower.value;
  }

  /// The result for all lanes, NaN where they are invalid.
  [[nodiscard]] HWY_INLINE Z passes(const Prepared<Real>& prepared, Index x) const {
    const hn::RebindToSigned<TagOf<Real>> key_tag;
    const V nan = splat(std::numeric_limits<Real>::quiet_NaN());
    Z result{nan, nan};
    const auto keys = hn::Load(key_tag, prepared.keys + x);
    auto pending = hn::Not(hn::Eq(keys, hn::Set(key_tag, Prepared<Real>::kInvalid)));
    while (!hn::AllFalse(key_tag, pending)) {
      const auto key = prepared.keys[x + hn::FindFirstTrue(key_tag, pending)];
      const auto served = hn::Eq(keys, hn::Set(key_tag, key));
      result = select(hn::RebindMask(TagOf<Real>(), served), pass(key + x), result);
      pending = hn::AndNot(served, pending);
    }
    return result;
  }

  HWY_INLINE void begin(const Run<Real>& run) {
    const V none = splat(Real{0});
    kernel_down = run.setup->kernel_down->template view<Real>();
    kernel_across = run.setup->kernel_across->template view<Real>();
    has_carrier = run.carriers.any();
    real = run.real.data;
    imag = run.imag.data;
    pitch = run.real.pitch;
    if constexpr (kTaps == 0) taps = kernel_down.length;
    first_turn = last_turn = chirp = {none, none};
    turned_down = turned_across = chirped = false;
    for (auto& weight : across_imag) weight = none;
  }

  /// Takes the run's pixels from `x`.
  HWY_INLINE void move_to(const Run<Real>& run, const Prepared<Real>& prepared, Index x) {
    const TagOf<Real> tag;
    const V t_down = load(run.down.t + x);
    const V t_across = load(run.across.t + x);
    weigh(kernel_down, t_down, down);
    weigh(kernel_across, t_across, across);
    whole_down = hn::Eq(t_down, splat(whole_t<Real>(taps)));
    whole_across = hn::Eq(t_across, splat(whole_t<Real>(taps)));
    any_whole = !hn::AllFalse(tag, hn::Or(whole_down, whole_across));
    if (!kComplex || !has_carrier) return;
    const V none = splat(Real{0});
    const V per_row = load(prepared.down + x);
    const V rate = load(prepared.rate + x);
    const V per_col = load(prepared.across + x);
    turned_down = !hn::AllTrue(tag, hn::And(hn::Eq(per_row, none), hn::Eq(rate, none)));
    turned_across = !hn::AllTrue(tag, hn::Eq(per_col, none));
    if (turned_down) turn_down(t_down, per_row, rate);
    if (turned_across) turn_across(t_across, per_col);
  }

  V down[kRoom];
  V across[kRoom];
  V across_imag[kRoom];
  Z first_turn;
  Z last_turn;
  Z chirp;
  Mask whole_down;
  Mask whole_across;
  Piecewise<Real> kernel_down;
  Piecewise<Real> kernel_across;
  const Real* real;
  const Real* imag;
  Index pitch;
  std::conditional_t<(kTaps > 0), std::integral_constant<int, kTaps>, int> taps;
  bool has_carrier;
  bool any_whole;
  bool turned_down;
  bool turned_across;
  bool chirped;
};

/// Writes the run's pixels from `x`. Returns how many are not missing.
template <bool kComplex, class Real>
HWY_INLINE Index put(const Run<Real>& run, const Prepared<Real>& prepared, Index x, ComplexVec<Real> result) {
  constexpr Index kParts = kComplex ? 2 : 1;
  const TagOf<Real> tag;
  if (kComplex && run.setup->fringe.wanted) result = result * phasor<Real>(load(prepared.fringe + x));
  Real spare[kParts * kLanesOf<Real>];
  Real* out = x + kLanesOf<Real> <= run.count ? run.out + kParts * x : spare;
  if (kComplex) {
    hn::StoreInterleaved2(result.real, result.imag, tag, out);
  } else {
    store(result.real, out);
  }
  if (out == spare) std::copy_n(spare, kParts * (run.count - x), run.out + kParts * x);
  return hn::CountTrue(tag, hn::Eq(result.real, result.real));
}

/// Whether the lanes from `x` are all valid and keep step, in both rows and between them.
template <class Real>
HWY_INLINE bool in_step(const Prepared<Real> (&prepared)[2], Index x, Index pitch) {
  using Key = typename Prepared<Real>::Key;
  const hn::RebindToSigned<TagOf<Real>> tag;
  const Key key = prepared[0].keys[x];
  const auto all = [&](const Prepared<Real>& row, Index value) HWY_ATTR {
    return hn::AllTrue(tag, hn::Eq(hn::Load(tag, row.keys + x), hn::Set(tag, static_cast<Key>(value))));
  };
  return key != Prepared<Real>::kInvalid && all(prepared[0], key) && all(prepared[1], key + pitch);
}

template <class Real, bool kComplex, int kTaps>
HWY_NOINLINE Index interpolate_groups(std::span<const Run<Real>> runs, const Prepared<Real> (&prepared)[2]) {
  const Index rows = std::ssize(runs);
  Group<Real, kComplex, kTaps> groups[2];
  for (auto& group : groups) group.begin(runs[0]);

  Index present = 0;
  for (Index x = 0; x < runs[0].count; x += kLanesOf<Real>) {
    for (Index y = 0; y < rows; ++y) groups[y].move_to(runs[y], prepared[y], x);
    ComplexVec<Real> results[2];
    const bool paired = kTaps > 0 && rows == 2 && groups[0].plain_rows() && groups[1].plain_rows() &&
                        groups[0].turned_down == groups[1].turned_down &&
                        in_step(prepared, x, groups[0].pitch);
    if (!paired) {
      for (Index y = 0; y < rows; ++y) results[y] = groups[y].passes(prepared[y], x);
    } else if (kComplex && groups[0].turned_down) {
      groups[0].template pass_with<true>(groups[1], prepared[0].keys[x] + x, results);
    } else {
      groups[0].template pass_with<false>(groups[1], prepared[0].keys[x] + x, results);
    }
    for (Index y = 0; y < rows; ++y) present += put<kComplex>(runs[y], prepared[y], x, results[y]);
  }
  return rows * runs[0].count - present;
}

template <class Real, int kTaps>
HWY_INLINE Index interpolate_runs(std::span<const Run<Real>> runs) {
  Prepared<Real> prepared[2];
  for (std::size_t y = 0; y < runs.size(); ++y) prepare(runs[y], prepared[y]);
  return runs[0].imag.data != nullptr ? interpolate_groups<Real, true, kTaps>(runs, prepared)
                                      : interpolate_groups<Real, false, kTaps>(runs, prepared);
}

Index interpolate_float(std::span<const Run<float>> runs) {
  const Piecewise<float> kernel = runs[0].setup->kernel_down->view<float>();
  const bool usual = kernel.length == 8 && kernel.terms == 8 && kernel.pieces == 1;
  return usual ? interpolate_runs<float, 8>(runs) : interpolate_runs<float, 0>(runs);
}

Index interpolate_double(std::span<const Run<double>> runs) {
  return interpolate_runs<double, 0>(runs);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::resample::cpu {

template <>
Index interpolate_rows(std::span<const Run<float>> runs) {
  return SUBPIX_DISPATCH(interpolate_float)(runs);
}
template <>
Index interpolate_rows(std::span<const Run<double>> runs) {
  return SUBPIX_DISPATCH(interpolate_double)(runs);
}

}  // namespace subpix::resample::cpu
#endif
