// The JSON file that describes a camera array. Link subpix::io.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::io {

struct RigFile {
  struct Camera {
    Offset offset;
    /// The file of the camera's point-spread function, as it opens from the working directory, or empty for
    /// none.
    std::string psf{};
  };

  std::vector<Camera> cameras;
  /// The focal length is in pixels. It and the baseline are both set, or neither is.
  std::optional<double> focal_length{};
  std::optional<double> baseline{};  ///< The length of an offset of 1, in any unit.
  std::vector<std::string> warnings{};
};

/// Throws InputError, naming the file and the place in it.
[[nodiscard]] RigFile read_rig(const std::string& path);

}  // namespace subpix::io
