// What is fixed for a run, in the form that kernels take.
#pragma once

#include "dsp/peak_fit.h"
#include "offsets/search/cells.h"
#include "offsets/search/conditioning.h"
#include "subpix/offsets.h"

namespace subpix::offsets {

/// How the whole-pixel search is done.
struct Strategy {
  Correlator correlator;
  CellAxis down;
  CellAxis across;

  [[nodiscard]] constexpr Size largest_cell() const { return {down.longest(), across.longest()}; }
  [[nodiscard]] constexpr Size cells(Size windows) const {
    return {down.count(windows.rows), across.count(windows.cols)};
  }
  [[nodiscard]] constexpr WindowCells cells_of(const CellStore& store, int i, int j) const {
    return {store, i * down.per_step, j * across.per_step, down.span, across.span};
  }
};

/// One window to match.
struct Window {
  int row;
  int col;
  int shift_down;  ///< The middle of the search, in whole pixels.
  int shift_across;
  Status status;        ///< The status is other than `measured` if the window is to be skipped.
  bool curved = false;  ///< Its neighbours show that the motion curves here.
};

/// The part of the matcher's work that is left to the caller's options and to the survey of the pair.
struct MatchFeatures {
  bool coherent = false;
  bool shapes = false;        ///< Windows that show deformation are refined with a shape.
  bool reversible = false;    ///< A trough counts as a peak, since contrast may be reversed.
  bool static_layer = false;  ///< Both images hold a pattern that matches at zero while the ground moves.
  bool stripes = false;       ///< Both images hold stripes along an axis, which no prefilter removes.
};

struct Setup {
  Size window;
  Size search;
  Size secondary;
  Offset origin_shift;
  Strategy strategy;
  Thresholds thresholds;
  dsp::PeakKernel peak_kernel;
  bool moduli;  ///< The planes are moduli, of complex images or of gradients.
  MatchFeatures with;
  float noise_grain = 1;  ///< The number of pixels that share their noise, once it has been smoothed.

  [[nodiscard]] constexpr Size lags() const { return {2 * search.rows + 1, 2 * search.cols + 1}; }
  [[nodiscard]] constexpr Size largest_chip() const {
    return {strategy.down.longest() + 2 * search.rows, strategy.across.longest() + 2 * search.cols};
  }
  [[nodiscard]] constexpr Rect pattern(const Window& w) const {
    return {w.row, w.col, window.rows, window.cols};
  }
  [[nodiscard]] constexpr Rect chip(const Window& w) const {
    return grown(moved(pattern(w), w.shift_down, w.shift_across), search.rows, search.cols);
  }
};

/// The spectrum of the fine planes, and so of their correlation.
[[nodiscard]] dsp::SignalModel fine_model(bool moduli);

/// Refinement may read this many pixels beyond a chip.
inline constexpr Index kRefineMargin = (dsp::kPatchReach + 1) / 2;

/// Setup::noise_grain for moduli, whose spectrum covers over twice the area that the pixels' does.
inline constexpr float kModulusGrain = 0.45F;

/// The least share of a window's pixels that both images must have. A window with less says too little about
/// its centre.
inline constexpr float kLeastPresent = 0.3F;

}  // namespace subpix::offsets
