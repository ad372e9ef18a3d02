// Reads a profile along a slanted line: with one library call, and in a loop of our own.
#include <subpix/kernel.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

namespace {

double scene(double row, double col) {
  return std::sin(0.9 * row) * std::cos(1.3 * col);
}

}  // namespace

int main() {
  constexpr subpix::Index kSide = 64;
  std::vector<double> pixels(kSide * kSide);
  for (subpix::Index k = 0; k < kSide * kSide; ++k) pixels[k] = scene(k / kSide, k % kSide);
  const subpix::Samples<double> image{pixels.data(), kSide, kSide, kSide};

  std::vector<subpix::Point> line(100);
  for (int k = 0; k < 100; ++k) line[k] = {10 + 0.31 * k, 12 + 0.37 * k};

  // The waves fill under half of the band.
  const subpix::Kernel kernel({.type = subpix::KernelType::optimal, .taps = 8}, 0.5);
  std::vector<double> profile(line.size());
  subpix::sample(image, kernel, line, profile.data());

  double optimal_error = 0;
  double bicubic_error = 0;
  for (std::size_t k = 0; k < line.size(); ++k) {
    const auto [row, col] = line[k];
    const double bicubic = subpix::interpolate(image, subpix::Bicubic<double>{}, row, col);
    optimal_error = std::max(optimal_error, std::abs(profile[k] - scene(row, col)));
    bicubic_error = std::max(bicubic_error, std::abs(bicubic - scene(row, col)));
  }
  std::printf("The largest error is %.4f for optimal, and %.4f for bicubic.\n", optimal_error, bicubic_error);
  return optimal_error < bicubic_error / 10 ? 0 : 1;
}
