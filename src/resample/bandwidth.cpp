#include "resample/estimates.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/parallel.h"
#include "core/rect.h"
#include "dsp/cpu/spectrum.h"
#include "dsp/kernels.h"

namespace subpix::resample {
namespace {

using dsp::cpu::kSpectrumLength;
using dsp::cpu::PowerSpectrum;

constexpr Index kPatchesPerSide = 4;

/// The bandwidth whose kernel errs least on this spectrum. A bandwidth below the signal's is the better
/// choice where little power lies above it, and so no threshold has to say where the spectrum ends.
double least_error(const PowerSpectrum& power, int taps) {
  if (!(std::accumulate(power.begin(), power.end(), 0.0) > 0)) return Kernel::kUsualBandwidth;
  const std::vector<double> positions{taps / 2 - 0.5, taps / 2 - 0.75};

  // The error is a quadratic form in the weights, whose terms are the autocorrelation at quarter pixels.
  std::vector<double> correlation(4 * taps);
  for (Index bin = 0; bin < kSpectrumLength; ++bin) {
    const double cycles = static_cast<double>(std::min(bin, kSpectrumLength - bin)) / kSpectrumLength;
    const std::complex<double> turn = std::polar(1.0, std::numbers::pi * cycles / 2);
    std::complex<double> term = power[bin];
    for (double& sum : correlation) sum += std::exchange(term, term * turn).real();
  }
  const auto at = [&](double lag) { return correlation[std::lround(4 * std::abs(lag))]; };

  std::pair best{std::numeric_limits<double>::infinity(), Kernel::kUsualBandwidth};
  for (int percent = 50; percent <= 96; percent += 2) {
    const double bandwidth = percent / 100.0;
    const std::vector<double> weights =
        dsp::least_squares_weights({dsp::Spectrum::flat, bandwidth, 0}, taps, positions);
    double error = 0;
    for (std::size_t p = 0; p < positions.size(); ++p) {
      const double* w = &weights[p * taps];
      for (int k = 0; k < taps; ++k) {
        error -= 2 * w[k] * at(k - positions[p]);
        for (int m = 0; m < taps; ++m) error += w[k] * w[m] * correlation[4 * std::abs(k - m)];
      }
    }
    best = std::min(best, {error, bandwidth});
  }
  return best.second;
}

}  // namespace

Offset best_bandwidth(const ImageSource& image, int taps,
                      const std::function<LocalCarrier<double>(Pixel)>& carrier) {
  const Size size = image.info().size;
  const Size patch{std::min(size.rows, kSpectrumLength), std::min(size.cols, kSpectrumLength)};
  const Size count{std::min(kPatchesPerSide, ceil_div(size.rows, patch.rows)),
                   std::min(kPatchesPerSide, ceil_div(size.cols, patch.cols))};
  std::vector<dsp::cpu::AxisSpectra> spectra(count.area());
  // Patches are taken in order down the image, which is how compressed files are cheapest to read.
  std::atomic<Index> next = 0;
  parallel_for(count.area(), [&](Index /*turn*/) {
    const auto [i, j] = std::div(next++, count.cols);
    const Rect area{(2 * i + 1) * (size.rows - patch.rows) / (2 * count.rows),
                    (2 * j + 1) * (size.cols - patch.cols) / (2 * count.cols), patch.rows, patch.cols};
    dsp::cpu::Tile tile;
    tile.load(image, area);
    const Pixel centre{area.row + area.rows / 2, area.col + area.cols / 2};
    const LocalCarrier<double> local = tile.complex() ? carrier(centre) : LocalCarrier<double>{};
    spectra[i * count.cols + j] = dsp::cpu::axis_spectra(
        tile, {centre, static_cast<float>(std::remainder(local.down, 1)), static_cast<float>(local.rate),
               static_cast<float>(std::remainder(local.across, 1))});
  });

  // Each patch counts the same, so that one bright target does not decide.
  const auto choose = [&](PowerSpectrum dsp::cpu::AxisSpectra::*axis) {
    PowerSpectrum all{};
    for (const dsp::cpu::AxisSpectra& each : spectra) {
      const PowerSpectrum& own = each.*axis;
      const double total = std::accumulate(own.begin(), own.end(), 0.0);
      for (Index bin = 0; total > 0 && std::isfinite(total) && bin < kSpectrumLength; ++bin)
        all[bin] += own[bin] / total;
    }
    return least_error(all, taps);
  };
  return {choose(&dsp::cpu::AxisSpectra::down), choose(&dsp::cpu::AxisSpectra::across)};
}

}  // namespace subpix::resample
