#include "disparity/dense/maps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/median.h"
#include "core/parallel.h"

namespace subpix::dense {
namespace {

/// The median of the few values that lie on one surface with `*edge`, which alone may have strayed toward the
/// hole beside it. `room` values lie that way.
float value_behind(const float* edge, Index stride, Index room) {
  constexpr Index kMost = 7;
  std::array<float, kMost> values{*edge};
  Index count = 1;
  while (count < std::min(kMost, room) && std::abs(edge[count * stride] - values[count - 1]) <= 1) {
    values[count] = edge[count * stride];
    ++count;
  }
  return median(std::span(values).first(count));
}

void fill_line(float* values, Index count, Index stride) {
  for (Index first = 0, start = 0; first < count; ++first) {
    if (!std::isnan(values[first * stride])) continue;
    Index end = first;
    while (end < count && std::isnan(values[end * stride])) ++end;
    const float before =
        first > 0 ? value_behind(values + (first - 1) * stride, -stride, first - start) : kNan;
    const float after = end < count ? value_behind(values + end * stride, stride, count - end) : kNan;
    for (; first < end; ++first) values[first * stride] = std::fmin(before, after);
    start = end;
  }
}

}  // namespace

void drop_clipped_areas(Picture& map, const Picture& picture) {
  constexpr Index kLeastRun = 16;     // A highlight is narrower, and lies on the surface around it.
  constexpr float kRounding = 0.01F;  // Resampling leaves a constant within this many grey levels.
  const Size size = map.size();
  std::vector<float> highest(size.rows, -kInfinity);
  parallel_for(size.rows, [&](Index row) {
    for (const float value : std::span(picture.row(row), size.cols))
      highest[row] = greater(highest[row], value);
  });
  const float least = std::ranges::max(highest) - kRounding;
  parallel_for(size.rows, [&](Index row) {
    const float* own = picture.row(row);
    for (Index first = 0, end = 0; highest[row] >= least && first < size.cols; first = end + 1) {
      for (end = first; end < size.cols && own[end] >= least;) ++end;
      if (end - first >= kLeastRun) std::fill(map.row(row) + first, map.row(row) + end, kNan);
    }
  });
}

void drop_scattered(Picture& map, double share) {
  constexpr Index kReach = 5;
  const Size size = map.size();
  const auto around = [](Index place, Index length) {
    return std::pair{std::max<Index>(place - kReach, 0), std::min(place + kReach + 1, length)};
  };
  std::vector<std::uint8_t> along_rows(size.area());
  parallel_for(size.rows, [&](Index row) {
    const float* own = map.row(row);
    std::uint8_t* counts = &along_rows[row * size.cols];
    for (Index k = -kReach; k <= kReach; ++k) {
      for (Index col = 0, cols = size.cols; col < cols; ++col)
        counts[col] += static_cast<int>(!std::isnan(own[col + k]));
    }
  });
  parallel_for(size.rows, [&](Index row) {
    const auto [top, bottom] = around(row, size.rows);
    std::vector<std::uint8_t> counts(size.cols);
    for (Index y = top; y < bottom; ++y)
      std::transform(counts.begin(), counts.end(), &along_rows[y * size.cols], counts.begin(), std::plus{});
    for (Index col = 0; col < size.cols; ++col) {
      const auto [left, right] = around(col, size.cols);
      if (counts[col] < share * static_cast<double>((bottom - top) * (right - left)))
        map.row(row)[col] = kNan;
    }
  });
}

Picture seen_from(const Picture& map, Offset offset) {
  constexpr Index kBand = 64;
  const Size size = map.size();
  // A band of the result is one thread's, which reads only the rows that can land in it.
  std::vector<std::pair<Index, Index>> landings(size.rows);
  parallel_for(size.rows, [&](Index row) {
    float low = kInfinity;
    float high = -kInfinity;
    for (const float value : std::span(map.row(row), size.cols)) {
      low = lesser(low, value);
      high = greater(high, value);
    }
    landings[row] = {size.rows, -1};
    if (low <= high)
      landings[row] =
          std::minmax({row - std::lrint(low * offset.down), row - std::lrint(high * offset.down)});
  });
  Picture moved(size);
  moved.fill(kNan);
  parallel_each(ceil_div(size.rows, kBand), [&](Index number) {
    const Rect band = overlap({number * kBand, 0, kBand, size.cols}, whole(size));
    for (Index row = 0; row < size.rows; ++row) {
      if (landings[row].first >= band.end_row() || landings[row].second < band.row) continue;
      for (Index col = 0; col < size.cols; ++col) {
        const float disparity = map.row(row)[col];
        if (std::isnan(disparity)) continue;
        const Rect place{row - std::lrint(disparity * offset.down),
                         col - std::lrint(disparity * offset.across), 1, 1};
        if (!contains(band, place)) continue;
        float& there = moved.row(place.row)[place.col];
        there = there > disparity ? there : disparity;  // The nearer point hides the other.
      }
    }
  });
  // A surface that is stretched has cracks, one pixel wide. Both sides of a crack have values, so no thread
  // reads a pixel that another fills.
  for (const Index stride : {Index{1}, moved.plane().pitch}) {
    parallel_for(size.rows, [&](Index row) {
      for (float* own = moved.row(row); own < moved.row(row) + size.cols; ++own) {
        if (std::isnan(*own) && std::abs(own[-stride] - own[stride]) <= 1)
          *own = (own[-stride] + own[stride]) / 2;
      }
    });
  }
  return moved;
}

float sample_surface(const Picture& map, Point place) {
  if (!(place.row > -1 && place.col > -1 && place.row < static_cast<double>(map.size().rows) &&
        place.col < static_cast<double>(map.size().cols)))
    return kNan;
  const float nearest = map.row(std::lrint(place.row))[std::lrint(place.col)];
  const Point corner{std::floor(place.row), std::floor(place.col)};
  if (std::isnan(nearest) || (corner.row == place.row && corner.col == place.col)) return nearest;
  double sum = 0;
  double weights = 0;
  for (Index k = 0; k < 4; ++k) {
    const float own = map.row(static_cast<Index>(corner.row) + k / 2)[static_cast<Index>(corner.col) + k % 2];
    if (!(std::abs(own - nearest) <= 1)) continue;
    const double weight = std::abs((corner.row + (k < 2 ? 1 : 0) - place.row) *
                                   (corner.col + (k % 2 == 0 ? 1 : 0) - place.col));
    sum += weight * own;
    weights += weight;
  }
  return weights > 0 ? static_cast<float>(sum / weights) : kNan;
}

Picture enlarged(const Picture& map, int factor, Size size) {
  Picture large(size);
  large.fill(kNan);
  parallel_for(size.rows, [&](Index row) {
    for (Index col = 0; col < size.cols; ++col)
      large.row(row)[col] =
          static_cast<float>(factor) *
          sample_surface(map, rescaled({static_cast<double>(row), static_cast<double>(col)}, 1.0 / factor));
  });
  return large;
}

void fill_holes(std::span<float> map, Size size, Axis axis) {
  for (const bool rows : {axis == Axis::across, axis != Axis::across}) {
    if (std::ranges::none_of(map, [](float value) { return std::isnan(value); })) return;
    parallel_for(rows ? size.rows : size.cols, [&](Index line) {
      rows ? fill_line(&map[line * size.cols], size.cols, 1) : fill_line(&map[line], size.rows, size.cols);
    });
  }
}

}  // namespace subpix::dense
