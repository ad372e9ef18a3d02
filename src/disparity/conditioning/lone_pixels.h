// Hot, dead and missing pixels, which are mended from their neighbours.
#pragma once

#include <cmath>
#include <vector>

#include "core/portable.h"
#include "disparity/dense/picture.h"

namespace subpix::disparity {

/// Whether a pixel is present, and does not stand out along both axes. at(down, across) gives it and its
/// neighbours of the same colour.
template <class At>
SUBPIX_HD bool is_usual(At at, float limit) {
  return lesser(std::fabs(2 * at(0, 0) - at(0, -1) - at(0, 1)),
                std::fabs(2 * at(0, 0) - at(-1, 0) - at(1, 0))) <= limit;
}

/// Returns the median of a lone pixel's neighbours, or NaN if the pixel is not lone.
template <class At>
SUBPIX_HD float mended_value(At at, float limit) {
  const float own = at(0, 0);
  float sorted[8]{};
  int count = 0;
  int far = 0;
  for (int k = 0; k < 9; ++k) {
    const float other = at(k / 3 - 1, k % 3 - 1);
    if (k == 4 || std::isnan(other)) continue;
    far += static_cast<int>(!(std::fabs(own - other) <= limit));
    sorted[count++] = other;
  }
  if (count < 6 || far < count - 1) return kNan;
  for (int i = 1; i < count; ++i) {
    for (int j = i; j > 0; --j) {
      const float greatest = greater(sorted[j - 1], sorted[j]);
      sorted[j - 1] = lesser(sorted[j - 1], sorted[j]);
      sorted[j] = greatest;
    }
  }
  // One neighbour may be hot too.
  const float low = sorted[1];
  const float high = sorted[count - 2];
  return greater(own - high, low - own) <= limit + 2 * (high - low) ? kNan : sorted[count / 2];
}

/// How far a lone pixel lies from its neighbours of the same colour, which are `gap` away.
[[nodiscard]] float lone_limit(const dense::Picture& picture, Index gap);

/// The pixels of a picture that are unlike all their neighbours, or alone in being missing.
class LonePixels {
 public:
  LonePixels(dense::Picture& picture, Index gap, float limit);

  /// Returns how many in this area are hot or dead, and not missing.
  [[nodiscard]] Index hot(const Rect& area) const;

  void mend(bool hot_too) const;

 private:
  struct Change {
    Pixel place;
    float value;
    bool hot;
  };

  dense::Picture& picture_;
  std::vector<Change> changes_;
};

/// If more than one pixel in a hundred stands out, such dots are the texture.
constexpr bool are_rare(Index hot, Size size) {
  return 100 * hot <= size.area();
}

}  // namespace subpix::disparity
