// Reads a window's whole-pixel correlation surface.
#pragma once

#include <cmath>

#include "core/team.h"
#include "offsets/setup.h"

namespace subpix::offsets {

/// A lag, in half pixels from the middle of the search.
struct HalfLag {
  int down;
  int across;

  friend constexpr bool operator==(const HalfLag&, const HalfLag&) = default;
};

/// A local maximum of the surface, and where to start refining it.
struct Candidate {
  float value;
  HalfLag lag;
  float chip_mean;
  float sign = 1;  ///< The sign is -1 for a trough, whose depth is then the value.
};

inline constexpr int kNoRidge = -(1 << 30);

struct Search {
  Status status;
  bool weighted;  ///< The window has gaps, or its match may lie on some.
  float present;  ///< The share of the window's pixels that an average lag finds in both images.
  float pattern_mean;
  float snr;
  Candidate first;
  Candidate second;  ///< Its value is 0 if there is none.
  /// The lag down of a ridge that runs across, beside the first; and the lag across of one that runs down.
  HalfLag ridge{kNoRidge, kNoRidge};
  bool blank = false;  ///< The search failed for want of pixels or of texture in the reference.
};

/// The search of a window that is skipped, or whose pattern is not worth a surface.
constexpr Search failed_search(Status status) {
  return {status, false, 1, 0, kNan, {}, {}, {kNoRidge, kNoRidge}, true};
}

/// Returns -1, 0 or 1: the half pixel nearest to the peak of three samples, by a Gaussian through them. The
/// floor suits speckle, whose neighbouring lags fall to zero.
SUBPIX_HD int nearest_half(float before, float peak, float after) {
  constexpr float kFloor = 0.05F;
  // A quarter of a pixel from a Gaussian's peak the two falls are as 3 to 1, and the floor narrows that. A
  // wrong choice costs time, since the window then shares no sums with its neighbours.
  constexpr float kAtQuarter = 2.7F;
  const auto fall = [&](float side) {
    return std::log((1 + kFloor) / (greater(side / peak, 0.0F) + kFloor));
  };
  const float left = fall(before);
  const float right = fall(after);
  if (left > kAtQuarter * right) return 1;
  return right > kAtQuarter * left ? -1 : 0;
}

/// Makes a candidate of the best lag. `chip_mean(lag)` is the secondary's level beneath the window.
template <class ChipMean>
SUBPIX_HD Candidate candidate(const Setup& setup, const float* surface, ChipMean chip_mean, Best best,
                              float sign) {
  if (!(best.value > 0)) return {};
  const auto rows = static_cast<int>(setup.lags().rows);
  const auto cols = static_cast<int>(setup.lags().cols);
  const int y = best.index / cols;
  const int x = best.index % cols;
  const float* peak = surface + best.index;
  const int down = y > 0 && y + 1 < rows ? nearest_half(peak[-cols], *peak, peak[cols]) : 0;
  const int across = x > 0 && x + 1 < cols ? nearest_half(peak[-1], *peak, peak[1]) : 0;
  return {best.value, {2 * y - (rows - 1) + down, 2 * x - (cols - 1) + across}, chip_mean(best.index), sign};
}

/// Where a second search moves the secondary to: between the whole lags that the first has tried.
inline constexpr int kHalfPhases = 3;
constexpr HalfLag half_phase(int index) {
  return {(index + 1) / 2, (index + 1) % 2};
}

/// Adds the search at half_phase(index) to those before it, keeping the two best peaks that are distinct.
SUBPIX_HD Search add_phase(const Setup& setup, const Search& before, Search found, int index) {
  constexpr int kSamePeak = 5;  // half pixels, as in read_surface()

  const auto move = [&](HalfLag& lag) {
    lag = {lesser(lag.down + half_phase(index).down, 2 * static_cast<int>(setup.search.rows)),
           lesser(lag.across + half_phase(index).across, 2 * static_cast<int>(setup.search.cols))};
  };
  move(found.first.lag);
  move(found.second.lag);
  move(found.ridge);
  if (index == 0 || before.status != Status::measured) return found;
  if (found.status != Status::measured) return before;

  const bool higher = found.first.value > before.first.value;
  Search all = higher ? found : before;
  const auto consider = [&](const Candidate& rival) {
    const int gap = greater(std::abs(rival.lag.down - all.first.lag.down),
                            std::abs(rival.lag.across - all.first.lag.across));
    if (gap > kSamePeak && rival.value > all.second.value) all.second = rival;
  };
  consider(higher ? before.first : found.first);
  consider(higher ? before.second : found.second);
  return all;
}

/// One axis of a surface, and the peak's place on it.
struct LagAxis {
  int at;
  int count;
  int stride;
};

/// Finds a ridge through or beside the peak that has much of the peak's sharpness, as stripes give. Returns
/// where it lies `sideways`, in half pixels from the middle of the search.
template <class Team>
SUBPIX_HD int find_ridge(const Team& team, const float* peak, LagAxis sideways, LagAxis along) {
  constexpr int kPeakReach = 3;
  constexpr int kFewestLags = 4;
  // In a narrow search a broad peak fills all lags too, so only a sharp and nearly level ridge counts.
  constexpr float kSharp = 0.5F;

  const auto inner = [&](int at) { return at > 0 && at + 1 < sideways.count; };
  const auto beyond = [&](int reach) {
    return greater(along.at - reach, 0) + greater(along.count - 1 - along.at - reach, 0);
  };
  const auto sharpness = [&](const float* lag) {
    return 2 * lag[0] - lag[-sideways.stride] - lag[sideways.stride];
  };
  if (!inner(sideways.at)) return kNoRidge;
  const bool narrow = beyond(kPeakReach) < kFewestLags;
  const int reach = narrow ? 1 : kPeakReach;
  if (narrow && sharpness(peak) < kSharp * *peak) return kNoRidge;

  int found = kNoRidge;
  float most = (narrow ? 0.7F : 0.4F) * static_cast<float>(beyond(reach)) * sharpness(peak);
  for (int aside = -1; aside <= 1; ++aside) {
    if (!inner(sideways.at + aside)) continue;
    const float* line = peak + aside * sideways.stride;
    const float ridge = team.sum(1, along.count, [&](int /*row*/, int k) {
      return std::abs(k - along.at) > reach ? sharpness(line + (k - along.at) * along.stride) : 0;
    });
    if (!(ridge > most)) continue;
    most = ridge;
    found = 2 * (sideways.at + aside) - (sideways.count - 1);
  }
  return found;
}

/// A window's correlation at every whole-pixel lag. Lags are numbered row by row.
struct Surface {
  float* values;
  int rows;
  int cols;

