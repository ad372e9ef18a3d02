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

#if HWY_TARGET <= HWY_AVX2
HWY_INLINE __m128i least_in_first_lane(Bytes value) {
  const __m128i half = hn::Min(hn::LowerHalf(value), hn::UpperHalf(hn::Half<ByteTag>(), value)).raw;
  return _mm_minpos_epu16(_mm_min_epu8(half, _mm_srli_epi16(half, 8)));
}
HWY_INLINE int least_byte(Bytes value) {
  return _mm_cvtsi128_si32(least_in_first_lane(value)) & 0xFF;
}
HWY_INLINE Bytes least_in_all_lanes(Bytes value) {
  return Bytes{_mm256_broadcastb_epi8(least_in_first_lane(value))};
}
#else
HWY_INLINE int least_byte(Bytes value) {
  Byte lanes[kByteLanes];
  store_bytes(value, lanes);
  return *std::min_element(lanes, lanes + kByteLanes);
}
HWY_INLINE Bytes least_in_all_lanes(Bytes value) {
  return bytes(least_byte(value));
}
#endif

/// Kernels are compiled for a few usual pitches, whose short loops then unroll, and with 0 for any other.
template <int kPitch>
constexpr int pitch_of(const Volume& volume) {
  return kPitch > 0 ? kPitch : volume.pitch;
}

template <class Use>
void with_pitch(const Volume& volume, Use use) {
  if constexpr (kByteLanes == kLevelsAtOnce) {
    if (volume.pitch == 64) return use(std::integral_constant<int, 64>());
    if (volume.pitch == 96) return use(std::integral_constant<int, 96>());
    if (volume.pitch == 128) return use(std::integral_constant<int, 128>());
  }
  use(std::integral_constant<int, 0>());
}

}  // namespace subpix::dense::HWY_NAMESPACE
