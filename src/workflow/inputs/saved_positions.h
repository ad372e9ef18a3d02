// Takes the positions of tiles from a file, in place of registering them.
#pragma once

#include <string>
#include <vector>

#include "subpix/io/scan_files.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// Reads a file of positions, and checks it against a few pairs of `channel`, since a stage's axes may be
/// mirrored or swapped in the images. It says in `summary` what was done.
[[nodiscard]] std::vector<Point> reuse_positions(const std::string& path, const io::ScanFiles& scan,
                                                 const TileReader& channel, const Execution& execution,
                                                 const Progress& progress, SummaryDraft& summary);

}  // namespace subpix::workflow
