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
    std::string psf{};  ///< A path that opens from the working directory; empty for none.
  };

  std::vector<Camera> cameras;
  std::optional<double> focal_length{};  ///< In pixels. Both of these are set, or neither.
  std::optional<double> baseline{};      ///< The length of an offset of 1, in any unit.
  std::vector<std::string> warnings{};
};

/// Throws InputError, naming the file and the place in it.
[[nodiscard]] RigFile read_rig(const std::string& path);

}  // namespace subpix::io
