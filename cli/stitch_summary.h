// What the user is told of a stitched scan.
#pragma once

#include "subpix/io/scan_files.h"
#include "subpix/mosaic.h"
#include "subpix/stitch.h"
#include "summary.h"

namespace subpix::cli {

void add_scan(Summary& summary, const io::ScanFiles& scan);

/// Counts the seams, describes the stage, and warns if the result is doubtful.
void add_registration(Summary& summary, const io::ScanFiles& scan, const StitchResult& result);

void add_mosaic(Summary& summary, const MosaicSummary& mosaic);

/// A registration whose residuals are those of other positions.
[[nodiscard]] StitchResult judged(StitchResult measured, const std::vector<Point>& positions);

}  // namespace subpix::cli
