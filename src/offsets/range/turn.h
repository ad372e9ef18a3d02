// Finds how far a pair is turned, scaled or stretched, when that is too far for rigid windows to match. A few
// small discs of the reference, the seeds, are each sought in the secondary under every turn and a few
// scales, and under a few stretches.
#pragma once

#include <optional>

#include "offsets/range/binning.h"

namespace subpix::offsets {

/// A motion that is linear over the whole image.
struct Trend {
  Offset at_origin{};  ///< The offset of pixel (0, 0).
  Gradient gradient{};

  [[nodiscard]] Offset at(Point place) const {
    return {at_origin.down + gradient.down_per_row * place.row + gradient.down_per_col * place.col,
            at_origin.across + gradient.across_per_row * place.row + gradient.across_per_col * place.col};
  }
};

/// Looks around the middle of the reference, moved by `prior`. Gives nothing unless a seed matches far above
/// chance. The result is good to about a degree and 2% of scale.
[[nodiscard]] std::optional<Trend> find_turn(const Binned& reference, const Binned& secondary, Offset prior,
                                             bool reversible, const Progress& progress);

}  // namespace subpix::offsets
