// One pass over a grid, in which each window is searched once around a place of its own. An easy pair takes
// one sweep; solver.h adds more for the windows that need them.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/gpu.h"
#include "offsets/backend.h"

namespace subpix::offsets {

/// A window's place in a grid.
struct Spot {
  int row = 0;
  int col = 0;
};

/// Where a window is searched for, and with what shape.
struct Site {
  Spot spot{};
  int shift_down = 0;  ///< The middle of the search, in whole pixels of the secondary.
  int shift_across = 0;
  int reach_down = 0;
  int reach_across = 0;
  Gradient gradient{};
  bool curved = false;  ///< See Window.
  /// The rest serves only in a sweep of sides; see SideStart.
  struct Side {
    dsp::Vector at{};  ///< The expected offset, in pixels of the secondary.
    float sign = 1;
    float tolerance = 0;
  } side{};

  [[nodiscard]] constexpr Size search() const { return {reach_down, reach_across}; }
  /// The shifts that the search covers.
  [[nodiscard]] constexpr Rect lags() const {
    return grown({shift_down, shift_across, 1, 1}, reach_down, reach_across);
  }
};

/// How windows are matched, as the options and the survey of the pair decide. It holds no pointer, so that it
/// can be sent to a cluster.
struct Matching {
  Offset origin_shift;
  Correlator correlator = Correlator::automatic;
  Thresholds thresholds{};
  bool second_search = false;
  MatchFeatures with{};
  Prefilters prefilters{};
  dsp::FillRule fill{};  ///< The rule for a real image; input() adapts it to a complex one.

  [[nodiscard]] Input input(const ImageSource& image, const ImageSource* mask = nullptr) const {
    dsp::FillRule own = fill;
    own.complex = is_complex(image.info().type);
    return {&image, own, prefilters, mask};
  }
};

/// What a sweep's sites have in common.
struct CommonSearch {
  Size search;             ///< The usual reach, by which blocks are sized.
  bool one_shift = false;  ///< All are searched around one offset, and so can share cells.
  bool dense = false;      ///< Nearly all are wanted, with the usual reach.
  /// This many pixels are added to the reach of a window that is lost, for one more try.
  Index widening = 0;
  bool sides = false;  ///< The windows are not searched for, but each is fitted on one side of a step.
};

/// A pair, and what all of its sweeps share.
struct Scene {
  const ImageSource& reference;
  const ImageSource& secondary;
  const ImageSource* mask = nullptr;
  Matching matching{};
  Cluster* cluster = nullptr;
  Journal* journal = nullptr;

  [[nodiscard]] bool is_real() const {
    return !is_complex(reference.info().type) && !is_complex(secondary.info().type);
  }
  /// Whether what is matched is the modulus of a complex image or of a gradient.
  [[nodiscard]] bool matches_moduli() const { return !is_real() || matching.prefilters.makes_complex(); }
  /// Whether the images lie on the GPU. A program that keeps them there measures many pairs, so starting
  /// cuFFT is no cost of this pair.
  [[nodiscard]] bool resident() const { return gpu::holds(reference); }
};

struct Sweep {
  Scene scene;
  Grid grid;
  CommonSearch common;
  /// Appends the sites of the windows that are wanted in a row, from the left. Calls never overlap.
  std::function<void(Index row, std::vector<Site>& out)> place;
};

/// Receives a sweep's outcomes. Calls never overlap.
struct OutcomeSink {
  /// Takes some of the wanted windows, which may be none.
  std::function<void(std::span<const Spot> spots, std::span<const Outcome> outcomes)> take;
  /// Says that every wanted window above this row has been taken, and none below.
  std::function<void(Index end_row)> reach = [](Index /*end_row*/) {};
};

/// Throws the TooLittleMemory that run() would, so that a later sweep need not fail after work has been done.
void require_memory(const Sweep& sweep, const Backend& backend, const Execution& execution);

/// Runs the sweep, and returns the correlator of the usual search.
Correlator run(const Sweep& sweep, Backend& backend, const Execution& execution, const OutcomeSink& sink,
               const Progress& progress);

}  // namespace subpix::offsets
