// Filters real images before they are conditioned. Every step passes over missing pixels, so holes keep
// their size, and sums its taps directly, so no result depends on where a block begins.
#pragma once

#include <cmath>

#include "core/portable.h"
#include "subpix/offsets.h"

namespace subpix::offsets {

struct Prefilters {
  static constexpr int kMaxSteps = 5;
  /// Pixels along a stripe, to either side: far enough that little of the scene is mistaken for one.
  static constexpr int kStripeReach = 32;

  Prefilter steps[kMaxSteps]{};
  int count = 0;
  int reach = 0;  ///< Of a local mean, to either side.

  /// Pixels to either side on which a result depends.
  [[nodiscard]] constexpr int margin() const {
    int sum = 0;
    for (int k = 0; k < count; ++k) {
      if (steps[k] == Prefilter::gradient) {
        sum += 1;
      } else if (steps[k] == Prefilter::destripe) {
        sum += kStripeReach;
      } else {
        sum += steps[k] == Prefilter::wallis ? 2 * reach : reach;
      }
    }
    return sum;
  }

  /// The gradient comes as a complex image, so that its modulus is taken after oversampling and does not
  /// alias.
  [[nodiscard]] constexpr bool makes_complex() const {
    return count > 0 && steps[count - 1] == Prefilter::gradient;
  }
};

/// The shape that all of a filter's planes have.
struct FilterShape {
  int rows;
  int cols;
  Index pitch;
};

/// The mean of the samples present within `reach` along one axis.
struct LineMean {
  FilterShape shape;
  const float* in;
  float* out;
  bool down;
  int reach;

  SUBPIX_HD void operator()(int y, int x) const {
    const int at = down ? y : x;
    const Index stride = down ? shape.pitch : 1;
    const int last = lesser(reach, (down ? shape.rows : shape.cols) - 1 - at);
    float sum = 0;
    float count = 0;
    for (int k = greater(-reach, -at); k <= last; ++k) {
      const float value = in[y * shape.pitch + x + k * stride];
      sum += value == value ? value : 0;
      count += value == value ? 1 : 0;
    }
    out[y * shape.pitch + x] = sum / count;
  }
};

enum class Combine : unsigned char { magnitude, square, subtract, normalise, logarithm };

/// Replaces `out` by a function of itself and `in`.
template <Combine kHow>
struct Pointwise {
  Index pitch;
  const float* in;
  float* out;

  SUBPIX_HD void operator()(int y, int x) const {
    // Of the local mean. Radar returns of zero are ordinary, and must not become holes.
    constexpr float kDarkest = 0.02F;
    const float other = in[y * pitch + x];
    float& own = out[y * pitch + x];
    if constexpr (kHow == Combine::magnitude) own = std::fabs(other);
    if constexpr (kHow == Combine::square) own = other * other;
    if constexpr (kHow == Combine::subtract) own -= other;
    if constexpr (kHow == Combine::normalise) own /= std::sqrt(other > 0 ? other : 1);
    if constexpr (kHow == Combine::logarithm)
      own = other > 0 ? std::log(greater(own, kDarkest * other)) : kNan;
  }
};

/// Scharr's derivatives, which are nearly the same in every direction.
struct Slopes {
  FilterShape shape;
  const float* in;
  float* down;
  float* across;
  int stride;  ///< From one result to the next.

  SUBPIX_HD void operator()(int y, int x) const {
    const auto at = [&](int i, int j) {
      return in[clamped(y + i, 0, shape.rows - 1) * shape.pitch + clamped(x + j, 0, shape.cols - 1)];
    };
    const float falling = 3 * (at(1, 1) - at(-1, -1));
    const float rising = 3 * (at(1, -1) - at(-1, 1));
    const Index index = (y * shape.pitch + x) * stride;
    down[index] = (10 * (at(1, 0) - at(-1, 0)) + falling + rising) / 32 + 0 * at(0, 0);
    across[index] = (10 * (at(0, 1) - at(0, -1)) + falling - rising) / 32;
  }
};

/// Filters `image` in place, all but a last gradient, for which see Slopes. `run(step)` calls the step for
/// every pixel, and `scratch` holds two planes.
template <class Run>
void prefilter(const Prefilters& filters, FilterShape shape, float* image, float* scratch, Run run) {
  float* local = scratch;
  float* spare = scratch + shape.rows * shape.pitch;
  const auto box = [&](const float* in) {
    run(LineMean{shape, in, spare, false, filters.reach});
    run(LineMean{shape, spare, local, true, filters.reach});
  };
  const Pointwise<Combine::subtract> subtract{shape.pitch, local, image};
  for (int k = 0; k < filters.count; ++k) {
    const Prefilter step = filters.steps[k];
    if (step == Prefilter::log) {
      run(Pointwise<Combine::magnitude>{shape.pitch, image, local});
      box(local);
      run(Pointwise<Combine::logarithm>{shape.pitch, local, image});
    } else if (step == Prefilter::destripe) {
      for (const bool down : {false, true}) {
        run(LineMean{shape, image, local, down, Prefilters::kStripeReach});
        run(subtract);
      }
    } else if (step != Prefilter::gradient) {
      box(image);
      run(subtract);
      if (step == Prefilter::highpass) continue;
      run(Pointwise<Combine::square>{shape.pitch, image, local});
      box(local);
      run(Pointwise<Combine::normalise>{shape.pitch, local, image});
    }
  }
}

}  // namespace subpix::offsets
