// What `disparity` tells its user.
#pragma once

#include "subpix/disparity.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

[[nodiscard]] SummaryDraft summarise_disparity(const std::string& output, Index cameras,
                                               const DisparityResult& result, double seconds);

/// Adds the counts and the verdict for a map that was read from a file. `initial` tells whether it refined
/// another.
void add_saved_tiles(SummaryDraft& summary, const ImageSource& disparity, const ImageSource& confidence,
                     bool initial);

}  // namespace subpix::workflow
