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

/// Sums the power spectra of the rows, and of the columns, that have no missing sample. The tile is no larger
/// than kSpectrumLength. Each line has its mean removed and a Hann window applied. The carrier is removed
/// first.
[[nodiscard]] AxisSpectra axis_spectra(const Tile& tile, const Carrier& carrier);

}  // namespace subpix::dsp::cpu
