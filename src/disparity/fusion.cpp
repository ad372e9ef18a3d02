#include <algorithm>

#include "core/rect.h"
#include "disparity/exposure.h"
#include "disparity/products.h"
#include "lapped/overlap_adder.h"

namespace subpix::disparity {
namespace {

/// Holes take the farther of the nearest matches in their row, since most are background that something
/// hides.
std::vector<float> without_holes(const Estimates& estimates, Size tiles, float fallback) {
  std::vector<float> filled(estimates.size());
  for (Index first = 0; first < tiles.area(); first += tiles.cols) {
    float last = kNan;
    for (Index tile = first; tile < first + tiles.cols; ++tile)
      filled[tile] = last = std::isnan(estimates[tile].disparity) ? last : estimates[tile].disparity;
    last = kNan;
    for (Index tile = first + tiles.cols - 1; tile >= first; --tile) {
      last = std::isnan(estimates[tile].disparity) ? last : estimates[tile].disparity;
      filled[tile] = std::fmin(filled[tile], last);
      if (std::isnan(filled[tile])) filled[tile] = fallback;
    }
  }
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
