// The costs of semi-global matching. This file follows pixels-inl.h and bytes-inl.h.

namespace subpix::dense::HWY_NAMESPACE {

/// A census has this many groups of four bits.
inline constexpr int kNibbles = 6;

/// The Hamming distance of each pair of nibbles.
alignas(16) inline constexpr auto kDistances = [] {
  std::array<Byte, 256> table{};
  for (unsigned k = 0; k < table.size(); ++k) table[k] = static_cast<Byte>(std::popcount(k / 16 ^ k % 16));
  return table;
}();

/// The eighths for each byte of a link, as factor() takes them.
inline constexpr auto kFactors = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (std::uint32_t link = 0; link < table.size(); ++link) {
    for (int k = 0; k < 5; ++k) table[link][k] = 0x10001 * Eighths(link, Axis::across).of[k];
  }
  return table;
}();

/// Gives each nibble of some signatures a row of `length` bytes, and then their gradients one.
inline void spread_signatures(const std::uint32_t* HWY_RESTRICT words, Index count, Index length,
                              Byte* HWY_RESTRICT rows) {
  SUBPIX_FLAT
  for (int part = 0; part < kNibbles; part += 2) {
    Byte* to = rows + part * length;
    for (Index x = 0; x < count; ++x) {
      const auto own = static_cast<Byte>(words[x] >> (4 * part));
      to[x] = own & 15;
      to[x + length] = own >> 4;
    }
  }
  for (Index x = 0; x < count; ++x) rows[kNibbles * length + x] = static_cast<Byte>(words[x] >> 24);
}

/// Finds the costs of part of a row, before any averaging. `scratch` has a row for each part of a signature,
/// with a byte for each column and each level, so that a left pixel's levels lie side by side.
template <int kPitch>
void pair_costs(const Volume& volume, const Rect& line, Byte* HWY_RESTRICT scratch,
                Byte* HWY_RESTRICT costs) {
  const int pitch = pitch_of<kPitch>(volume);
  const Index length = line.cols + pitch;
  const Rect reached{line.row, volume.partner(line.col), 1, length};
  if (const Rect known = overlap(reached, volume.right.area); !known.empty())
    spread_signatures(volume.right.at(line.row, known.col), known.cols, length,
                      scratch + (known.col - reached.col));
  const std::uint32_t* left = volume.left.at(line.row, line.col);
  for (Index x = 0, cols = line.cols; x < cols; ++x, costs += pitch) {
    const std::uint32_t word = left[x];
    if (word >> 24 == 0) {
      std::fill_n(costs, pitch, kNeutralCost);
      continue;
    }
    const Bytes own = bytes(word >> 24);
    Table distances[kNibbles];
    SUBPIX_FLAT
    for (int part = 0; part < kNibbles; ++part)
      distances[part] = table_at(kDistances.data() + (word >> (4 * part) << 4 & 0xF0));
    for (int level = 0; level < pitch; level += kByteLanes) {
      const Byte* right = scratch + x + level;
      const Bytes gradient = load_bytes(right + kNibbles * length);
      Bytes cost = hn::Min(hn::Max(gradient, own) - hn::Min(gradient, own), bytes(kMostGradientCost));
      SUBPIX_FLAT
      for (int part = 0; part < kNibbles; ++part)
        cost = cost + look_up(distances[part], load_bytes(right + part * length));
      store_bytes(hn::IfThenElse(gradient == bytes(0), bytes(kNeutralCost), cost), costs + level);
    }
  }
}

/// Does the same for an array. `costs` has room for the pixels of a vector that overhangs.
inline void array_costs(const Volume& volume, const Rect& line, Byte* HWY_RESTRICT costs) {
  for (Index x = 0; x < line.cols; x += kLanes) {
    for (int level = 0; level < volume.levels; ++level) {
      std::int32_t own[kLanes];
      hn::StoreU(hn::ConvertTo(kIntegers, array_cost(volume, line.row, line.col + x, level)), kIntegers, own);
      for (Index lane = 0; lane < kLanes; ++lane)
        costs[(x + lane) * volume.pitch + level] = static_cast<Byte>(own[lane]);
    }
  }
}

