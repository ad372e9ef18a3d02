// --report and --preview, which every job takes.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "report/files.h"
#include "report/sampler.h"
#include "subpix/io/field_file.h"
#include "summary.h"

namespace subpix::cli {

/// Empty names stand for files that were not asked for.
struct ReportNames {
  void declare(Flags& flags, const std::string& main_picture);
  void declare_preview(Flags& flags, const std::string& main_picture);

  [[nodiscard]] bool any() const { return !page.empty() || !preview.empty(); }
  void add_to(std::vector<std::string>& outputs) const { outputs.insert(outputs.end(), {page, preview}); }

  std::string page;
  std::string preview;
};

/// Throws BadValue unless the name is that of a web page.
[[nodiscard]] std::string page_name(std::string_view text);

/// Make it before the work, so that a name that cannot be written shows at once.
class ReportWriter {
 public:
  using Draw = std::function<void(report::Report&, report::Sampler&)>;

  ReportWriter(ReportNames names, const Common& common, Progress progress);

  /// The report begins with the summary's verdict and this run's command, and `draw` adds the rest. Does
  /// nothing if no file was asked for.
  void write(const std::string& title, Summary& summary, const Draw& draw);

 private:
  ReportNames names_;
  const Common& common_;
  Progress progress_;
  report::Files files_;
};

/// Reads a command's results back for its report, from their files or from the host's memory.
class Results final : public io::Keeper {
 public:
  /// Sees what the host is given for this output. With no name, it is kept for the report alone.
  void watch(io::Output& output);

  [[nodiscard]] io::FieldFile field(const io::Output& output);
  [[nodiscard]] std::vector<const ImageSource*> bands(const io::Output& output);

  [[nodiscard]] std::vector<OutputView> place(const std::string& name,
                                              const io::ImageHeader& header) override;
  void keep(const std::string& name, io::FieldFile field) override;

 private:
  std::map<std::string, io::Keeper*> hosts_;
  std::map<std::string, io::FieldFile> fields_;
  std::map<std::string, std::vector<OutputView>> arrays_;
  std::vector<std::unique_ptr<io::Raster>> rasters_;
};

}  // namespace subpix::cli
