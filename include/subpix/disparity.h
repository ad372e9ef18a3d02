// Disparity for each tile of a rectified camera array. See docs/disparity.md.
#pragma once

#include "subpix/lapped.h"

namespace subpix {

inline constexpr int kMostCameras = 16;

struct Camera {
  Shot shot;
  /// The camera's position, in baselines. At disparity d, a point p of the result appears in this camera at p
  /// - d offset.
  Offset offset{};
  /// Rasters of point-spread functions, as KernelGrid::from_psfs takes them. They replace the shot's kernels.
  std::vector<const ImageSource*> psfs{};
  /// Where each tile lies in this camera at disparity 0, if not at tile_centres(): this undoes lens
  /// distortion or imperfect rectification.
  std::span<const Point> centres{};
  /// Bands beyond the shot's, such as near infrared. They are merged, but neither matched nor sharpened.
  std::vector<const ImageSource*> further_bands{};
};

/// Disparities are in pixels for an offset of one baseline.
struct DisparityRange {
  double least = 0;
  double most = 0;
};

struct DisparityOptions {
  /// The disparities to search. They are needed unless there is an initial map.
  std::optional<DisparityRange> range{};
  int surface_radius = 7;  ///< The radius of the correlation surfaces that are written, from 1 to 7 pixels.
};

struct DisparityExtras {
  /// A map to refine in place of the sweep, with a value for each pixel or for each tile. Values that are
  /// missing or outside the range are no match.
  const ImageSource* initial = nullptr;
  double initial_scale = 1;  ///< The factor that turns the initial map's values into pixels.
  /// A sink for each colour of the merged image, which is float32. Without any, no image is merged.
  std::vector<ImageSink*> fused{};
  /// A sink for each of baselines(), or none. Each receives float32: every tile's correlation surface at its
  /// final disparity, laid side by side as the tiles are.
  std::vector<ImageSink*> surfaces{};
  Progress progress{};
  /// A sink for each further band to merge, which is float32. A band comes from the cameras that have it.
  std::vector<ImageSink*> further_fused{};
};

/// Pairs of cameras whose offsets differ by the same vector.
struct Baseline {
  Offset vector;  ///< The second camera's offset less the first's.
  std::vector<ShotPair> pairs;
};

[[nodiscard]] std::vector<Baseline> baselines(std::span<const Camera> cameras);

struct DisparitySummary {
  Index matched = 0;  ///< The number of tiles that matched.
  /// These four describe the matched tiles, and are NaN if there is none.
  double least = 0;
  double median = 0;
  double most = 0;
  double median_confidence = 0;
  Index out_of_range = 0;  ///< The number of tiles that are NaN because they matched just beyond the range.
  Index kept = 0;          ///< The number of tiles that keep their initial value, with a confidence of 0.
  Device device;           ///< The device that ran the job, which is never `automatic`.
  int threads = 0;
  double seconds = 0;
};

struct DisparityResult {
  Size tiles;
  std::vector<float> disparity;  ///< Each tile's disparity, row by row, or NaN where there is no match.
  /// Each tile's confidence: 0 where there is no match, and 1 for identical, sharp tiles.
  std::vector<float> confidence;
  DisparitySummary summary;

  /// Returns each tile's depth, or NaN unless its disparity is above 0. `focal_length` is in pixels.
  /// `baseline` is the length of an offset of 1, and the depths are in its unit.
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