/// Averages the costs of five lines of pixels along an axis. The second averaging, which is the one down the
/// columns, also sets the bits of `padding`.
template <Axis kAxis>
HWY_INLINE void average(std::array<const Byte*, 5> from, const std::uint32_t* links, Index cols, Index pitch,
                        const Byte* padding, Byte* HWY_RESTRICT to) {
  for (Index x = 0, at = 0; x < cols; ++x) {
    Bytes factors[5];
    SUBPIX_FLAT
    for (int k = 0; k < 5; ++k)
      factors[k] = factor(kFactors[links[x] >> (kAxis == Axis::across ? 0 : 8) & 0xFF][k]);
    for (int level = 0; level < pitch; level += kByteLanes, at += kByteLanes) {
      Bytes sum = bytes(4);
      SUBPIX_FLAT
      for (int k = 0; k < 5; ++k) sum = sum + times(load_bytes(from[k] + at), factors[k]);
      sum = hn::ShiftRight<3>(sum);
      store_bytes(kAxis == Axis::down ? hn::Or(sum, load_bytes(padding + level)) : sum, to + at);
    }
  }
}

/// Finds the averaged costs of a part of the window.
template <int kPitch>
void find_costs(const Window& shared, const Rect& wanted) {
  // Stores of bytes might change the caller's, for all the compiler knows.
  const Window window = shared;
  const Rect part = wanted;
  const Volume& volume = window.volume;
  const Rect wide = overlap(grown(part, 2, 2), volume.area);
  const Index pitch = pitch_of<kPitch>(volume);
  const Index row_bytes = part.cols * pitch;
  std::vector<Byte> scratch((kNibbles + 1) * (wide.cols + pitch));
  std::vector<Byte> padding(pitch);
  std::fill(padding.begin() + volume.levels, padding.end(), kPaddingCost);
  // The ring holds five rows, averaged along themselves. The raw costs have two pixels more at each end.
  Buffer<Byte> memory;
  Byte* ring = memory.reserve(6 * row_bytes + (4 + kMaxLanes) * pitch);
  Byte* raw = ring + 5 * row_bytes;
  const auto raw_at = [&](Index col) { return raw + (col - part.col + 2) * pitch; };

  for (Index row = part.row, next = wide.row; row < part.end_row(); ++row) {
    for (; next < std::min(row + 3, wide.end_row()); ++next) {
      const Rect line{next, wide.col, 1, wide.cols};
      volume.is_pair() ? pair_costs<kPitch>(volume, line, scratch.data(), raw_at(wide.col))
                       : array_costs(volume, line, raw_at(wide.col));
      for (Index col = part.col - 2; col < wide.col; ++col) std::copy_n(raw_at(wide.col), pitch, raw_at(col));
      for (Index col = wide.end_col(); col < part.end_col() + 2; ++col)
        std::copy_n(raw_at(col - 1), pitch, raw_at(col));
      average<Axis::across>({raw, raw + pitch, raw + 2 * pitch, raw + 3 * pitch, raw + 4 * pitch},
                            volume.links.at(next, part.col), part.cols, pitch, nullptr,
                            ring + next % 5 * row_bytes);
    }
    std::array<const Byte*, 5> rows{};
    for (int k = 0; k < 5; ++k)
      rows[k] = ring + std::clamp(row + k - 2, wide.row, wide.end_row() - 1) % 5 * row_bytes;
    Byte* costs = window.costs(row, part.col);
    average<Axis::down>(rows, volume.links.at(row, part.col), part.cols, pitch, padding.data(), costs);
    for (Index x = 0; volume.blind >= 0 && x < part.cols; ++x) hide_level(costs + x * pitch + volume.blind);
  }
}

}  // namespace subpix::dense::HWY_NAMESPACE
