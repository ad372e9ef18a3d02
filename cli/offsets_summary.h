// Tells how a measurement of offsets went, and what might improve it.
#pragma once

#include <string>

#include "subpix/offsets.h"
#include "summary.h"

namespace subpix::cli {

/// Adds the counts, the reasons and their hints, and returns the same as JSON.
[[nodiscard]] Json add_windows(Summary& summary, const Grid& grid, const OffsetsOptions& options,
                               const OffsetsSummary& result);

/// `seconds` runs from opening the inputs to committing `output`.
[[nodiscard]] Summary summarise_offsets(const std::string& output, const Grid& grid,
                                        const OffsetsOptions& options, const OffsetsSummary& result,
                                        double seconds);

}  // namespace subpix::cli
