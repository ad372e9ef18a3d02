// What resampling learns from an image alone: its carrier, and the bandwidth of the optimal kernel.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "resample/setup.h"

namespace subpix::resample {

/// Returns a carrier for each of dsp's carrier cells, row by row, or none if the image is at baseband.
///
/// Each cell fixes its frequencies only modulo one cycle, and neighbours that chose differently would leave a
/// jump in the output's phase. So the frequencies are unwrapped over the image, then centred on zero.
[[nodiscard]] std::vector<CarrierCell> map_carriers(const ImageSource& image);

/// Returns the same cells for a swath that has bursts or a table, and one more row of them. The frequencies
/// across are those of `found`, or zero if it is empty.
[[nodiscard]] std::vector<CarrierCell> swath_carriers(const Swath& swath, Size image,
                                                      std::span<const CarrierCell> found);

/// `carrier` gives the carrier at a pixel of a complex image, and is called from several threads.
[[nodiscard]] Offset best_bandwidth(const ImageSource& image, int taps,
                                    const std::function<LocalCarrier<double>(Pixel)>& carrier);

}  // namespace subpix::resample
