#include "figures.h"

#include <fmt/format.h>

#include <filesystem>

#include "offsets_summary.h"
#include "subpix/memory.h"

namespace subpix::cli {

std::string layer_name(const std::string& path) {
  return std::filesystem::path(path).filename();
}

report::Layer layer_of(const std::string& name, std::vector<const ImageSource*> bands, bool colour,
                       int band) {
  if (colour && bands.size() >= 3) {
    bands.resize(3);
  } else {
    bands = {bands.at(band <= std::ssize(bands) ? band - 1 : 0)};
  }
  return {layer_name(name), std::move(bands)};
}

bool in_colour(const io::ImageHeader& header) {
  return header.bands.size() >= 3 && header.bands[0].colour == "Red" && header.bands[2].colour == "Blue";
}

Shown::Shown(const io::Input& input, const ImageFlags& flags)
    : opened_(flags.open(input)), picture_(std::make_unique<Picture>(input, *opened_, flags, !flags.band)) {}

Shown::Shown(const Recorded& recorded, const std::string& name) {
  if (const std::string path = recorded.file(name); !path.empty()) *this = {path, recorded.image_flags(name)};
}

std::optional<report::Layer> Shown::layer() const {
  if (!opened_) return std::nullopt;
  return layer_of(frame()->name, {picture_->bands().begin(), picture_->bands().end()},
                  in_colour(picture_->header(*frame())));
}

Execution besides_report(const Execution& execution, Size windows, bool derived_bands) {
  // A match, its residual and a sorted copy of one quantity; and velocities and strain.
  const Index window_bytes = 56 + (derived_bands ? 56 : 0);
  return besides(execution, window_bytes * windows.area(), "a report of this field");
}

void draw_field(report::Report& report, const io::FieldFile& file, const Shown& reference,
                report::Sampler& sampler) {
  report::add_scale_bar(report, {"", file.header.reference_size, file.header.georeference, {}});
  report::add_field(report, file, reference.layer(), meaning_of, sampler);
}

double draw_alignment(report::Report& report, const Alignment& images, report::Sampler& sampler) {
  report::Comparison comparison{images.reference.layer(), images.secondary.layer(), images.result, true};
  if (comparison.before) {
    const Offset origins = io::origin_shift(images.grid, *images.secondary.frame());
    comparison.before->origin = {-origins.down, -origins.across};
  }
  report::add_scale_bar(report, images.grid);
  const double missing = report::add_comparison(report, comparison, sampler);
  if (const auto coherence = report::add_coherence(report, comparison, sampler)) {
    report::Verdict& verdict = report.verdict;
    verdict.measured.push_back(fmt::format("Coherence with the reference is {:.2f} before and {:.2f} after.",
                                           coherence->before, coherence->after));
    // Resampling lowers it a little where there was nothing to correct.
    if (coherence->after < 0.9 * coherence->before) {
      verdict.lower_to(report::Verdict::Level::partial);
      verdict.failures.emplace_back("Coherence fell, so the pair was better aligned before.");
      verdict.advice.emplace_back("Check the sign of the offsets, and --doppler.");
    }
  }
  return missing;
}

}  // namespace subpix::cli
