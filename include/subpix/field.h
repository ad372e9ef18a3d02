// An offset field: one measurement for each window of a regular grid.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "subpix/geometry.h"

namespace subpix {

/// Why a window has no measurement. Files store these numbers, so they never change.
enum class Status : std::uint8_t {
  measured = 0,
  masked = 1,      ///< The mask is zero at the window's centre.
  outside = 2,     ///< Too much of the window or its match lies beyond an image.
  no_data = 3,     ///< Too much of the window or its match is missing, masked or fill.
  no_texture = 4,  ///< The window or its search area is flat.
  no_peak = 5,     ///< The best match is no better than chance.
  edge = 6,        ///< The best match lies at or beyond the limit of the search.
  ambiguous = 7,   ///< Another offset fits about as well.
  weak = 8,        ///< The peak or the SNR is below the caller's threshold.
  uncertain = 9,   ///< The standard error is above the threshold.
  outlier = 10,    ///< The offset disagrees with its neighbours.
};
inline constexpr int kStatusCount = 11;

/// The enumerator's name, such as "no_data".
[[nodiscard]] std::string_view to_string(Status status);

/// How an offset changes from one reference pixel to the next.
struct Gradient {
  float down_per_row = 0;
  float down_per_col = 0;
  float across_per_row = 0;
  float across_per_col = 0;

  friend constexpr bool operator==(const Gradient&, const Gradient&) = default;
};

/// What one window gave. Whatever could not be computed is NaN.
struct Match {
  static constexpr float kNone = std::numeric_limits<float>::quiet_NaN();

  /// The offset in pixels, any prior included. It is NaN unless the window was measured or filled.
  float down = kNone;
  float across = kNone;
  float peak = kNone;  ///< Normalised correlation at the sub-pixel peak; negative if contrast reverses.
  /// The SNR as Ampcor defines it: the squared whole-pixel peak over the mean square around it.
  float snr = kNone;
  float var_down = kNone;  ///< The variance in square pixels. It is NaN unless the window was measured.
  float var_across = kNone;
  float covariance = kNone;
  Status status = Status::measured;
  bool filled = false;      ///< The offset comes from the neighbours; `status` says why it was not measured.
  bool coherent = false;    ///< The match is by complex correlation, so `peak` is the coherence.
  std::uint8_t window = 0;  ///< Which of the plan's sizes of window measured it.
  /// The window's own shape at its centre, which is zero if it was matched as rigid. Files do not store it.
  Gradient gradient{};
  /// The variance of each member of `gradient`, or NaN if the shape was not fitted to this window's pixels.
  Gradient gradient_variance{kNone, kNone, kNone, kNone};
};

/// Where the windows lie in the reference.
struct Grid {
  Size count;
  Pixel start;  ///< The top-left pixel of the first window.
  Size step;
  Size window;

  [[nodiscard]] constexpr Pixel corner(Index i, Index j) const {
    return {start.row + i * step.rows, start.col + j * step.cols};
  }
  [[nodiscard]] constexpr Point centre(Index i, Index j) const {
    return {static_cast<double>(corner(i, j).row) + static_cast<double>(window.rows - 1) / 2,
            static_cast<double>(corner(i, j).col) + static_cast<double>(window.cols - 1) / 2};
  }
  friend constexpr bool operator==(const Grid&, const Grid&) = default;
};

struct Field {
  Grid grid;
  std::vector<Match> matches;  ///< A match for each window, row by row.

  [[nodiscard]] const Match& at(Index i, Index j) const {
    return matches[static_cast<std::size_t>(i * grid.count.cols + j)];
  }
};

/// Receives a field as it is measured.
class FieldSink {
 public:
  virtual ~FieldSink() = default;

  /// Takes whole rows of the grid. Each row comes once, from the top down, and calls never overlap.
  virtual void write(Index first_row, std::span<const Match> rows) = 0;

  /// Takes the names and values of what the run chose, after the last row.
  virtual void record_choices(std::span<const std::pair<std::string, std::string>> /*choices*/) {}
};

/// An offset for every position in the reference, such as an earlier result or a flow model.
class OffsetSource {
 public:
  virtual ~OffsetSource() = default;

  /// The offsets at `first` and at every `spacing` columns after it. NaN means unknown. Calls never overlap.
  virtual void sample(Point first, double spacing, std::span<Offset> out) const = 0;
};

}  // namespace subpix
