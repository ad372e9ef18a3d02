// Semi-global matching (Hirschmüller, 2008) of one block of pixels: its data, and the rules that both devices
// share. A cost is a byte, and all that is done to it is exact, so both choose the same level for each pixel.
//
// A cost is averaged over like pixels along the row, and then along the column. Four paths, from the left,
// the right, above and below, add their penalties to it. After that averaging, diagonal paths gain nothing.
// The path from below starts afresh for each strip of rows, so that a CPU need hold only one strip's costs.
#pragma once

#include <cmath>

#include "disparity/dense/ops.h"

namespace subpix::dense {

inline constexpr int kMostLevels = 4096;
inline constexpr int kLevelsAtOnce = 32;  ///< Each pixel's costs are padded to a multiple of this.

/// A pair's cost is the Hamming distance of two censuses, plus the difference of the gradients up to this.
inline constexpr int kMostGradientCost = 7;
/// Eight times this fits a byte, so whole words of costs can be averaged at once.
inline constexpr int kMostCost = 24 + kMostGradientCost;
inline constexpr int kNeutralCost = 14;   ///< The cost where a pixel is missing or outside the frame.
inline constexpr int kPaddingCost = 127;  ///< No path takes a level that costs this much.
inline constexpr int kStepPenalty = 8;    ///< What a path pays to move by one level.
inline constexpr int kJumpPenalty = 80;   ///< What it pays to move further, between pixels that look alike.
static_assert(kMostCost + kJumpPenalty < kPaddingCost && kPaddingCost + kJumpPenalty + kStepPenalty < 256);

inline constexpr Index kStripRows = 64;  ///< Strips are counted from the top of a block's area.
inline constexpr Index kRowsBelow = 32;  ///< How far below a strip the path from below starts.

enum class Axis : std::uint8_t { across, down };

/// The eighths with which the pixels from 2 before to 2 after this one enter its average cost.
struct Eighths {
  constexpr Eighths(std::uint32_t link, Axis axis) {
    const std::uint32_t own = link >> (axis == Axis::across ? 0 : 8);
    of[0] = own & 3;
    of[1] = own >> 2 & 3;
    of[3] = own >> 4 & 3;
    of[4] = own >> 6 & 3;
    of[2] = 8 - of[0] - of[1] - of[3] - of[4];
  }

  std::uint32_t of[5]{};
};

/// What a path pays for a jump between this pixel and the one before it.
constexpr std::uint32_t jump_penalty(std::uint32_t link, Axis axis) {
  return link >> (axis == Axis::across ? 16 : 24) & 0xFF;
}

/// How one view of an array is sampled at one level: a whole shift, and the weights of 2x2 pixels.
struct Taps {
  int down;
  int across;
  float weights[4];
  float cost;  ///< That of a difference of one grey level.
};

/// A point beside a near object is hidden from the cameras on one side (Kang, Szeliski and Chai, 2001). So an
/// array's cost is the least of its groups' costs. One group has all views, and 8 have those of a half-plane.
inline constexpr int kViewGroups = 9;

struct ArrayView {
  Input detail;
  float shares[kViewGroups];  ///< Its weight in each group.
};

struct ArrayCosts {
  Input reference;
  const ArrayView* views;
  int count;         ///< The number of views besides the reference, or 0 for a pair.
  const Taps* taps;  ///< These are indexed [level][view].
  float handicaps[kViewGroups];
};

/// What a pixel's own costs say of the level that its paths chose.
enum Mark : std::uint8_t {
  kDistinct = 1,  ///< Every level further off costs more.
  kDecisive = 2,  ///< Each costs so much more that noise cannot be the reason.
  kRivalled = 4,  ///< The pixel has texture and matches well, but about as well elsewhere.
};

struct Volume {
  Size image;
  Rect area;   ///< The pixels that have costs.
  Rect inner;  ///< Those that get a result. The others give the paths a run-up.
  int levels;
  int pitch;    ///< The bytes of one pixel's costs.
  float first;  ///< The disparity of level 0, which is the greatest. For a pair it is whole.
  float step;   ///< How much less each further level's disparity is. For a pair it is 1.
  int blind;    ///< A level that may cost no less than the mean of its neighbours, or -1.

