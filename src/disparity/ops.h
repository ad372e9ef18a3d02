// The ops that compare and merge the cameras of an array, which the tile processor's back ends run as they do
// those of lapped/ops.h. matching-inl.h and fusion-inl.h say what is done for one item.
#pragma once

#include <variant>

#include "lapped/ops.h"
#include "subpix/disparity.h"

namespace subpix::disparity {

using namespace lapped;

/// One camera of an array, as ops see it.
struct RigCamera {
  ShotView view;
  Shift offset;
  const Point* centres;  ///< The centre of every tile at disparity 0, or null if they are the usual ones.
  TileSpectrum turn;     ///< The factor exp(i w . offset) for one step of the sweep.
};

/// A camera array, as ops see it.
struct Rig {
  const RigCamera* cameras;
  int count;
  Size tiles;
  float step;      ///< The disparity that moves a typical pair apart by one pixel.
  float fat_zero;  ///< The cross-power below which a bin is mostly noise, after the gains.
};

/// Trials come in threes, and only the middle one needs transforms.
inline constexpr int kTrialsAtOnce = 3;

/// The disparities that a sweep tries, and their scores for some rows of tiles.
struct ScoreVolume {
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
  ScoreVolume volume;
};

struct Estimate {
  float disparity;
  float score;
  float significance;  ///< The standard deviations by which the peak is sharper than chance makes it.
  float scatter;       ///< The variance of a pixel among the aligned views, after the gains.
  /// How much the disparity grows with each pixel. It must be 0 unless every shot is grey, with no kernels.
  Shift slope{};
};

/// Takes each tile's best trial. An item is a tile, counted from `first_tile`, and the volume holds its
/// neighbours too.
struct PickBest {
  Rig rig;
  ScoreVolume volume;
  Index first_tile;
  Estimate* out;
};

/// Refines each estimate to a fraction of a pixel. An item is a tile, counted from `first_tile`.
struct Refine {
  Rig rig;
  const Weights* weights;
  float least;
  float most;
  int rounds;  ///< The most steps of Newton's method.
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
struct ProbeCentre {
  Rig rig;
  const Weights* filter;
  const Weights* focus;  ///< The weights of a tile's middle 8 rows of pixels.
  Trial* trials;
};

/// Aligned views of one scene, as layers of a plane for each colour.
struct ViewStack {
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
struct GuessPixels {
  ViewStack stack;
  const Exposure* exposures;  ///< The exposures, indexed [camera][colour].
  int viewpoint;  ///< The camera that is never occluded, or the number of cameras if there is none.
};

/// Averages the views that are like the guess at 3x3 pixels, two apart. An item is 16 pixels.
struct MergeViews {
  static constexpr Index kMargin = 4;  ///< This many rows are left out at the top and at the bottom.

  ViewStack stack;
  Index pitch;
};

struct ArrayOp {
  std::variant<Sweep, PickBest, Refine, ProbeCentre, GuessPixels, MergeViews> which;
};

}  // namespace subpix::disparity
