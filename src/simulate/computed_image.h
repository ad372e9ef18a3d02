// An image whose pixels are computed as they are read.
#pragma once

#include <algorithm>

#include "subpix/image.h"

namespace subpix::simulate {

class ComputedImage : public ImageSource {
 public:
  /// A read is computed in blocks no larger than `block`, so that the scratch of each fits the cache.
  ComputedImage(Size size, SampleType type, Size block) : info_{size, type, std::nullopt}, block_(block) {}

  [[nodiscard]] const ImageInfo& info() const final { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const final {
    for (Index y = 0; y < area.rows; y += block_.rows) {
      for (Index x = 0; x < area.cols; x += block_.cols) {
        read_block({area.row + y, area.col + x, std::min(block_.rows, area.rows - y),
                    std::min(block_.cols, area.cols - x)},
                   static_cast<char*>(out) + y * row_bytes + x * sample_bytes(info_.type), row_bytes);
      }
    }
  }

 private:
  virtual void read_block(const Rect& area, char* out, Index row_bytes) const = 0;

  ImageInfo info_;
  Size block_;
};

}  // namespace subpix::simulate
