// Measures the motion between two arrays in memory: here, two frames of drifting particles.
#include <subpix/error.h>
#include <subpix/offsets.h>

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace {

constexpr subpix::Size kSize{256, 256};

/// The same particles on every call, moved by `drift`.
std::vector<float> frame(subpix::Offset drift) {
  std::vector<float> pixels(kSize.area());
  std::mt19937 random(1);
  std::uniform_real_distribution<double> position(-8, kSize.rows + 8);
  for (int particle = 0; particle < 5000; ++particle) {
    const double row = position(random) + drift.down;
    const double col = position(random) + drift.across;
    for (auto y = std::lround(row) - 6; y <= std::lround(row) + 6; ++y) {
      for (auto x = std::lround(col) - 6; x <= std::lround(col) + 6; ++x) {
        if (y < 0 || y >= kSize.rows || x < 0 || x >= kSize.cols) continue;
        pixels[y * kSize.cols + x] += std::exp(-((y - row) * (y - row) + (x - col) * (x - col)) / 3);
      }
    }
  }
  return pixels;
}

}  // namespace

int main() try {
  const std::vector<float> before = frame({0, 0});
  const std::vector<float> after = frame({2.25, -1.6});

  subpix::OffsetsOptions options;
  options.window = {48, 48};
  options.search = {8, 8};

  // A plan keeps its buffers, so make one and run it on every pair of this size.
  subpix::OffsetsPlan plan(kSize, options);
  const auto [field, summary] =
      plan.run(subpix::ImageView(before.data(), kSize), subpix::ImageView(after.data(), kSize));

  for (subpix::Index j = 0; j < field.grid.count.cols; ++j) {
    const subpix::Match& match = field.at(0, j);
    if (match.status != subpix::Status::measured) continue;
    const subpix::Point centre = field.grid.centre(0, j);
    std::printf("at (%.1f, %5.1f): %.3f down, %.3f across, peak %.3f\n", centre.row, centre.col, match.down,
                match.across, match.peak);
  }
  std::printf("The particles moved %.2f down, %.2f across.\n", summary.median.down, summary.median.across);
} catch (const subpix::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
