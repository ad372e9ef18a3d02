// The work that a back end does. Each op is a plain struct whose pointers lead into the back end's memory,
// and stands for many items, which may run in any order. ops-inl.h says what is done for one item.
#pragma once

#include <cmath>
#include <variant>

#include "core/portable.h"
#include "subpix/lapped.h"

namespace subpix::disparity {
struct ArrayOp;
}

namespace subpix::lapped {

inline constexpr float kPi = 3.14159265358979324F;
inline constexpr int kPsfReach = kPsfSide / 2;
inline constexpr int kGreen = 1;
/// The luminance's index, after the three colours. A mosaic is its own luminance, but for colour near the
/// highest frequencies.
inline constexpr int kLuminance = 3;

/// A colour's share in the luminance.
constexpr float share_of(int colour) {
  return colour == kGreen ? 0.5F : 0.25F;
}

/// The most rows and columns of tiles that a sample of a shot takes.
inline constexpr Size kSampledTiles{20, 32};

constexpr Point centre_of(Pixel tile) {
  return {static_cast<double>(kTileStride * tile.row) + 3.5,
          static_cast<double>(kTileStride * tile.col) + 3.5};
}

struct Shift {
  float down = 0;
  float across = 0;
};

/// A real number for each bin, or for each of 8 rows of pixels.
struct Weights {
  float at[8][kTileSide];
};

struct KernelTable {
  /// The kernels' spectra, indexed [node][colour], or null if the shot has no kernels.
  const TileSpectrum* spectra = nullptr;
  const Shift* shifts = nullptr;  ///< What each kernel adds to a tile's centre, in the same order.
  int rows = 0;
  int cols = 0;
  int colours = 0;
};

/// A shot as ops see it. Its rows from `top` to below `bottom` are in the back end's memory.
struct ShotView {
  /// The bands and the luminance, from row `top`. Missing pixels are not finite.
  const float* planes[4]{};
  Index pitch[4]{};
  int top = 0;
  int bottom = 0;
  int rows = 0;  ///< The size of the whole image.
  int cols = 0;
  int colours = 1;
  bool bayer = false;
  int red_row = 0;  ///< The row and the column of a mosaic's first red pixel, each 0 or 1.
  int red_col = 0;
  float gain[3]{1, 1, 1};  ///< The factor of each colour. They differ only in a mosaic.
  KernelTable kernels;
};

/// Applies a cosine or sine transform to runs of 8 values, or to blocks of 8x8. An item is 256 values.
struct TrigBlocks {
  float* values;
  Index count;
  bool blocks;
  float down[8][8];  ///< Both matrices are indexed [output][input].
  float across[8][8];
};

/// Makes the luminance of three bands. An item is a row.
struct MixLuminance {
  ShotView view;
  float* out;
};

/// Transforms the tile around each centre. An item is a tile.
struct Forward {
  ShotView view;
  const Point* centres;
  /// Whether each tile gives one spectrum of its luminance, in place of one for each colour.
  bool luminance;
  TileSpectrum* out;
};

/// Planes in which tile (i, j) is added at pixel (8i, 8j). A quarter of the tiles, which do not overlap, are
/// added at a time: the items are those whose row and column have the parities in `quarter`.
struct Canvas {
  float* pixels;
  Size tiles;
  int quarter = 0;

  [[nodiscard]] constexpr Index pitch() const { return kTileStride * (tiles.cols + 1); }
  [[nodiscard]] constexpr Index area() const { return kTileStride * (tiles.rows + 1) * pitch(); }
  [[nodiscard]] constexpr Size items() const {
    return {(tiles.rows + 1 - quarter / 2) / 2, (tiles.cols + 1 - quarter % 2) / 2};
  }
  [[nodiscard]] constexpr Pixel tile(Index item) const {
    return {item / items().cols * 2 + quarter / 2, item % items().cols * 2 + quarter % 2};
  }
};

/// Adds the tiles whose spectra are given to a canvas.
struct Inverse {
  Canvas canvas;
  const TileSpectrum* spectra;
  int colours;
};

/// A colour is its own sites through `smooth`, plus the whole mosaic through `detail`.
struct Demosaic {
  Weights smooth;
  Weights detail;
};

/// Does Forward and Inverse in one, and demosaics a raw shot on the way.
struct Render {
  Canvas canvas;
  ShotView view;
  const Point* centres;
  const Demosaic* demosaic;
};

/// One pass of demosaicing along edges. Its planes hold some rows with a margin, and lie one after another.
/// An item is 16 pixels.
struct FollowEdges {
  static constexpr int kMargin =
      kTileSide;                    ///< In pixels. It is even, and holds kReach and all passes' reach.
  static constexpr int kReach = 4;  ///< No pass reads further, or is run nearer to the planes' ends.

  enum class Pass : std::uint8_t { balance, differences, variations, sums, green, opposite, colours };
  /// The finished colours take the place of the first three.
  enum Layer : std::uint8_t {
    kAlongRows,
    kAlongColumns,
    kRowVariation,
    kColumnVariation,
    kRowSum,
    kColumnSum,
    kMosaic,
    kLayers
  };

  Pass pass;
  ShotView view;
  float* planes;
  int top;  ///< The image's row at which the planes begin.
  int rows;
  int pitch;

  [[nodiscard]] constexpr float* at(int layer, Index pixel) const {
    return planes + Index{layer} * rows * pitch + pixel;
  }
};

/// Transforms each shot and correlates each group. An item is a tile, whose spectra stay near the processor.
struct Correlate {
  static constexpr int kHeldSpectra =
      32;  ///< This many spectra fit a first-level cache, or any GPU's shared memory.

  const ShotView* views;
  int shots;
  const Point* centres;  ///< The centres, indexed [shot][tile].
  Index centres_pitch;
  bool luminance;
  int colours;
  /// Room for the spectra, indexed [tile][shot][colour], or null if a tile has few enough to be held.
  TileSpectrum* spilled;
  float weights[3];  ///< Each colour's weight, divided by the fat zero.
  const ShotPair* pairs;
  const int* starts;  ///< Where each group begins in `pairs`, and then where the last one ends.
  int groups;
  const TileSpectrum* filter;
  int radius;
  float* out;
};

/// The last kind stands for the ops that disparity builds from the same steps. Only the kernels see inside
/// it.
using Op = std::variant<TrigBlocks, MixLuminance, Forward, Inverse, Render, FollowEdges, Correlate,
                        const disparity::ArrayOp*>;

}  // namespace subpix::lapped
