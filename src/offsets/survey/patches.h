// The sample of a pair that the survey looks at.
#pragma once

#include <vector>

#include "offsets/schedule/search_areas.h"

namespace subpix::offsets::survey {

/// The most pixels on a side of a patch.
inline constexpr int kPatchSide = 128;

/// Part of a real image, packed. NaN marks no-data.
struct Pixels {
  Size size;
  std::vector<float> values;

  [[nodiscard]] float at(Index row, Index col) const { return values[row * size.cols + col]; }
  [[nodiscard]] Pixels cut(const Rect& area) const;
  [[nodiscard]] double present_share() const;
};

/// What the two images have in one place, if the motion is as expected. Both are of one size.
struct Patch {
  Pixels reference;
  Pixels secondary;
  Pixel corner;  ///< The patch's first pixel in the reference.
  /// The shift from the reference's corner to the secondary's. A sensor's pattern matches at minus this.
  Pixel shift;
};

/// The lag at which a pattern that is fixed to the sensor matches.
inline Pixel rest_of(const Patch& patch) {
  return {-patch.shift.row, -patch.shift.col};
}

/// Reads up to 25 patches, spread over the grid, each with at least half of its pixels. Masked pixels are
/// missing, but fill is left as it is.
[[nodiscard]] std::vector<Patch> read_patches(const Scene& scene, const Grid& grid, const SearchAreas& areas);

/// A matching that only applies these prefilters, with local means of this reach.
inline Matching with_steps(std::initializer_list<Prefilter> steps, int reach = 0) {
  Matching matching;
  for (const Prefilter step : steps) matching.prefilters.add(step);
  matching.prefilters.reach = reach;
  return matching;
}

/// The pixels after the fill rule and the prefilters of `matching`. If `bridged`, only the depths of gaps
/// stay missing.
[[nodiscard]] Pixels filtered(const Pixels& pixels, const Matching& matching, bool bridged);

}  // namespace subpix::offsets::survey
