// Disparity and depth from a stereo pair or a camera array, for each tile or for each pixel. See
// docs/disparity.md.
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

/// A pinhole camera with Brown's distortion, in OpenCV's terms. A ray is the point at which it meets the
/// plane z = 1, with y as its row and x as its column.
struct Lens {
  Offset focal_length;  ///< fy and fx, in pixels.
  Point principal_point;
  std::array<double, 12> distortion{};  ///< k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3 and s4.

  [[nodiscard]] Point pixel_of(Point ray) const;
  /// Returns NaN if no ray reaches the pixel.
  [[nodiscard]] Point ray_of(Point pixel) const;
};

/// A point X of the left camera's frame is rotation X + translation in the right one's. The axes are x to the
/// right, y down and z forward.
struct StereoCalibration {
  Lens left;
  Lens right;
  std::array<double, 9> rotation{1, 0, 0, 0, 1, 0, 0, 0, 1};  ///< Row by row.
  std::array<double, 3> translation{};                        ///< Depths have this unit.
};

struct DisparityOptions {
  /// The disparities to accept. By default they are found from the images.
  std::optional<DisparityRange> range{};
  int surface_radius = 7;  ///< The radius of the correlation surfaces that are written, from 1 to 7 pixels.
  int step = kTileStride;  ///< The side of a cell of the result: 8 for a tile, or 1 for a pixel.
  /// Whether a cell with no match takes the further of the nearest values along the baseline, unless it
  /// matched faintly. Its confidence stays 0.
  bool fill = false;
  /// If set, a pair is rectified by it, and the cameras' offsets are ignored. The result still lies on the
  /// left image's grid, and has depths. Its disparities are in rectified pixels.
  std::optional<StereoCalibration> calibration{};
};

struct DisparityExtras {
  /// A map to refine in place of matching, with a value for each pixel or for each tile. Values that are
  /// missing or outside the range are no match. It needs a step of 8.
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

/// What a run found in its images, and allowed for.
struct SceneSurvey {
  /// The disparities that were searched. There are none with an initial map, or if nothing suggested any.
  std::optional<DisparityRange> searched{};
  /// How far below its place the second image of a pair lay, at the least and at the most, in pixels. It is
  /// not set if that was too little to remove.
  std::optional<std::array<double, 2>> misalignment{};
  int reduction = 1;        ///< How many times smaller the images were matched, for noise, memory or range.
  Index hot_pixels = 0;     ///< The number of hot or dead pixels that were mended, in all images.
  Index margin_pixels = 0;  ///< The number of pixels of blank margins that were left out, in all images.
  bool mosaic = false;      ///< Whether an image was found to be a raw mosaic, though not given as one.
  bool fixed_pattern = false;  ///< Whether the images share a pattern that does not move with the scene.
  /// The detail that was lost with the blocks of compressed images, in 256ths of their range of brightness.
  /// JPEG gives about 4 at a quality of 75, and 10 at 40. It is 0 if no blocks were found.
  double blocking = 0;
};

struct DisparitySummary {
  Index matched = 0;  ///< The number of cells that matched.
  /// These four describe the matched cells, and are NaN if there is none.
  double least = 0;
  double median = 0;
  double most = 0;
  double median_confidence = 0;
  Index out_of_range = 0;  ///< The number of cells that have no match because it lay beyond the range.
  Index kept = 0;          ///< The number of cells that keep their initial value, with a confidence of 0.
  Device device;           ///< The device that ran the job, which is never `automatic`.
  int threads = 0;
  double seconds = 0;
  Index ambiguous = 0;  ///< About the number of cells that have no match because a pattern repeats there.
  Index filled = 0;     ///< The number of cells that were filled in, with a confidence of 0.
  SceneSurvey survey{};
  Index blank =
      0;  ///< About the number of cells that have no match because they lie in a blank region, such as a sky.
};

struct DisparityResult {
  Size tiles;                    ///< The rows and columns of cells, which with a step of 1 are the pixels.
  std::vector<float> disparity;  ///< Each cell's disparity, row by row, or NaN where there is no match.
  /// The confidence of each cell's tile: 0 where nothing was measured, and 1 for identical, sharp tiles.
  std::vector<float> confidence;
  DisparitySummary summary;
  /// With a calibration, each cell's z in the left camera's frame, or NaN. Otherwise it is empty.
  std::vector<float> depths{};

  /// Returns each cell's depth in a rectified rig, or NaN unless its disparity is above 0. `focal_length` is
  /// in pixels. `baseline` is the length of an offset of 1, and the depths are in its unit.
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
