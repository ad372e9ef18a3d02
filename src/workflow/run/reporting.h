// Writes the report and the preview, which every job offers.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "io/staging/staged_file.h"
#include "report/rendering.h"
#include "report/sampler.h"
#include "subpix/io/field_file.h"
#include "workflow/run/run.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// Make it before the work, so that a name that cannot be written shows at once.
class ReportWriter {
 public:
  using Draw = std::function<void(report::Report&, report::Sampler&)>;

  /// `done` is the share of the run that is complete when the report is drawn.
  ReportWriter(const Run& run, ReportNames names, bool overwrite, double done = 1);

  /// The report begins with the summary's verdict and this run's command, and `draw` adds the rest. Does
  /// nothing if no file was asked for.
  void write(const std::string& title, SummaryDraft& summary, const Draw& draw);

 private:
  const Run& run_;
  ReportNames names_;
  double done_;
  std::optional<io::StagedFile> page_;
  std::optional<io::StagedFile> preview_;
};

/// Reads a run's results back for its report, from their files or from the caller's memory.
class ResultReader final : public io::ResultStore {
 public:
  /// Stands between an output and the caller's store, to see what is kept. An output with no name is kept for
  /// the report alone.
  void capture(io::Output& output);

  [[nodiscard]] io::FieldFile field(const io::Output& output);
  [[nodiscard]] std::vector<const ImageSource*> bands(const io::Output& output);

  [[nodiscard]] std::vector<OutputView> place(const std::string& name,
                                              const io::ImageHeader& header) override;
  void keep(const std::string& name, io::FieldFile field) override;

 private:
  std::map<std::string, io::ResultStore*> stores_;
  std::map<std::string, io::FieldFile> fields_;
  std::map<std::string, std::vector<OutputView>> arrays_;
  std::vector<std::unique_ptr<io::Raster>> rasters_;
};

}  // namespace subpix::workflow
