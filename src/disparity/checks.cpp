#include "disparity/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "disparity/camera_array.h"
#include "subpix/error.h"

namespace subpix::disparity {

Size check_cameras(std::span<const Camera> cameras) {
  if (cameras.size() < 2 || cameras.size() > kMostCameras)
    throw InputError(fmt::format("disparity takes 2 to {} images, not {}", kMostCameras, cameras.size()));
  const Size size = check_shots(shots_of(cameras));
  for (const Camera& camera : cameras) {
    const auto number = &camera - cameras.data() + 1;
    if (!std::isfinite(static_cast<float>(camera.offset.down) + static_cast<float>(camera.offset.across)))
      throw InputError(fmt::format("the offset of camera {} is not a number", number));
    if (!camera.centres.empty() && std::ssize(camera.centres) != tile_grid(size).area())
      throw InputError(fmt::format("camera {} has {} centres for {} tiles", number, camera.centres.size(),
                                   tile_grid(size).area()));
  }
  if (!std::isfinite(static_cast<float>(step_of(cameras))))
    throw InputError("every camera has the same offset, so disparity moves nothing");
  return size;
}

void check_extras(std::span<const Camera> cameras, const DisparityExtras& extras, Size size) {
  if (const Size tiles = tile_grid(size); extras.initial != nullptr) {
    const ImageInfo& info = extras.initial->info();
    if (is_complex(info.type)) throw OptionError("init", "the map is complex");
    if (!std::isnormal(extras.initial_scale))
      throw OptionError("init-scale", "must be a number other than 0");
    if (info.size != size && info.size != tiles) {
      throw OptionError(
          "init",
          fmt::format("the map is {}x{}, which is neither the images' {}x{} pixels nor their {}x{} tiles",
                      info.size.rows, info.size.cols, size.rows, size.cols, tiles.rows, tiles.cols));
    }
  }
  const auto fits = [&](const Camera& camera) { return camera.shot.colours() == std::ssize(extras.fused); };
  if (!extras.fused.empty() && !std::ranges::all_of(cameras, fits))
    throw OptionError("fused",
                      fmt::format("every image must have the {} colours of the result", extras.fused.size()));
  for (std::size_t band = 0; band < extras.further_fused.size(); ++band) {
    const std::vector<Camera> having = cameras_of_band(cameras, band);
    if (having.empty() || check_shots(shots_of(having)) != size)
      throw OptionError("fused",
                        fmt::format("no camera has a further band {} of the images' size", band + 1));
  }
  if (!extras.surfaces.empty() && extras.surfaces.size() != baselines(cameras).size())
    throw OptionError("surfaces", "there must be a sink for each baseline");
}

}  // namespace subpix::disparity
