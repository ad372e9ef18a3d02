#include "disparity/dense/maps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/median.h"
#include "core/parallel.h"

namespace subpix::dense {
namespace {

/// Adjacent pixels of one row that have like disparities. The first run of a patch has the counts of all.
struct Run {
  Index parent = 0;
  Index first = 0;  ///< The place of its first pixel, counted from the map's.
  Index length = 0;
  Index pixels = 0;
  Index distinct = 0;
  Index decisive = 0;
  Index outline = 0;  ///< The decisive pixels that had every rival in view.
  Index rivalled = 0;
};

Index root_of(std::vector<Run>& runs, Index run) {
  while (runs[run].parent != run) run = runs[run].parent = runs[runs[run].parent].parent;
  return run;
}

void join(std::vector<Run>& runs, Index a, Index b) {
  const auto [kept, joined] = std::minmax({root_of(runs, a), root_of(runs, b)});
  if (kept == joined) return;
  runs[joined].parent = kept;
  for (const auto count : {&Run::pixels, &Run::distinct, &Run::decisive, &Run::outline, &Run::rivalled})
    runs[kept].*count += runs[joined].*count;
}

std::vector<Run> find_patches(const PixelMap& map, const Rect& contested) {
  const auto alike = [](float a, float b) { return std::abs(a - b) <= 1; };
  const Size size = map.disparity.size();
  std::vector<Run> runs;
  runs.reserve(size.area() / 16);  // This is enough for a photograph.
  std::vector<Index> above(size.cols);
  for (Index row = 0; row < size.rows; ++row) {
    const float* own = map.disparity.row(row);
    const float* upper = map.disparity.row(row - 1);
    const std::uint8_t* marks = &map.marks[row * size.cols];
    const Rect open = overlap(contested, {row, 0, 1, size.cols});
    for (Index col = 0; col < size.cols;) {
      if (std::isnan(own[col])) {
        ++col;
        continue;
      }
      const Index first = col;
      const Index number = std::ssize(runs);
      Run run{number, own + first - map.disparity.row(0)};
      do {
        const bool decisive = (marks[col] & kDecisive) != 0;
        run.distinct += marks[col] & kDistinct;
        run.decisive += Index{decisive};
        run.outline += Index{decisive && open.rows > 0 && col >= open.col && col < open.end_col()};
        run.rivalled += Index{(marks[col] & kRivalled) != 0};
        ++col;
      } while (alike(own[col], own[col - 1]));
      run.pixels = run.length = col - first;
      runs.push_back(run);
      for (Index x = first, last = -1; x < col; ++x) {
        if (above[x] != last && alike(own[x], upper[x])) join(runs, number, last = above[x]);
        above[x] = number;
      }
    }
  }
  return runs;
}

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

Index drop_doubtful_patches(PixelMap& map, Index fewest, const Rect& contested, Picture* guesses) {
  std::vector<Run> runs = find_patches(map, contested);
  if (guesses != nullptr) {
    *guesses = Picture(map.disparity.size());
    guesses->fill(kNan);
  }
  Index ambiguous = 0;
  for (Index number = 0; number < std::ssize(runs); ++number) {
    const Run& patch = runs[root_of(runs, number)];
    // A repeating pattern is decisive only at its outline, or where the frame's edge hides its other periods.
    // Noise makes up to one in 25 of its pixels seem so.
    const bool repeats =
        patch.rivalled > std::max(patch.pixels / 10, patch.decisive) && 25 * patch.outline < patch.rivalled;
    // By chance, up to one pixel in 12 is distinct. A blank wall has fewer, but its outline decides.
    const bool supported =
        (3 * patch.decisive >= fewest && 12 * patch.distinct >= patch.pixels) || patch.decisive >= 4 * fewest;
    float* pixels = map.disparity.row(0) + runs[number].first;
    if (guesses != nullptr && patch.pixels >= fewest)
      std::copy_n(pixels, runs[number].length, guesses->row(0) + runs[number].first);
    if (!repeats && supported && patch.pixels >= fewest) continue;
    std::fill_n(pixels, runs[number].length, kNan);
    if (repeats) ambiguous += runs[number].length;
  }
  return ambiguous;
}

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
  const auto reduced = [factor](Index pixel) { return (static_cast<double>(pixel) + 0.5) / factor - 0.5; };
  parallel_for(size.rows, [&](Index row) {
    for (Index col = 0; col < size.cols; ++col)
      large.row(row)[col] = static_cast<float>(factor) * sample_surface(map, {reduced(row), reduced(col)});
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
