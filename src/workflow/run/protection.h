// The checks that keep a run from replacing a file that it must not.
#pragma once

#include <string>
#include <vector>

#include "subpix/io/raster.h"

namespace subpix::workflow {

/// Returns a frame that only lists files, for an input that is not one image.
[[nodiscard]] inline io::Frame files_as_frame(std::vector<std::string> files) {
  return {.name = {}, .size = {}, .georeference = {}, .files = std::move(files)};
}

/// Throws InputError if an output is also another output, or exists and may not be replaced. Empty names
/// stand for files that were not asked for.
void check_outputs(const std::vector<std::string>& outputs, bool overwrite);

/// Throws InputError if an output is, or would remove, one of the files behind an input.
void protect_inputs(const std::vector<std::string>& outputs, const std::vector<io::Frame>& inputs);

}  // namespace subpix::workflow
