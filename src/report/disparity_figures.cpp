// The figures of a disparity map.
#include <cmath>

#include "core/rect.h"
#include "report/figures.h"
#include "report/statistics.h"

namespace subpix::report {

void add_disparity(Report& report, std::span<const ImageSource* const> bands, int step,
                   const std::optional<Layer>& view, Sampler& sampler) {
  // With the fused image and its close-ups, these keep a page below 10 MB.
  constexpr Index kViewPixels = 1'000'000;
  constexpr Index kMapValues = 660'000;
  const Size tiles = bands.front()->info().size;
  const Rect extent = whole(view ? view->size() : Size{step * tiles.rows, step * tiles.cols});
  const double side = step;
  const std::string cell = step == 1 ? "pixel" : "tile";
  const Thinning cells({tiles, {(side - 1) / 2, (side - 1) / 2}, {step, step}},
                       sampler.affordable_pixels(kMapValues) / std::ssize(bands));

  Section histograms{"Histograms", "Of the " + cell + "s that have a disparity."};
  std::vector<MapRef> maps;
  std::vector<float> disparity;
  for (const ImageSource* band : bands) {
    constexpr std::pair<const char*, const char*> kLabels[] = {
        {"Disparity", "px"}, {"Confidence", ""}, {"Depth", "units of the baseline"}};
    const auto [name, unit] = kLabels[maps.size()];
    const std::vector<float> values = std::move(sampler.sample({name, {band}}, whole(tiles), 1).colours[0]);
    if (maps.empty()) disparity = values;
    const auto value = [&](Index k) { return std::isnan(disparity[k]) ? NAN : values[k]; };
    if (const Distribution all = cells.all(value); all.size() > 0)
      histograms.charts.push_back(all.histogram(name, unit, cell + "s"));
    Map map = cells.map(name, unit, value);
    maps.push_back(maps.size() == 1 ? on_scale(std::move(map), {}) : of_amounts(std::move(map)));
  }

  Section section{"Disparity",
                  std::string(step == 1 ? "One value for each pixel." : "One value for each 8x8 pixels.") +
                      " Confidence is 1 for identical, sharp tiles, and falls with "
                      "noise, occlusion and lack of texture. It is 0 where a value was filled in."};
  std::vector<PictureRef> backdrop;
  if (view) backdrop = {sampler.backdrop(*view, extent, kViewPixels)};
  for (const MapRef& map : maps)
    section.panels.push_back(
        {.title = map->name, .extent = extent, .pictures = backdrop, .map = map, .readout = maps});
  report.preview = section.panels.front();
  report.sections.push_back(std::move(section));
  histograms.columns = static_cast<int>(bands.size());
  if (!histograms.charts.empty()) report.sections.push_back(std::move(histograms));
}

}  // namespace subpix::report
