// Removes blur and colour fringing that vary over the frame, and demosaics. See docs/correction.md.
#pragma once

#include "subpix/lapped.h"

namespace subpix {

struct CorrectOptions {
  /// Rasters of point-spread functions, as KernelGrid::from_psfs takes them. They replace the shot's kernels.
  std::vector<const ImageSource*> psfs{};
  /// The ratio of noise to signal power at one radian a pixel; less sharpens more. By default it is measured.
  std::optional<double> noise{};
};

struct CorrectSummary {
  double noise = 0;   ///< The noise ratio that was used, or NaN without point-spread functions.
  Size nodes;         ///< The rows and columns of the kernels' grid.
  Index missing = 0;  ///< The number of pixels of the first colour that are NaN.
  Device device;      ///< The device that ran the job, which is never `automatic`.
  int threads = 0;
  double seconds = 0;
};

namespace lapped {
class Session;
}

/// Corrects any number of images, one at a time, and keeps its buffers.
class CorrectPlan {
 public:
  /// Throws OptionError if an option is out of range or the device does not exist.
  explicit CorrectPlan(CorrectOptions options = {}, const Execution& execution = {});
  ~CorrectPlan();
  CorrectPlan(CorrectPlan&&) noexcept;
  CorrectPlan& operator=(CorrectPlan&&) noexcept;

  /// Corrects `shot` into `out`, which has a sink for each colour. The sinks receive float32.
  CorrectSummary run(const Shot& shot, std::span<ImageSink* const> out, const Progress& progress = {});

 private:
  CorrectOptions options_;
  std::unique_ptr<lapped::Session> session_;
};

}  // namespace subpix
