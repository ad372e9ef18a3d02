#include "disparity/camera_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lapped/kernel_grid.h"
#include "lapped/levels.h"

namespace subpix::disparity {

double step_of(std::span<const Camera> cameras) {
  double squares = 0;
  for (const Camera& a : cameras) {
    for (const Camera& b : cameras)
      squares += std::pow(a.offset.down - b.offset.down, 2) + std::pow(a.offset.across - b.offset.across, 2);
  }
  return std::sqrt(static_cast<double>(cameras.size() * (cameras.size() - 1)) / squares);
}

std::vector<Shot> shots_of(std::span<const Camera> cameras) {
  std::vector<Shot> shots(cameras.size());
  std::ranges::transform(cameras, shots.begin(), [](const Camera& camera) {
    return Shot{camera.shot.bands, camera.shot.bayer};
  });
  return shots;
}

std::vector<Camera> cameras_of_band(std::span<const Camera> cameras, std::size_t band) {
  std::vector<Camera> result;
  for (const Camera& camera : cameras) {
    if (band < camera.further_bands.size())
      result.push_back({{{camera.further_bands[band]}}, camera.offset, {}, camera.centres});
  }
  return result;
}

CameraArray::CameraArray(Workspace& own_workspace, std::span<const Camera> own_cameras, DisparityRange bounds,
                         Size own_tiles, Watch& watch)
    : workspace(own_workspace),
      cameras(own_cameras),
      step(step_of(cameras)),
      loaded(workspace, shots_of(cameras)),
      bounds_(bounds),
      tiles_(own_tiles) {
  balance_mosaics(loaded);
  make_kernels(watch);
  equalise();
  for (const Camera& camera : cameras) {
    const Offset offset = camera.offset;
    const int number = static_cast<int>(rig_cameras_.size());
    rig_cameras_.push_back(
        {{},
         {static_cast<float>(offset.down), static_cast<float>(offset.across)},
         camera.centres.empty()
             ? nullptr
             : workspace.upload(Purpose::geometry, camera.centres.data(), tiles().area(), number),
         phase_ramp({step * offset.down, step * offset.across})});
  }
}

void CameraArray::make_kernels(Watch& watch) {
  // All cameras use one noise ratio, so that all are sharpened to much the same blur.
  double noise = 0;
  if (std::ranges::any_of(cameras, [](const Camera& camera) { return !camera.psfs.empty(); })) {
    for (std::size_t i = 0; i < cameras.size(); ++i)
      noise = std::max(noise, measure_noise_ratio(loaded, i, cameras[i].shot));
  }
  // Cameras often share their rasters, and each cell costs a solve.
  std::map<std::vector<const ImageSource*>, std::optional<KernelGrid>> inverses;
  for (int i = 0; i < std::ssize(cameras); ++i) {
    try {
      const std::vector<const ImageSource*>& psfs = cameras[i].psfs;
      std::optional<KernelGrid>& inverse = inverses[psfs];
      if (!psfs.empty() && !inverse) inverse = invert_psfs(psfs, noise, &watch);
      loaded.set_kernels(i, psfs.empty() ? cameras[i].shot.kernels : inverse);
    } catch (const InputError& error) {
      throw InputError(fmt::format("the point-spread functions of camera {}: {}", i + 1, error.what()));
    }
  }
}

void CameraArray::equalise() {
  const std::vector<ShotLevels> levels = measure_levels(loaded, cameras.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    // Cameras that are alike differ this much in the sample, since each sees other things there.
    const bool alike = std::abs(std::log2(levels[i].texture / levels[0].texture)) < 1;
    const double texture = levels[alike ? 0 : i].texture;
    for (float& gain : loaded.views[i].gain) gain /= static_cast<float>(std::sqrt(texture));
    fat_zero += levels[i].fat_zero() / texture / static_cast<double>(levels.size());
  }
}

bool CameraArray::mosaic() const {
  return std::ranges::any_of(loaded.views, &ShotView::bayer);
}

Passband CameraArray::fine_band() const {
  return {0.8, mosaic()};
}

Point CameraArray::centre(int camera, Pixel tile, double disparity) const {
  const Camera& own = cameras[camera];
  Point centre = centre_of(tile);
  if (!own.centres.empty()) {
    const Pixel nearest{std::clamp<Index>(tile.row, 0, tiles().rows - 1),
                        std::clamp<Index>(tile.col, 0, tiles().cols - 1)};
    const Point given = own.centres[nearest.row * tiles().cols + nearest.col];
    centre = {centre.row + given.row - centre_of(nearest).row,
              centre.col + given.col - centre_of(nearest).col};
  }
  return {centre.row - disparity * own.offset.down, centre.col - disparity * own.offset.across};
}

Rig CameraArray::cover(Index first_row, Index end_row) {
  double top = kInfinity;
  double bottom = -kInfinity;
  for (int camera = 0; camera < std::ssize(cameras) && !loaded.whole(); ++camera) {
    const Index cols = cameras[camera].centres.empty() ? 1 : tiles().cols;
    for (Index tile = 0; tile < (end_row - first_row) * cols; ++tile) {
      for (const double disparity : {bounds_.least, bounds_.most}) {
        const double row = centre(camera, {first_row + tile / cols, tile % cols}, disparity).row;
        top = std::fmin(top, row);
        bottom = std::fmax(bottom, row);
      }
    }
  }
  loaded.cover(std::min(top, bottom), bottom);
  for (std::size_t i = 0; i < rig_cameras_.size(); ++i) rig_cameras_[i].view = loaded.views[i];
  return {workspace.upload(Purpose::cameras, rig_cameras_), static_cast<int>(rig_cameras_.size()), tiles(),
          static_cast<float>(step), static_cast<float>(fat_zero)};
}

}  // namespace subpix::disparity
