#include "coregister/stiff_plane.h"

#include <algorithm>
#include <cmath>

#include "core/median.h"

namespace subpix {

std::vector<ModelTerm> StiffPlane::terms(Size image) const {
  const Point half{static_cast<double>(image.rows - 1) / 2, static_cast<double>(image.cols - 1) / 2};
  return {{0, 0, {at(half), 0}}, {1, 0, {per_row * half.row, 0}}, {0, 1, {per_col * half.col, 0}}};
}

StiffPlane fit_stiff_plane(std::span<const DownSample> samples, double sharing) {
  // A slope is kept if it is this many times its standard error.
  constexpr double kProof = 4;
  constexpr double kLeastVariance = 1e-12;

  std::vector<double> variances(samples.size());
  std::ranges::transform(samples, variances.begin(), &DownSample::variance);
  const double usual = std::max(median(variances), kLeastVariance);
  const auto mean = [&](auto value) {
    double sum = 0;
    double weights = 0;
    for (const DownSample& sample : samples) {
      const double weight = 1 / (sample.variance + usual / 2);
      sum += weight * value(sample);
      weights += weight;
    }
    return sum / weights;
  };
  StiffPlane plane{{mean([](const DownSample& s) { return s.at.row; }),
                    mean([](const DownSample& s) { return s.at.col; })},
                   mean([](const DownSample& s) { return s.down; })};
  const auto y = [&](const DownSample& s) { return s.at.row - plane.origin.row; };
  const auto x = [&](const DownSample& s) { return s.at.col - plane.origin.col; };
  const auto d = [&](const DownSample& s) { return s.down - plane.down; };
  const auto moment = [&](auto a, auto b) { return mean([&](const DownSample& s) { return a(s) * b(s); }); };
  // A square pixel is added to each spread, so that a single row or column of windows has no slope along it.
  const double yy = moment(y, y) + 1;
  const double xx = moment(x, x) + 1;
  const double xy = moment(x, y);
  const double yd = moment(y, d);
  const double xd = moment(x, d);
  const double determinant = yy * xx - xy * xy;
  const double per_row = (yd * xx - xd * xy) / determinant;
  const double per_col = (xd * yy - yd * xy) / determinant;

  const double freedom = static_cast<double>(samples.size()) / sharing - 3;
  if (freedom < 1) return plane;
  const double noise = std::max(moment(d, d) - per_row * yd - per_col * xd, kLeastVariance) / freedom;
  const auto is_proven = [&](double slope, double spread) {
    return slope * slope * spread > kProof * kProof * noise;
  };
  if (is_proven(per_row, determinant / xx) && is_proven(per_col, determinant / yy)) {
    plane.per_row = per_row;
    plane.per_col = per_col;
  } else if (yd * yd / yy > xd * xd / xx) {
    plane.per_row = is_proven(yd / yy, yy) ? yd / yy : 0;
  } else {
    plane.per_col = is_proven(xd / xx, xx) ? xd / xx : 0;
  }
  return plane;
}

}  // namespace subpix
