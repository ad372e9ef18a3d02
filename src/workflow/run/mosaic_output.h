// The mosaic of a stitched scan, from the checks on its options to its finished file.
#pragma once

#include <memory>
#include <span>

#include "subpix/workflow/stitch.h"
#include "workflow/inputs/images.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// Throws OptionError for an option of the mosaic that would have no effect.
void check_mosaic_options(const StitchRequest& request, const Schema& schema);

class MosaicOutput {
 public:
  /// Checks everything that needs no positions. The files of the flat and the dark join `inputs`.
  MosaicOutput(const MosaicRequest& request, const Schema& schema, const io::ScanFiles& scan,
               const Execution& execution, OpenedInputs& inputs);

  /// A file has a temporary name until it is written.
  void create(const io::Output& output, bool overwrite);
  /// Writes the mosaic, gives it its name, and describes it in `summary`.
  void write(std::span<const Point> positions, const Progress& progress, SummaryDraft& summary) const;

 private:
  io::MosaicHeader header_;
  MosaicPlan plan_;
  Index stored_level_;
  std::unique_ptr<io::MosaicWriter> writer_;
};

}  // namespace subpix::workflow
