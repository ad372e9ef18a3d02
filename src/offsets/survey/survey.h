// Looks at a few patches of a pair of real images, and decides how all of it is to be matched. It runs on the
// host and reads the same patches whatever the device, the memory or the cluster, so it always decides alike.
#pragma once

#include "offsets/schedule/search_areas.h"

namespace subpix::offsets::survey {

/// What the caller left to be chosen.
struct OpenChoices {
  bool prefilters;
  bool fill;
  bool static_layer;
};

struct Findings {
  Matching matching;
  bool aligned = false;  ///< Whether patches matched. If not, the filters were chosen from each image alone.
  bool moved = false;    ///< Most of the patches that matched lay well away from rest.
  /// The patches matched at rest, on a pattern as fine as the pixels. The ground may have gone out of their
  /// reach.
  bool may_hide_ground = false;
};

/// Surveys the pair, on the threads of the current arena.
[[nodiscard]] Findings survey(const Scene& scene, const Grid& grid, const SearchAreas& areas,
                              OpenChoices open);

}  // namespace subpix::offsets::survey
