// The spectra of small patches.
#pragma once

#include <array>
#include <complex>
#include <span>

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

/// The forward or the inverse transform of a square, in place and without scaling. Its side is a multiple of
/// kMaxLanes.
void transform_square(std::span<std::complex<float>> bins, Index side, bool forward);

}  // namespace subpix::dsp::cpu
