// Images and point-spread functions, as the tile processor takes them.
#pragma once

#include <span>

#include "subpix/workflow/cameras.h"
#include "workflow/inputs/inputs.h"

namespace subpix::workflow {

/// An image file with its bands open.
class ShotFile {
 public:
  ShotFile(const io::Input& input, const ShotOptions& options);

  [[nodiscard]] const io::Frame& frame() const { return opened_->frame(); }
  [[nodiscard]] const Shot& shot() const { return shot_; }
  /// The bands after red, green and blue, such as near infrared. They are no part of the shot.
  [[nodiscard]] std::span<const io::Raster* const> further_bands() const;
  /// Returns the header of the shot with all its colours, in float32.
  [[nodiscard]] io::ImageHeader header() const;

 private:
  std::unique_ptr<io::Raster> opened_;
  Picture picture_;
  Shot shot_;
};

class PsfFile {
 public:
  /// Throws InputError, naming the file, unless it holds point-spread functions for an image of these
  /// colours. They belong to the sensor, and so are turned as the image was.
  PsfFile(const io::Input& input, int colours, io::Orientation orientation = io::Orientation::top_left);

  [[nodiscard]] const io::Frame& frame() const { return rasters_.front()->frame(); }
  [[nodiscard]] const std::vector<const ImageSource*>& bands() const { return bands_; }

 private:
  std::vector<std::unique_ptr<io::Raster>> rasters_;
  std::vector<const ImageSource*> bands_;
};

/// Returns a sink for each of the first `count` bands.
[[nodiscard]] std::vector<ImageSink*> sinks_of(io::ImageWriter& writer, std::size_t count);

}  // namespace subpix::workflow
