// How a cross-power spectrum is normalised.
#pragma once

namespace subpix::dsp {

template <class Real>
struct Whitening {
  /// Divides by the root of the modulus, not by the modulus as phase correlation does. That still tames
  /// periodic patterns and stripes, but gives little say to bins that hold only noise.
  bool half = false;
  /// A bin no larger than this in either image's spectrum is rounding, and counts as zero.
  Real first_floor = 0;
  Real second_floor = 0;
};

}  // namespace subpix::dsp
