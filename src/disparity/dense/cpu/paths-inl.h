// The paths of semi-global matching, and the choice among their sums. This file follows bytes-inl.h.

namespace subpix::dense::HWY_NAMESPACE {

/// What a path does with the sums.
enum class Summing : std::uint8_t { none, first, further };

/// Takes a path one pixel on. A path that is all zeros starts afresh.
template <Summing kSumming>
HWY_INLINE void advance(Byte* HWY_RESTRICT path, int pitch, const Byte* costs, std::uint32_t jump,
                        Byte* HWY_RESTRICT sums) {
  const Bytes floor = load_bytes(path + pitch);
  const Bytes ceiling = floor + bytes(jump);
  Bytes before = bytes(kPaddingCost);
  Bytes own = load_bytes(path);
  Bytes lowest = bytes(255);
  const auto take = [&](int level, Bytes after) HWY_ATTR {
    const Bytes beside = hn::Min(lanes_before(before, own), lanes_after(own, after));
    const Bytes next =
        hn::Min(hn::Min(own, ceiling), beside + bytes(kStepPenalty)) + (load_bytes(costs + level) - floor);
    store_bytes(next, path + level);
    if constexpr (kSumming == Summing::first) store_bytes(next, sums + level);
    if constexpr (kSumming == Summing::further)
      store_bytes(hn::SaturatedAdd(next, load_bytes(sums + level)), sums + level);
    lowest = hn::Min(lowest, next);
    before = own;
    own = after;
  };
  for (int level = kByteLanes; level < pitch; level += kByteLanes)
    take(level - kByteLanes, load_bytes(path + level));
  take(pitch - kByteLanes, bytes(kPaddingCost));
  store_bytes(least_in_all_lanes(lowest), path + pitch);
}

/// Takes the paths of some columns one row on. `links` are those between that row and the one before.
template <int kPitch, Summing kSumming>
HWY_INLINE void advance_columns(const Window& window, const Rect& line, const std::uint32_t* links,
                                Byte* paths) {
  const int pitch = pitch_of<kPitch>(window.volume);
  const Byte* costs = window.costs(line.row, line.col);
  Byte* sums = kSumming == Summing::none ? nullptr : window.sums(line.row, line.col);
  // The path from below is the first to meet these rows since they left the core's caches.
  const Index above = std::max(line.row - 1, window.volume.area.row);
  const Byte* next_costs = window.costs(above, line.col);
  const Byte* next_sums = window.sums(above, line.col);
  for (Index x = 0, cols = line.cols; x < cols; ++x, paths += Window::path_bytes(pitch)) {
    if constexpr (kSumming == Summing::first) {
      subpix::HWY_NAMESPACE::prefetch(next_costs + x * pitch, pitch);
      subpix::HWY_NAMESPACE::prefetch(next_sums + x * pitch, pitch);
    }
    advance<kSumming>(paths, pitch, costs + x * pitch, jump_penalty(links[x], Axis::down),
                      kSumming == Summing::none ? nullptr : sums + x * pitch);
  }
}

/// Starts the sums of some columns of a strip with the paths from above and from below. The second starts
/// above `end_row`.
template <int kPitch>
void sum_columns(const Window& window, const Rect& part, Index end_row) {
  const Volume& volume = window.volume;
  const Index bytes_of_paths = part.cols * Window::path_bytes(volume.pitch);
  Buffer<Byte> memory;
  Byte* from_below = memory.reserve(bytes_of_paths);
  for (Index row = end_row - 1; row >= part.row; --row) {
    const Rect line{row, part.col, 1, part.cols};
    const std::uint32_t* links = volume.links.at(row + 1, part.col);
    row < part.end_row() ? advance_columns<kPitch, Summing::first>(window, line, links, from_below)
                         : advance_columns<kPitch, Summing::none>(window, line, links, from_below);
  }
  Byte* from_above = window.path_from_above(part.col);
  if (part.row == volume.area.row) std::fill_n(from_above, bytes_of_paths, 0);
  for (Index row = part.row; row < part.end_row(); ++row)
    advance_columns<kPitch, Summing::further>(window, {row, part.col, 1, part.cols},
                                              volume.links.at(row, part.col), from_above);
}

/// Adds the paths from the left and from the right to a row's sums. `paths` has room for both.
template <int kPitch>
void sum_row(const Window& window, Index row, Byte* paths) {
  const Rect area = window.volume.area;
  const int pitch = pitch_of<kPitch>(window.volume);
  const std::uint32_t* links = window.volume.links.at(row, area.col);
  const Byte* costs = window.costs(row, area.col);
  Byte* sums = window.sums(row, area.col);
  std::fill_n(paths, 2 * Window::path_bytes(pitch), 0);
  // Each step waits for the last, so the two paths take turns.
  for (Index x = 0, back = area.cols - 1; back >= 0; ++x, --back) {
    advance<Summing::further>(paths, pitch, costs + x * pitch, jump_penalty(links[x], Axis::across),
                              sums + x * pitch);
    advance<Summing::further>(paths + Window::path_bytes(pitch), pitch, costs + back * pitch,
                              jump_penalty(links[back + 1], Axis::across), sums + back * pitch);
  }
}

/// Finds the least of a pixel's values, but for those near one level.
class Rivals {
 public:
  Rivals(int pitch, int reach) : window_(2 * Index{pitch} + reach + 1) {
    std::fill_n(window_.begin() + pitch - reach, 2 * reach + 1, 255);
  }

