// Decides whether what a search found is a match.
#pragma once

#include <span>
#include <vector>

#include "stitch/match/searcher.h"

namespace subpix::stitch {

/// A match is strong if its significance is over this many times its threshold.
inline constexpr double kStrong = 1.5;

struct Match {
  /// Whether the match is significant, was refined within the search, and has no rival as good.
  bool found = false;
  bool unique = false;     ///< Whether it is far better than the next best shift of its pair.
  bool contested = false;  ///< Whether another shift matches nearly as well, as on a periodic specimen.
  Offset shift;
  dsp::Symmetric covariance{};  ///< The covariance of the shift, in square pixels.
  double score = kNan;
  double significance = 0;
  double threshold = kInfinity;  ///< The significance that it had to pass.
  double samples = 0;            ///< The number of independent samples in the overlap.
  double contrast = 0;

  [[nodiscard]] double strength() const { return found ? significance / threshold : 0; }
  /// Whether the match is beyond any doubt that the stage model could raise.
  [[nodiscard]] bool strong() const { return strength() > kStrong; }
};

/// Decoys are pairs searched with their tiles exchanged, where they cannot match. The significance that they
/// reach, from repeated structure or from the sensor, raises the threshold.
enum class Decoys : std::uint8_t {
  /// No decoys are searched. This suits searches so wide that a pair would match in either order.
  none,
  /// Every match must pass the raised threshold.
  binding,
  /// A unique match need not pass it. That is right only where the search is known to hold the true shift.
  advisory,
  /// As with `advisory`, but the search covers only a few pixels, so one spot may be enough for a match.
  guiding,
};

[[nodiscard]] std::vector<Match> find_matches(Searcher& searcher, std::vector<Query> queries, Decoys decoys,
                                              Index work);

/// Gives the boxes of shifts in which a link is to be searched.
using Boxes = std::function<std::vector<Rect>(const Link&)>;
/// Returns, for each link, the strongest match in any of its boxes.
[[nodiscard]] std::vector<Match> strongest_matches(Searcher& searcher, std::span<const Link> links,
                                                   const Boxes& boxes);

/// A box that holds every shift at which two tiles can overlap.
inline constexpr Rect kAnywhere{-(1 << 20), -(1 << 20), 1 << 21, 1 << 21};

}  // namespace subpix::stitch
