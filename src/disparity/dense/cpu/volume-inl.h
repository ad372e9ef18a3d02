// Semi-global matching with a level in each byte of a vector. This file follows pixels-inl.h.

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

/// No product may pass 255.
HWY_INLINE Bytes times(Bytes value, std::uint32_t factor) {
#if HWY_TARGET == HWY_SCALAR
  return bytes(hn::GetLane(value) * factor);
#else
  constexpr hn::Repartition<std::uint16_t, ByteTag> kPairs;
  return hn::BitCast(kBytes,
                     hn::BitCast(kPairs, value) * hn::Set(kPairs, static_cast<std::uint16_t>(factor)));
#endif
}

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

/// Finds a row's costs before any averaging. `scratch` has room for 4 bytes for each column and each level.
inline void pair_costs(const Volume& volume, Index row, Byte* HWY_RESTRICT scratch,
                       Byte* HWY_RESTRICT costs) {
  const Index cols = volume.area.cols;
  const int pitch = volume.pitch;
  // Each byte of the right signatures gets a row of its own, in which a left pixel's levels lie side by side.
  const Index length = cols + pitch;
  const Rect reached{row, volume.partner(volume.area.col), 1, length};
  std::fill_n(scratch + 3 * length, length, 0);
  if (const Rect known = overlap(reached, volume.right.area); !known.empty()) {
    const std::uint32_t* words = volume.right.at(row, known.col);
    for (int part = 0; part < 4; ++part) {
      Byte* to = scratch + part * length + (known.col - reached.col);
      for (Index x = 0; x < known.cols; ++x) to[x] = static_cast<Byte>(words[x] >> (8 * part));
    }
  }
  const std::uint32_t* left = volume.left.at(row, volume.area.col);
  for (Index x = 0; x < cols; ++x) {
    const Bytes own[] = {bytes(left[x]), bytes(left[x] >> 8), bytes(left[x] >> 16), bytes(left[x] >> 24)};
    for (int level = 0; level < pitch; level += kByteLanes) {
      const Byte* right = scratch + x + level;
      const Bytes gradient = load_bytes(right + 3 * length);
      Bytes cost = hn::Min(hn::Max(gradient, own[3]) - hn::Min(gradient, own[3]), bytes(kMostGradientCost));
      for (int part = 0; part < 3; ++part)
        cost = cost + hn::PopulationCount(hn::Xor(own[part], load_bytes(right + part * length)));
      store_bytes(hn::IfThenElse(hn::Min(gradient, own[3]) == bytes(0), bytes(kNeutralCost), cost),
                  costs + x * pitch + level);
    }
  }
}

/// Does the same for an array. `costs` has room for the pixels of a vector that overhangs.
inline void array_costs(const Volume& volume, Index row, Byte* HWY_RESTRICT costs) {
  for (Index x = 0; x < volume.area.cols; x += kLanes) {
    for (int level = 0; level < volume.levels; ++level) {
      std::int32_t own[kLanes];
      hn::StoreU(hn::ConvertTo(kIntegers, array_cost(volume, row, volume.area.col + x, level)), kIntegers,
                 own);
      for (Index lane = 0; lane < kLanes; ++lane)
        costs[(x + lane) * volume.pitch + level] = static_cast<Byte>(own[lane]);
    }
  }
}

/// Averages the costs of five pixels, and sets the bits of `padding`.
HWY_INLINE void average(const Byte* const (&from)[5], const Eighths& eighths, const Byte* padding, int pitch,
                        Byte* HWY_RESTRICT to) {
  for (int level = 0; level < pitch; level += kByteLanes) {
    Bytes sum = bytes(4);
    SUBPIX_FLAT
    for (int k = 0; k < 5; ++k) sum = sum + times(load_bytes(from[k] + level), eighths.of[k]);
    sum = hn::ShiftRight<3>(sum);
    store_bytes(padding != nullptr ? hn::Or(sum, load_bytes(padding + level)) : sum, to + level);
  }
}

/// The costs of several paths at their latest pixels.
class Paths {
 public:
  Paths(Index count, int pitch) : pitch_(pitch), stride_(pitch + kLevelsAtOnce), least_(count) {
    // No path takes the bytes between one's levels and the next's.
    states_ = memory_.reserve(2 * count * stride_ + kLevelsAtOnce) + kLevelsAtOnce;
    std::fill_n(memory_.data(), 2 * count * stride_ + kLevelsAtOnce, kPaddingCost);
  }

  void restart() {
    for (Index path = 0; path < std::ssize(least_); ++path)
      std::fill_n(states_ + 2 * path * stride_, pitch_, 0);
    std::ranges::fill(least_, 0);
  }

