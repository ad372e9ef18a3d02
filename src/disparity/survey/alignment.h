// Finds how far a pair's rows are from lining up.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "disparity/dense/picture.h"

namespace subpix::disparity {

/// How many pixels below its place each point of the second picture lies. It is a quadratic, which is what a
/// small turn of a camera, or an error in its focal length, gives.
struct Misalignment {
  static constexpr int kTerms = 6;

  Size size;
  std::array<float, kTerms> coefficients{};

  [[nodiscard]] std::array<float, kTerms> terms(Point place) const;
  [[nodiscard]] double at(Point place) const;
  /// Its least and its greatest value over the picture.
  [[nodiscard]] std::array<double, 2> extremes() const;
};

/// The pair's pictures at one size.
struct PairLevel {
  const dense::Picture* first;
  const dense::Picture* second;
};

/// `levels` begins at the full size, and each further one is halved. `map` has the disparities of the last.
/// Returns nothing if the rows line up as well as can be told.
[[nodiscard]] std::optional<Misalignment> find_misalignment(std::span<const PairLevel> levels,
                                                            const dense::Picture& map);

}  // namespace subpix::disparity
