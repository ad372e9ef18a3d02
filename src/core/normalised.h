// Brings an image within what single precision can correlate.
#pragma once

#include <optional>

#include "subpix/image.h"

namespace subpix {

/// Kernels work in floats, which lose a faint texture on a large pedestal, and in which the squares of very
/// large or small samples overflow or vanish. This class looks at a few patches of an image. If the image is
/// at such a risk, image() subtracts a pedestal from it and multiplies it by a power of two, which changes no
/// offset, carrier or spectrum.
class Normalised final : private ImageSource {
 public:
  /// `source` must outlive this object. It gets the same pedestal and gain as `partner`, if those suit it.
  explicit Normalised(const ImageSource& source, const Normalised* partner = nullptr, int threads = 1);

  /// The image to correlate, which is the source itself if that needs no change.
  [[nodiscard]] const ImageSource& image() const { return change_ ? *this : source_; }

  /// Converts a value of image() back to the source's scale.
  [[nodiscard]] double original(double value) const {
    return change_ ? value / change_->gain + change_->pedestal : value;
  }

 private:
  struct Change {
    double pedestal = 0;
    double gain = 1;
  };

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  void read(const Rect& area, void* out, Index row_bytes) const override;
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return source_.rows_at_once(); }

  const ImageSource& source_;
  ImageInfo info_;
  std::optional<Change> change_;
};

}  // namespace subpix