  [[nodiscard]] HWY_INLINE int least(const Byte* values, int pitch, int chosen) const {
    const Byte* window = window_.data() + pitch - chosen;
    Bytes lowest = bytes(255);
    for (int level = 0; level < pitch; level += kByteLanes)
      lowest = hn::Min(lowest, hn::Or(load_bytes(values + level), load_bytes(window + level)));
    return least_byte(lowest);
  }

 private:
  std::vector<Byte> window_;
};

/// Adds a row's offers to the bids for the right image's pixels.
template <int kPitch>
void bid(const Volume& volume, Index row, const Byte* sums, std::vector<Byte>& bids) {
  const Index cols = volume.inner.cols;
  const int pitch = pitch_of<kPitch>(volume);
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

/// Returns the first level with the least sum.
HWY_INLINE int best_level(const Byte* sums, int pitch) {
  Bytes lowest = bytes(255);
  for (int level = 0; level < pitch; level += kByteLanes) lowest = hn::Min(lowest, load_bytes(sums + level));
  lowest = least_in_all_lanes(lowest);
  // Neighbours mostly agree, so a processor foresees where this loop ends.
  for (int level = 0;; level += kByteLanes) {
    if (const auto lane = static_cast<int>(hn::FindFirstTrue(kBytes, load_bytes(sums + level) == lowest));
        lane >= 0)
      return level + lane;
  }
}

/// Completes the sums of some rows, and chooses a level for each of their inner pixels.
template <int kPitch>
void choose_rows(const Window& window, Index first, Index end) {
  const Volume volume = window.volume;
  const Rect inner = volume.inner;
  const int pitch = pitch_of<kPitch>(volume);
  const Rivals of_sums(pitch, kSumReach);
  const Rivals of_costs(pitch, kCostReach);
  std::vector<Byte> bids(inner.cols + pitch);
  std::vector<Choice> choices(inner.cols);
  Buffer<Byte> paths;
  for (Index row = first; row < end; ++row) {
    sum_row<kPitch>(window, row, paths.reserve(2 * Window::path_bytes(pitch)));
    const Byte* sums = window.sums(row, inner.col);
    const Byte* costs = window.costs(row, inner.col);
    // Short loops overlap more pixels in the processor than one long one would.
    for (Index x = 0; x < inner.cols; ++x) choices[x].level = best_level(sums + x * pitch, pitch);
    for (Index x = 0; x < inner.cols; ++x) {
      const int level = choices[x].level;
      choices[x] = {level, costs[x * pitch + level], of_sums.least(sums + x * pitch, pitch, level),
                    of_costs.least(costs + x * pitch, pitch, level)};
    }
    for (Index x = 0; x < inner.cols; ++x)
      record(volume, row, inner.col + x, choices[x], SumsAround{sums + x * pitch + choices[x].level});
    if (volume.is_pair()) bid<kPitch>(volume, row, sums, bids);
  }
}

}  // namespace subpix::dense::HWY_NAMESPACE
