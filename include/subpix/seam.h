// What registration says of each pair of neighbouring tiles.
#pragma once

#include <cstdint>
#include <string_view>

#include "subpix/geometry.h"

namespace subpix {

enum class SeamStatus : std::uint8_t {
  measured,  ///< The pixels alone gave the shift.
  guided,    ///< The pixels gave it, in a narrow search around what the stage and the other seams predict.
  inferred,  ///< The pixels gave no significant match, so the shift is what the positions imply.
  rejected,  ///< They gave a match that the other seams contradict. The shift is inferred too.
};

/// The enumerator's name.
[[nodiscard]] constexpr std::string_view to_string(SeamStatus status) {
  constexpr std::string_view kNames[] = {"measured", "guided", "inferred", "rejected"};
  return kNames[static_cast<int>(status)];
}

struct Seam {
  Index first = 0;  ///< Tiles, in the scan's order. The first is the left or upper one.
  Index second = 0;
  SeamStatus status = SeamStatus::inferred;
  /// The second tile's position less the first's, in pixels.
  Offset shift{};
  /// The correlation of the band-passed overlaps at the best match found; NaN if there was none.
  double score = 0;
  /// How far that match stands above chance, in standard deviations.
  double significance = 0;
  /// The standard error of the shift, in pixels; NaN unless the pixels gave it.
  double sigma = 0;
  /// The shift that the pixels gave less the one that the positions imply; NaN for an inferred seam.
  Offset residual{};

  [[nodiscard]] constexpr bool matched() const { return status <= SeamStatus::guided; }
};

}  // namespace subpix
