// The spectra of a patch's two images.
#pragma once

#include <complex>
#include <vector>

#include "offsets/survey/patches.h"

namespace subpix::offsets::survey {

using Bins = std::vector<std::complex<float>>;

/// The spectra are square, and lie row by row with the zero frequency first. Each image has lost the plane
/// that fits it best, whose leakage would match at rest, and has unit power after its taper.
struct Spectra {
  int side;
  Bins reference;
  Bins secondary;
  /// The power, on the bins' scale, that the reference's plane would add for each square pixel of its
  /// variance down and across.
  dsp::Vector slope_power;

  /// The frequency of a bin along one axis, in cycles per pixel from -1/2 to 1/2.
  [[nodiscard]] float frequency(int k) const {
    return static_cast<float>(2 * k < side ? k : k - side) / static_cast<float>(side);
  }
  [[nodiscard]] dsp::Vector frequencies(int bin) const {
    return {frequency(bin / side), frequency(bin % side)};
  }
  /// The spectrum of the correlation, which peaks at the offset.
  [[nodiscard]] std::complex<float> cross(int bin) const {
    const std::complex<float> a = reference[bin];
    const std::complex<float> b = secondary[bin];
    return {a.real() * b.real() + a.imag() * b.imag(), a.real() * b.imag() - a.imag() * b.real()};
  }
};

/// Transforms two images of one size, which are padded to `side`. A cosine tapers this share of each, and
/// each also fades toward its gaps, whose edges would otherwise match. The secondary's taper is moved by
/// `offset`, so that both lie on the same ground.
[[nodiscard]] Spectra spectra_of(const Pixels& reference, const Pixels& secondary, int side, float tapered,
                                 dsp::Vector offset = {});

}  // namespace subpix::offsets::survey
