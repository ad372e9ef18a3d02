#include "disparity/conditioning/blocks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "core/portable.h"

namespace subpix::disparity {
namespace {

using dense::Picture;

constexpr int kCodedSide = 8;
using Phases = std::array<float, kCodedSide>;
using Square = std::array<Phases, kCodedSide>;

/// Returns the mean root of the steps between neighbours, for each place within a block. A step is a third
/// difference, which is blind to smooth shading, and its root keeps the scene's edges from outweighing the
/// rest.
Phases steps_by_phase(const Picture& picture, bool across) {
  constexpr Index kLines = 48;
  constexpr float kFewest = 256;  // Among fewer steps, one place stands out by chance.
  constexpr Index kMostBlocks = 64;
  const Size size = picture.size();
  const Index lines = across ? size.rows : size.cols;
  const Index blocks = (across ? size.cols : size.rows) / kCodedSide - 1;
  const Index stride = across ? 1 : picture.plane().pitch;
  Phases sums{};
  float count = 0;
  for (Index block = 0; block < blocks; block += ceil_div(blocks, kMostBlocks)) {
    for (Index line = 0; line < lines; line += ceil_div(lines, kLines) | 1) {
      const float* own = (across ? picture.row(line) : picture.row(0) + line) + block * kCodedSide * stride;
      Phases steps{};
      for (int k = 0; k < kCodedSide; ++k, own += stride)
        steps[k] = std::sqrt(std::abs(own[3 * stride] - own[0] + 3 * (own[stride] - own[2 * stride])) / 2);
      if (std::ranges::any_of(steps, [](float step) { return std::isnan(step); })) continue;
      std::ranges::transform(sums, steps, sums.begin(), std::plus{});
      ++count;
    }
  }
  if (count < kFewest) return {};
  for (float& sum : sums) sum /= count;
  return sums;
}

Square product(const Square& a, const Square& b) {
  Square result;
  for (int i = 0; i < kCodedSide; ++i) {
    Phases row{};
    for (int k = 0; k < kCodedSide; ++k) {
      for (int j = 0; j < kCodedSide; ++j) row[j] += a[i][k] * b[k][j];
    }
    result[i] = row;
  }
  return result;
}

/// The orthonormal cosine transform of a block.
struct Cosines {
  Cosines() {
    for (int k = 0; k < kCodedSide; ++k) {
      for (int x = 0; x < kCodedSide; ++x)
        forward[k][x] = back[x][k] =
            static_cast<float>(std::cos(std::numbers::pi * k * (x + 0.5) / kCodedSide) *
                               std::sqrt((k == 0 ? 1.0 : 2.0) / kCodedSide));
    }
  }

  /// Drops the coefficients below `least`, but for the mean, and returns how many are left.
  int simplify(Square& block, float least) const {
    block = product(product(forward, block), back);
    const float mean = std::exchange(block[0][0], 0);
    int left = 1;
    for (Phases& row : block) {
      for (float& value : row) {
        left += static_cast<int>(std::abs(value) > least);
        value = std::abs(value) > least ? value : 0;
      }
    }
    block[0][0] = mean;
    block = product(product(back, block), forward);
    return left;
  }

  Square forward{};
  Square back{};
};

}  // namespace

float measure_blocking(std::span<const Picture> pictures) {
  // The next factor gives two thirds of the step to which JPEG rounded its lowest frequencies, in any scene.
  constexpr float kFactor = 7;
  constexpr float kHarmless = 0.3F;  // JPEG gives this at a quality of about 90.
  constexpr float kMost = 60;        // Stronger blocks than this are the scene's own.
  std::vector<Phases> steps(2 * pictures.size());
  parallel_each(std::ssize(steps), [&](Index k) { steps[k] = steps_by_phase(pictures[k / 2], k % 2 == 0); });
  float excess = kInfinity;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    // The steps at a block's edge are compared with those in its middle, in the picture that shows least.
    float best = 0;
    for (int edge = 0; edge < kCodedSide; ++edge) {
      float least = kInfinity;
      for (std::size_t k = axis; k < steps.size(); k += 2)
        least = std::min(least, steps[k][edge] - steps[k][(edge + kCodedSide / 2) % kCodedSide]);
      best = std::max(best, least);
    }
    excess = std::min(excess, best);
  }
  const float blocking = kFactor * excess * excess;
  return blocking > kHarmless && blocking < kMost ? blocking : 0;
}

Picture deblocked(const Picture& picture, float blocking) {
  constexpr Index kBand = 64;
  static const Cosines kCosines;
  const Size size = picture.size();
  Picture result(size);
  parallel_each(ceil_div(size.rows, kBand), [&](Index number) {
    const Rect band = overlap({number * kBand, 0, kBand, size.cols}, whole(size));
    const Rect wide = grown(band, kCodedSide, kCodedSide);
    std::vector<float> memory(2 * wide.area());
    const Plane<float> sums{memory.data(), wide.cols, wide};
    const Plane<float> weights{&memory[wide.area()], wide.cols, wide};
    // Each grid has its own row and its own column, as queens on a chessboard do.
    for (Index grid = 0; grid < kCodedSide; ++grid) {
      for (Index top = band.row - grid; top < band.end_row(); top += kCodedSide) {
        for (Index left = -((3 * grid + 4) % kCodedSide); left < size.cols; left += kCodedSide) {
          Square block;
          for (int y = 0; y < kCodedSide; ++y)
            std::copy_n(picture.row(top + y) + left, kCodedSide, block[y].begin());
          // A block that needs few coefficients holds no edge, and so rings least.
          const float weight = 1 / static_cast<float>(kCosines.simplify(block, blocking));
          for (int y = 0; y < kCodedSide && !std::isnan(block[0][0]); ++y) {
            for (int x = 0; x < kCodedSide; ++x) sums.at(top + y, left)[x] += weight * block[y][x];
            for (int x = 0; x < kCodedSide; ++x) weights.at(top + y, left)[x] += weight;
          }
        }
      }
    }
    for (Index row = band.row; row < band.end_row(); ++row) {
      for (Index col = 0; col < size.cols; ++col)
        result.row(row)[col] =
            *weights.at(row, col) > 0 ? *sums.at(row, col) / *weights.at(row, col) : picture.row(row)[col];
    }
  });
  result.extend();
  return result;
}

}  // namespace subpix::disparity
