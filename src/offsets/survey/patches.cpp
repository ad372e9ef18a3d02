#include "offsets/survey/patches.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "offsets/cpu/cleaner.h"

namespace subpix::offsets::survey {
namespace {

constexpr std::size_t kMostPatches = 25;

Pixels cleaned(const Input& input, const Rect& area, bool bridged) {
  cpu::Cleaner cleaner;
  cleaner.load(input, area);
  const cpu::Samples samples = cleaner.clean(input);
  if (bridged) cleaner.bridge(samples);
  Pixels out{area.size(), std::vector<float>(area.area())};
  for (Index y = 0; y < area.rows; ++y)
    std::copy_n(samples.real.at(area.row + y, area.col), area.cols, &out.values[y * area.cols]);
  return out;
}

struct Place {
  Rect area;
  Pixel shift;
};

/// Up to `most` places on a side, which overlap by at most half.
std::vector<Place> spread_places(const Scene& scene, const Grid& grid, const SearchAreas& areas, Index most) {
  constexpr Index kSmallest = 16;

  const Rect image = whole(scene.reference.info().size);
  const Pixel last = grid.corner(grid.count.rows - 1, grid.count.cols - 1);
  const Rect covered =
      between(grid.start.row, grid.start.col, last.row + grid.window.rows, last.col + grid.window.cols);
  const auto count = [&](Index length) { return std::clamp<Index>(4 * length / (3 * kPatchSide), 1, most); };
  const Size counts{count(covered.rows), count(covered.cols)};
  const Size step{covered.rows / counts.rows, covered.cols / counts.cols};
  const Grid centres{counts, {covered.row + step.rows / 2, covered.col + step.cols / 2}, step, {1, 1}};

  std::vector<Place> places;
  for (Index i = 0; i < counts.rows; ++i) {
    std::vector<Site> sites;
    areas.place({scene.reference, scene.secondary, nullptr, scene.matching}, centres, i, sites);
    for (const Site& site : sites) {
      const Pixel shift{site.shift_down, site.shift_across};
      const Rect both = overlap(image, moved(whole(scene.secondary.info().size), -shift.row, -shift.col));
      const Pixel centre = centres.corner(i, site.spot.col);
      if (std::min(both.rows, both.cols) < kSmallest || !contains(both, {centre.row, centre.col, 1, 1}))
        continue;
      const Size size{std::min<Index>(both.rows, kPatchSide), std::min<Index>(both.cols, kPatchSide)};
      places.push_back({{std::clamp(centre.row - size.rows / 2, both.row, both.end_row() - size.rows),
                         std::clamp(centre.col - size.cols / 2, both.col, both.end_col() - size.cols),
                         size.rows, size.cols},
                        shift});
    }
  }
  return places;
}

}  // namespace

Pixels Pixels::cut(const Rect& area) const {
  Pixels out{area.size(), std::vector<float>(area.area())};
  for (Index y = 0; y < area.rows; ++y)
    std::copy_n(&values[(area.row + y) * size.cols + area.col], area.cols, &out.values[y * area.cols]);
  return out;
}

double Pixels::present_share() const {
  const auto present = std::ranges::count_if(values, [](float value) { return !std::isnan(value); });
  return static_cast<double>(present) / static_cast<double>(size.area());
}

std::vector<Patch> read_patches(const Scene& scene, const Grid& grid, const SearchAreas& areas) {
  constexpr std::size_t kEnough = 6;
  // A finer spread finds the data where they are a strip or an island.
  std::vector<Patch> patches;
  std::size_t tried = 0;
  for (const Index most : {5, 12}) {
    const std::vector<Place> places = spread_places(scene, grid, areas, most);
    if (patches.size() >= kEnough || places.size() <= std::exchange(tried, places.size())) break;
    patches.assign(places.size(), {});
    parallel_for(std::ssize(places), [&](std::size_t k) {
      const auto& [area, shift] = places[k];
      const auto is_rich = [](const Pixels& pixels) {
        const auto [low, high] =
            std::ranges::minmax(pixels.values, {}, [](float v) { return std::isnan(v) ? 0 : v; });
        return pixels.present_share() >= 0.5 && low != high;
      };
      Patch patch{cleaned({&scene.reference, {}, {}, scene.mask}, area, false),
                  cleaned({&scene.secondary, {}}, moved(area, shift.row, shift.col), false),
                  {area.row, area.col},
                  shift};
      if (is_rich(patch.reference) && is_rich(patch.secondary)) patches[k] = std::move(patch);
    });
    std::erase_if(patches, [](const Patch& patch) { return patch.reference.values.empty(); });
  }
  if (patches.size() > kMostPatches) {
    for (std::size_t k = 1; k < kMostPatches; ++k) patches[k] = patches[k * patches.size() / kMostPatches];
    patches.resize(kMostPatches);
  }
  return patches;
}

Pixels filtered(const Pixels& pixels, const Matching& matching, bool bridged) {
  const ImageView view(pixels.values.data(), pixels.size);
  return cleaned(matching.input(view), whole(pixels.size), bridged);
}

}  // namespace subpix::offsets::survey
