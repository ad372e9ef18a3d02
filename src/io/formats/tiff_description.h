// What ImageJ and tifffile write into a TIFF's description.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "subpix/geometry.h"

namespace subpix::io {

[[nodiscard]] inline bool is_imagej(std::string_view description) {
  return description.starts_with("ImageJ=");
}

/// ImageJ's description, which is lines of key=value. The text must outlive this object.
class ImageJDescription {
 public:
  ImageJDescription(std::string_view text, std::string path);

  /// Returns an empty string if the key is absent.
  [[nodiscard]] std::string_view value(std::string_view key) const;
  /// Returns at least 1. Throws InputError if the value is not a whole number.
  [[nodiscard]] Index count(std::string_view key) const;

 private:
  std::map<std::string_view, std::string_view> values_;
  std::string path_;
};

/// Returns how many planes the description gives a file with one directory, whose plane has this many
/// samples. ImageJ writes a large stack so, and tifffile any stack on request. It is a double, so that no
/// count overflows.
[[nodiscard]] double described_planes(const std::string& description, double plane_samples);

}  // namespace subpix::io
