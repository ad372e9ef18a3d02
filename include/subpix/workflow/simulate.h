// Writes inputs whose truth is known, and scores a field against such a truth. Link subpix::workflow.
#pragma once

#include <string>

#include "subpix/simulate.h"
#include "subpix/simulate_scan.h"
#include "subpix/workflow/schema.h"

namespace subpix::workflow {

struct SimulatePairRequest : Request {
  io::Output reference;
  io::Output secondary;
  io::Output truth;  ///< If set, it receives each pixel's offset, as the bands down and across.
  SceneOptions options;
};

struct SimulateScanRequest : Request {
  /// It receives the tiles, their layout as tiles.csv, and their positions as truth.csv.
  std::string folder;
  ScanSceneOptions options;
};

struct CompareRequest : Request {
  io::Input field;
  io::Input truth;  ///< Another field, or a raster of down and across on the reference's grid.
};

[[nodiscard]] Schema declare(SimulatePairRequest& request);
[[nodiscard]] Schema declare(SimulateScanRequest& request);
[[nodiscard]] Schema declare(CompareRequest& request);

Summary run(const SimulatePairRequest& request, const Observer& observer = {});
Summary run(const SimulateScanRequest& request, const Observer& observer = {});
[[nodiscard]] SummaryOf<Score> run(const CompareRequest& request, const Observer& observer = {});

}  // namespace subpix::workflow
