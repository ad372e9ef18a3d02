// The parts of stitching that other workflows and the tests use.
#pragma once

#include "subpix/workflow/stitch.h"
#include "workflow/run/run.h"

namespace subpix::workflow {

/// Returns the times that the request asks for, or none if the layout has no time axis.
[[nodiscard]] std::vector<int> times_to_stitch(const StitchRequest& request);

/// Stitches as a step of another workflow. Reports then name the job and the options of `run`, and not those
/// of the request.
[[nodiscard]] SummaryOf<StitchedSlices> stitch_within(StitchRequest& request, Run& run);

}  // namespace subpix::workflow
