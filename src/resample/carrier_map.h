// The carrier of a whole complex image, from the data alone.
#pragma once

#include <vector>

#include "resample/setup.h"

namespace subpix::resample {

/// Returns a carrier for each of dsp's carrier cells, row by row, or none if the image is at baseband.
///
/// Each cell fixes its frequencies only modulo one cycle, and neighbours that chose differently would leave a
/// jump in the output's phase. So the frequencies are unwrapped over the image, then centred on zero: a chirp
/// burst by burst, which is right for whole TOPS bursts.
[[nodiscard]] std::vector<CarrierCell> map_carriers(const ImageSource& image);

}  // namespace subpix::resample
