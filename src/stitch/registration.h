// Registers a surveyed scan.
#pragma once

#include "stitch/survey/survey.h"
#include "subpix/stitch.h"

namespace subpix::stitch {

/// The most work that register_scan() counts on the searcher's watch.
inline constexpr Index kRegistrationWork = 1000;

/// Lengths, in the options and in the result, are in the layout's pixels. The survey retracts whatever the
/// matched seams do not bear out.
[[nodiscard]] StitchResult register_scan(Searcher& searcher, Survey& survey, const StitchOptions& options);

}  // namespace subpix::stitch
