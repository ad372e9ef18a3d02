// What the user is told of a stitched scan.
#pragma once

#include "subpix/io/scan_files.h"
#include "subpix/mosaic.h"
#include "subpix/stitch.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// Returns such as "flipped: in the images, x grows rightward and y grows upward".
[[nodiscard]] std::string axes_in_words(const Orientation& orientation, bool staged);

void add_scan(SummaryDraft& summary, const io::ScanFiles& scan);

/// Counts the seams, describes the stage, and warns if the result is doubtful. If its positions came from
/// elsewhere, the warnings are those of what was `measured`.
void add_registration(SummaryDraft& summary, const io::ScanFiles& scan, const StitchResult& result,
                      const StitchResult* measured = nullptr);

/// Judges positions by the seams that were measured. Returns those, with the residuals of these positions.
[[nodiscard]] StitchResult add_audit(SummaryDraft& summary, const io::ScanFiles& scan,
                                     const StitchResult& measured, const std::vector<Point>& positions);

void add_mosaic(SummaryDraft& summary, const MosaicSummary& mosaic);

}  // namespace subpix::workflow
