// The power spectrum of a patch along each axis.
#pragma once

#include <array>

#include "dsp/cpu/tile.h"

namespace subpix::dsp::cpu {

inline constexpr Index kSpectrumLength = 128;

/// Bin k is k / kSpectrumLength cycles per pixel.
using PowerSpectrum = std::array<double, kSpectrumLength>;

struct AxisSpectra {
  PowerSpectrum down;
  PowerSpectrum across;
};

/// Sums over the complete lines of a tile no larger than kSpectrumLength, each without its mean and under a
/// Hann window. The carrier is removed first.
[[nodiscard]] AxisSpectra axis_spectra(const Tile& tile, const Carrier& carrier);

}  // namespace subpix::dsp::cpu
