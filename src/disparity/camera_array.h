// A camera array on a back end, with gains and kernels that make its views alike.
#pragma once

#include "core/watch.h"
#include "disparity/ops.h"
#include "lapped/filters.h"
#include "lapped/loaded_shots.h"

namespace subpix::disparity {

/// The disparity that moves a typical pair of cameras apart by one pixel.
[[nodiscard]] double step_of(std::span<const Camera> cameras);

/// The cameras' shots, without their kernels.
[[nodiscard]] std::vector<Shot> shots_of(std::span<const Camera> cameras);

/// Returns the cameras that have this further band, each with that band as its shot.
[[nodiscard]] std::vector<Camera> cameras_of_band(std::span<const Camera> cameras, std::size_t band);

class CameraArray {
 public:
  /// No disparity that is tried lies outside `bounds`. `own_tiles` is the images' own grid, unless every
  /// camera gives its centres.
  CameraArray(Workspace& own_workspace, std::span<const Camera> own_cameras, DisparityRange bounds,
              Size own_tiles, Watch& watch);

  /// Loads the pixels that these rows of tiles need. The rig that is returned lasts until the next call.
  Rig cover(Index first_row, Index end_row);

  /// Where a tile lies in one camera at this disparity. The tile may be in a ring around the grid.
  [[nodiscard]] Point centre(int camera, Pixel tile, double disparity) const;

  template <class Kind>
  void run(const Kind& op, Index items) const {
    const ArrayOp any{op};
    workspace.backend->run(&any, items);
  }

  [[nodiscard]] Size tiles() const { return tiles_; }
  /// Whether any camera's shot is a raw mosaic.
  [[nodiscard]] bool mosaic() const;
  /// The band for measuring fractions of a pixel, which the highest frequencies tell least well.
  [[nodiscard]] Passband fine_band() const;

  Workspace& workspace;
  const std::span<const Camera> cameras;
  const double step;
  LoadedShots loaded;
  double fat_zero = 0;  ///< The cross-power below which a bin is mostly noise, after the gains.

 private:
  void make_kernels(Watch& watch);
  void equalise();

  DisparityRange bounds_;
  Size tiles_;
  std::vector<RigCamera> rig_cameras_;
};

}  // namespace subpix::disparity
