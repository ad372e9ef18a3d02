// What is known of each window, for the rows of the grid that are still being worked on.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "field/neighbours.h"
#include "offsets/refine/deform.h"
#include "offsets/refine/workspace.h"

namespace subpix::offsets {

/// By how much a match's correlation falls short of 1.
inline float misfit(const Outcome& outcome) {
  return 1 - std::fabs(outcome.match.peak);
}

struct Estimate {
  static constexpr int kMostStarts = 4;

  Outcome outcome{{.status = Status::masked}};
  /// Why the first search failed, for a scout that the caller's choice of window forbids reporting.
  Status failure = Status::no_peak;
  bool scout = false;      ///< A scout, which is a window of half the size, measured it.
  bool grown = false;      ///< It was lost, and then found from a neighbour.
  bool sound = false;      ///< It is measured, and has the support of others; see support.h.
  bool one_sided = false;  ///< It was fitted on one side of a step; see steps.h.
  /// It is in doubt, and nothing has shown that its offset holds at its centre.
  bool unconfirmed = false;
  bool proved = false;  ///< A probe has proved its offset, so it needs no support; see probes.h.
  /// The area of the grid's window over that of the window that measured it, but at most 1.
  float overlap = 1;
  float tie = 0;  ///< The height of two peaks between which its first search could not decide, or else zero.
  std::uint8_t start_count = 0;
  std::array<std::uint16_t, kMostStarts> starts{};  ///< Hashes of the starts that neighbours have given it.

  [[nodiscard]] bool measured() const { return outcome.match.status == Status::measured; }
  [[nodiscard]] dsp::Vector offset() const { return {outcome.match.down, outcome.match.across}; }
  /// Whether another search could give it an offset that it lacks.
  [[nodiscard]] bool open() const {
    return !sound && !outcome.blank && outcome.match.status != Status::masked;
  }
};

/// The change of offset from one window to another, this far away, that their two gradients account for.
inline dsp::Vector expected_change(const Estimate& from, const Estimate& to, dsp::Vector distance) {
  return 0.5F * (change_over(from.outcome.match.gradient, distance) +
                 change_over(to.outcome.match.gradient, distance));
}

/// Consecutive rows of a grid. Rows are added below and dropped above.
class Estimates {
 public:
  explicit Estimates(const Grid& grid) : grid_(grid), spacing_(neighbour_spacing(grid)) {}

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] Index end_row() const { return first_row_ + std::ssize(rows_); }

  [[nodiscard]] Estimate& at(Pixel place) { return rows_[place.row - first_row_][place.col]; }
  [[nodiscard]] const Estimate& at(Pixel place) const { return rows_[place.row - first_row_][place.col]; }
  /// A row's estimates, or none if it is not held.
  [[nodiscard]] std::span<const Estimate> row(Index number) const {
    return number >= first_row_ && number < end_row() ? rows_[number - first_row_]
                                                      : std::span<const Estimate>();
  }
  /// The estimate of a window, or null if its row is not held or it lies off the grid.
  [[nodiscard]] const Estimate* find(Pixel place) const {
    const bool held =
        place.row >= first_row_ && place.row < end_row() && place.col >= 0 && place.col < grid_.count.cols;
    return held ? &at(place) : nullptr;
  }

  [[nodiscard]] Size spacing() const { return spacing_; }
  /// The place that lies this many neighbours down and across from another; see neighbour_spacing().
  [[nodiscard]] Pixel neighbour(Pixel place, int down, int across) const {
    return {place.row + down * spacing_.rows, place.col + across * spacing_.cols};
  }
  /// The estimate of a window if it is held and sound, or else null.
  [[nodiscard]] const Estimate* find_sound(Pixel place) const {
    const Estimate* found = find(place);
    return found != nullptr && found->sound ? found : nullptr;
  }

  /// The distance from one window's centre to another's, in pixels.
  [[nodiscard]] dsp::Vector distance(Pixel from, Pixel to) const {
    return {static_cast<float>((to.row - from.row) * grid_.step.rows),
            static_cast<float>((to.col - from.col) * grid_.step.cols)};
  }

  std::vector<Estimate>& add_row() { return rows_.emplace_back(grid_.count.cols); }
  void drop_before(Index row) {
    rows_.erase(rows_.begin(), rows_.begin() + greater<Index>(row - first_row_, 0));
    first_row_ = greater(first_row_, row);
  }

 private:
  Grid grid_;
  Size spacing_;
  Index first_row_ = 0;
  std::vector<std::vector<Estimate>> rows_;
};

}  // namespace subpix::offsets
