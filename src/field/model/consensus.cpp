#include "field/model/consensus.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/parallel.h"
#include "field/model/pieces.h"
#include "field/model/polynomial.h"

namespace subpix::models {
namespace {

// The main body is sought from this many of the largest pieces, since the very largest may be a false one.
constexpr std::size_t kSeeds = 8;
// A piece is taken for an alias unless it has this many times the windows of the scraps at its level.
constexpr std::size_t kScrapRatio = 4;
// Unrelated ground matches in up to this share of its windows, so that many are no vote against a model.
constexpr double kChanceShare = 0.02;
// This share of the matches must lie on the two sides of a fault, if neither side has a majority.
constexpr double kFaultShare = 0.85;

/// Where a piece lies, seen from a plane.
struct Level {
  Vector height;  ///< The median residual of the piece's windows, in pixels.
  bool agrees;    ///< Most of the piece's windows lie on the plane.
};

Level level_of(const Piece& piece, const Observations& all, const Polynomial& plane) {
  std::vector<Vector> residuals;
  residuals.reserve(piece.size());
  std::size_t near = 0;
  for (const Index k : piece) {
    const Observation& own = all.kept[k];
    const Vector& left = residuals.emplace_back(own.offset - plane.at(own.at));
    near += left.norm() <= agreement(own.covariance.diagonal().maxCoeff()) ? 1 : 0;
  }
  return {median_of(residuals), 2 * near > piece.size()};
}

/// Each piece's level from the plane that gathers the most windows.
std::vector<Level> best_levels(const std::vector<Piece>& pieces, const std::vector<bool>& wide,
                               const Observations& all, Size reference) {
  if (pieces.size() == 1) return {{Vector::Zero(), true}};
  std::vector<Level> best;
  std::size_t most = 0;
  for (std::size_t seed = 0; seed < std::min(pieces.size(), kSeeds) && 2 * most <= all.kept.size(); ++seed) {
    Observations own{{}, all.usual_variance};
    own.kept.reserve(pieces[seed].size());
    for (const Index k : pieces[seed]) own.kept.push_back(all.kept[k]);
    // The slope of a narrow piece is too uncertain to carry across the scene.
    std::vector<std::vector<Level>> by_degree(wide[seed] ? 2 : 1);
    parallel_each(std::ssize(by_degree), [&](Index degree) {
      const Polynomial plane(own, reference, static_cast<int>(degree));
      for (const Piece& piece : pieces) by_degree[degree].push_back(level_of(piece, all, plane));
      by_degree[degree][seed].agrees = true;
    });
    for (const std::vector<Level>& levels : by_degree) {
      std::size_t gathered = 0;
      for (std::size_t k = 0; k < pieces.size(); ++k) gathered += levels[k].agrees ? pieces[k].size() : 0;
      if (gathered > most) std::tie(most, best) = std::tie(gathered, levels);
    }
  }
  return best;
}

}  // namespace

Consensus consensus_of(Observations all, const Grid& grid, const Footprints& footprints, Size reference) {
  const Division division = divide(all, grid);
  const std::vector<Piece>& pieces = division.pieces;
  std::vector<bool> wide;
  for (Piece windows : pieces) {
    for (Index& k : windows) k = all.kept[k].window;
    wide.push_back(footprints.several(windows));
  }
  const std::vector<Level> levels = best_levels(pieces, wide, all, reference);

  // A block that moved has its offset to itself. One alias of a repeating pattern turns up in scraps too.
  const auto recurs = [&](std::size_t own) {
    std::size_t scraps = 0;
    for (std::size_t k = 0; k < pieces.size() && kScrapRatio * scraps < pieces[own].size(); ++k) {
      if (!wide[k] && !levels[k].agrees && (levels[k].height - levels[own].height).norm() <= agreement(0))
        scraps += pieces[k].size();
    }
    return kScrapRatio * scraps >= pieces[own].size();
  };

  Consensus consensus{};
  std::vector<bool> believed(all.kept.size());
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    const Index count = std::ssize(pieces[k]);
    if (levels[k].agrees) {
      consensus.body += count;
    } else if (wide[k] && !recurs(k)) {
      consensus.detached += count;
      consensus.largest_detached = std::max(consensus.largest_detached, count);
    } else {
      continue;
    }
    for (const Index member : pieces[k]) believed[member] = true;
  }
  std::size_t count = 0;
  for (std::size_t k = 0; k < believed.size(); ++k) {
    all.kept[k].smooth = division.smooth[k];
    if (believed[k]) all.kept[count++] = all.kept[k];
  }
  all.kept.resize(count);
  consensus.believed = std::move(all);
  return consensus;
}

void require_majority(const Field& field, const Consensus& consensus) {
  const Index matches = std::ranges::count_if(field.matches, found_a_match, &Match::status);
  const Index tried = std::ranges::count_if(field.matches, was_tried, &Match::status);
  const double votes = static_cast<double>(matches) - std::floor(kChanceShare * static_cast<double>(tried));
  const auto body = static_cast<double>(consensus.body);
  if (2 * body > votes || body + static_cast<double>(consensus.largest_detached) >= kFaultShare * votes)
    return;
  throw NoAlignment(fmt::format(
      "the matches disagree: only {} of {} lie on one continuous surface, as with unrelated images or a "
      "repeating pattern",
      consensus.body, matches));
}

}  // namespace subpix::models
