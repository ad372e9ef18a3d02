#include "offsets/survey/artefacts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/median.h"

namespace subpix::offsets::survey {

Spikes spikes_of(const Patch& patch) {
  const Pixels first = filtered(patch.reference, with_steps({Prefilter::despike}), false);
  const Pixels second = filtered(patch.secondary, with_steps({Prefilter::despike}), false);
  const Pixels detail = filtered(patch.reference, with_steps({Prefilter::highpass}, 2), false);
  const Pixel rest = rest_of(patch);
  double power = 0;
  double all = 0;
  double fixed = 0;
  for (Index y = 0; y < first.size.rows; ++y) {
    for (Index x = 0; x < first.size.cols; ++x) {
      const double spike = patch.reference.at(y, x) - first.at(y, x);
      if (std::isnan(spike + detail.at(y, x))) continue;
      power += static_cast<double>(detail.at(y, x)) * detail.at(y, x);
      all += spike * spike;
      if (spike == 0 || !contains(whole(first.size), {y + rest.row, x + rest.col, 1, 1})) continue;
      const double other =
          patch.secondary.at(y + rest.row, x + rest.col) - second.at(y + rest.row, x + rest.col);
      fixed += other / spike > 0.5 ? spike * spike : 0;
    }
  }
  return power > 0 ? Spikes{static_cast<float>(all / power), static_cast<float>(fixed / power)} : Spikes{};
}

int enlargement(std::span<const Patch> patches) {
  constexpr float kMostSide = 8;  // Larger blocks are part of what the image shows.
  std::vector<float> sides;
  for (const Patch& patch : patches) {
    const Pixels& image = patch.reference;
    const auto [rows, cols] = image.size;
    std::vector<char> new_row(rows);
    std::vector<char> new_col(cols);
    for (Index y = 1; y < rows; ++y) {
      for (Index x = 1; x < cols; ++x) {
        if (std::islessgreater(image.at(y, x), image.at(y - 1, x))) new_row[y] = 1;
        if (std::islessgreater(image.at(y, x), image.at(y, x - 1))) new_col[x] = 1;
      }
    }
    // A blank part of a patch repeats too, but seldom in runs that are short and end in a change.
    const auto side = [](const std::vector<char>& changes) {
      std::vector<float> runs;
      for (std::size_t k = 1, last = 0; k < changes.size(); ++k) {
        if (changes[k] != 0) runs.push_back(static_cast<float>(k - std::exchange(last, k)));
      }
      return runs.empty() ? 1 : median(runs);
    };
    sides.push_back(std::min(side(new_row), side(new_col)));
  }
  const float usual = median(sides);
  return usual <= kMostSide ? static_cast<int>(usual) : 1;
}

bool is_detected_speckle(const Pixels& image) {
  // Pixels that are one apart differ by this share of what those two apart do, in squares. Radar images have
  // 0.7 to 1, and images that a lens has blurred have under 0.6.
  constexpr double kLeastRoughness = 0.65;
  constexpr double kLeastSkew = 0.35;  // An amplitude has 0.63, an intensity 2, and its logarithm -1.1.

  const Pixels detail = filtered(image, with_steps({Prefilter::highpass}, 3), false);
  double count = 0;
  double near = 0;
  double far = 0;
  double squares = 0;
  double cubes = 0;
  for (Index y = 0; y + 2 < image.size.rows; ++y) {
    for (Index x = 0; x + 2 < image.size.cols; ++x) {
      const auto apart = [&](Index by) {
        const double down = image.at(y + by, x) - image.at(y, x);
        const double across = image.at(y, x + by) - image.at(y, x);
        return down * down + across * across;
      };
      const double own = detail.at(y, x);
      if (std::isnan(apart(1) + apart(2) + own)) continue;
      count += 1;
      near += apart(1);
      far += apart(2);
      squares += own * own;
      cubes += own * own * own;
    }
  }
  return near > kLeastRoughness * far && std::fabs(cubes) * std::sqrt(count / squares) > kLeastSkew * squares;
}

}  // namespace subpix::offsets::survey
