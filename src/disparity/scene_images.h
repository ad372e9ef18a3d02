// The cameras' images as matching takes them.
#pragma once

#include <deque>
#include <memory>

#include "core/normalised.h"
#include "disparity/camera_array.h"
#include "disparity/conditioning/luminance.h"

namespace subpix::disparity {

/// Returns how many times smaller the pictures are that seed the tiles, and takes their memory from the
/// workspace's. Only too little memory makes that depend on anything but the cameras.
[[nodiscard]] int reduce_to_fit(Workspace& workspace, Size frame, std::span<const Camera> cameras);

[[nodiscard]] bool has_kernels(std::span<const Camera> cameras);

/// If `factor` is above 1, the pixels are matched in pictures that many times smaller, and the tiles are then
/// refined in the images themselves, a strip at a time.
class SceneImages {
 public:
  SceneImages(Workspace& workspace, Device device, std::span<const Camera> cameras, int factor, Watch& watch);

  /// The cameras, with bands that suit single precision.
  [[nodiscard]] const std::vector<Camera>& scaled() const { return scaled_; }
  /// The cameras as the scene has them. Their offsets shrink with the pictures, so a disparity keeps its
  /// value.
  [[nodiscard]] const std::vector<Camera>& reduced() const { return reduced_; }

  /// Reads and conditions each camera's picture. What was found goes to `survey`.
  [[nodiscard]] std::vector<dense::Picture> pictures(SceneSurvey& survey);
  /// A camera's luminance at its full size, once the pictures have been read at a reduced one.
  [[nodiscard]] const ImageSource& luminance(std::size_t camera) const { return *mended_[camera]; }

 private:
  void reduce(Camera& camera);
  [[nodiscard]] std::vector<dense::Picture> reduced_pictures(SceneSurvey& survey);
  /// Returns each camera's luminance, sharpened by any kernels that it has.
  [[nodiscard]] std::vector<dense::Picture> whole_pictures(SceneSurvey& survey);

  Workspace& workspace_;
  Device device_;
  int factor_;
  Watch& watch_;
  Size size_;
  Size tiles_;
  std::deque<Normalised> bands_;
  std::deque<std::vector<Point>> centres_;
  std::vector<Camera> scaled_;
  std::vector<Camera> reduced_;
  std::vector<std::unique_ptr<MendedLuminance>> mended_;
};

}  // namespace subpix::disparity
