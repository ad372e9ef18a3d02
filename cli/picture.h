// All the bands of an image that are to be resampled.
#pragma once

#include <memory>
#include <vector>

#include "files.h"
#include "subpix/io/image_file.h"

namespace subpix::cli {

class Picture {
 public:
  /// `opened` is `input` as `flags` open it, and must outlive this. Without `all_bands` it is the only one.
  Picture(const io::Input& input, const io::Raster& opened, const ImageFlags& flags, bool all_bands);

  [[nodiscard]] const std::vector<const io::Raster*>& bands() const { return bands_; }

  /// Of the picture once it is resampled onto `grid`.
  [[nodiscard]] io::ImageHeader header(const io::Frame& grid) const;

 private:
  std::vector<std::unique_ptr<io::Raster>> others_;
  std::vector<const io::Raster*> bands_;
};

}  // namespace subpix::cli
