// A vector with a level in each byte. This file follows lanes-inl.h.

namespace subpix::dense::HWY_NAMESPACE {

using Byte = std::uint8_t;
using ByteTag = hn::CappedTag<Byte, kLevelsAtOnce>;
using Bytes = hn::Vec<ByteTag>;
inline constexpr ByteTag kBytes;
inline constexpr int kByteLanes = hn::MaxLanes(kBytes);

HWY_INLINE Bytes bytes(std::uint32_t value) {
  return hn::Set(kBytes, static_cast<Byte>(value));
}
HWY_INLINE Bytes load_bytes(const Byte* from) {
  return hn::LoadU(kBytes, from);
}
HWY_INLINE void store_bytes(Bytes value, Byte* to) {
  hn::StoreU(value, kBytes, to);
}

#if HWY_TARGET == HWY_SCALAR
using Table = const Byte*;
HWY_INLINE Table table_at(const Byte* first) {
  return first;
}
HWY_INLINE Bytes look_up(Table table, Bytes places) {
  return bytes(table[hn::GetLane(places)]);
}
HWY_INLINE Bytes factor(std::uint32_t twice) {
  return bytes(twice);
}
HWY_INLINE Bytes times(Bytes value, Bytes by) {
  return bytes(hn::GetLane(value) * hn::GetLane(by));
}
HWY_INLINE Bytes lanes_before(Bytes before, Bytes /*own*/) {
  return before;
}
HWY_INLINE Bytes lanes_after(Bytes /*own*/, Bytes after) {
  return after;
}
#else
/// A table has 16 bytes.
using Table = Bytes;
HWY_INLINE Table table_at(const Byte* first) {
  return hn::LoadDup128(kBytes, first);
}
HWY_INLINE Bytes look_up(Table table, Bytes places) {
  return hn::TableLookupBytes(table, places);
}

/// Returns what times() takes, from a word that has the number in both its halves.
HWY_INLINE Bytes factor(std::uint32_t twice) {
  return hn::BitCast(kBytes, hn::Set(hn::Repartition<std::uint32_t, ByteTag>(), twice));
}

/// No product may pass 255.
HWY_INLINE Bytes times(Bytes value, Bytes by) {
  constexpr hn::Repartition<std::uint16_t, ByteTag> kPairs;
  return hn::BitCast(kBytes, hn::BitCast(kPairs, value) * hn::BitCast(kPairs, by));
}

/// Returns the lanes of `own` moved up by one, with the last of `before` in the first.
HWY_INLINE Bytes lanes_before(Bytes before, Bytes own) {
  return hn::CombineShiftRightBytes<15>(kBytes, own,
                                        kByteLanes > 16 ? hn::ConcatLowerUpper(kBytes, own, before) : before);
}

/// Returns the lanes of `own` moved down by one, with the first of `after` in the last.
HWY_INLINE Bytes lanes_after(Bytes own, Bytes after) {
  return hn::CombineShiftRightBytes<1>(
      kBytes, kByteLanes > 16 ? hn::ConcatLowerUpper(kBytes, after, own) : after, own);
}
#endif

/// Returns the least byte, in every lane.
HWY_INLINE Bytes least_byte(Bytes value) {
#if HWY_TARGET <= HWY_AVX2
  const __m128i half = hn::Min(hn::LowerHalf(value), hn::UpperHalf(hn::Half<ByteTag>(), value)).raw;
  return Bytes{_mm256_broadcastb_epi8(_mm_minpos_epu16(_mm_min_epu8(half, _mm_srli_epi16(half, 8))))};
#else
  Byte lanes[kByteLanes];
  store_bytes(value, lanes);
  return bytes(*std::min_element(lanes, lanes + kByteLanes));
#endif
}

}  // namespace subpix::dense::HWY_NAMESPACE
