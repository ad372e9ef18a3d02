// Settles how a pair is to be matched: what the options pin, and what a look at the images decides.
#pragma once

#include "offsets/range/range.h"

namespace subpix::offsets {

/// What the options and the kinds of sample decide. Filters and fill are as if the pair were clean.
[[nodiscard]] Matching matching_of(const OffsetsOptions& options, const ImageInfo& reference,
                                   const ImageInfo& secondary);

/// Surveys the pair to complete the scene's matching, and decides where an open range is searched first.
/// Returns the share of the progress that this took.
double prepare(Scene& scene, SearchRange& range, const Grid& grid, const OffsetsOptions& options,
               const Execution& execution, const Progress& progress);

[[nodiscard]] OffsetsChoices choices_of(const Matching& matching, bool coarse_to_fine);

}  // namespace subpix::offsets
