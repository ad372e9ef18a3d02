// Opens what dense matching reads, and describes the field that it will give.
#pragma once

#include <memory>

#include "subpix/io/field_file.h"
#include "subpix/workflow/offsets.h"
#include "workflow/inputs/images.h"

namespace subpix::workflow {

struct MatchingInputs : OpenedInputs {
  OpenedPair pair;
  /// Each of these three is null unless the request names it.
  std::unique_ptr<io::Raster> mask;
  std::unique_ptr<OffsetSource> prior;
  std::unique_ptr<OffsetSource> search;
};

/// It also sets the origin shift of the request's options.
[[nodiscard]] MatchingInputs open_matching(MatchingRequest& matching, const ImagePair& images);

[[nodiscard]] io::FieldHeader field_header(const OffsetsPlan& plan, MatchingRequest matching,
                                           const ImagePair& images, const OpenedPair& pair);

}  // namespace subpix::workflow
