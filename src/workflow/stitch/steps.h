// The steps of the stitching workflow: its outputs' names, positions from a file, and the mosaic.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "subpix/workflow/stitch.h"
#include "workflow/inputs/inputs.h"
#include "workflow/run/run.h"
#include "workflow/summaries/jobs.h"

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

/// Reads a file of positions, and checks it against a few pairs of `channel`, since a stage's axes may be
/// mirrored or swapped in the images. It says in `summary` what was done.
[[nodiscard]] std::vector<Point> reuse_positions(const std::string& path, const io::ScanFiles& scan,
                                                 const TileReader& channel, const Execution& execution,
                                                 const Progress& progress, SummaryDraft& summary);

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

/// Returns the times that the request asks for, or none if the layout has no time axis.
[[nodiscard]] std::vector<int> times_to_stitch(const StitchRequest& request);

/// Stitches as a step of another workflow. Reports then name the job and the options of `run`, and not those
/// of the request.
[[nodiscard]] SummaryOf<StitchedSlices> stitch_within(StitchRequest& request, Run& run);

}  // namespace subpix::workflow
