// Decides whether what a search found is a match.
#pragma once

#include <span>
#include <vector>

#include "stitch/match/searcher.h"

namespace subpix::stitch {

inline constexpr double kStrong = 1.5;

struct Match {
  /// Significant, refined within the search, and with no rival as good.
  bool found = false;
  bool unique = false;     ///< Far better than the next best shift of its pair.
  bool contested = false;  ///< Another shift matches nearly as well, as on a periodic specimen.
  Offset shift;
  dsp::Symmetric covariance{};  ///< Square pixels.
  double score = kNan;
  double significance = 0;
  double threshold = kInfinity;  ///< What the significance had to pass.
  double samples = 0;            ///< Independent ones in the overlap.
  double contrast = 0;

  [[nodiscard]] double strength() const { return found ? significance / threshold : 0; }
  /// Beyond any doubt that the stage model could raise.
  [[nodiscard]] bool strong() const { return strength() > kStrong; }
};

enum class Decoys : std::uint8_t {
  /// For searches so wide that a pair would match in either order.
  none,
  /// Some pairs are also searched with their tiles exchanged, where they cannot match. What those reach, from
  /// repeated structure or from the sensor, raises the threshold.
  binding,
  /// The same, but not for a match that is unique. Right only where the search is known to hold the true
  /// shift.
  advisory,
  /// The same for a search of a few pixels, in which one spot may be enough.
  guiding,
};

[[nodiscard]] std::vector<Match> find_matches(Searcher& searcher, std::vector<Query> queries, Decoys decoys,
                                              Index work);

/// For each link, the strongest match in any of its boxes of shifts.
using Boxes = std::function<std::vector<Rect>(const Link&)>;
[[nodiscard]] std::vector<Match> strongest_matches(Searcher& searcher, std::span<const Link> links,
                                                   const Boxes& boxes);

/// Every shift there is.
inline constexpr Rect kAnywhere{-(1 << 20), -(1 << 20), 1 << 21, 1 << 21};

}  // namespace subpix::stitch
