// Puts the bursts of a radar image into a summary and a report.
#pragma once

#include "report/report.h"
#include "subpix/coregister.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// Adds the bursts of the image that was resampled, and warns if its phase rests on a guess.
void add_swath(SummaryDraft& summary, const ResampleSummary& result);

/// Adds how each burst was aligned, and what their overlaps showed. Does nothing for a pair with no bursts.
void add_aligned_bursts(SummaryDraft& summary, const CoregisterResult& result);

/// Adds a section on the bursts, if there are any. `aligned` is null unless the run fitted their offsets.
void draw_bursts(report::Report& report, const ResampleSummary& resampled, Size secondary,
                 const CoregisterResult* aligned = nullptr);

}  // namespace subpix::workflow
