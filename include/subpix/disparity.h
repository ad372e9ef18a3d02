// Disparity for each tile of a rectified camera array. See docs/disparity.md.
#pragma once

#include "subpix/lapped.h"

namespace subpix {

inline constexpr int kMostCameras = 16;

struct Camera {
  Shot shot;
  /// In baselines. At disparity d, a point p of the result appears in this camera at p - d offset.
  Offset offset{};
  /// Rasters of point-spread functions, as KernelGrid::from_psfs takes them. They replace the shot's kernels.
  std::vector<const ImageSource*> psfs{};
  /// Where each tile lies in this camera at disparity 0, if not at tile_centres(): this undoes lens
  /// distortion or imperfect rectification.
  std::span<const Point> centres{};
};

/// Pixels for each baseline.
struct DisparityRange {
  double least = 0;
  double most = 0;
};

struct DisparityOptions {
  /// Needed unless there is an initial map.
  std::optional<DisparityRange> range{};
  int surface_radius = 7;  ///< In pixels, from 1 to 7.
};

struct DisparityExtras {
  /// A map to refine in place of the sweep, with a value for each pixel or for each tile. Values that are
  /// missing or outside the range are no match.
  const ImageSource* initial = nullptr;
  double initial_scale = 1;  ///< From its values to pixels.
  /// If not empty, a sink for each colour of the merged image, in float32.
  std::vector<ImageSink*> fused{};
  /// If not empty, a sink for each of baselines(). It receives float32: each tile's correlation surface at
  /// its final disparity, laid side by side as the tiles are.
  std::vector<ImageSink*> surfaces{};
  Progress progress{};
};

/// Pairs of cameras whose offsets differ by the same vector.
struct Baseline {
  Offset vector;  ///< The second's offset less the first's.
  std::vector<ShotPair> pairs;
};

[[nodiscard]] std::vector<Baseline> baselines(std::span<const Camera> cameras);

struct DisparitySummary {
  Index matched = 0;  ///< Tiles.
  /// Of the matched tiles; NaN if there is none.
  double least = 0;
  double median = 0;
  double most = 0;
  double median_confidence = 0;
  Index out_of_range = 0;  ///< Tiles that are NaN because they matched just beyond the range.
  Index kept = 0;          ///< Tiles that keep their initial value, with a confidence of 0.
  Device device;           ///< Never automatic.
  int threads = 0;
  double seconds = 0;
};

struct DisparityResult {
  Size tiles;
  std::vector<float> disparity;   ///< Row by row; NaN where there is no match.
  std::vector<float> confidence;  ///< From 0, where there is no match, to 1 for identical, sharp tiles.
  DisparitySummary summary;

  /// In the unit of `baseline`, the length of an offset of 1; NaN unless the disparity is above 0. The focal
  /// length is in pixels.
  [[nodiscard]] std::vector<float> depth(double focal_length, double baseline) const;
};

namespace lapped {
class Session;
}

/// Measures any number of scenes, one at a time, and keeps its buffers.
class DisparityPlan {
 public:
  /// Throws OptionError if an option is out of range or the device does not exist.
  explicit DisparityPlan(const DisparityOptions& options, const Execution& execution = {});
  ~DisparityPlan();
  DisparityPlan(DisparityPlan&&) noexcept;
  DisparityPlan& operator=(DisparityPlan&&) noexcept;

  /// Takes 2 to 16 cameras with images of one size. A scene in which nothing matches is no error.
  [[nodiscard]] DisparityResult run(std::span<const Camera> cameras, const DisparityExtras& extras = {});

 private:
  DisparityOptions options_;
  std::unique_ptr<lapped::Session> session_;
};

}  // namespace subpix
