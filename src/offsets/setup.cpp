#include "offsets/setup.h"

namespace subpix::offsets {

Setup set_up(const OffsetsOptions& options, const ImageInfo& reference, const ImageInfo& secondary,
             const Strategy& strategy) {
  const bool moduli = is_complex(reference.type) || is_complex(secondary.type);
  // At half-pixel lags, real images fill half of the band, and the intensity of speckle 0.8 of it, tapering.
  // Both kernels are exact for a parabola, so that broad peaks are not drawn toward the samples.
  const dsp::SignalModel surface = moduli ? dsp::SignalModel{dsp::Spectrum::triangular, 0.84, 2}
                                          : dsp::SignalModel{dsp::Spectrum::flat, 0.54, 4};
  return {options.window, options.search,     secondary.size,       options.origin_shift,
          strategy,       options.thresholds, half_sample_filter(), dsp::peak_kernel(surface),
          moduli};
}

}  // namespace subpix::offsets
