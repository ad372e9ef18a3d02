#include "disparity/conditioning/fixed_pattern.h"

#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "core/median.h"
#include "disparity/conditioning/sampling.h"

namespace subpix::disparity {
namespace {

using dense::Picture;

double correlation(std::span<const float> a, std::span<const float> b) {
  const auto dot = [](std::span<const float> u, std::span<const float> v) {
    return static_cast<double>(std::inner_product(u.begin(), u.end(), v.begin(), 0.0F));
  };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

/// The twists of a block's squares of 2x2 cells. A twist is blind to lines along either axis.
template <Index kCell>
auto twists(const Picture& picture, Pixel first) {
  constexpr Index kCells = kBlock / kCell;
  float cells[kCells][kCells]{};
  for (Index y = 0; y < kBlock; ++y) {
    for (Index x = 0; x < kBlock; ++x)
      cells[y / kCell][x / kCell] += picture.row(first.row + y)[first.col + x];
  }
  std::array<float, (kCells - 1) * (kCells - 1)> all{};
  for (Index y = 0; y + 1 < kCells; ++y) {
    for (Index x = 0; x + 1 < kCells; ++x)
      all[y * (kCells - 1) + x] = cells[y][x] - cells[y][x + 1] - cells[y + 1][x] + cells[y + 1][x + 1];
  }
  return all;
}

}  // namespace

bool share_fixed_pattern(const Picture& first, const Picture& second) {
  constexpr double kUnlike = 0.3;
  constexpr double kShared = 0.15;  // The median of many blocks stays within a quarter of this by chance.
  constexpr std::size_t kFewest = 20;
  std::vector<double> fine;
  each_block(first.size(), [&](Pixel corner) {
    if (!(correlation(twists<4>(first, corner), twists<4>(second, corner)) < kUnlike)) return;
    if (const double own = correlation(twists<1>(first, corner), twists<1>(second, corner)); !std::isnan(own))
      fine.push_back(own);
  });
  return fine.size() >= kFewest && median(fine) > kShared;
}

}  // namespace subpix::disparity
