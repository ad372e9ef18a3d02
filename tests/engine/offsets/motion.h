// Pairs with any motion, and how far a field is from it.
#pragma once

#include <functional>

#include "engine/offsets/fixture.h"
#include "subpix/kernel.h"

namespace subpix::test {

using Motion = std::function<Offset(Point)>;

/// Reference pixel p lies at p + motion(p) in the secondary. The scene's own shift is ignored.
template <class T>
Pair<T> moving(SceneOptions scene, const Motion& motion) {
  constexpr Index kMargin = 200;  // This exceeds any motion plus the kernel's reach.
  const Size size = scene.size;
  scene.size = {size.rows + 2 * kMargin, size.cols + 2 * kMargin};
  scene.shift = {};
  const Pair<T> still(scene);
  Pair<T> pair{Image<T>(size), Image<T>(size)};
  std::vector<Point> points(size.area());
  pair.secondary.edit(pair.secondary.all(), [&](T& pixel, Index row, Index col) {
    pixel = still.secondary(row + kMargin, col + kMargin);
    const Point at{static_cast<double>(row), static_cast<double>(col)};
    const Offset offset = motion(at);
    points[row * size.cols + col] = {at.row + offset.down + kMargin, at.col + offset.across + kMargin};
  });
  sample(still.reference.samples(), Kernel({.taps = 16}, 0.82), points, pair.reference.pixels.data());
  return pair;
}

struct Errors {
  double measured = 0;  ///< The share of the windows that were counted.
  double rms = 0;       ///< The RMS error on one axis.
  double largest = 0;
  double honesty = 0;  ///< The reported standard error over the real one.
};

/// The errors of the windows whose centres `counts` accepts.
inline Errors errors(const Field& field, const Motion& motion,
                     const std::function<bool(Point)>& counts = {}) {
  double all = 0;
  double measured = 0;
  double squares = 0;
  double variances = 0;
  double largest = 0;
  for (Index k = 0; k < field.grid.count.area(); ++k) {
    const Point centre = field.grid.centre(k / field.grid.count.cols, k % field.grid.count.cols);
    if (counts && !counts(centre)) continue;
    ++all;
    const Match& match = field.matches[k];
    if (match.status != Status::measured) continue;
    const Offset truth = motion(centre);
    ++measured;
    squares += std::pow(match.down - truth.down, 2) + std::pow(match.across - truth.across, 2);
    variances += match.var_down + match.var_across;
    largest = std::max(largest, miss(match, truth));
  }
  return {measured / all, std::sqrt(squares / (2 * measured)), largest, std::sqrt(variances / squares)};
}

inline Motion steady(Offset shift) {
  return [shift](Point /*at*/) { return shift; };
}

}  // namespace subpix::test
