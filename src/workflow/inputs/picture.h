// All the bands of an image that are to be resampled.
#pragma once

#include <memory>
#include <vector>

#include "subpix/io/image_file.h"
#include "workflow/inputs/images.h"

namespace subpix::workflow {

class Picture {
 public:
  /// `opened` is `input` as open_image() gives it, and must outlive this. Without `all_bands` it is the only
  /// band.
  Picture(const io::Input& input, const io::Raster& opened, const ImageOptions& image, bool all_bands);

  [[nodiscard]] const std::vector<const io::Raster*>& bands() const { return bands_; }

  /// Returns the header of the picture once it is resampled onto `grid`.
  [[nodiscard]] io::ImageHeader header(const io::Frame& grid) const;

 private:
  std::vector<std::unique_ptr<io::Raster>> others_;
  std::vector<const io::Raster*> bands_;
};

}  // namespace subpix::workflow
