#include <algorithm>

#include "core/median.h"
#include "core/rect.h"
#include "disparity/dense/maps.h"
#include "disparity/products.h"
#include "lapped/overlap_adder.h"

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

Exposure fit_exposure(const std::vector<Patch>& own, const std::vector<Patch>& reference) {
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

/// Returns, for each camera and colour, what brings its values to those of camera `reference`. It is fitted
/// to a sample of matched tiles. All cameras must have the same colours.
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
    exposures[i] = fit_exposure(patches[i], patches[reference * colours + i % colours]);
  return exposures;
}

std::vector<float> without_holes(const Estimates& estimates, Size tiles, float fallback) {
  std::vector<float> filled(estimates.size());
  std::ranges::transform(estimates, filled.begin(), &Estimate::disparity);
  dense::fill_holes(filled, tiles, dense::Axis::across);
  std::ranges::replace_if(
      filled, [](float value) { return std::isnan(value); }, fallback);
  return filled;
}

/// The RMS difference between views, in this camera's intensity, beyond which they show different things.
float tolerance(const CameraArray& array, const Estimates& estimates, int camera) {
  // Two views differ by 1.4 sigmas, and over nine pixels seldom by more than 2.3.
  constexpr float kSigmas = 4;
  constexpr float kColourNoise = 1.6F;  // One band has this many times the noise of three mixed.
  constexpr float kLeast = 1e-8F;       // The least variance, after the gains, which make the texture 1.
  std::vector<float> variances;
  for (const Estimate& estimate : estimates) {
    if (estimate.score > 0) variances.push_back(estimate.scatter);
  }
  const ShotView& view = array.loaded.views[camera];
  // Depth edges, slopes and the frame's edge add to the noise in most tiles.
  std::ranges::sort(variances);
  const float variance =
      variances.empty() ? static_cast<float>(array.fat_zero / 4) : variances[variances.size() / 5];
  return kSigmas * std::sqrt(std::max(variance, kLeast)) * (view.colours > 1 ? kColourNoise : 1) /
         view.gain[kGreen];
}

/// Each camera's centres for some tiles. Beyond its frame a camera only repeats its edge, so there it gives
/// way to any that sees more.
std::vector<std::vector<Point>> seeing_centres(const CameraArray& array,
                                               const std::vector<float>& disparities, const Rect& tiles) {
  constexpr double kFaint = 2;  // A tile's window is low for this many pixels at its edge.
  const Size size = array.loaded.size();
  const Size grid = array.tiles();
  std::vector<std::vector<Point>> centres(array.cameras.size(), std::vector<Point>(tiles.area()));
  std::vector<double> overhangs(centres.size());
  const auto beyond = [](double centre, Index pixels) {
    return std::max({7.5 - centre, centre + 8.5 - static_cast<double>(pixels), 0.0});
  };
  for (Index k = 0; k < tiles.area(); ++k) {
    const Pixel tile{tiles.row + k / tiles.cols, tiles.col + k % tiles.cols};
    const float disparity = disparities[std::clamp<Index>(tile.row, 0, grid.rows - 1) * grid.cols +
                                        std::clamp<Index>(tile.col, 0, grid.cols - 1)];
    for (std::size_t i = 0; i < centres.size(); ++i) {
      const Point centre = centres[i][k] = array.centre(static_cast<int>(i), tile, disparity);
      overhangs[i] = beyond(centre.row, size.rows) + beyond(centre.col, size.cols);
    }
    const double least = std::ranges::min(overhangs);
    for (std::size_t i = 0; i < centres.size(); ++i) {
      if (overhangs[i] > least + kFaint) centres[i][k] = {kNan, kNan};
    }
  }
  return centres;
}

}  // namespace

void write_fused(CameraArray& array, const Estimates& estimates, double fallback,
                 std::span<ImageSink* const> sinks, Watch& watch) {
  const Size tiles = array.tiles();
  const auto cameras = static_cast<int>(array.cameras.size());
  const auto colours = static_cast<int>(sinks.size());
  const std::vector<float> disparities = without_holes(estimates, tiles, static_cast<float>(fallback));
  const auto viewpoint =
      static_cast<int>(std::ranges::find(array.cameras, Offset{}, &Camera::offset) - array.cameras.begin());
  const int reference = viewpoint % cameras;
  const float scale = 1 / tolerance(array, estimates, reference);
  const Exposure* exposures =
      array.workspace.upload(Purpose::exposures, match_exposures(array, estimates, reference));
  const int planes = (ViewStack::kViews + cameras) * colours;
  const Index strip = array.loaded.strip_rows((planes + 1) * kCellBytes, 4 * cameras * colours);
  for (Index first = 0; first < tiles.rows; first += strip) {
    const Index end = std::min(first + strip, tiles.rows);
    array.cover(first - 1, end + 1);
    OverlapAdder adder(array.workspace, array.loaded.size(), first, end, planes);
    const std::vector<std::vector<Point>> centres = seeing_centres(array, disparities, adder.tiles());
    for (int camera = 0; camera < cameras; ++camera)
      adder.render(array.loaded.views[camera], centres[camera], (ViewStack::kViews + camera) * colours);
    const Canvas& canvas = adder.canvas();
    const ViewStack stack{canvas.pixels, canvas.area(), cameras, colours, scale};
    array.run(GuessPixels{stack, exposures, viewpoint}, canvas.area() / kTileSide);
    array.run(MergeViews{stack, canvas.pitch()},
              (canvas.area() - 2 * MergeViews::kMargin * canvas.pitch()) / kTileSide);
    adder.deliver(sinks);
    watch.advance(end - first);
  }
}

}  // namespace subpix::disparity