  /// Takes a path's step of this number, from 0, and adds its new costs to `sums`.
  HWY_INLINE void advance(Index path, Index step, const Byte* costs, std::uint32_t jump,
                          Byte* HWY_RESTRICT sums) {
    const Byte* before = states_ + (2 * path + (step & 1)) * stride_;
    Byte* HWY_RESTRICT after = states_ + (2 * path + 1 - (step & 1)) * stride_;
    const int pitch = pitch_;
    const Bytes floor = bytes(least_[path]);
    const Bytes ceiling = floor + bytes(jump);
    Bytes lowest = bytes(255);
    for (int level = 0; level < pitch; level += kByteLanes) {
      const Bytes beside = hn::Min(load_bytes(before + level - 1), load_bytes(before + level + 1));
      const Bytes own = hn::Min(hn::Min(load_bytes(before + level), ceiling), beside + bytes(kStepPenalty)) -
                        floor + load_bytes(costs + level);
      store_bytes(own, after + level);
      store_bytes(hn::SaturatedAdd(own, load_bytes(sums + level)), sums + level);
      lowest = hn::Min(lowest, own);
    }
    least_[path] = hn::GetLane(least_byte(lowest));
  }

 private:
  int pitch_;
  Index stride_;
  std::vector<std::uint32_t> least_;
  Buffer<Byte> memory_;
  Byte* states_;
};

/// Finds the averaged costs of some rows, and starts their sums with the paths from the left and the right.
inline void sum_rows(const Volume& whole_volume, Index first, Index end) {
  const Volume volume =
      whole_volume;  // Stores of bytes might change the caller's, for all the compiler knows.
  const Rect area = volume.area;
  const int pitch = volume.pitch;
  const Index row_bytes = area.cols * pitch;
  std::vector<Byte> scratch(4 * (area.cols + pitch));
  std::vector<Byte> padding(pitch);
  std::fill(padding.begin() + volume.levels, padding.end(), kPaddingCost);
  // The raw costs have two pixels to spare at each end. The ring holds five rows, averaged along themselves.
  Buffer<Byte> memory;
  Byte* ring = memory.reserve(6 * row_bytes + (4 + kMaxLanes) * pitch);
  Byte* raw = ring + 5 * row_bytes + 2 * Index{pitch};
  Paths paths(2, pitch);

  for (Index row = first, next = std::max(first - 2, area.row); row < end; ++row) {
    for (; next < std::min(row + 3, area.end_row()); ++next) {
      volume.is_pair() ? pair_costs(volume, next, scratch.data(), raw) : array_costs(volume, next, raw);
      for (Index k = 1; k <= 2; ++k) {
        std::copy_n(raw, pitch, raw - k * pitch);
        std::copy_n(raw + row_bytes - pitch, pitch, raw + row_bytes + (k - 1) * pitch);
      }
      const std::uint32_t* links = volume.links.at(next, area.col);
      Byte* to = ring + next % 5 * row_bytes;
      for (Index x = 0; x < area.cols; ++x) {
        const Byte* own = raw + x * pitch;
        average({own - 2 * Index{pitch}, own - pitch, own, own + pitch, own + 2 * Index{pitch}},
                {links[x], Axis::across}, nullptr, pitch, to + x * pitch);
      }
    }
    const Byte* rows[5];
    for (int k = 0; k < 5; ++k)
      rows[k] = ring + std::clamp(row + k - 2, area.row, area.end_row() - 1) % 5 * row_bytes;
    const std::uint32_t* links = volume.links.at(row, area.col);
    Byte* costs = volume.costs + volume.at(row, area.col);
    for (Index x = 0; x < area.cols; ++x) {
      const Index at = x * pitch;
      average({rows[0] + at, rows[1] + at, rows[2] + at, rows[3] + at, rows[4] + at}, {links[x], Axis::down},
              padding.data(), pitch, costs + at);
    }
    for (Index x = 0; volume.blind >= 0 && x < area.cols; ++x) hide_level(costs + x * pitch + volume.blind);

    // Each step waits for the last, so the two paths take turns.
    Byte* sums = volume.sums + volume.at(row, area.col);
    std::fill_n(sums, row_bytes, 0);
    paths.restart();
    for (Index x = 0, back = area.cols - 1; back >= 0; ++x, --back) {
      paths.advance(0, x, costs + x * pitch, jump_penalty(links[x], Axis::across), sums + x * pitch);
      paths.advance(1, x, costs + back * pitch, jump_penalty(links[back + 1], Axis::across),
                    sums + back * pitch);
    }
  }
}

