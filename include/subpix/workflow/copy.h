// Copies an image with its bands and metadata, from a file or memory to either. Link subpix::workflow.
#pragma once

#include "subpix/workflow/schema.h"

namespace subpix::workflow {

struct CopyRequest : Request {
  io::Input input;
  ImageOptions image;  ///< Without a band, every band is copied.
  io::Output output;
};

[[nodiscard]] Schema declare(CopyRequest& request);

Summary run(const CopyRequest& request, const Observer& observer = {});

}  // namespace subpix::workflow
