// Correlates one tile of two images, at centres of our own choosing.
#include <subpix/lapped.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

int main() {
  constexpr subpix::Size kSize{64, 64};
  std::vector<float> first(kSize.area());
  std::mt19937 random(1);
  std::ranges::generate(first, [&] { return std::uniform_real_distribution<float>()(random); });
  // The second shows the same, 2 rows down and 11 columns across.
  std::vector<float> second(first.size());
  std::ranges::rotate_copy(first, first.end() - (2 * kSize.cols + 11), second.begin());

  const subpix::ImageView views[] = {{first.data(), kSize}, {second.data(), kSize}};
  const subpix::Shot shots[] = {{{&views[0]}}, {{&views[1]}}};
  // We expect 10 columns, and the surface shows the remainder.
  const std::vector<subpix::Point> centres{{30.25, 24.5}, {30.25, 34.5}};
  std::vector<float> surface(15 * 15);
  subpix::TileProcessor().correlate(shots, centres, {}, surface);

  const auto peak = std::ranges::max_element(surface) - surface.begin();
  std::printf("The tile moved %td down, %td across.\n", peak / 15 - 7, 10 + peak % 15 - 7);
}
