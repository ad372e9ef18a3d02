// Tells what stable ground showed, and what velocities and strain were written.
#pragma once

#include "subpix/io/motion_file.h"
#include "summary.h"

namespace subpix::cli {

void add_motion(Summary& summary, const Grid& grid, const io::MotionOptions& options,
                const io::MotionSummary& result);

}  // namespace subpix::cli
