// Images and point-spread functions, as the tile processor takes them.
#pragma once

#include <deque>

#include "core/normalised.h"
#include "subpix/workflow/cameras.h"
#include "workflow/inputs/inputs.h"

namespace subpix::workflow {

/// An image file with its bands open. The tile processor works in floats, so a band that does not suit them
/// reaches it rescaled, and a RestoringSink undoes that in the result.
class ShotFile {
 public:
  /// The bands are rescaled as those of `partner` are, if that suits them.
  ShotFile(const io::Input& input, const ShotOptions& options, const ShotFile* partner = nullptr);

  [[nodiscard]] const io::Frame& frame() const { return opened_->frame(); }
  [[nodiscard]] const Shot& shot() const { return shot_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  /// The bands after red, green and blue, such as near infrared. They are no part of the shot.
  [[nodiscard]] const std::vector<const ImageSource*>& further_bands() const { return further_bands_; }
  /// Returns every band of the file with its own values.
  [[nodiscard]] std::vector<const ImageSource*> original_bands() const {
    return {picture_.bands().begin(), picture_.bands().end()};
  }
  /// Returns the header of the shot's colours and the further bands. It is float32, unless that would lose
  /// the texture of doubles.
  [[nodiscard]] io::ImageHeader header() const;
  /// Returns how a band of that header, counted from 0, was rescaled.
  [[nodiscard]] const Normalised& scale_of(std::size_t band) const { return scales_[shot_.bayer ? 0 : band]; }

 private:
  std::unique_ptr<io::Raster> opened_;
  Picture picture_;
  std::deque<Normalised> scales_;
  Shot shot_;
  std::vector<const ImageSource*> further_bands_;
  std::vector<std::string> warnings_;
};

/// Takes a band's float32 rows from a job, and writes them on the scale of the input and in the output's
/// type.
class RestoringSink final : public ImageSink {
 public:
  RestoringSink(ImageSink& output, const ImageInfo& info, const Normalised& scale)
      : output_(output), info_(info), scale_(scale) {}

  void write(Index first_row, Index rows, const void* samples) override;

 private:
  ImageSink& output_;
  ImageInfo info_;
  const Normalised& scale_;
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

}  // namespace subpix::workflow
