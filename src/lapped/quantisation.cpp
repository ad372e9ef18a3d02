#include "lapped/quantisation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/rect.h"
#include "dsp/cpu/decode.h"

namespace subpix::lapped {
namespace {

constexpr Index kJpegBlock = 8;

/// Returns the coefficient of half a cycle on both axes, for a sample of the blocks that are laid from
/// `origin`.
std::vector<double> sample_coefficients(const Shot& shot, Pixel origin) {
  constexpr Size kMostBlocks{16, 128};
  constexpr double kLuma[] = {0.299, 0.587, 0.114};
  const Size size = shot.bands.front()->info().size;
  const Size blocks{(size.rows - origin.row) / kJpegBlock, (size.cols - origin.col) / kJpegBlock};
  const Size taken{std::min(blocks.rows, kMostBlocks.rows), std::min(blocks.cols, kMostBlocks.cols)};
  double cosines[kJpegBlock];
  for (int k = 0; k < kJpegBlock; ++k) cosines[k] = std::cos(std::numbers::pi * (k + 0.5) / kJpegBlock) / 2;
  std::vector<double> coefficients(taken.area());
  Buffer<float> pixels;
  Buffer<std::uint8_t> scratch;
  for (Index i = 0; i < taken.rows && taken.cols > 0; ++i) {
    const Rect area{origin.row + i * blocks.rows / taken.rows * kJpegBlock,
                    origin.col + (blocks.cols - taken.cols) / 2 * kJpegBlock, kJpegBlock,
                    taken.cols * kJpegBlock};
    const Plane<float> plane{pixels.reserve(area.area() + kMaxLanes), area.cols, area};
    for (std::size_t band = 0; band < shot.bands.size(); ++band) {
      dsp::cpu::decode_area(*shot.bands[band], area, plane, {}, scratch);
      const double share = shot.bands.size() == 1 ? 1 : kLuma[band];
      for (Index y = 0; y < kJpegBlock; ++y) {
        for (Index x = 0; x < area.cols; ++x)
          coefficients[i * taken.cols + x / kJpegBlock] +=
              share * cosines[y] * cosines[x % kJpegBlock] * plane.data[y * area.cols + x];
      }
    }
  }
  return coefficients;
}

/// Returns the greatest step of which the values are multiples, or 0.
int common_step(const std::vector<double>& values) {
  constexpr int kFewest = 30;
  constexpr double kAgreement = 0.7;  // Chance gives 0, give or take 0.13 at the most.
  for (int step = 255; step >= 2; --step) {
    double sum = 0;
    int count = 0;
    for (const double value : values) {
      // Values near 0 suit any step, and so tell nothing.
      if (!(std::abs(value) > step / 2.0)) continue;
      sum += std::cos(2 * std::numbers::pi * value / step);
      ++count;
    }
    // Those that are counted as 0 must be near it, though.
    const auto between = [step](double value) {
      return std::abs(value) > step / 4.0 && std::abs(value) <= step / 2.0;
    };
    if (count >= kFewest &&
        sum > kAgreement * static_cast<double>(count + std::ranges::count_if(values, between)))
      return step;
  }
  return 0;
}

}  // namespace

double jpeg_step(const Shot& shot) {
  if (shot.bayer) return 0;
  // The blocks begin at another corner in an image that was turned upright.
  const Size size = shot.bands.front()->info().size;
  const Pixel spare{size.rows % kJpegBlock, size.cols % kJpegBlock};
  for (const Pixel origin : {Pixel{}, Pixel{0, spare.col}, Pixel{spare.row, 0}, spare}) {
    if (const int step = common_step(sample_coefficients(shot, origin)); step > 0) return step;
  }
  return 0;
}

}  // namespace subpix::lapped
