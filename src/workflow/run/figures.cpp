#include "workflow/run/figures.h"

#include <fmt/format.h>

#include <filesystem>

#include "core/rect.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

/// `likeness` is the coherence with the reference, or else the correlation.
void judge_likeness(report::Verdict& verdict, std::optional<Coherence> likeness, bool coherent, bool fitted) {
  using enum report::Verdict::Level;
  constexpr double kChance = 0.2;  // Unrelated images give a coherence of 0.13.
  const std::string name = coherent ? "Coherence" : "Correlation";
  if (likeness) {
    verdict.measured.push_back(fmt::format("{} with the reference is {:.2f} before and {:.2f} after.", name,
                                           likeness->before, likeness->after));
  }
  // Resampling lowers it a little where there was nothing to correct.
  if (likeness && likeness->before > kChance && likeness->after < 0.9 * likeness->before) {
    verdict.lower_to(partial);
    verdict.failures.push_back(name + " fell, so the pair was better aligned before.");
    verdict.advice.push_back(
        fmt::format("Check the sign of the offsets{}.", coherent ? ", and `doppler`" : ""));
  } else if (!fitted && !(likeness && likeness->after > std::max(kChance, 0.98 * likeness->before))) {
    verdict.lower_to(unjudged);
    verdict.advice.emplace_back(
        likeness ? "That does not show the result to be aligned, so look at it closely."
                 : "The result could not be compared with a reference, which `like` names.");
  }
}

}  // namespace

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

ShownImage::ShownImage(const io::Input& input, const ImageOptions& options)
    : opened_(open_image(input, options)),
      picture_(std::make_unique<Picture>(input, *opened_, options, !options.band)) {}

ImageOptions reference_options(const RecordedSettings& field, std::optional<int> band) {
  ImageOptions options = field.image_options("reference");
  if (options.band == field.image_options("secondary").band) options.band = band;
  return options;
}

std::optional<report::Layer> ShownImage::layer() const {
  if (!opened_) return std::nullopt;
  return layer_of(frame()->name, {picture_->bands().begin(), picture_->bands().end()},
                  in_colour(picture_->header(*frame())));
}

void reserve_report(MemoryBudget& budget, Size windows, bool derived_bands) {
  // A window has its match, its residual and a sorted copy of one quantity, and may have up to 30 bands of
  // velocities, strain and the surface from stable ground.
  const Index window_bytes = 56 + (derived_bands ? 120 : 0);
  budget.reserve(window_bytes * windows.area(), "a report of this field");
}

void draw_field(report::Report& report, const io::FieldFile& file, const ShownImage& reference,
                report::Sampler& sampler) {
  report::add_scale_bar(report, {"", file.header.reference_size, file.header.georeference, {}});
  report::add_field(report, file, reference.layer(), meaning_of, sampler);
}

double draw_alignment(report::Report& report, const AlignmentImages& images, report::Sampler& sampler) {
  report::Comparison comparison{images.reference.layer(), images.secondary.layer(), images.result, true};
  std::optional<io::Regridding> regridding;
  std::vector<std::unique_ptr<ImageSource>> regridded;
  if (comparison.before && !images.by_pixels) {
    if (const auto origins = io::shift_between(images.grid, *images.secondary.frame())) {
      comparison.before->origin = {-origins->down, -origins->across};
    } else {
      try {
        regridding.emplace(images.grid, *images.secondary.frame());
        for (const ImageSource*& band : comparison.before->bands)
          band = regridded.emplace_back(regridding->image(*band, whole(images.grid.size))).get();
      } catch (const InputError&) {
        // The result exists, so it was not made by georeferencing that cannot relate the two.
        comparison.before->origin = {};
      }
    }
  }
  report::add_scale_bar(report, images.grid);
  const double missing = report::add_comparison(report, comparison, sampler);
  const auto coherence = report::add_coherence(report, comparison, sampler);
  judge_likeness(report.verdict, coherence ? coherence : report::correlations(comparison, sampler),
                 coherence.has_value(), images.fitted);
  return missing;
}

}  // namespace subpix::workflow
