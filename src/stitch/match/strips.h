// Parts of two tiles in host memory, and their correlation at many shifts.
#pragma once

#include <array>
#include <vector>

#include "dsp/cpu/patch.h"
#include "stitch/layout.h"
#include "subpix/image.h"

namespace subpix::stitch {

/// The pixels of an area, in the coordinates of its tile.
struct Strip {
  /// The values begin as zeros. Kernels may read a vector beyond each row.
  explicit Strip(const Rect& own) : area(own), pitch(dsp::cpu::pitch_for(own.cols)) {
    values.reserve(area.rows * pitch);
  }

  [[nodiscard]] float* at(Index y, Index x) const {
    return values.data() + (y - area.row) * pitch + x - area.col;
  }
  [[nodiscard]] Plane<float> plane() const { return {values.data(), pitch, area}; }

  [[nodiscard]] Strip band_passed(const Rect& part) const;

  Rect area;
  Index pitch;
  Buffer<float> values;
};

[[nodiscard]] Strip read_strip(const ImageSource& tile, const Rect& area);

/// A local maximum of a correlation.
struct Summit {
  Pixel at;
  Offset fraction;
  double height = 0;

  [[nodiscard]] Offset shift() const { return extent({at.row, at.col}) + fraction; }
};

/// The correlation of two band-passed strips at every shift in a box.
class Correlations {
 public:
  Correlations(Strip first, Strip second, const Rect& shifts);

  /// The variance of the second strip.
  [[nodiscard]] double variance() const { return variance_; }

  /// The overlap at a shift, in the second tile.
  [[nodiscard]] Rect shared(Pixel shift) const {
    return overlap(second_.area, moved(first_.area, -shift.row, -shift.col));
  }

  [[nodiscard]] double at(Index down, Index across) const {
    return values_[(down - shifts_.row) * shifts_.cols + across - shifts_.col];
  }

  /// The correlation a fraction of a pixel from a shift, which must not lie on the box's edge.
  [[nodiscard]] double beside(Pixel shift, Offset fraction) const;
  [[nodiscard]] double significance(Pixel shift) const;
  /// Returns the summits that are above zero, the highest first.
  [[nodiscard]] std::vector<Summit> summits() const;

 private:
  /// The slopes and the curvatures around a shift.
  [[nodiscard]] std::array<Offset, 2> parabolas(Pixel shift) const;

  Strip first_;
  Strip second_;
  Rect shifts_;
  std::vector<float> values_;
  double variance_ = 0;
};

}  // namespace subpix::stitch
