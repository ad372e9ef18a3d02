#include "workflow/run/reporting.h"

#include <fmt/format.h>

#include "workflow/run/provenance.h"

namespace subpix::workflow {
namespace {

report::Report begin_report(const std::string& title, const SummaryDraft& summary, const Run& run) {
  report::Report report;
  report.title = fmt::format("subpix {}: {}", run.job(), title);
  report.verdict = summary.finished().verdict;
  report::Verdict& verdict = report.verdict;
  for (const Diagnostic& warning : summary.warnings)
    verdict.failures.push_back("Warning: " + warning.message + ".");
  verdict.advice.insert(verdict.advice.begin(), summary.hints.begin(), summary.hints.end());

  Recipe recipe = recipe_of(run);
  report.command = std::move(recipe.command);
  report.options = std::move(recipe.options);
  report.run = {{"version", fmt::format("subpix {}", version())}};
  for (const auto& [label, value] : summary.lines)
    (label == "time" || label.ends_with("device") ? report.run : report.figures).emplace_back(label, value);
  return report;
}

/// A page quotes a command line, so it spells options as flags, whichever front end asked for it.
void spell_as_flags(report::Report& report) {
  report::Verdict& verdict = report.verdict;
  verdict.headline = respelt(verdict.headline, as_flag);
  for (auto* texts : {&verdict.measured, &verdict.failures, &verdict.advice}) {
    for (std::string& text : *texts) text = respelt(text, as_flag);
  }
  for (auto* facts : {&report.figures, &report.run}) {
    for (auto& [label, value] : *facts) value = respelt(value, as_flag);
  }
}

}  // namespace

ReportWriter::ReportWriter(const Run& run, ReportNames names, bool overwrite, double done)
    : run_(run), names_(std::move(names)), done_(done) {
  if (!names_.page.empty()) page_.emplace(names_.page, overwrite);
  if (!names_.preview.empty()) preview_.emplace(names_.preview, overwrite);
}

void ReportWriter::write(const std::string& title, SummaryDraft& summary, const Draw& draw) {
  if (!names_.any()) return;
  report::Report report = begin_report(title, summary, run_);
  try {
    report::Sampler sampler(run_.execution(), run_.progress(done_, done_));
    draw(report, sampler);
    spell_as_flags(report);
    if (page_) page_->write(report::page(report));
    if (preview_) preview_->write(report::preview(report.preview));
    if (page_) page_->commit();
    if (preview_) preview_->commit();
  } catch (const std::exception& error) {
    if (run_.job() == "report") throw;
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

void ResultReader::capture(io::Output& output) {
  if (output.empty()) {
    output = {"<report>", this};
  } else if (output.store != nullptr) {
    stores_[output.name] = std::exchange(output.store, this);
  }
}

std::vector<OutputView> ResultReader::place(const std::string& name, const io::ImageHeader& header) {
  return arrays_[name] = stores_.at(name)->place(name, header);
}

void ResultReader::keep(const std::string& name, io::FieldFile field) {
  if (stores_.contains(name)) stores_[name]->keep(name, field);
  fields_[name] = std::move(field);
}

io::FieldFile ResultReader::field(const io::Output& output) {
  if (output.store != nullptr) return std::move(fields_.at(output.name));
  io::FieldFile file = io::read_field(output.name);
  file.derived = io::read_derived_bands(output.name);
  return file;
}

std::vector<const ImageSource*> ResultReader::bands(const io::Output& output) {
  std::vector<const ImageSource*> bands;
  if (output.store != nullptr) {
    for (const OutputView& array : arrays_.at(output.name)) bands.push_back(&array.image());
  } else {
    for (std::unique_ptr<io::Raster>& band : io::open_bands(output.name))
      bands.push_back(rasters_.emplace_back(std::move(band)).get());
  }
  return bands;
}

}  // namespace subpix::workflow
