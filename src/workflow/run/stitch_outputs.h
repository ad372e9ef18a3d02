// The names of the files that stitching writes or reuses, and the checks on them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "subpix/workflow/stitch.h"

namespace subpix::workflow {

/// Returns the files that were asked for, without those of the report.
[[nodiscard]] std::vector<std::string> result_files(const StitchOutputs& outputs);
[[nodiscard]] std::vector<std::string> all_files(const StitchOutputs& outputs);

/// Returns the outputs of one time slice: "scan.ome.tif" becomes "scan-t03.ome.tif", with as many digits as
/// `last`.
[[nodiscard]] StitchOutputs outputs_of_slice(StitchOutputs outputs, int time, int last);

/// Throws InputError unless each output can be created, or may be replaced.
void check_stitch_outputs(const StitchOutputs& outputs, bool overwrite);
/// Throws InputError if an output is an input, or is a folder that holds one.
void protect_scan(const StitchOutputs& outputs, const std::vector<std::string>& inputs);

/// Returns the file of positions that a time slice reuses: `name` if it exists, or else the slice's own, such
/// as "p-t03.csv". Throws OptionError if there is neither.
[[nodiscard]] std::string find_reused(const std::string& name, std::optional<int> time);

}  // namespace subpix::workflow
