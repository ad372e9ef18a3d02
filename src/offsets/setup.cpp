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
  constexpr int kTaps = ShapeKernel::kTaps;
  const std::vector<double> rows = dsp::least_squares_polynomials(model, kTaps, ShapeKernel::kTerms, 0.5);
  ShapeKernel kernel{};
  for (std::size_t k = 0; k < rows.size(); ++k)
    kernel.coefficient[k / kTaps][k % kTaps] = static_cast<float>(rows[k]);
  return kernel;
}

DeformKernel deform_kernel(const dsp::SignalModel& model) {
  constexpr int kTaps = DeformKernel::kTaps;
  std::vector<double> positions(DeformKernel::kPhases);
  for (int k = 0; k < DeformKernel::kPhases; ++k)
    positions[k] = kTaps / 2 - 1 + static_cast<double>(k) / DeformKernel::kPhases;
  const std::vector<double> weights = dsp::least_squares_weights(model, kTaps, positions);
  DeformKernel kernel{};
  for (std::size_t k = 0; k < weights.size(); ++k)
    kernel.weight[k / kTaps][k % kTaps] = static_cast<float>(weights[k]);
  return kernel;
}

CoherentKernels coherent_kernels() {
  CoherentKernels kernels{.deform = deform_kernel({dsp::Spectrum::flat, 0.8, 0}), .shift = {}};
  const std::vector<double> rows =
      dsp::least_squares_polynomials(kRadarBand, kCoherentTaps, CoherentKernels::kTerms, 0.5);
  for (std::size_t k = 0; k < rows.size(); ++k)
    kernels.shift[k / kCoherentTaps][k % kCoherentTaps] = static_cast<float>(rows[k]);
  return kernels;
}

}  // namespace subpix::offsets
