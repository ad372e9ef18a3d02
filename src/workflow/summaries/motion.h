// Tells what stable ground showed, and what velocities and strain were written.
#pragma once

#include "subpix/io/motion_file.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

void add_motion(SummaryDraft& summary, const Grid& grid, const io::MotionOptions& options,
                const io::MotionSummary& result);

}  // namespace subpix::workflow