/// Adds the paths from above and from below to the sums of some columns.
inline void sum_columns(const Volume& whole_volume, Index first, Index end) {
  const Volume volume = whole_volume;
  const Rect area = volume.area;
  const Index pitch = volume.pitch;
  Paths paths(end - first, volume.pitch);
  for (const bool upward : {false, true}) {
    paths.restart();
    const Index ahead = (upward ? -2 : 2) * area.cols * pitch;
    for (Index step = 0; step < area.rows; ++step) {
      const Index row = upward ? area.end_row() - 1 - step : area.row + step;
      const std::uint32_t* links = volume.links.at(row + Index{upward}, first);
      for (Index x = 0, at = volume.at(row, first); x < end - first; ++x, at += pitch) {
        if (step + 2 < area.rows) {
          subpix::HWY_NAMESPACE::prefetch(volume.costs + at + ahead, pitch);
          subpix::HWY_NAMESPACE::prefetch(volume.sums + at + ahead, pitch);
        }
        paths.advance(x, step, volume.costs + at, jump_penalty(links[x], Axis::down), volume.sums + at);
      }
    }
  }
}

/// Finds the least of a pixel's values, but for those near one level.
class Rivals {
 public:
  Rivals(int pitch, int reach) : pitch_(pitch), window_(2 * Index{pitch} + reach + 1) {
    std::fill_n(window_.begin() + pitch - reach, 2 * reach + 1, 255);
  }

  [[nodiscard]] HWY_INLINE int least(const Byte* values, int chosen) const {
    const Byte* window = window_.data() + pitch_ - chosen;
    Bytes lowest = bytes(255);
    for (int level = 0; level < pitch_; level += kByteLanes)
      lowest = hn::Min(lowest, hn::Or(load_bytes(values + level), load_bytes(window + level)));
    return hn::GetLane(least_byte(lowest));
  }

 private:
  int pitch_;
  std::vector<Byte> window_;
};

/// Adds a row's offers to the bids for the right image's pixels.
inline void bid(const Volume& volume, Index row, std::vector<Byte>& bids) {
  const Index cols = volume.inner.cols;
  const int pitch = volume.pitch;
  const Byte* sums = volume.sums + volume.at(row, volume.inner.col);
  Byte* own = bids.data();
  std::ranges::fill(bids, 255);
  // Pixels are taken a vector apart, since a load must wait for any recent store that it overlaps in part.
  for (Index phase = 0; phase < kByteLanes; ++phase) {
    for (Index x = phase; x < cols; x += kByteLanes) {
      for (int level = 0; level < pitch; level += kByteLanes)
        store_bytes(hn::Min(load_bytes(own + x + level), load_bytes(sums + x * pitch + level)),
                    own + x + level);
    }
  }
  const Index origin = volume.partner(volume.inner.col);
  std::uint32_t* all = volume.bids.at(row, 0);
  for (Index col = std::max<Index>(origin, 0), end = std::min(origin + cols + pitch, volume.image.cols);
       col < end; ++col)
    all[col] = std::min<std::uint32_t>(all[col], own[col - origin]);
}

/// Chooses a level for each inner pixel of some rows.
inline void choose_rows(const Volume& whole_volume, Index first, Index end) {
  const Volume volume = whole_volume;
  const int pitch = volume.pitch;
  const Rivals of_sums(pitch, kSumReach);
  const Rivals of_costs(pitch, kCostReach);
  std::vector<Byte> bids(volume.inner.cols + pitch);
  std::vector<int> levels(volume.inner.cols);
  for (Index row = first; row < end; ++row) {
    const Index start = volume.at(row, volume.inner.col);
    // Two short loops overlap more pixels in the processor than one long one would.
    for (Index x = 0; x < volume.inner.cols; ++x) {
      const Byte* sums = volume.sums + start + x * pitch;
      subpix::HWY_NAMESPACE::prefetch(volume.costs + start + x * pitch, pitch);
      Bytes lowest = bytes(255);
      for (int level = 0; level < pitch; level += kByteLanes)
        lowest = hn::Min(lowest, load_bytes(sums + level));
      lowest = least_byte(lowest);
      int first_least = 0;
      for (int level = pitch - kByteLanes; level >= 0; level -= kByteLanes) {
        const auto lane = static_cast<int>(hn::FindFirstTrue(kBytes, load_bytes(sums + level) == lowest));
        first_least = lane < 0 ? first_least : level + lane;
      }
      levels[x] = first_least;
    }
    for (Index x = 0; x < volume.inner.cols; ++x) {
      const Byte* sums = volume.sums + start + x * pitch;
      const Byte* costs = volume.costs + start + x * pitch;
      const int level = levels[x];
      const Choice choice{level, of_sums.least(sums, level), of_costs.least(costs, level)};
      record(volume, row, volume.inner.col + x, choice, [&](Index index) { return volume.sums[index]; });
    }
    if (volume.is_pair()) bid(volume, row, bids);
  }
}

}  // namespace subpix::dense::HWY_NAMESPACE