  Plane<const std::uint32_t> links;  ///< These reach one pixel below and to the right of the area.
  Plane<const std::uint32_t> left;   ///< The signatures of a pair.
  Plane<const std::uint32_t> right;
  ArrayCosts array;

  /// The room that Kernels::room() asks for. It begins with the costs, indexed [row][column][level].
  std::uint8_t* costs;

  Input image_pixels;  ///< A pixel that is missing here gets no disparity.
  Output map;
  Plane<std::uint8_t> marks;
  /// For a pair, the least sum that each right pixel is offered by any left one. It begins above 255.
  Plane<std::uint32_t> bids;
  /// For a pair, the least sum that a pixel's match is offered by that pixel or one beside it.
  Plane<std::uint8_t> claims;

  [[nodiscard]] constexpr bool is_pair() const { return array.count == 0; }
  [[nodiscard]] constexpr Index bytes() const { return area.area() * pitch; }
  [[nodiscard]] constexpr Index strips() const { return (area.rows + kStripRows - 1) / kStripRows; }
  [[nodiscard]] constexpr Index at(Index row, Index col) const {
    return ((row - area.row) * area.cols + col - area.col) * pitch;
  }
  /// The column of the right image that a left column meets at level 0.
  [[nodiscard]] constexpr Index partner(Index col) const { return col - static_cast<Index>(first); }
};

/// A level's rivals are those more than this many levels away, for its sum and for its cost.
inline constexpr int kSumReach = 1;
inline constexpr int kCostReach = 2;

SUBPIX_HD void hide_level(std::uint8_t* cost) {
  *cost = greater<std::uint8_t>(*cost, (cost[-1] + cost[1] + 1) / 2);
}

/// The first level with the least sum, its cost, and the least sum and the least cost of its rivals.
struct Choice {
  int level;
  int cost;
  int rival_sum;
  int rival_cost;
};

/// Writes a pixel's results. sum(k) gives the paths' sum, up to 255, at k bytes past the chosen level's.
template <class Sum>
SUBPIX_HD void record(const Volume& volume, Index row, Index col, Choice choice, Sum sum) {
  constexpr int kGoodCost = 9;
  constexpr int kManyLevels = 28;  // Among fewer, one often stands out by chance.
  constexpr float kNoise = 4;      // In grey levels.
  const int best = sum(0);
  // The least sum may lie beyond the first or the last level.
  if (choice.rival_sum <= best + best / 12 || choice.level == 0 || choice.level == volume.levels - 1 ||
      std::isnan(*volume.image_pixels.at(row, col))) {
    *volume.map.at(row, col) = kNan;
    return;
  }
  const int before = sum(-1);
  const int after = sum(1);
  // The fraction stays within 0.49 of a level, which can then be had again by rounding.
  const int rise = greater(greater(before, after) - best, 1);
  const float fraction = static_cast<float>(clamped(50 * (before - after), -49 * rise, 49 * rise)) /
                         static_cast<float>(100 * rise);
  *volume.map.at(row, col) = volume.first - volume.step * (static_cast<float>(choice.level) + fraction);
  const int cost = choice.cost;
  // These tests are made by arithmetic, since a processor could not foresee branches on them.
  const int margin = choice.rival_cost - cost;
  const int decisive_margin = cost / 4 + 3;
  const int distinct_margin = volume.levels >= kManyLevels ? 2 : decisive_margin;
  const float* pixel = volume.image_pixels.at(row, col);
  const int rivalled =
      int{margin <= distinct_margin} & int{cost <= kGoodCost} & int{std::fabs(pixel[1] - pixel[-1]) > kNoise};
  *volume.marks.at(row, col) = kDistinct * int{margin > distinct_margin} +
                               kDecisive * int{margin > decisive_margin} + kRivalled * rivalled;
  if (!volume.is_pair()) return;
  int claim = best;
  if (col > volume.area.col) claim = lesser<int>(claim, sum(1 - volume.pitch));
  if (col + 1 < volume.area.end_col()) claim = lesser<int>(claim, sum(volume.pitch - 1));
  *volume.claims.at(row, col) = static_cast<std::uint8_t>(claim);
}

}  // namespace subpix::dense
