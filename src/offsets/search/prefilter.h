// Filters real images before they are conditioned. Every step passes over missing pixels, so holes keep
// their size, and sums its taps directly, so no result depends on where a block begins.
#pragma once

#include <cmath>

#include "core/portable.h"
#include "subpix/offsets.h"

namespace subpix::offsets {

struct Prefilters {
  static constexpr int kMaxSteps = 7;
  /// A stripe is averaged over this many pixels to either side, which is far enough that little of the scene
  /// is mistaken for one.
  static constexpr int kStripeReach = 32;

  Prefilter steps[kMaxSteps]{};
  int count = 0;
  int reach = 0;      ///< The reach of a local mean to either side, in pixels.
  int smoothing = 0;  ///< The reach of the binomial weights to either side, in pixels.

  constexpr void add(Prefilter step) { steps[count++] = step; }
  [[nodiscard]] constexpr bool has(Prefilter step) const {
    for (int k = 0; k < count; ++k) {
      if (steps[k] == step) return true;
    }
    return false;
  }

  /// The pixels to either side on which a result depends.
  [[nodiscard]] constexpr int margin() const {
    int sum = 0;
    for (int k = 0; k < count; ++k) {
      if (steps[k] == Prefilter::gradient || steps[k] == Prefilter::despike) {
        sum += 1;
      } else if (steps[k] == Prefilter::smooth) {
        sum += smoothing;
      } else if (steps[k] == Prefilter::destripe) {
        sum += kStripeReach;
      } else {
        sum += steps[k] == Prefilter::wallis ? 2 * reach : reach;
      }
    }
    return sum;
  }

  /// The number of pixels over which the filters spread white noise, as far as the slopes of smoothed texture
  /// can tell.
  [[nodiscard]] constexpr float noise_grain() const {
    return has(Prefilter::smooth) ? greater(kTwoPi / 2 * static_cast<float>(smoothing), 1.0F) : 1;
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

/// The index within 0 to length - 1 that mirrors `at` about the nearer end.
constexpr int mirrored(int at, int length) {
  return clamped(at < 0 ? -at : lesser(at, 2 * (length - 1) - at), 0, length - 1);
}

/// A mean along one axis that takes samples only in opposite pairs, so that a slope passes unchanged even
/// beside a gap.
struct BalancedMean {
  FilterShape shape;
  const float* in;
  float* out;
  bool down;
  int reach;
  /// Whether the weights are binomial, and not equal. Holes then stay holes, and the image is mirrored at its
  /// edges, which keeps the null that removes a colour mosaic.
  bool smoothing;

  /// A mean with less weight than this differs too much from the other image's, so its pixel counts as
  /// missing. That trims the rim of a large gap, but leaves a single missing pixel as it is.
  [[nodiscard]] SUBPIX_HD float least_weight() const {
    constexpr float kLeastShare = 0.45F;
    float all = 1;
    float weight = 1;
    for (int k = 1; k <= reach; ++k) all += 2 * (weight *= falloff(k));
    return kLeastShare * all;
  }

  /// The weight of the pair at `distance`, over that of the pair within it.
  [[nodiscard]] SUBPIX_HD float falloff(int distance) const {
    return smoothing ? static_cast<float>(reach - distance + 1) / static_cast<float>(reach + distance) : 1;
  }

  SUBPIX_HD void operator()(int y, int x) const {
    const int at = down ? y : x;
    const int length = down ? shape.rows : shape.cols;
    const Index stride = down ? shape.pitch : 1;
    const float* line = in + y * shape.pitch + x - at * stride;
    const float own = line[at * stride];
    float sum = own == own || smoothing ? own : 0;
    float weights = own == own ? 1 : 0;
    float weight = 1;
    for (int k = 1; k <= (smoothing ? reach : lesser(reach, lesser(at, length - 1 - at))); ++k) {
      weight *= falloff(k);
      const float pair = line[mirrored(at - k, length) * stride] + line[mirrored(at + k, length) * stride];
      sum += pair == pair ? weight * pair : 0;
      weights += pair == pair ? 2 * weight : 0;
    }
    out[y * shape.pitch + x] = weights >= least_weight() ? sum / weights : kNan;
  }
};

/// Copies a plane without its spikes: samples that lie further beyond their eight neighbours than a lens can
/// focus light. The highest and the lowest neighbour are passed over, since they may be spikes too.
struct Despike {
  FilterShape shape;
  const float* in;
  float* out;

  SUBPIX_HD void operator()(int y, int x) const {
    constexpr float kBeyond = 3;  // A spike lies this many times the neighbours' range beyond them.
    const float* rows[]{in + mirrored(y - 1, shape.rows) * shape.pitch, in + y * shape.pitch,
                        in + mirrored(y + 1, shape.rows) * shape.pitch};
    const int cols[]{mirrored(x - 1, shape.cols), x, mirrored(x + 1, shape.cols)};
    float highest = -kInfinity;
    float high = -kInfinity;
    float lowest = kInfinity;
    float low = kInfinity;
    SUBPIX_FLAT
    for (int k = 0; k < 9; ++k) {
      if (k == 4) continue;
      // The arguments are in the order in which a missing neighbour changes nothing.
      const float value = rows[k / 3][cols[k % 3]];
      high = greater(high, lesser(value, highest));
      highest = greater(highest, value);
      low = lesser(low, greater(value, lowest));
      lowest = lesser(lowest, value);
    }
    const float own = rows[1][x];
    const bool spike = high >= low && greater(own - high, low - own) > kBeyond * (high - low);
    out[y * shape.pitch + x] = spike ? (high + low) / 2 : own;
  }
};

enum class Combine : unsigned char { copy, magnitude, square, subtract, normalise, logarithm };

/// Replaces `out` by a function of itself and `in`.
template <Combine kHow>
struct Pointwise {
  Index pitch;
  const float* in;
  float* out;

  SUBPIX_HD void operator()(int y, int x) const {
    // Darker pixels are raised to this share of the local mean. Radar returns of zero are ordinary, and must
    // not become holes.
    constexpr float kDarkest = 0.02F;
    const float other = in[y * pitch + x];
    float& own = out[y * pitch + x];
    if constexpr (kHow == Combine::copy) own = other;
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
  int stride;  ///< The floats from one result to the next.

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
    } else if (step == Prefilter::despike) {
      run(Despike{shape, image, local});
      run(Pointwise<Combine::copy>{shape.pitch, local, image});
    } else if (step == Prefilter::smooth) {
      run(BalancedMean{shape, image, spare, false, filters.smoothing, true});
      run(BalancedMean{shape, spare, image, true, filters.smoothing, true});
    } else if (step != Prefilter::gradient) {
      run(BalancedMean{shape, image, spare, false, filters.reach, false});
      run(BalancedMean{shape, spare, local, true, filters.reach, false});
      run(subtract);
      if (step == Prefilter::highpass) continue;
      run(Pointwise<Combine::square>{shape.pitch, image, local});
      box(local);
      run(Pointwise<Combine::normalise>{shape.pitch, local, image});
    }
  }
}

}  // namespace subpix::offsets
