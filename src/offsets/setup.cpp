#include "offsets/setup.h"

#include "offsets/refine/coherent.h"
#include "offsets/refine/shape.h"

namespace subpix::offsets {

dsp::SignalModel fine_model(bool moduli) {
  // At half-pixel lags, real images fill half of the band, and the intensity of speckle 0.8 of it, tapering.
  // Both kernels are exact for a parabola, so that broad peaks are not drawn toward the samples.
  return moduli ? dsp::SignalModel{dsp::Spectrum::triangular, 0.84, 2}
                : dsp::SignalModel{dsp::Spectrum::flat, 0.54, 4};
}

ShapeKernel shape_kernel(const dsp::SignalModel& model) {
  float coefficients[ShapeKernel::kTerms][ShapeKernel::kTaps];
  dsp::fill_table(coefficients,
                  dsp::least_squares_polynomials(model, ShapeKernel::kTaps, ShapeKernel::kTerms, 0.5));
  ShapeKernel kernel{};
  for (int tap = 0; tap < ShapeKernel::kTaps / 2; ++tap) {
    for (int power = 0; power < ShapeKernel::kTerms; ++power) {
      kernel.value[tap][power] = coefficients[power][tap];
      if (power > 0) kernel.slope[tap][power - 1] = static_cast<float>(power) * coefficients[power][tap];
    }
  }
  return kernel;
}

DeformKernel deform_kernel(const dsp::SignalModel& model) {
  constexpr int kTaps = DeformKernel::kTaps;
  std::vector<double> positions(DeformKernel::kPhases);
  for (int k = 0; k < DeformKernel::kPhases; ++k)
    positions[k] = kTaps / 2 - 1 + static_cast<double>(k) / DeformKernel::kPhases;
  DeformKernel kernel{};
  dsp::fill_table(kernel.weight, dsp::least_squares_weights(model, kTaps, positions));
  return kernel;
}

CoherentKernels coherent_kernels() {
  CoherentKernels kernels{.deform = deform_kernel({dsp::Spectrum::flat, 0.8, 0}), .shift = {}};
  dsp::fill_table(kernels.shift,
                  dsp::least_squares_polynomials(kRadarBand, kCoherentTaps, CoherentKernels::kTerms, 0.5));
  return kernels;
}

}  // namespace subpix::offsets
