// Writes a web page that judges and shows a saved result. Link subpix::workflow.
#pragma once

#include <string>

#include "subpix/workflow/schema.h"

namespace subpix::workflow {

struct ReportRequest : Request {
  /// A field, an aligned or corrected image, a disparity map, tile positions or a mosaic.
  std::string result;
  ReportNames report;  ///< With neither name, the page takes the result's name with .html.

  /// These name the result's inputs if they are no longer where it records them.
  io::Input reference;
  io::Input secondary;

  /// These two apply to tile positions, as they do in stitching.
  std::string tile_dir;
  std::string channel;
};

[[nodiscard]] Schema declare(ReportRequest& request);

Summary run(const ReportRequest& request, const Observer& observer = {});

}  // namespace subpix::workflow
