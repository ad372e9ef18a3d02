// Which windows of a field see the same ground, and so may share a mistake.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "coregister/observation.h"

namespace subpix::models {

/// Windows are named by their place in the field, which must outlive this.
class Footprints {
 public:
  /// `sizes` has the window's size for each value of Match::window. Beyond the last, or beyond the grid's own
  /// if it is empty, each size is taken to be twice the one before.
  Footprints(const Field& field, std::span<const Size> sizes);

  /// The size of the window that gave this match, in pixels.
  [[nodiscard]] const Vector& size(Index window) const { return sizes_[field_->matches[window].window]; }
  /// The size of the grid's own windows, in pixels.
  [[nodiscard]] const Vector& smallest() const { return sizes_.front(); }
  /// The median size of the measured windows, in pixels.
  [[nodiscard]] const Vector& usual() const { return usual_; }
  [[nodiscard]] bool share_pixels(Index a, Index b) const { return near(a, b, 0); }

  /// Counts how many of these windows can be chosen so that no one feature lies in two, and stops at `most`.
  /// They must be in the field's order.
  [[nodiscard]] Index independent(std::span<const Index> windows,
                                  Index most = std::numeric_limits<Index>::max()) const;

 private:
  /// Whether less than `gap` separates the two, as a share of the smallest window's size.
  [[nodiscard]] bool near(Index a, Index b, double gap) const;

  const Field* field_;
  std::vector<Vector> sizes_;
  Vector usual_;
};

}  // namespace subpix::models
