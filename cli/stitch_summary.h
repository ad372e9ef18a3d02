// What the user is told of a stitched scan.
#pragma once

#include "subpix/io/scan_files.h"
#include "subpix/mosaic.h"
#include "subpix/stitch.h"
#include "summary.h"

namespace subpix::cli {

/// Such as "flipped: in the images, x grows rightward and y grows upward".
[[nodiscard]] std::string axes_in_words(const Orientation& orientation, bool staged);

void add_scan(Summary& summary, const io::ScanFiles& scan);

/// Counts the seams, describes the stage, and warns if the result is doubtful. If its positions came from
/// elsewhere, the warnings are those of what was `measured`.
void add_registration(Summary& summary, const io::ScanFiles& scan, const StitchResult& result,
                      const StitchResult* measured = nullptr);

/// Judges positions by the seams that were measured. Returns those, with the residuals of these positions.
[[nodiscard]] StitchResult add_audit(Summary& summary, const io::ScanFiles& scan,
                                     const StitchResult& measured, const std::vector<Point>& positions);

void add_mosaic(Summary& summary, const MosaicSummary& mosaic);

}  // namespace subpix::cli
