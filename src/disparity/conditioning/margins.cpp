#include "disparity/conditioning/margins.h"

#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "core/portable.h"

namespace subpix::disparity {

using dense::Picture;

Index hide_margins(Picture& picture) {
  constexpr Index kLong = 6;  // A margin has at least this many runs side by side.
  const Size size = picture.size();
  const Index pitch = picture.plane().pitch;
  struct Line {
    float* first;
    Index length;
    Index stride;
  };
  std::vector<Line> runs;
  const auto follow = [&](const Line& edge, Index depth, Index inward) {
    std::vector<Index> lengths(edge.length, 1);
    const auto start = [&](Index k) { return edge.first + k * edge.stride; };
    for (Index k = 0; k < edge.length; ++k) {
      while (lengths[k] < depth && start(k)[lengths[k] * inward] == *start(k)) ++lengths[k];
    }
    // A margin's rim is smooth, unlike the runs between the dots of a projector on a black scene.
    const auto in_line = [&](Index k, Index other) {
      return *start(other) == *start(k) && std::abs(lengths[other] - lengths[k]) <= 2;
    };
    for (Index first = 0, end = 0; first < edge.length; first = end) {
      for (end = first + 1; end < edge.length && in_line(end - 1, end);) ++end;
      for (Index k = first; k < end && end - first >= kLong; ++k)
        runs.push_back({start(k), lengths[k], inward});
    }
  };
  follow({picture.row(0), size.cols, 1}, size.rows, pitch);
  follow({picture.row(size.rows - 1), size.cols, 1}, size.rows, -pitch);
  follow({picture.row(0), size.rows, pitch}, size.cols, 1);
  follow({picture.row(0) + size.cols - 1, size.rows, pitch}, size.cols, -1);
  if (runs.empty()) return 0;

  float darkest = kInfinity;
  float brightest = -kInfinity;
  for (Index row = 0; row < size.rows; row += ceil_div(size.rows, 64)) {
    for (const float value : std::span(picture.row(row), size.cols)) {
      darkest = lesser(darkest, value);
      brightest = greater(brightest, value);
    }
  }
  // No light gives exactly 0, even where sharpening has left darker pixels. White is more often a highlight,
  // whose outline can be matched, so it counts only if it surrounds the picture.
  bool surrounded = true;
  for (const Index row : {Index{0}, size.rows - 1})
    surrounded =
        surrounded && picture.row(row)[0] >= brightest && picture.row(row)[size.cols - 1] >= brightest;
  std::erase_if(runs, [&](const Line& run) {
    return !(*run.first <= darkest || *run.first == 0 || (surrounded && *run.first >= brightest));
  });
  Index count = 0;
  for (const Line& run : runs) {
    for (Index k = 0; k < run.length; ++k)
      count += Index{!std::isnan(std::exchange(run.first[k * run.stride], kNan))};
  }
  for (const Line& run : runs) run.first[run.length * run.stride] = kNan;
  return count;
}

}  // namespace subpix::disparity
