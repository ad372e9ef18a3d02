// The whole-pixel search of a window that has gaps, in itself or in its search area. At each lag it takes
// only the pixels that both images have (Padfield 2012).
#pragma once

#include <cmath>

#include "offsets/search/search.h"

namespace subpix::offsets {

/// What a window and its search area hold.
struct Coverage {
  float pattern_share;  ///< The share of the window's pixels that are present.
  float chip_share;
  /// The mean of the pixels present, which is exact for a constant. The sums below leave both means out.
  float pattern_mean;
  float chip_mean;
  float pattern_squares;  ///< The squares are summed about the mean.
  float chip_squares;

  /// Whether the window is worth a surface.
  [[nodiscard]] constexpr bool searchable() const {
    return pattern_squares > 0 && pattern_share >= kLeastPresent && chip_share > 0;
  }
};

/// Sums at one lag, over the pixels that both images have.
struct WeightedSums {
  float count = 0;
  float pattern = 0;
  float pattern_squares = 0;
  float chip = 0;
  float chip_squares = 0;
  float cross = 0;

  constexpr void operator+=(const WeightedSums& other) {
    count += other.count;
    pattern += other.pattern;
    pattern_squares += other.pattern_squares;
    chip += other.chip;
    chip_squares += other.chip_squares;
    cross += other.cross;
  }
};

/// The correlation, lowered to the one that would be as significant if every pixel of the pattern took part.
/// So a lag with little overlap does not win by chance. It is 0 where there is too little to go by.
SUBPIX_HD float weighted_correlation(const WeightedSums& sums, const Coverage& coverage,
                                     float window_pixels) {
  const float per_pixel = 1 / sums.count;
  const float pattern = sums.pattern_squares - sums.pattern * (sums.pattern * per_pixel);
  const float chip = sums.chip_squares - sums.chip * (sums.chip * per_pixel);
  const float correlation =
      clamped((sums.cross - sums.pattern * (sums.chip * per_pixel)) / (std::sqrt(pattern) * std::sqrt(chip)),
              -1.0F, 1.0F);
  // Student's t grows as the root of the overlap.
  const float overlap = sums.count / (coverage.pattern_share * window_pixels);
  const float lowered = correlation * std::sqrt(overlap / (1 - correlation * correlation * (1 - overlap)));
  // Sums by FFT err by a share of the whole area's, so that is what flatness is judged against. There are no
  // short circuits, so that loops over this vectorise.
  const bool enough = (sums.count + 0.5F >= kLeastPresent * window_pixels) &
                      (pattern > kFlatShare * coverage.pattern_squares) &
                      (chip > kFlatShare * coverage.chip_squares);
  return enough ? lowered : 0;
}

/// Whether all that a window lacks lies beyond the secondary's edge, and well away from its match. It can
/// then be refined as any other, which costs far less than weighing its pixels.
SUBPIX_HD bool matches_clear_of_edge(const Setup& setup, const Window& window, const Coverage& coverage,
                                     const Search& found) {
  constexpr Index kClearance = kRefineMargin + 1;  // Refinement may also move the match by about a pixel.
  const Rect chip = setup.chip(window);
  const Rect inside = overlap(chip, whole(setup.secondary));
  const auto is_clear = [&](const Candidate& own) {
    const Rect match = moved(setup.pattern(window), window.shift_down + own.lag.down / 2,
                             window.shift_across + own.lag.across / 2);
    return contains(whole(setup.secondary), grown(match, kClearance, kClearance));
  };
  return coverage.pattern_share == 1 &&
         coverage.chip_share == static_cast<float>(inside.area()) / static_cast<float>(chip.area()) &&
         is_clear(found.first) && (2 * found.second.value < found.first.value || is_clear(found.second));
}

/// Reads the surface of a window that has gaps. It touches `surface` only if the coverage is searchable.
template <class Team>
SUBPIX_HD Search read_weighted_surface(const Team& team, const Setup& setup, const Window& window,
                                       float* surface, const Coverage& coverage) {
  Search found{Status::measured,
               true,
               coverage.pattern_share * coverage.chip_share,
               coverage.pattern_mean,
               kNan,
               {},
               {}};
  if (coverage.searchable()) {
    found = read_surface(
        team, setup, window, surface, [&](int /*lag*/) { return coverage.chip_mean; }, found);
    found.weighted =
        found.status != Status::measured || !matches_clear_of_edge(setup, window, coverage, found);
    return found;
  }
  const bool enough = coverage.pattern_share >= kLeastPresent;
  found.blank = !enough || coverage.pattern_squares == 0;
  found.status = enough && found.blank ? Status::no_texture : Status::no_data;
  return found;
}

}  // namespace subpix::offsets
