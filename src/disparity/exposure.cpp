#include "disparity/exposure.h"

#include <algorithm>

#include "core/median.h"
#include "core/rect.h"

namespace subpix::disparity {
namespace {

struct Patch {
  double mean = 0;
  double variance = 0;  ///< The variance of the coarse detail, which blur and noise change least.
};

Patch patch_of(const TileSpectrum& spectrum, double gain) {
  // A constant of 1 puts 16 into each of two bins, a quarter turn apart.
  constexpr double kUnit = 16;
  double power = 0;
  for (const auto& [k, lane] : {std::pair{0, 1}, {0, 9}, {1, 0}, {1, 8}, {1, 1}, {1, 9}})
    power += bin_power(spectrum, k, lane);
  return {(spectrum.real[0][8] - spectrum.imag[0][0]) / (2 * kUnit * gain),
          power / (2 * std::pow(kUnit * gain, 2))};
}

Exposure fit(const std::vector<Patch>& own, const std::vector<Patch>& reference) {
  constexpr std::size_t kFewest = 8;
  std::vector<std::pair<Patch, Patch>> pairs;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i].variance > 0 && reference[i].variance > 0) pairs.emplace_back(own[i], reference[i]);
  }
  if (pairs.size() < kFewest) return {};
  const auto median_of = [&](auto value) {
    std::vector<double> values(pairs.size());
    std::ranges::transform(pairs, values.begin(),
                           [&](const auto& pair) { return value(pair.first, pair.second); });
    return median(values);
  };
  // The gain follows the contrast both between tiles and within them, since a scene may have only one of the
  // two.
  const double from = median_of([](Patch a, Patch /*b*/) { return a.mean; });
  const double to = median_of([](Patch /*a*/, Patch b) { return b.mean; });
  const double gain = std::sqrt(median_of([&](Patch a, Patch b) {
    return (std::pow(b.mean - to, 2) + b.variance) / (std::pow(a.mean - from, 2) + a.variance);
  }));
  return {static_cast<float>(gain),
          static_cast<float>(median_of([&](Patch a, Patch b) { return b.mean - gain * a.mean; }))};
}

}  // namespace

std::vector<Exposure> match_exposures(CameraArray& array, const Estimates& estimates, int reference) {
  Workspace& workspace = array.workspace;
  const Size tiles = array.tiles();
  const int colours = array.loaded.views[0].colours;
  std::vector<std::vector<Patch>> patches(array.cameras.size() * colours);
  std::vector<Point> centres;
  for (Index row = 1; row < tiles.rows - 1; row += ceil_div(tiles.rows, kSampledTiles.rows)) {
    array.cover(row, row + 1);
    for (int camera = 0; camera < std::ssize(array.cameras); ++camera) {
      centres.clear();
      for (Index col = 1; col < tiles.cols - 1; col += ceil_div(tiles.cols, kSampledTiles.cols))
        centres.push_back(array.centre(camera, {row, col}, estimates[row * tiles.cols + col].disparity));
      const ShotView& view = array.loaded.views[camera];
      const std::vector<TileSpectrum> spectra =
          workspace.spectra(view, workspace.upload(Purpose::centres, centres), std::ssize(centres), false);
      for (int i = 0; i < std::ssize(spectra); ++i)
        patches[camera * colours + i % colours].push_back(patch_of(spectra[i], view.gain[i % colours]));
    }
  }
  std::vector<Exposure> exposures(patches.size());
  for (int i = 0; i < std::ssize(patches); ++i)
    exposures[i] = fit(patches[i], patches[reference * colours + i % colours]);
  return exposures;
}

}  // namespace subpix::disparity
