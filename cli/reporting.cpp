#include "reporting.h"

#include <fmt/format.h>
#include <strings.h>

#include <filesystem>

#include "provenance.h"
#include "report/preview.h"

namespace subpix::cli {
namespace {

bool ends_in(std::string_view name, const char* extension) {
  return strcasecmp(std::filesystem::path(name).extension().c_str(), extension) == 0;
}

report::Report begin_report(const std::string& title, const Summary& summary, const Given& given) {
  report::Report report;
  report.title = fmt::format("subpix {}: {}", given.command, title);
  report.verdict = summary.verdict;
  report::Verdict& verdict = report.verdict;
  for (const std::string& warning : summary.warnings) {
    verdict.failures.push_back("Warning: " + warning + ".");
    verdict.lower_to(report::Verdict::Level::partial);
  }
  verdict.advice.insert(verdict.advice.begin(), summary.hints.begin(), summary.hints.end());

  report.command = command_line(given);
  report.options = all_options(given);
  report.run = {{"version", fmt::format("subpix {}", version())}};
  for (const auto& line : summary.lines())
    (line.first == "time" || line.first.ends_with("device") ? report.run : report.figures).push_back(line);
  return report;
}

}  // namespace

std::string page_name(std::string_view text) {
  if (!ends_in(text, ".html") && !ends_in(text, ".htm")) throw BadValue("a name that ends in .html");
  return std::string(text);
}

void ReportNames::declare(Flags& flags, const std::string& main_picture) {
  flags.add_custom("--report", "FILE", "Also write a web page (.html) that judges and shows the result", "",
                   [this](std::string_view text) { page = page_name(text); });
  declare_preview(flags, main_picture);
}

void ReportNames::declare_preview(Flags& flags, const std::string& main_picture) {
  flags.add_custom("--preview", "FILE", "Also write a picture (.png) of " + main_picture, "",
                   [this](std::string_view text) {
                     if (!ends_in(text, ".png")) throw BadValue("a name that ends in .png");
                     preview = text;
                   });
}

ReportWriter::ReportWriter(ReportNames names, const Common& common, Progress progress)
    : names_(std::move(names)),
      common_(common),
      progress_(std::move(progress)),
      files_(names_.page, names_.preview, common.overwrite) {}

void ReportWriter::write(const std::string& title, Summary& summary, const Draw& draw) {
  if (!names_.any()) return;
  report::Report report = begin_report(title, summary, *common_.given);
  try {
    report::Sampler sampler(common_.execution, progress_);
    draw(report, sampler);
    files_.write(report);
  } catch (const std::exception& error) {
    if (common_.given->command == "report") throw;
    throw Error(fmt::format("the result is complete, but has no report: {}", error.what()));
  }
  if (!names_.preview.empty()) {
    const std::string key = report::preview_key(report.preview);
    summary.add_line("preview", key.empty() ? names_.preview : fmt::format("{}: {}", names_.preview, key));
    summary.json["preview"] = names_.preview;
  }
  if (!names_.page.empty()) {
    summary.add_line("report", names_.page);
    summary.json["report"] = names_.page;
  }
}

void Results::watch(io::Output& output) {
  if (output.empty()) {
    output = {"<report>", this};
  } else if (output.keeper != nullptr) {
    hosts_[output.name] = std::exchange(output.keeper, this);
  }
}

std::vector<OutputView> Results::place(const std::string& name, const io::ImageHeader& header) {
  return arrays_[name] = hosts_.at(name)->place(name, header);
}

void Results::keep(const std::string& name, io::FieldFile field) {
  if (hosts_.contains(name)) hosts_[name]->keep(name, field);
  fields_[name] = std::move(field);
}

io::FieldFile Results::field(const io::Output& output) {
  if (output.keeper != nullptr) return std::move(fields_.at(output.name));
  io::FieldFile file = io::read_field(output.name);
  file.derived = io::read_derived_bands(output.name);
  return file;
}

std::vector<const ImageSource*> Results::bands(const io::Output& output) {
  std::vector<const ImageSource*> bands;
  if (output.keeper != nullptr) {
    for (const OutputView& array : arrays_.at(output.name)) bands.push_back(&array.image());
  } else {
    for (std::unique_ptr<io::Raster>& band : io::open_bands(output.name))
      bands.push_back(rasters_.emplace_back(std::move(band)).get());
  }
  return bands;
}

}  // namespace subpix::cli
