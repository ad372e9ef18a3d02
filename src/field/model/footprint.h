// Which windows of a field see the same ground, and so may share a mistake.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "field/model/observation.h"

namespace subpix::models {

/// This many independent windows confirm each other. Two can agree by chance.
inline constexpr Index kSeveral = 3;

/// Windows are named by their place in the field, which must outlive this object.
class Footprints {
 public:
  /// `sizes` has the window's size for each value of Match::window. It may be empty, or short: the
  /// first is the grid's own, and any other that it lacks is taken to be twice that.
  Footprints(const Field& field, std::span<const Size> sizes);

  /// The size of the window that gave this match, in pixels.
  [[nodiscard]] const Vector& size(Index window) const { return sizes_[field_->matches[window].window]; }
  /// The size of the grid's own windows, in pixels.
  [[nodiscard]] const Vector& nominal() const { return sizes_.front(); }
  /// A size in pixels that three quarters of the measured windows do not exceed. It is at least nominal().
  [[nodiscard]] const Vector& usual() const { return usual_; }
  [[nodiscard]] bool share_pixels(Index a, Index b) const { return near(a, b, 0); }

  /// Counts how many of these windows can be chosen so that no one feature lies in two, and stops at `most`.
  /// They must be in the field's order.
  [[nodiscard]] Index independent(std::span<const Index> windows,
                                  Index most = std::numeric_limits<Index>::max()) const;
  [[nodiscard]] bool several(std::span<const Index> windows) const {
    return independent(windows, kSeveral) == kSeveral;
  }

 private:
  /// Whether less than `gap` separates the two, as a share of the grid's own window.
  [[nodiscard]] bool near(Index a, Index b, double gap) const;

  const Field* field_;
  std::vector<Vector> sizes_;
  Vector usual_;
};

}  // namespace subpix::models
