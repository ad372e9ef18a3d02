// How a run went, in plain words.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace subpix::report {

/// Labels and their values.
using Facts = std::vector<std::pair<std::string, std::string>>;

struct Verdict {
  /// A run is `unjudged` if no fault was seen, but there was too little to go by.
  enum class Level : std::uint8_t { good, unjudged, partial, failed };

  /// The worse of two levels holds.
  void lower_to(Level other) { level = std::max(level, other); }

  Level level = Level::good;
  std::string headline;
  std::vector<std::string> measured;
  std::vector<std::string> failures;
  std::vector<std::string> advice;
};

}  // namespace subpix::report
