// How well the shapes of neighbouring windows meet. The mean of two gradients carries one offset to the next
// exactly under any quadratic motion. So the gap that is left shows motion that no shape follows, which a
// window's own residual hides wherever its texture is sparse.
#pragma once

#include <array>
#include <optional>

#include "subpix/field.h"

namespace subpix {

/// Whether a window's gradient was fitted to its pixels. Others are rigid, or keep the gradient that they
/// were given.
[[nodiscard]] inline bool has_own_gradient(const Match& match) {
  const Gradient& variance = match.gradient_variance;
  return variance.down_per_row > 0 && variance.down_per_col > 0 && variance.across_per_row > 0 &&
         variance.across_per_col > 0;
}

/// A measured window, as one side of a seam.
struct Facet {
  const Match* match = nullptr;
  Gradient gradient;  ///< The best gradient that is known here, which need not be the window's own.
  Point centre;
};

/// The larger of the two gaps between two facets, in pixels.
[[nodiscard]] float widest_gap(const Facet& from, const Facet& to);

/// Up to 16 seams around a window. An axis is 0 for down and 1 for across. Squares are in square pixels, and
/// are scaled to windows that lie half a side apart.
class Seams {
 public:
  Seams(const Match& own, Size window) : own_(own), window_(window) {}

  void add(const Facet& from, const Facet& to);

  /// The mean squared gap, beyond what noise explains.
  [[nodiscard]] float gap(int axis) { return medians()[axis].gap; }
  /// The same, if only the first facet's gradient carries its offset. This includes the motion's curvature.
  [[nodiscard]] float affine_gap(int axis) const { return typical(affine_gaps_, axis); }
  /// A measure, in square pixels, of motion that is too fine for the windows to resolve.
  [[nodiscard]] float unresolved(int axis);
  /// The share of the squared gaps that all seams have in common. The gaps to opposite neighbours cancel
  /// under cubic motion, which leaves the offset at the centre as it is.
  [[nodiscard]] float common_share() const;
  /// The median of the variances of the window and of the seams' second facets.
  [[nodiscard]] float usual_variance(int axis) { return medians()[axis].variance; }

 private:
  static constexpr int kMost = 16;
  using Squares = std::array<std::array<float, kMost>, 2>;

  struct Medians {
    float gap;
    float variance;
  };

  /// These are asked for many times, and are found once for each axis.
  [[nodiscard]] const std::array<Medians, 2>& medians();
  /// A mean that a step on one side of the window does not sway.
  [[nodiscard]] float typical(const Squares& squares, int axis) const;

  const Match& own_;
  Size window_;
  int count_ = 0;
  std::optional<std::array<Medians, 2>> medians_;
  Squares gaps_{};
  Squares affine_gaps_{};
  Squares variances_{};
  std::array<float, 2> gap_sums_{};
  std::array<float, 2> gap_squares_{};
  float curves_ = 0;  ///< The summed squares of what the changes of gradient add to the offsets.
};

}  // namespace subpix
