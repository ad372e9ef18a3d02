// Where windows are first searched for: around the caller's priors, or around what binned images showed.
#pragma once

#include <vector>

#include "offsets/schedule/sweep.h"

namespace subpix::offsets {

/// The reach of a search that the caller left open, before any wider one is tried.
inline constexpr Size kNearSearch{20, 20};

/// Windows whose reaches differ are matched apart, so reaches are rounded up to four values an octave.
[[nodiscard]] Index rounded_reach(double reach);

/// The whole pixel nearest to an offset. A wild one only has to land outside the secondary.
[[nodiscard]] int whole_shift(double offset);

struct SearchAreas {
  Offset prior;  ///< This prior serves where `priors` is null or unknown.
  Size search;   ///< This reach serves where `reaches` is null or unknown.
  const OffsetSource* priors = nullptr;
  const OffsetSource* reaches = nullptr;
  Index widening = 0;   ///< See CommonSearch.
  Gradient gradient{};  ///< Every window is deformed by this.

  /// What the sites have in common, in a sweep that takes every window.
  [[nodiscard]] CommonSearch common() const {
    return {search, priors == nullptr, reaches == nullptr && gradient == Gradient{}, widening};
  }

  /// Appends the sites of one row of a grid, but for those that the scene's mask or a reach of zero excludes.
  void place(const Scene& scene, const Grid& grid, Index row, std::vector<Site>& out) const;
};

}  // namespace subpix::offsets
