// An image before and after it was changed.
#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "core/normalised.h"
#include "core/rect.h"
#include "coregister/coherence.h"
#include "dsp/cpu/tile.h"
#include "report/figures.h"
#include "report/statistics.h"

namespace subpix::report {
namespace {

constexpr Index kOverviewPixels = 1'500'000;
constexpr Size kCloseUp{128, 128};

/// The same images within the range of floats. Bands that are alike are changed alike, and so stay
/// comparable.
class NormalisedComparison : public Comparison {
 public:
  explicit NormalisedComparison(const Comparison& images) : Comparison(images) {
    normalise(after);
    if (before) normalise(*before);
    if (reference) normalise(*reference);
  }

 private:
  void normalise(Layer& layer) {
    for (const ImageSource*& band : layer.bands)
      band = &bands_.emplace_back(*band, bands_.empty() ? nullptr : &bands_.front()).image();
  }

  std::deque<Normalised> bands_;
};

/// Returns the panels of one area: one that compares before with after, or two that compare each with the
/// reference.
std::vector<Panel> compared_panels(const Comparison& images, const Rect& area, const Levels& after,
                                   Sampler& sampler) {
  const Stretch stretch = stretch_for(after);
  const auto picture = [&](const Layer& layer, bool same) {
    const Levels levels = sampler.overview(layer, area, kOverviewPixels);
    return to_picture(levels, same ? stretch : stretch_for(levels));
  };
  Panel last{"After", area, {to_picture(after, stretch)}, {images.after.name}};
  const auto beneath = [](Panel panel, const PictureRef& other, const std::string& name) {
    panel.pictures.insert(panel.pictures.begin(), other);
    panel.names.insert(panel.names.begin(), name);
    return panel;
  };
  const auto& [reference, before, ignored, same] = images;
  if (!reference) {
    last.title = "";
    return {before ? beneath(last, picture(*before, same), before->name) : last};
  }
  const PictureRef fixed = picture(*reference, false);
  std::vector<Panel> both{beneath(last, fixed, reference->name)};
  if (before) {
    both.insert(both.begin(),
                beneath({"Before", area, {picture(*before, same)}, {before->name}}, fixed, reference->name));
  }
  return both;
}

/// Measures the mean coherence of the boxes in each of `cells`, along its middle rows.
void measure_coherence(const ImageSource& reference, const Layer& other, const Rect& cells, Map& map) {
  const Index step = map.lattice.step.rows;
  const Pixel origin{std::llround(other.origin.row), std::llround(other.origin.col)};
  const Rect common =
      overlap(whole(reference.info().size), moved(whole(other.size()), origin.row, origin.col));
  dsp::cpu::Tile first;
  dsp::cpu::Tile second;
  for (Index i = cells.row; i < cells.end_row(); ++i) {
    const Rect band = overlap(
        common, {i * step + (step - kCoherenceBox) / 2, cells.col * step, kCoherenceBox, cells.cols * step});
    if (band.rows < kCoherenceBox || band.cols < kCoherenceBox) continue;
    first.load(reference, band);
    second.load(*other.bands.front(), moved(band, -origin.row, -origin.col));
    for (Index j = cells.col; j < cells.end_col(); ++j) {
      double sum = 0;
      double count = 0;
      const Index end = std::min((j + 1) * step, band.end_col());
      for (Index col = std::max(j * step, band.col); col + kCoherenceBox <= end; col += kCoherenceBox) {
        const double value = box_coherence(first, second, col - band.col);
        if (std::isnan(value)) continue;
        sum += value;
        ++count;
      }
      map.values[i * map.lattice.count.cols + j] = static_cast<float>(sum / count);
    }
  }
}

MapRef coherence_map(const char* name, const Layer& reference, const Layer& other, Sampler& sampler) {
  constexpr Index kCells = 60'000;
  const Size size = reference.size();
  const Index step = round_up(reduction(size, sampler.affordable_pixels(kCells)), kCoherenceBox);
  const Size count = tiles_under(whole(size), {step, step}).size();
  Map map{
      name, "", {count, {(step - 1) / 2.0, (step - 1) / 2.0}, {step, step}}, std::vector(count.area(), NAN)};
  sampler.for_blocks(
      count, {step, step}, {reference.bands.front(), other.bands.front()},
      [&](const Rect& cells) { measure_coherence(*reference.bands.front(), other, cells, map); });
  return on_scale(std::move(map), {});
}

/// Returns Pearson's correlation over the cells that both have, or NaN if there are none or one image is
/// flat.
double correlation(const std::vector<float>& first, const std::vector<float>& second) {
  double count = 0;
  std::array<double, 2> mean{};
  std::array<double, 3> moments{};  // These are the moments of the first, the second, and both.
  for (std::size_t k = 0; k < first.size(); ++k) {
    if (std::isnan(first[k] + second[k])) continue;
    const std::array step{first[k] - mean[0], second[k] - mean[1]};
    ++count;
    mean = {mean[0] + step[0] / count, mean[1] + step[1] / count};
    moments[0] += step[0] * (first[k] - mean[0]);
    moments[1] += step[1] * (second[k] - mean[1]);
    moments[2] += step[0] * (second[k] - mean[1]);
  }
  return moments[2] / std::sqrt(moments[0] * moments[1]);
}

}  // namespace

std::optional<Coherence> correlations(const Comparison& images, Sampler& sampler) {
  const NormalisedComparison scaled(images);
  constexpr Index kPlaces = 3;  // There are this many patches on each axis.
  if (!scaled.reference || !scaled.before) return std::nullopt;
  const Size size = scaled.after.size();
  const Size patch{std::min(kCloseUp.rows, size.rows), std::min(kCloseUp.cols, size.cols)};
  Coherence sums;
  double count = 0;
  for (Index k = 0; k < kPlaces * kPlaces; ++k) {
    const Rect area{(size.rows - patch.rows) * (2 * (k / kPlaces) + 1) / (2 * kPlaces),
                    (size.cols - patch.cols) * (2 * (k % kPlaces) + 1) / (2 * kPlaces), patch.rows,
                    patch.cols};
    const Levels fixed = sampler.sample(*scaled.reference, area, 1);
    const auto with = [&](Layer layer) {
      layer.origin = {std::round(layer.origin.row), std::round(layer.origin.col)};
      const Levels own = sampler.sample(layer, area, 1);
      return own.lattice.count == fixed.lattice.count
                 ? correlation(fixed.colours.front(), own.colours.front())
                 : NAN;
    };
    const Coherence found{with(*scaled.before), with(scaled.after)};
    if (!std::isfinite(found.before + found.after)) continue;
    sums = {sums.before + found.before, sums.after + found.after};
    ++count;
  }
  if (count == 0) return std::nullopt;
  return Coherence{sums.before / count, sums.after / count};
}

double add_comparison(Report& report, const Comparison& images, Sampler& sampler) {
  const NormalisedComparison scaled(images);
  const Rect extent = whole(scaled.after.size());
  const Levels after = sampler.overview(scaled.after, extent, kOverviewPixels);
  Section all{.title = scaled.before || scaled.reference ? "Before and after" : "Result",
              .caption = scaled.reference
                             ? "Each is compared with the reference. In the overlay, what is aligned "
                               "is grey, and what is not has coloured edges."
                             : "",
              .panels = compared_panels(scaled, extent, after, sampler),
              .overlay = scaled.reference.has_value()};
  if (report.preview.extent.empty()) report.preview = {"Result", extent, {all.panels.back().pictures.back()}};
  report.sections.push_back(all);

  if (extent.rows > 2 * kCloseUp.rows || extent.cols > 2 * kCloseUp.cols) {
    constexpr Index kPlaces = 3;
    Section near{.title = "Close-ups",
                 .caption = "At full resolution, where the image has most detail.",
                 .columns = kPlaces,
                 .overlay = all.overlay};
    near.panels.resize(kPlaces * all.panels.size());
    for (Index k = 0; k < kPlaces; ++k) {
      // The zones are thirds of the longer side.
      const Rect zone = extent.rows > extent.cols
                            ? Rect{k * extent.rows / kPlaces, 0, extent.rows / kPlaces, extent.cols}
                            : Rect{0, k * extent.cols / kPlaces, extent.rows, extent.cols / kPlaces};
      const Rect area = most_detailed(after, zone, kCloseUp);
      const std::vector<Panel> panels =
          compared_panels(scaled, area, sampler.sample(scaled.after, area, 1), sampler);
      for (Index row = 0; row < std::ssize(panels); ++row) near.panels[row * kPlaces + k] = panels[row];
    }
    report.sections.push_back(std::move(near));
  }
  const std::vector<float>& cells = after.colours.front();
  return static_cast<double>(std::ranges::count_if(cells, [](float value) { return std::isnan(value); })) /
         static_cast<double>(cells.size());
}

std::optional<Coherence> add_coherence(Report& report, const Comparison& images, Sampler& sampler) {
  const NormalisedComparison scaled(images);
  if (!scaled.reference || !scaled.before || !scaled.reference->complex() || !scaled.before->complex() ||
      !scaled.after.complex())
    return std::nullopt;
  const std::vector maps{coherence_map("Coherence before", *scaled.reference, *scaled.before, sampler),
                         coherence_map("Coherence after", *scaled.reference, scaled.after, sampler)};
  Coherence sums;
  double count = 0;
  for (std::size_t k = 0; k < maps[0]->values.size(); ++k) {
    if (std::isnan(maps[0]->values[k] + maps[1]->values[k])) continue;
    sums = {sums.before + maps[0]->values[k], sums.after + maps[1]->values[k]};
    ++count;
  }
  if (count == 0) return std::nullopt;
  Section section{
      "Coherence",
      "With the reference, in boxes of 7x7 pixels. Noise alone gives about 0.13, and fringes within "
      "a box lower it."};
  for (const MapRef& map : maps) {
    section.panels.push_back(
        {.title = map->name, .extent = whole(scaled.reference->size()), .map = map, .readout = maps});
  }
  report.sections.push_back(std::move(section));
  return Coherence{sums.before / count, sums.after / count};
}

}  // namespace subpix::report
