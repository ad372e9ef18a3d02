#include "disparity/conditioning/sampling.h"

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "core/ranked.h"

namespace subpix::disparity {

using dense::Picture;

PictureLevels levels_of(const Picture& picture, Index gap, Pixel first) {
  constexpr Index kSide = 80;
  const Size size = picture.size();
  std::vector<float> values;
  std::vector<float> steps;
  for (Index row = first.row; row < size.rows; row += round_up(ceil_div(size.rows, kSide), gap)) {
    for (Index col = first.col; col + gap < size.cols; col += round_up(ceil_div(size.cols, kSide), gap)) {
      const float* own = picture.row(row) + col;
      if (!std::isfinite(own[gap] - own[0])) continue;
      values.push_back(own[0]);
      steps.push_back(std::abs(own[gap] - own[0]));
    }
  }
  if (values.empty()) return {};
  const Index count = std::ssize(values);
  const Index usual = count - count / 100;
  // A picture that is blank but for a small part has only its greatest steps.
  const Index counted = ranked(steps, usual - 1) > 0 ? usual : count;
  const double sum = std::accumulate(steps.begin(), steps.begin() + counted, 0.0);
  const float middle = ranked(values, count / 2);
  const float high = ranked(std::span(values).subspan(count / 2), usual - 1 - count / 2);
  return {middle, high - (count > 1 ? ranked(std::span(values).first(count / 2), count / 100) : high),
          static_cast<float>(sum / static_cast<double>(counted))};
}

float texture_of(const Picture& picture) {
  const Size size = picture.size();
  float sum = 0;
  float count = 0;
  for (Index row = 0; row < size.rows; row += ceil_div(size.rows, 16)) {
    for (const float* own = picture.row(row); own < picture.row(row) + size.cols - 1; ++own) {
      if (std::isnan(own[1] - own[0])) continue;
      sum += std::abs(own[1] - own[0]);
      ++count;
    }
  }
  return sum / count;
}

}  // namespace subpix::disparity
