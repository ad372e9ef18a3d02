// What registration says of each pair of neighbouring tiles.
#pragma once

#include <cstdint>
#include <string_view>

#include "subpix/geometry.h"

namespace subpix {

enum class SeamStatus : std::uint8_t {
  measured,  ///< The pixels alone gave the shift.
  /// The pixels gave the shift, in a narrow search around what the stage and the other seams predict.
  guided,
  inferred,  ///< The pixels gave no significant match, so the shift is what the positions imply.
  rejected,  ///< The pixels gave a match that the other seams contradict, so the shift is inferred too.
};

/// The enumerator's name.
[[nodiscard]] constexpr std::string_view to_string(SeamStatus status) {
  constexpr std::string_view kNames[] = {"measured", "guided", "inferred", "rejected"};
  return kNames[static_cast<int>(status)];
}

struct Seam {
  Index first = 0;  ///< The left or upper tile, counted in the scan's order.
  Index second = 0;
  SeamStatus status = SeamStatus::inferred;
  /// The second tile's position less the first's, in pixels.
  Offset shift{};
  /// The correlation of the band-passed overlaps at the best match found, or NaN if there was none.
  double score = 0;
  /// How far that match stands above chance, in standard deviations.
  double significance = 0;
  /// The standard error of the shift, in pixels. It is NaN unless the pixels gave the shift.
  double sigma = 0;
  /// The shift that the pixels gave less the one that the positions imply. It is NaN for an inferred seam.
  Offset residual{};

  [[nodiscard]] constexpr bool matched() const { return status <= SeamStatus::guided; }
};

}  // namespace subpix
