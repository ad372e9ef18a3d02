// The work that a back end does. Each op is a plain struct whose pointers lead into the back end's memory,
// and stands for many items, which may run in any order. ops-inl.h says what is done for one item.
#pragma once

#include <cmath>
#include <variant>

#include "core/portable.h"
#include "subpix/disparity.h"

namespace subpix::lapped {

inline constexpr float kPi = 3.14159265358979324F;
inline constexpr int kGreen = 1;
/// The luminance's index, after the three colours. A mosaic is its own luminance, but for colour near the
/// highest frequencies.
inline constexpr int kLuminance = 3;

/// A colour's share in the luminance.
constexpr float share_of(int colour) {
  return colour == kGreen ? 0.5F : 0.25F;
}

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
struct View {
  /// The bands and the luminance, from row `top`. Missing pixels are not finite.
  const float* planes[4]{};
  Index pitch[4]{};
  int top = 0;
  int bottom = 0;
  int rows = 0;  ///< Of the whole image.
  int cols = 0;
  int colours = 1;
  bool bayer = false;
  int red_row = 0;  ///< The row and the column of a mosaic's first red pixel, each 0 or 1.
  int red_col = 0;
  float gain[3]{1, 1, 1};  ///< The factor of each colour. They differ only in a mosaic.
  KernelTable kernels;
};

/// Applies a cosine or sine transform to runs of 8 values, or to blocks of 8x8. An item is 256 values.
struct Trig {
  float* values;
  Index count;
  bool blocks;
  float down[8][8];  ///< Both matrices are indexed [output][input].
  float across[8][8];
};

/// Makes the luminance of three bands. An item is a row.
struct Mix {
  View view;
  float* out;
};

/// Transforms the tile around each centre. An item is a tile.
struct Forward {
  View view;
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
  View view;
  const Point* centres;
  const Demosaic* demosaic;
};

/// Transforms each shot and correlates each group. An item is a tile, whose spectra stay near the processor.
struct Correlate {
  static constexpr int kHeldSpectra =
      32;  ///< This many spectra fit a first-level cache, or any GPU's shared memory.

  const View* views;
  int shots;
  const Point* centres;  ///< The centres, indexed [shot][tile].
  Index centres_pitch;
  bool luminance;
  int colours;
  /// Room for the spectra, indexed [tile][shot][colour], or null if a tile has few enough to be held.
  TileSpectrum* spilt;
  float weights[3];  ///< Each colour's weight, divided by the fat zero.
  const ShotPair* pairs;
  const int* starts;  ///< Where each group begins in `pairs`, and then where the last one ends.
  int groups;
  const TileSpectrum* filter;
  int radius;
  float* out;
};

/// One camera of an array, as ops see it.
struct Eye {
  View view;
  Shift offset;
  const Point* centres;  ///< The centre of every tile at disparity 0, or null if they are the usual ones.
  TileSpectrum turn;  ///< The factor exp(i w . offset) for one step of the sweep.
};

/// A camera array, as ops see it.
struct Rig {
  const Eye* eyes;
  int count;
  Size tiles;
  float step;      ///< The disparity that moves a typical pair apart by one pixel.
  float fat_zero;  ///< The cross-power below which a bin is mostly noise, after the gains.
};

/// Trials come in threes, and only the middle one needs transforms.
inline constexpr int kTrialsAtOnce = 3;

/// The disparities that a sweep tries, and their scores for some rows of tiles.
struct Volume {
  float* scores;  ///< The scores, indexed [tile][trial].
  Index first_row;
  int pitch;  ///< The floats for each tile: a multiple of 16 that holds whole threes.
  int trials;
  float least;
};

/// Scores every trial disparity. An item is a tile of the volume.
struct Sweep {
  Rig rig;
  const Weights* weights;
  Volume volume;
};

struct Estimate {
  float disparity;
  float score;
  float significance;  ///< The standard deviations by which the peak is sharper than chance makes it.
  float scatter;       ///< The variance of a pixel among the aligned views, after the gains.
};

/// Takes each tile's best trial. An item is a tile, counted from `first_tile`, and the volume holds its
/// neighbours too.
struct Pick {
  Rig rig;
  Volume volume;
  Index first_tile;
  Estimate* out;
};

/// Refines each estimate to a fraction of a pixel. An item is a tile, counted from `first_tile`.
struct Refine {
  Rig rig;
  const Weights* weights;
  float least;
  float most;
  Index first_tile;
  Estimate* estimates;
};

struct Trial {
  Index tile;
  float disparity;
  /// This is 0 if the views agree on the few pixels at the tile's centre, and about 0.5 if they are
  /// unrelated.
  float cost;
};

/// Finds the cost of each trial. An item is a trial.
struct Probe {
  Rig rig;
  const Weights* filter;
  const Weights* focus;  ///< The weights of a tile's middle 8 rows of pixels.
  Trial* trials;
};

/// Aligned views of one scene, as layers of a plane for each colour.
struct Stack {
  static constexpr int kMerged = 0;
  static constexpr int kGuess = 1;
  static constexpr int kViews = 2;  ///< The first camera's layer.

  float* planes;
  Index area;
  int cameras;
  int colours;
  float scale;  ///< The inverse of the RMS difference at which a view no longer counts.

  [[nodiscard]] constexpr float* at(int layer, int colour, Index pixel) const {
    return planes + (layer * colours + colour) * area + pixel;
  }
};

/// The map from one camera's values to another's.
struct Exposure {
  float gain = 1;
  float offset = 0;
};

/// Applies the exposures, and takes each pixel from the viewpoint's camera, or else from the view with which
/// the most others agree. An item is 16 pixels.
struct Guess {
  Stack stack;
  const Exposure* exposures;  ///< The exposures, indexed [camera][colour].
  int viewpoint;  ///< The camera that is never occluded, or the number of cameras if there is none.
};

/// Averages the views that are like the guess at 3x3 pixels, two apart. An item is 16 pixels.
struct Merge {
  static constexpr Index kMargin = 4;  ///< This many rows are left out at the top and at the bottom.

  Stack stack;
  Index pitch;
};

using Op =
    std::variant<Trig, Mix, Forward, Inverse, Render, Correlate, Sweep, Pick, Refine, Probe, Guess, Merge>;

}  // namespace subpix::lapped
