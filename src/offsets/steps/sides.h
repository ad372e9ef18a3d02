// The sides that a window near a step could be on, and what fitting it on each of them shows.
#pragma once

#include <array>
#include <vector>

#include "offsets/refine/shape_sums.h"
#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

inline constexpr std::size_t kMostSides = 4;

struct Side {
  Shape motion;
  float sign;
  float misfit;     ///< The misfit of the window that it comes from.
  float tolerance;  ///< See SideStart.
};

/// The distinct motions of the clean windows around a window, its own included, carried to its centre.
[[nodiscard]] std::vector<Side> sides_around(const Estimates& estimates, Pixel place);

/// A window's own motion, as a side.
[[nodiscard]] Side side_of(const Outcome& outcome);

enum class SideVerdict : unsigned char {
  undecided,  ///< The pixels at the centre are too noisy to tell, but a probe may.
  doubted,    ///< The pixels at the centre do not fit, which may be noise. Only a probe can clear it.
  refuted,    ///< The centre is on no side that was tried, or two sides fit it alike.
  confirmed,  ///< The window's own offset holds at its centre.
  replaced    ///< One side holds at the centre, and its fit is better than the window's own.
};

class SideFits {
 public:
  /// See is_calm_around() for `calm`.
  SideFits(std::vector<Side> sides, bool calm) : sides_(std::move(sides)), calm_(calm) {}

  [[nodiscard]] std::span<const Side> sides() const { return sides_; }
  /// Takes the outcome of fit_one_side() for one of the sides.
  void add(std::size_t side, const Outcome& found);

  /// `own` counts only if it is `unconfirmed`. Otherwise the window is lost.
  [[nodiscard]] SideVerdict verdict(const Estimate& own) const;
  /// The best fit that holds at the centre, which exists if the verdict is `replaced`.
  [[nodiscard]] const Outcome& best() const { return best_; }

 private:
  struct Fit {
    dsp::Vector offset{};
    float misfit = kInfinity;
    bool holds = false;    ///< It holds at the centre.
    bool centred = false;  ///< It fits at the centre, if only because that is faint.
    bool whole = false;    ///< It fits all over the window.
    bool clean = false;    ///< It is about as good as the window that it was started from.
  };

  std::vector<Side> sides_;
  bool calm_;
  std::array<Fit, kMostSides> fits_{};
  Outcome best_{{.status = Status::no_peak}};
};

}  // namespace subpix::offsets
