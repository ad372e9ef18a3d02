// Adjacent pixels as a Highway vector. cuda/lanes.cuh gives the same names to one pixel. This file is
// included once for each instruction set, between Highway's markers.

#define SUBPIX_LANES HWY_NAMESPACE
#define SUBPIX_INLINE HWY_INLINE
#define SUBPIX_LAMBDA HWY_ATTR

namespace subpix::dense::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using subpix::HWY_NAMESPACE::Floats;
using subpix::HWY_NAMESPACE::kFloats;
using subpix::HWY_NAMESPACE::kLanes;
using subpix::HWY_NAMESPACE::load;
using subpix::HWY_NAMESPACE::store;
using subpix::HWY_NAMESPACE::Vec;
using subpix::HWY_NAMESPACE::zero;

inline constexpr hn::RebindToSigned<Floats> kIntegers;
using Indices = hn::Vec<hn::RebindToSigned<Floats>>;

HWY_INLINE Vec splat(float value) {
  return hn::Set(kFloats, value);
}
HWY_INLINE Vec lane_numbers() {
  return hn::Iota(kFloats, 0);
}
HWY_INLINE Vec choose(hn::Mask<Floats> test, Vec yes, Vec no) {
  return hn::IfThenElse(test, yes, no);
}
HWY_INLINE hn::Mask<Floats> both(hn::Mask<Floats> a, hn::Mask<Floats> b) {
  return hn::And(a, b);
}
HWY_INLINE Vec absolute(Vec value) {
  return hn::Abs(value);
}
HWY_INLINE Vec least(Vec a, Vec b) {
  return hn::Min(a, b);
}
HWY_INLINE Vec most(Vec a, Vec b) {
  return hn::Max(a, b);
}
HWY_INLINE Vec mul_add(Vec a, Vec b, Vec c) {
  return hn::MulAdd(a, b, c);
}
HWY_INLINE Vec reciprocal(Vec value) {
  return splat(1) / value;
}
HWY_INLINE Vec root(Vec value) {
  return hn::Sqrt(value);
}
HWY_INLINE Vec rounded(Vec value) {
  return hn::Round(value);
}
HWY_INLINE Vec floored(Vec value) {
  return hn::Floor(value);
}

/// `down` and `across` are whole numbers.
HWY_INLINE Indices indices(Vec down, Index pitch, Vec across) {
  return hn::ConvertTo(kIntegers, down) * hn::Set(kIntegers, static_cast<std::int32_t>(pitch)) +
         hn::ConvertTo(kIntegers, across);
}
HWY_INLINE Vec gather(const float* origin, Indices places) {
  return hn::GatherIndex(kFloats, origin, places);
}

/// Stores whole numbers as the low 24 bits and the top byte of a word.
HWY_INLINE void store_word(Vec low, Vec top, std::uint32_t* to) {
  constexpr hn::RebindToUnsigned<Floats> kWords;
  const auto word = [&](Vec value) HWY_ATTR { return hn::BitCast(kWords, hn::ConvertTo(kIntegers, value)); };
  hn::StoreU(hn::Or(word(low), hn::ShiftLeft<24>(word(top))), kWords, to);
}

}  // namespace subpix::dense::HWY_NAMESPACE
