#include "disparity/conditioning/mosaic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/median.h"
#include "core/parallel.h"

namespace subpix::disparity {

using dense::Picture;

bool looks_like_mosaic(const Picture& picture) {
  constexpr double kSteady = 0.5;  // Texture gives about 0.1, and a plain colour 1.
  std::array<std::vector<double>, 3> steadiness;
  const Index pitch = picture.plane().pitch;
  each_block(picture.size(), [&](Pixel first) {
    std::array<float, 3> sums{};
    std::array<float, 3> squares{};
    for (Index k = 0; k < kBlock * kBlock / 4; ++k) {
      const float* own = picture.row(first.row + k / (kBlock / 2) * 2) + first.col + k % (kBlock / 2) * 2;
      // Second differences are blind to a gradient.
      const std::array<float, 3> ripples{
          own[-1] - 2 * own[0] + own[1] + own[pitch - 1] - 2 * own[pitch] + own[pitch + 1],
          own[-pitch] - 2 * own[0] + own[pitch] + own[1 - pitch] - 2 * own[1] + own[1 + pitch],
          own[0] - own[1] - own[pitch] + own[pitch + 1]};
      for (int i = 0; i < 3; ++i) {
        sums[i] += ripples[i];
        squares[i] += ripples[i] * ripples[i];
      }
    }
    for (int i = 0; i < 3; ++i) {
      if (squares[i] > 0)
        steadiness[i].push_back(std::abs(sums[i]) / std::sqrt(squares[i] * kBlock * kBlock / 4));
    }
  });
  return std::ranges::any_of(
      steadiness, [](std::vector<double>& own) { return own.size() >= 4 && median(own) > kSteady; });
}

MosaicBalance balance_of(const Picture& raw) {
  MosaicBalance balance{};
  parallel_each(4, [&](Index site) {
    const PictureLevels own = levels_of(raw, 2, {site / 2, site % 2});
    balance.gains[site] = 1 / (own.texture > 0 ? own.texture : 1);
    balance.middles[site] = own.middle;
  });
  return balance;
}

Picture mosaic_luminance(const Picture& raw, const MosaicBalance& balance) {
  const Size size = raw.size();
  // Rows of gains and middles let the loop below take whole vectors.
  std::vector<float> gains(2 * size.cols);
  std::vector<float> middles(2 * size.cols);
  for (Index k = 0; k < 2 * size.cols; ++k) {
    const Index site = k / size.cols * 2 + k % size.cols % 2;
    gains[k] = balance.gains[site];
    middles[k] = balance.middles[site];
  }
  Picture luminance(size);
  parallel_runs(size.rows, [&](Index first, Index end) {
    std::vector<float> padded(size.cols + 2);
    float* sums = &padded[1];
    for (Index row = first; row < end; ++row) {
      std::ranges::fill(padded, 0);
      for (const Index down : {-1, 0, 1}) {
        const Index y = mirrored_site(row + down, size.rows);
        const float weight = down == 0 ? 2 : 1;
        const float* in = raw.row(y);
        const float* gain = &gains[y % 2 * size.cols];
        const float* middle = &middles[y % 2 * size.cols];
        for (Index x = 0; x < size.cols; ++x) sums[x] += weight * gain[x] * (in[x] - middle[x]);
      }
      for (const Index x : {Index{-1}, size.cols}) sums[x] = sums[mirrored_site(x, size.cols)];
      float* out = luminance.row(row);
      for (Index x = 0; x < size.cols; ++x) out[x] = sums[x - 1] + 2 * sums[x] + sums[x + 1];
    }
  });
  return luminance;
}

}  // namespace subpix::disparity