  [[nodiscard]] constexpr int count() const { return rows * cols; }
  /// Whether a lag lies within `reach` of lag (y, x) on both axes.
  [[nodiscard]] SUBPIX_HD bool near(int lag, int y, int x, int reach) const {
    return std::abs(lag / cols - y) <= reach && std::abs(lag % cols - x) <= reach;
  }
  [[nodiscard]] SUBPIX_HD bool is_summit(int lag) const {
    const int y = lag / cols;
    const int x = lag - y * cols;
    // At the border, a lag stands in for its missing neighbour.
    const auto highest = [&](const float* middle) {
      return greater(*middle, greater(middle[x > 0 ? -1 : 0], middle[x + 1 < cols ? 1 : 0]));
    };
    const float* at = values + lag;
    return *at >= highest(at) && *at >= highest(y > 0 ? at - cols : at) &&
           *at >= highest(y + 1 < rows ? at + cols : at);
  }
};

/// The highest summit that has no twin across the lag of rest, (y, x). A static layer's correlation is even
/// about that lag, so such a summit is the ground's.
template <class Team>
SUBPIX_HD Best moving_peak(const Team& team, const Surface& surface, int y, int x) {
  constexpr float kOverMean = 5;  // Five times the mean size of the odd part is 4 of its standard deviations.

  const Rect paired =
      overlap({0, 0, surface.rows, surface.cols},
              {2 * y - surface.rows + 1, 2 * x - surface.cols + 1, surface.rows, surface.cols});
  if (paired.empty()) return {};
  const int twice_rest = 2 * (y * surface.cols + x);
  const auto odd = [&](int lag) { return surface.values[lag] - surface.values[twice_rest - lag]; };
  const auto corner = static_cast<int>(paired.row * surface.cols + paired.col);
  const float least = kOverMean / static_cast<float>(paired.area()) *
                      team.sum(static_cast<int>(paired.rows), static_cast<int>(paired.cols),
                               [&](int i, int j) { return std::fabs(odd(corner + i * surface.cols + j)); });
  return team.best(surface.values, surface.count(), [&](int lag) {
    if (surface.near(lag, y, x, 1) || !surface.is_summit(lag)) return false;
    const bool has_twin = contains(paired, {lag / surface.cols, lag % surface.cols, 1, 1});
    return (has_twin ? odd(lag) : surface.values[lag]) > greater(least, surface.values[lag] / 2);
  });
}

/// Completes `found` with the two best candidates. It may change the sign of the surface.
template <class Team, class ChipMean>
SUBPIX_HD Search read_surface(const Team& team, const Setup& setup, const Window& window, float* values,
                              ChipMean chip_mean, Search found) {
  constexpr int kSnrReach = 10;  // This gives Ampcor's default box of 21 lags.

  const auto rows = static_cast<int>(setup.lags().rows);
  const auto cols = static_cast<int>(setup.lags().cols);
  const Surface surface{values, rows, cols};
  const int rest_y = static_cast<int>(setup.search.rows) - window.shift_down;
  const int rest_x = static_cast<int>(setup.search.cols) - window.shift_across;
  const auto at_rest = [&](int lag) {
    return setup.with.static_layer && surface.near(lag, rest_y, rest_x, 1);
  };
  const auto any = [](int /*lag*/) { return true; };

  Best first = team.best(values, rows * cols, any);
  if (first.value > 0 && at_rest(first.index)) {
    if (const Best moving = moving_peak(team, surface, rest_y, rest_x); moving.value > 0) first = moving;
  }
  float sign = 1;
  Candidate upright{};
  if (setup.with.reversible && team.sum(1, rows * cols, [&](int /*row*/, int lag) {
        return -values[lag] > first.value ? 1.0F : 0;
      }) > 0) {
    upright = candidate(setup, values, chip_mean, first, sign);
    team.each(1, rows * cols, [values](int /*row*/, int lag) { values[lag] = -values[lag]; });
    first = team.best(values, rows * cols, any);
    sign = -1;
  }
  if (!(first.value > 0)) {
    found.status = first.value == 0 ? Status::no_texture : Status::no_peak;
    return found;
  }

  const int first_y = first.index / cols;
  const int first_x = first.index % cols;
  const Best second = team.best(values, rows * cols, [&](int lag) {
    // A slanted ridge has local maxima of its own just beside its summit.
    return !surface.near(lag, first_y, first_x, 2) && !at_rest(lag) && surface.is_summit(lag);
  });

  const Rect box = overlap(grown({first_y, first_x, 1, 1}, kSnrReach, kSnrReach), {0, 0, rows, cols});
  const auto corner = static_cast<int>(box.row * cols + box.col);
  const float others = team.sum(static_cast<int>(box.rows), static_cast<int>(box.cols), [&](int y, int x) {
    const int index = corner + y * cols + x;
    return index == first.index ? 0 : values[index] * values[index];
  });
  found.snr = first.value * first.value * static_cast<float>(box.area() - 1) / others;
  found.first = candidate(setup, values, chip_mean, first, sign);
  found.second = upright.value > second.value ? upright : candidate(setup, values, chip_mean, second, sign);
  if (setup.with.stripes) {
    const LagAxis down{first_y, rows, cols};
    const LagAxis across{first_x, cols, 1};
    found.ridge = {find_ridge(team, values + first.index, down, across),
                   find_ridge(team, values + first.index, across, down)};
  }
  return found;
}

/// Reads the surface of a window that has no gaps.
template <class Team>
SUBPIX_HD Search read_whole_surface(const Team& team, const Setup& setup, const Window& window,
                                    float* surface, const WindowCells& cells, const CellLevels& levels) {
  return read_surface(team, setup, window, surface, [&](int lag) { return chip_mean(cells, levels, lag); },
                      {Status::measured, false, 1, levels.pattern_mean, kNan, {}, {}});
}

}  // namespace subpix::offsets
