#include "stitch/solve/periods.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "stitch/solve/network.h"
#include "stitch/solve/repeats.h"

namespace subpix::stitch {
namespace {

/// A move needs this many standard deviations of evidence.
constexpr double kLeastEvidence = 4.5;

class PeriodChooser {
 public:
  PeriodChooser(std::vector<Offset> places, std::span<const Link> links, std::span<const Match> matches,
                std::span<const std::vector<Repeat>> repeats)
      : links_(links),
        repeats_(repeats),
        periods_{std::move(places), {}, {}},
        seams_(periods_.places.size()) {
    for (Index tile = 0; tile < std::ssize(seams_); ++tile) {
      periods_.groups.push_back(tile);
      members_.push_back({tile});
    }
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (repeats[i].empty()) continue;
      seams_[links[i].first].push_back(i);
      seams_[links[i].second].push_back(i);
    }
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (const auto [lesser, greater] = groups_of(i); matches[i].found) merge(lesser, greater);
    }
  }

  /// Groups that agree are joined before any is moved, so that the few move to suit the many.
  Periods run() {
    constexpr int kRounds = 3;
    move_to_nearest_repeats();
    const std::vector<Offset> nearest = periods_.places;
    for (int round = 0; round < kRounds; ++round) {
      while (join_groups(false) || join_loops()) {
      }
      const bool moved = move_groups();
      bool joined = false;
      while (join_groups(true)) joined = true;
      if (!moved && !joined) break;
    }
    for (std::size_t tile = 0; tile < nearest.size(); ++tile)
      periods_.moves.push_back(periods_.places[tile] - nearest[tile]);
    return std::move(periods_);
  }

 private:
  /// The groups on the two sides of a link, the one with fewer tiles first.
  [[nodiscard]] std::pair<Index, Index> groups_of(std::size_t link) const {
    const Index a = periods_.groups[links_[link].first];
    const Index b = periods_.groups[links_[link].second];
    return members_[a].size() < members_[b].size() ? std::pair(a, b) : std::pair(b, a);
  }

  void merge(Index group, Index into) {
    if (group == into) return;
    for (const Index tile : std::exchange(members_[group], {})) {
      periods_.groups[tile] = into;
      members_[into].push_back(tile);
    }
  }

  void move(Index group, Offset by) {
    for (const Index tile : members_[group]) periods_.places[tile] = periods_.places[tile] + by;
  }

  [[nodiscard]] Offset shift(std::size_t link) const {
    return periods_.places[links_[link].second] - periods_.places[links_[link].first];
  }

