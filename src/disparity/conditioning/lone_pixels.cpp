#include "disparity/conditioning/lone_pixels.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <span>

#include "core/parallel.h"
#include "disparity/conditioning/sampling.h"

namespace subpix::disparity {
namespace {

using dense::Picture;

/// Returns what gives a pixel's neighbours, which are `across` and `down` floats away.
auto neighbours_of(const float* own, Index across, Index down) {
  return [=](int y, int x) { return own[y * down + x * across]; };
}

void mark_usual(const float* row, Index across, Index down, float limit, std::span<std::uint8_t> marks) {
  std::ranges::transform(std::span(row, marks.size()), marks.begin(), [=](const float& own) {
    return is_usual(neighbours_of(&own, across, down), limit);
  });
}

}  // namespace

float lone_limit(const Picture& picture, Index gap) {
  constexpr float kFarOut = 10;  // In mean differences of neighbours.
  return kFarOut * levels_of(picture, gap).texture;
}

LonePixels::LonePixels(Picture& picture, Index gap, float limit) : picture_(picture) {
  const Index down = gap * picture.plane().pitch;
  std::mutex mutex;
  parallel_runs(picture.size().rows, [&](Index first, Index end) {
    std::vector<std::uint8_t> usual(picture.size().cols);
    for (Index row = first; row < end; ++row) {
      mark_usual(picture.row(row), gap, down, limit, usual);
      for (Index col = 0; col < std::ssize(usual); ++col) {
        const void* next = std::memchr(&usual[col], 0, usual.size() - col);
        if (next == nullptr) break;
        col = static_cast<const std::uint8_t*>(next) - usual.data();
        const float* own = picture.row(row) + col;
        const float value = mended_value(neighbours_of(own, gap, down), limit);
        if (std::isnan(value)) continue;
        const std::lock_guard lock(mutex);
        changes_.push_back({{row, col}, value, !std::isnan(*own)});
      }
    }
  });
}

Index LonePixels::hot(const Rect& area) const {
  return std::ranges::count_if(changes_, [&](const Change& change) {
    return change.hot && contains(area, {change.place.row, change.place.col, 1, 1});
  });
}

void LonePixels::mend(bool hot_too) const {
  for (const Change& change : changes_) {
    if (hot_too || !change.hot) picture_.row(change.place.row)[change.place.col] = change.value;
  }
}

}  // namespace subpix::disparity
