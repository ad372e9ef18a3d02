// What a sample of a picture tells of the whole.
#pragma once

#include <algorithm>

#include "disparity/dense/picture.h"

namespace subpix::disparity {

inline constexpr Index kBlock = 16;  // The side of the blocks in which a picture is sampled.

/// Calls use(first) with the corners of up to 20x20 blocks, spread evenly. Each lies on an even row and
/// column.
template <class Use>
void each_block(Size size, Use use) {
  const Size count{std::min<Index>(size.rows / kBlock, 20), std::min<Index>(size.cols / kBlock, 20)};
  for (Index k = 0; k < count.area(); ++k)
    use(Pixel{k / count.cols * size.rows / count.rows / 2 * 2,
              k % count.cols * size.cols / count.cols / 2 * 2});
}

struct PictureLevels {
  float middle = 0;
  float spread = 0;   ///< From the darkest hundredth to the brightest.
  float texture = 0;  ///< The mean difference of neighbours, less the greatest hundredth.
};

/// Measures a sample of the pixels that are `gap` apart, from `first` on.
[[nodiscard]] PictureLevels levels_of(const dense::Picture& picture, Index gap, Pixel first = {});

/// The mean difference of neighbours, in a few rows.
[[nodiscard]] float texture_of(const dense::Picture& picture);

}  // namespace subpix::disparity
