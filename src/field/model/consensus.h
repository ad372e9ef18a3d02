// Decides which pieces of a field a model may follow.
#pragma once

#include "field/model/footprint.h"

namespace subpix::models {

struct Consensus {
  /// The main body of the field, and the pieces apart from it that several independent windows confirm.
  Observations believed;
  Index body = 0;              ///< The number of windows in the main body.
  Index detached = 0;          ///< The number of believed windows that a jump separates from it.
  Index largest_detached = 0;  ///< The number in the largest piece of those.
};

/// The main body is a large continuous piece, with every other piece that lies on the same plane.
[[nodiscard]] Consensus consensus_of(Observations all, const Grid& grid, const Footprints& footprints,
                                     Size reference);

/// Throws NoAlignment unless most matches are in the main body, or nearly all lie on two sides of one fault.
void require_majority(const Field& field, const Consensus& consensus);

}  // namespace subpix::models
