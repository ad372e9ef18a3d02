// Bridges the gaps in a real image, so that it can be interpolated beside them. The values that it invents
// have no weight in any match: they only keep the filters' taps from meeting a hole or a cliff.
#pragma once

#include <cstdint>

#include "core/portable.h"
#include "subpix/geometry.h"

namespace subpix::offsets {

/// Together, the taps of oversampling and of refinement reach this many pixels into a gap.
inline constexpr int kBridgeReach = 8;
/// The second round reaches the pixels that lie diagonally from all data.
inline constexpr int kBridgeRounds = 2;
inline constexpr Index kBridgeMargin = kBridgeRounds * kBridgeReach;

/// One round, for one pixel, in place. A missing pixel takes the nearest known one in each of four
/// directions, weighted by closeness, which is linear interpolation wherever it has one on both sides.
struct Bridge {
  int rows;
  int cols;
  Index pitch;
  float* pixels;
  /// A packed byte for each pixel, which is 0 if the pixel is present, and else the round in which it may
  /// still be bridged. It never returns to 0, so it also remembers the gaps.
  std::uint8_t* rounds;
  int round;  ///< Rounds count from 1.

  SUBPIX_HD void operator()(int y, int x) const {
    std::uint8_t* own = rounds + Index{y} * cols + x;
    if (*own != round) return;
    float sum = 0;
    float weights = 0;
    const auto look = [&](int down, int across, int room) {
      for (int k = 1; k <= lesser(kBridgeReach, room); ++k) {
        if (own[k * (down * cols + across)] >= round) continue;
        sum += pixels[(y + k * down) * pitch + x + k * across] / static_cast<float>(k);
        weights += 1 / static_cast<float>(k);
        return;
      }
    };
    look(-1, 0, y);
    look(1, 0, rows - 1 - y);
    look(0, -1, x);
    look(0, 1, cols - 1 - x);
    if (weights > 0) {
      pixels[y * pitch + x] = sum / weights;
    } else {
      ++*own;
    }
  }
};

}  // namespace subpix::offsets
