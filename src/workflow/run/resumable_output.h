// An output whose work outlives a run that fails, so that a later run can go on from there.
#pragma once

#include <string>
#include <vector>

#include "subpix/io/raster.h"
#include "subpix/io/work_folder.h"
#include "workflow/run/run.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// A run whose result or inputs are in memory leaves nothing to resume.
class ResumableOutput {
 public:
  /// With `resume`, it throws InputError if the earlier run had other options or inputs.
  ResumableOutput(Run& run, io::Output output, const std::vector<io::Frame>& inputs, bool resume,
                  bool overwrite);
  ~ResumableOutput();
  ResumableOutput(const ResumableOutput&) = delete;
  ResumableOutput& operator=(const ResumableOutput&) = delete;

  /// The output with its work folder, which is what a writer must be given.
  [[nodiscard]] const io::Output& output() const { return output_; }
  /// The journal of finished strips, or null if this run cannot be resumed.
  [[nodiscard]] Journal* journal(const std::string& name) const;

  /// Discards the work, and says in the summary whether it was resumed. Call it once the outputs have their
  /// names.
  void finish(SummaryDraft& summary) const;
  /// Discards the work, as after a failure that would only recur.
  void discard() const;

 private:
  Run& run_;
  io::Output output_;
};

}  // namespace subpix::workflow
