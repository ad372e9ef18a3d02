#include <algorithm>
#include <cmath>
#include <vector>

#include "core/portable.h"
#include "subpix/simulate.h"

namespace subpix {

Score score(const Field& field, const OffsetSource& truth) {
  const Grid& grid = field.grid;
  Offset sum;
  Offset squares;
  Offset variances;
  std::vector<double> lengths;
  std::vector<Offset> expected(grid.count.cols);
  for (Index i = 0; i < grid.count.rows; ++i) {
    truth.sample(grid.centre(i, 0), static_cast<double>(grid.step.cols), expected);
    for (Index j = 0; j < grid.count.cols; ++j) {
      const Match& match = field.at(i, j);
      const Offset error{match.down - expected[j].down, match.across - expected[j].across};
      if (match.status != Status::measured || std::isnan(error.down + error.across)) continue;
      sum = {sum.down + error.down, sum.across + error.across};
      squares = {squares.down + error.down * error.down, squares.across + error.across * error.across};
      variances = {variances.down + match.var_down, variances.across + match.var_across};
      lengths.push_back(std::hypot(error.down, error.across));
    }
  }

  Score result;
  result.windows = grid.count.area();
  result.compared = std::ssize(lengths);
  if (lengths.empty()) {
    result.bias = result.rms = result.reported_sigma = {kNan, kNan};
    result.median = result.largest = kNan;
    return result;
  }

  const auto count = static_cast<double>(lengths.size());
  result.blunders =
      std::count_if(lengths.begin(), lengths.end(), [](double e) { return e > Score::kBlunder; });
  result.bias = {sum.down / count, sum.across / count};
  result.rms = {std::sqrt(squares.down / count), std::sqrt(squares.across / count)};
  result.reported_sigma = {std::sqrt(variances.down / count), std::sqrt(variances.across / count)};
  result.largest = *std::max_element(lengths.begin(), lengths.end());
  const auto middle = lengths.begin() + result.compared / 2;
  std::nth_element(lengths.begin(), middle, lengths.end());
  result.median = *middle;
  return result;
}

}  // namespace subpix
