// The annotation of a Sentinel-1 measurement.
#include <cmath>

#include "fuzz/targets.h"
#include "io/formats/sentinel1_annotation.h"
#include "subpix/error.h"

namespace subpix::fuzz {

void annotation(std::string_view input) {
  constexpr Size kImage{6, 4};
  const auto swath = io::parse_sentinel1_annotation(input, "a.xml", kImage);
  if (!swath) throw InputError("describes no bursts of this image");
  promise(swath->bursts.back().end_row() == kImage.rows, "the bursts cover the image");
  for (const Burst& burst : swath->bursts) {
    promise(std::isfinite(burst.centroid_at({0, 1})), "a burst's centroid is finite");
    for (const ColumnSpan valid : burst.valid)
      promise(valid.first >= 0 && valid.end <= kImage.cols, "valid samples lie in the image");
  }
}

}  // namespace subpix::fuzz
