#include "dsp/fft.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "subpix/error.h"

namespace subpix::dsp {

Index smooth_length(Index length) {
  for (length = std::max<Index>(length, 2);; ++length) {
    Index rest = length;
    for (const Index prime : {2, 3, 5}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return length;
  }
}

template <class Real>
FftPlan<Real>::FftPlan(Index length) : length_(length) {
  if (smooth_length(length) != length) throw InputError(fmt::format("no FFT of length {}", length));
  Index done = 1;
  for (const int radix : {4, 5, 3, 2}) {
    while (length / done % radix == 0) {
      FftPass<Real> pass{radix, done, length / done / radix, {}};
      for (Index frequency = 0; frequency < done; ++frequency) {
        for (int k = 1; k < radix; ++k) {
          const double angle =
              -2 * std::numbers::pi * static_cast<double>(frequency * k) / static_cast<double>(done * radix);
          pass.twiddles.push_back({static_cast<Real>(std::cos(angle)), static_cast<Real>(std::sin(angle))});
        }
      }
      passes_.push_back(std::move(pass));
      done *= radix;
    }
  }
}

template class FftPlan<float>;
template class FftPlan<double>;

}  // namespace subpix::dsp
