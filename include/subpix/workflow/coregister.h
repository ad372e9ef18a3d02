// Aligns an image with a reference: it measures offsets, fits a model, and resamples. Link subpix::workflow.
#pragma once

#include "subpix/coregister.h"
#include "subpix/workflow/offsets.h"
#include "subpix/workflow/resample.h"

namespace subpix::workflow {

struct CoregisterRequest : Request {
  ImagePair pair;  ///< All the secondary's bands are aligned. Its options choose the one that is matched.
  io::Output output;
  io::Output field_output;  ///< If set, it receives the measured offsets.
  io::Output model_output;  ///< If set, it receives the model, as a field that resampling takes.
  ReportNames report;
  bool resume = false;  ///< Whether to go on where the same request stopped, if it did.
  ModelOptions model;
  MatchingRequest matching;
  InterpolationRequest interpolation;
};

[[nodiscard]] Schema declare(CoregisterRequest& request);

/// Throws NoAlignment if the offsets support no model. The field and the report are still written, and show
/// why.
SummaryOf<CoregisterResult> run(const CoregisterRequest& request, const Observer& observer = {});

}  // namespace subpix::workflow
