// One pass of a separable filter.
#pragma once

#include <algorithm>
#include <array>

#include "core/rect.h"

namespace subpix::simulate {

constexpr Index kChunk = 32;  // The filter keeps this many floats in registers.

constexpr Index whole_chunks(Index count) {
  return round_up(count, kChunk);
}

/// `count` is a multiple of kChunk, so every output is rounded the same way wherever a block begins.
template <std::size_t kLength>
void convolve(const float* in, Index stride, const std::array<float, kLength>& taps, Index count,
              float* out) {
  for (Index x = 0; x < count; x += kChunk) {
    std::array<float, kChunk> sum{};
    for (Index k = 0; k < std::ssize(taps); ++k) {
      const float* samples = in + x + k * stride;
#pragma GCC unroll 32
      for (Index i = 0; i < kChunk; ++i) sum[i] += taps[k] * samples[i];
    }
    std::copy(sum.begin(), sum.end(), out + x);
  }
}

}  // namespace subpix::simulate
