// The scale on which correlations are compared.
#pragma once

#include <cmath>

#include "core/portable.h"

namespace subpix::dsp {

/// Fisher's z: a correlation on a scale where its scatter is one over the root of the independent samples.
SUBPIX_HD float fisher(float correlation) {
  constexpr float kHighest = 0.99999F;  // Any nearer to 1, the difference is rounding.
  return std::atanh(clamped(correlation, 0.0F, kHighest));
}

}  // namespace subpix::dsp
