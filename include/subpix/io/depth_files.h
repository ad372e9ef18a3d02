// The files of stereo vision: calibrations, Middlebury's disparity maps, and point clouds. Link subpix::io.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "subpix/disparity.h"
#include "subpix/io/output.h"

namespace subpix::io {

struct CalibrationFile {
  StereoCalibration calibration;
  std::optional<DisparityRange> range{};  ///< The bounds that Middlebury's `ndisp` gives.
};

/// Reads Middlebury's calib.txt, or a stereo calibration in OpenCV's YAML. Throws InputError, naming the
/// file, if it is neither, or was made for images of another size than `image`.
[[nodiscard]] CalibrationFile read_calibration(const std::string& path, Size image);

enum class DepthFormat : std::uint8_t { pfm, ply };

/// Returns the format that an output's name promises, if it is one of these.
[[nodiscard]] std::optional<DepthFormat> depth_format(const Output& output);

/// A depth for each pixel of a camera.
struct PointCloud {
  Size size;
  std::span<const float> depths;  ///< A pixel whose depth is NaN has no point.
  Lens lens;
  /// Pixels whose confidence is 0 were not measured. It is written as each point's `confidence`.
  std::span<const float> confidences;
  /// The points' grey, or their red, green and blue, or nothing. Any but bytes are scaled to fit them.
  std::vector<const ImageSource*> colours{};
};

class StagedFile;

/// Writes one file, which takes its name only in commit().
class DepthWriter {
 public:
  /// Throws InputError if the file cannot be created, or exists and `overwrite` is false.
  DepthWriter(const Output& output, bool overwrite);
  ~DepthWriter();

  /// Writes a PFM, in which NaN becomes infinity.
  void write_pfm(std::span<const float> values, Size size);
  /// Writes a binary PLY, in the camera's frame.
  void write_ply(const PointCloud& cloud);
  void commit();

 private:
  std::unique_ptr<StagedFile> staged_;
};

}  // namespace subpix::io