  /// Puts all groups on one pattern, so that the seams around a group agree on the moves that are open to it.
  /// The seams that lie nearest to a repeat are the surest, and go first.
  void move_to_nearest_repeats() {
    struct Nearest {
      std::size_t link;
      Offset shift;
      double miss;
    };
    std::vector<Nearest> seams;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (repeats_[i].empty()) continue;
      const Offset nearest = nearest_repeat(repeats_[i], shift(i)).shift;
      seams.push_back({i, nearest, length(nearest - shift(i))});
    }
    std::ranges::stable_sort(seams, {}, &Nearest::miss);
    auto apart = std::pair(periods_.groups, members_);
    for (const Nearest& seam : seams) {
      const auto [lesser, greater] = groups_of(seam.link);
      if (lesser == greater) continue;
      const double sign = periods_.groups[links_[seam.link].second] == lesser ? 1 : -1;
      move(lesser, sign * (seam.shift - shift(seam.link)));
      merge(lesser, greater);
    }
    std::tie(periods_.groups, members_) = std::move(apart);
  }

  /// Returns the move of a group that its seams with the group `other`, or else with all others, show beyond
  /// doubt. That takes `least` evidence.
  [[nodiscard]] std::optional<Offset> clear_move(Index group, std::optional<Index> other,
                                                 double least = kLeastEvidence) const {
    // The best move needs this many standard deviations more than the next best.
    constexpr double kLeastLead = 2.5;
    // What is left of the pattern itself matches at many repeats, so the lead must be large in proportion
    // too.
    constexpr double kLeastRatio = 1.6;
    constexpr double kSupport = 2;

    struct Move {
      Offset by;
      double evidence = 0;
      int witnesses = 0;
    };
    std::vector<Move> moves;
    double seams = 0;
    for (const Index tile : members_[group]) {
      for (const std::size_t i : seams_[tile]) {
        const Link& link = links_[i];
        const Index beyond = periods_.groups[link.first == tile ? link.second : link.first];
        if (beyond == group || beyond != other.value_or(beyond)) continue;
        ++seams;
        const Offset now = shift(i);
        for (const Repeat& repeat : repeats_[i]) {
          const Offset by = link.second == tile ? repeat.shift - now : now - repeat.shift;
          auto same =
              std::ranges::find_if(moves, [&](const Move& m) { return length(m.by - by) < kSameRepeat; });
          if (same == moves.end()) same = moves.insert(same, {by});
          same->evidence += repeat.evidence;
          same->witnesses += repeat.plentiful ? 2 : static_cast<int>(repeat.evidence > kSupport);
        }
      }
    }
    if (moves.size() < 2) return {};
    std::ranges::partial_sort(moves, moves.begin() + 2, std::greater{}, &Move::evidence);
    const double best = moves[0].evidence / std::sqrt(seams);
    const double rival = moves[1].evidence / std::sqrt(seams);
    if (best < std::max({least, rival + kLeastLead * least / kLeastEvidence, kLeastRatio * rival})) return {};
    // One flaw may confirm the place that a tile has, but may not move it.
    if (length(moves[0].by) >= kSameRepeat && moves[0].witnesses < 2) return {};
    return moves[0].by;
  }

  /// Joins each two groups whose shared seams decide how they lie, and returns whether there were any.
  bool join_groups(bool may_move) {
    std::set<std::pair<Index, Index>> tried;
    bool any = false;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const auto [lesser, greater] = groups_of(i);
      if (lesser == greater || repeats_[i].empty() || !tried.insert(std::minmax(lesser, greater)).second)
        continue;
      const std::optional<Offset> by = clear_move(lesser, greater);
      if (!by || (!may_move && length(*by) >= kSameRepeat)) continue;
      move(lesser, *by);
      merge(lesser, greater);
      any = true;
    }
    return any;
  }

  /// Joins the groups around each loop whose seams all favour how they lie, and returns whether there were
  /// any. No part of a loop can move without breaking two of its sides, so each side needs only half of the
  /// squared evidence.
  bool join_loops() {
    std::set<std::pair<Index, Index>> tried;
    std::vector<Edge> sides;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const auto [lesser, greater] = groups_of(i);
      if (lesser == greater || repeats_[i].empty() || !tried.insert(std::minmax(lesser, greater)).second)
        continue;
      const std::optional<Offset> by = clear_move(lesser, greater, kLeastEvidence / std::numbers::sqrt2);
      if (by && length(*by) < kSameRepeat) sides.push_back({lesser, greater, {}});
    }
    const std::vector<bool> alone = bridges(std::ssize(members_), sides);
    for (std::size_t k = 0; k < sides.size(); ++k) {
      if (!alone[k]) merge(periods_.groups[sides[k].first], periods_.groups[sides[k].second]);
    }
    return std::ranges::count(alone, false) > 0;
  }

  /// Moves each small group to where all of its seams together put it, and returns whether any went far. That
  /// joins no groups, since one of the neighbours may be misplaced itself.
  bool move_groups() {
    bool any = false;
    for (Index group = 0; group < std::ssize(members_); ++group) {
      if (2 * members_[group].size() > members_.size()) continue;
      const std::optional<Offset> by = clear_move(group, {});
      if (!by || length(*by) < kSameRepeat) continue;
      move(group, *by);
      any = true;
    }
    return any;
  }

  std::span<const Link> links_;
  std::span<const std::vector<Repeat>> repeats_;
  Periods periods_;
  std::vector<std::vector<std::size_t>> seams_;  ///< For each tile, its links that have repeats.
  std::vector<std::vector<Index>> members_;      ///< For each label, its tiles.
};

}  // namespace

Periods choose_periods(std::vector<Offset> places, std::span<const Link> links,
                       std::span<const Match> matches, std::span<const std::vector<Repeat>> repeats) {
  return PeriodChooser(std::move(places), links, matches, repeats).run();
}

}  // namespace subpix::stitch
