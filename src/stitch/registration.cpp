#include "stitch/registration.h"

#include <algorithm>

#include "core/median.h"
#include "stitch/solve/network.h"
#include "stitch/solve/periods.h"
#include "stitch/solve/repeats.h"
#include "stitch/solve/solve.h"

namespace subpix::stitch {
namespace {

class Registration {
 public:
  /// `work` is the most that the registration may count on the searcher's watch.
  Registration(Searcher& searcher, const Survey& survey, const StitchOptions& options, Index work)
      : searcher_(searcher),
        layout_(searcher.layout()),
        survey_(survey),
        options_(options),
        links_(layout_.neighbours(survey.axes(), survey.reach())),
        stage_(layout_, links_, survey.axes(), survey.reach()),
        matches_(links_.size()),
        statuses_(links_.size(), SeamStatus::inferred),
        searched_(links_.size()),
        undecided_(links_.size()),
        work_(work) {}

  [[nodiscard]] std::span<const Link> links() const { return links_; }

  /// Returns the match of each link, in which a repeat that only the stage chose is not found. Such a repeat
  /// can teach nothing of the stage.
  [[nodiscard]] std::vector<Match> decided_matches() const {
    std::vector<Match> decided = matches_;
    for (std::size_t i = 0; i < decided.size(); ++i) decided[i].found &= !undecided_[i];
    return decided;
  }

  StitchResult run() {
    // On a small scan the survey takes most of the time anyway.
    constexpr std::size_t kManySeams = 64;
    if (links_.size() >= kManySeams && survey_.looks_sharp() &&
        survey_.success() > Survey::kAmpleStrength / 2)
      search_strips(true);
    search_strips(false);
    const bool repeats =
        std::ranges::any_of(matches_, [](const Match& m) { return m.contested || may_repeat(m); });
    drop_doubtful();
    search_widely();
    solve_positions();
    close_loops();
    if (reject_strays()) close_loops();
    if (repeats || survey_.saw_repeats()) check_periods();
    return report();
  }

 private:
  /// Takes up to `share` of all the work from what is left.
  Index spend(double share) {
    const Index part = std::min(work_, static_cast<Index>(share * kRegistrationWork));
    work_ -= part;
    return part;
  }

  [[nodiscard]] Offset tolerance(std::size_t link) const {
    return options_.repeatability ? Offset{*options_.repeatability, *options_.repeatability}
                                  : stage_.tolerance(link);
  }

  /// Unless some matches agree, a search may have missed the true shift and found a repeat.
  [[nodiscard]] Decoys if_surveyed(Decoys lenient) const {
    return survey_.success() > 0 ? lenient : Decoys::binding;
  }

  void accept(std::size_t link, const Match& match, SeamStatus status) {
    matches_[link] = match;
    statuses_[link] = status;
  }

  /// Searches the expected overlap of each seam that has no match yet.
  void search_strips(bool middle_only) {
    // A match whose whole overlap correlates this well, and that has no rival, cannot be bettered.
    constexpr double kPlain = 0.85;
    std::vector<std::size_t> open;
    std::vector<Query> queries;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (matches_[i].found) continue;
      open.push_back(i);
      queries.push_back({links_[i].first, links_[i].second,
                         shifts_around(survey_.step(links_[i]), survey_.reach()), middle_only});
    }
    const std::vector<Match> found =
        find_matches(searcher_, queries, middle_only ? Decoys::none : if_surveyed(Decoys::advisory),
                     spend(std::exchange(strips_share_, 0)));
    std::vector<double> thresholds;
    for (std::size_t k = 0; k < open.size(); ++k) {
      const Match& match = found[k];
      if (std::isfinite(match.threshold)) thresholds.push_back(match.threshold);
      if (middle_only && !(match.unique && match.score > kPlain)) continue;
      accept(open[k], match, match.found ? SeamStatus::measured : SeamStatus::inferred);
    }
    if (!thresholds.empty()) threshold_ = median(thresholds);
  }

  /// A match that is barely significant must also be where the stage could have gone.
  void drop_doubtful() {
    stage_.fit(matches_);
    for (std::size_t i = 0; i < links_.size(); ++i) {
      Match& match = matches_[i];
      if (!match.found || match.strong() || within(match.shift - stage_.step(i), tolerance(i))) continue;
      match.found = false;
      statuses_[i] = SeamStatus::inferred;
    }
  }

  /// Finds the seams where the stage went far astray. Searching whole tiles is slow, and bare glass will
  /// never match, so seams with the most contrast go first, and a round that finds nothing is the last.
  void search_widely() {
    std::vector<std::size_t> open;
    std::vector<double> scores;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (matches_[i].found) {
        scores.push_back(matches_[i].score);
      } else {
        open.push_back(i);
      }
    }
    std::ranges::stable_sort(open, std::greater{}, [&](std::size_t i) { return matches_[i].contrast; });
    // A whole tile has so many samples that a faint likeness, from the sensor say, is significant.
    constexpr double kUsualScore = 0.8;
    const double least_score = (scores.empty() ? kUsualScore : median(scores)) / 2;
    std::size_t count = 24;
    for (std::size_t done = 0; done < open.size(); done += count, count *= 2) {
      const std::span round = std::span(open).subspan(done, std::min(count, open.size() - done));
      std::vector<Link> links(round.size());
      std::ranges::transform(round, links.begin(), [&](std::size_t i) { return links_[i]; });
      const std::vector<Match> found = strongest_matches(searcher_, links, [&](const Link& link) {
        // The expected place is searched again, so that a repeat of what matches there cannot win.
        const Offset step = survey_.step(link);
        return std::vector{kAnywhere, side_shifts(layout_.size(link.first), step),
                           shifts_around(step, survey_.reach())};
      });
      bool any = false;
      for (std::size_t k = 0; k < round.size(); ++k) {
        // These searches had no decoys, so they answer to the strips' threshold too.
        Match match = found[k];
        if (!match.unique && threshold_ > match.threshold) match.threshold = threshold_;
        const bool astray = !within(match.shift - survey_.step(links[k]), survey_.reach());
        if (!match.strong() || match.score < least_score || (astray && match.contested)) continue;
        accept(round[k], match, SeamStatus::measured);
        any = true;
      }
      if (!any) break;
    }
  }

  /// Searches a few pixels around each open seam's predicted shift, and returns whether any matched. Where
  /// chance has fewer lags to try, a weaker match is significant, and a periodic one is unique.
  bool search_narrowly() {
    constexpr double kLoopPixels = 1.5;
    constexpr double kLoopSigmas = 6;  // A loop adds up the errors of several seams.
    std::vector<std::size_t> open;
    std::vector<Query> queries;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const Link& link = links_[i];
      if (matches_[i].found) continue;
      const bool joined = solution_.groups[link.first] == solution_.groups[link.second];
      const double closure = kLoopPixels + kLoopSigmas * solution_.scatter;
      const Rect box = joined ? shifts_around(solution_.shift(link), {closure, closure})
                              : shifts_around(stage_.step(i), tolerance(i));
      // Much the same search would give the same answer.
      if (!searched_[i].empty() && 2 * box.area() > searched_[i].area() &&
          2 * overlap(box, searched_[i]).area() > box.area())
        continue;
      searched_[i] = box;
      open.push_back(i);
      queries.push_back({link.first, link.second, box});
    }
    const std::vector<Match> found =
        find_matches(searcher_, queries, if_surveyed(Decoys::guiding), spend(0.1));
    for (std::size_t k = 0; k < open.size(); ++k) {
      if (found[k].found) accept(open[k], found[k], SeamStatus::guided);
    }
    return std::ranges::any_of(found, &Match::found);
  }

  /// Searches narrowly twice, since the second round can use the loops that the first one closed.
  void close_loops() {
    for (int round = 0; round < 2 && search_narrowly(); ++round) solve_positions();
  }

  void reject(std::span<const std::size_t> wrong) {
    for (const std::size_t i : wrong) {
      matches_[i].found = false;
      statuses_[i] = SeamStatus::rejected;
    }
  }

  /// Rejects matches that nothing else agrees with, and returns whether there were any. A fleck that drifts
  /// between two exposures matches as well as any specimen.
  bool reject_strays() {
    const Strays strays = find_strays(layout_.count(), links_, matches_, stage_);
    // A grid states no step for a match to go against.
    if (!layout_.is_grid()) unconfirmed_ = std::ssize(strays.unchecked);
    if (strays.outvoted.empty()) return false;
    reject(strays.outvoted);
    solve_positions();
    return true;
  }

  /// Returns the repeats of each seam that may have any. A search that is narrower than the period sees only
  /// one, so no match is above suspicion if the survey saw repeats, or if another seam of its tiles has some.
  [[nodiscard]] std::vector<std::vector<Repeat>> find_all_repeats() const {
    constexpr double kLeastSignificance = 6;
    std::vector<std::vector<Repeat>> repeats(links_.size());
    std::vector<bool> tried(links_.size());
    std::vector<bool> periodic(layout_.count(), survey_.saw_repeats());
    while (true) {
      std::vector<std::size_t> open;
      std::vector<Link> links;
      std::vector<Offset> shifts;
      for (std::size_t i = 0; i < links_.size(); ++i) {
        const bool plain = statuses_[i] == SeamStatus::measured && matches_[i].unique;
        const bool suspect = periodic[links_[i].first] || periodic[links_[i].second] ||
                             (!plain && matches_[i].significance > kLeastSignificance);
        if (tried[i] || !suspect) continue;
        tried[i] = true;
        open.push_back(i);
        links.push_back(links_[i]);
        shifts.push_back(solution_.shift(links_[i]));
      }
      if (open.empty()) return repeats;
      std::vector<std::vector<Repeat>> found = searcher_.repeats_of(links, shifts);
      for (std::size_t k = 0; k < open.size(); ++k) {
        if (!found[k].empty()) periodic[links[k].first] = periodic[links[k].second] = true;
        repeats[open[k]] = std::move(found[k]);
      }
    }
  }

  /// Returns a query for the few shifts around one that is already known.
  [[nodiscard]] Query query_at(std::size_t link, Offset shift) const {
    return {links_[link].first, links_[link].second, shifts_around(shift, {2, 2})};
  }

  /// A tile that is a whole period off matches all of its neighbours. So every match that has repeats is
  /// withdrawn, and only the specimen's flaws, or else a precise stage, can bring one back.
  void check_periods() {
    const std::vector<std::vector<Repeat>> repeats = find_all_repeats();
    if (std::ranges::all_of(repeats, &std::vector<Repeat>::empty)) return;
    const std::vector<Match> before = matches_;
    const std::vector<SeamStatus> statuses = statuses_;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (repeats[i].empty()) continue;
      matches_[i].found = false;
      statuses_[i] = SeamStatus::inferred;
    }
    solve_positions();
    const Periods periods = choose_periods(solution_.places, links_, matches_, repeats);
    take_decided_repeats(periods, repeats, before, statuses);
    solve_positions();
    take_nearest_repeats(periods, repeats);
    solve_positions();
  }

  /// Matches the seams between tiles that the flaws have fixed against each other. A seam whose earlier match
  /// was right keeps that and its status.
  void take_decided_repeats(const Periods& periods, std::span<const std::vector<Repeat>> repeats,
                            std::span<const Match> before, std::span<const SeamStatus> statuses) {
    std::vector<std::pair<std::size_t, Repeat>> open;
    std::vector<Query> queries;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const Link& link = links_[i];
      if (repeats[i].empty() || periods.groups[link.first] != periods.groups[link.second]) continue;
      const Offset shift = periods.places[link.second] - periods.places[link.first];
      const Repeat& repeat = nearest_repeat(repeats[i], shift);
      // An overlap may be too thin to show its true repeat.
      if (length(repeat.shift - shift) >= kSameRepeat) continue;
      if (confirms(before[i], repeat)) {
        accept(i, before[i], statuses[i]);
        continue;
      }
      open.emplace_back(i, repeat);
      queries.push_back(query_at(i, repeat.shift));
    }
    const std::vector<Match> found = find_matches(searcher_, queries, Decoys::none, 0);
    for (std::size_t k = 0; k < open.size(); ++k) {
      const auto& [i, repeat] = open[k];
      if (confirms(found[k], repeat)) {
        accept(i, found[k], SeamStatus::guided);
      } else if (repeat.located) {
        accept(i, match_of_flaws(repeat, found[k]), SeamStatus::guided);
      }
    }
  }

  /// Gives each seam that the flaws left open the repeat nearest to the stage's step, if the stage is precise
  /// enough for that.
  void take_nearest_repeats(const Periods& periods, std::span<const std::vector<Repeat>> repeats) {
    std::vector<std::size_t> open;
    std::vector<RepeatingSeam> seams;
    std::vector<Query> queries;
    std::vector<Edge> decided;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const Link& link = links_[i];
      if (matches_[i].found) decided.push_back({link.first, link.second, matches_[i].shift});
      if (repeats[i].empty() || solution_.groups[link.first] == solution_.groups[link.second]) continue;
      if (!survey_.knows(link.axis())) continue;
      const Offset expected = stage_.step(i) + periods.moves[link.second] - periods.moves[link.first];
      const bool known = options_.repeatability || stage_.knows_tolerance();
      open.push_back(i);
      seams.push_back({link, expected, known ? tolerance(i) : Offset{}, repeats[i], {}});
      queries.push_back(query_at(i, nearest_repeat(repeats[i], expected).shift));
    }
    const std::vector<Match> found = find_matches(searcher_, queries, Decoys::none, 0);
    for (std::size_t k = 0; k < open.size(); ++k) {
      if (found[k].strong() && is_precise(found[k])) seams[k].nearest = found[k];
    }
    judge_nearest_repeats(layout_.count(), seams, std::move(decided));
    for (std::size_t k = 0; k < open.size(); ++k) {
      undecided_[open[k]] = seams[k].nearest.found;
      if (seams[k].nearest.found) accept(open[k], seams[k].nearest, SeamStatus::guided);
    }
  }

  /// Fits the stage, rejects the matches that the others contradict, and solves for the positions.
  void solve_positions() {
    stage_.fit(decided_matches());
    const std::vector<std::size_t> wrong = contradicted(layout_.count(), links_, matches_, stage_);
    reject(wrong);
    if (!wrong.empty()) stage_.fit(decided_matches());
    solution_ = solve(layout_.count(), links_, matches_, stage_);
  }

  [[nodiscard]] Seam seam(std::size_t i) const {
    const Link& link = links_[i];
    const Match& match = matches_[i];
    const bool matched = match.found && !undecided_[i];
    const SeamStatus status = match.found && !matched ? SeamStatus::inferred : statuses_[i];
    const Offset solved = solution_.shift(link);
    Seam seam{link.first,
              link.second,
              status,
              matched ? match.shift : solved,
              match.score,
              match.significance,
              matched ? std::sqrt(std::max(match.covariance.down, match.covariance.across)) : kNan,
              status == SeamStatus::inferred ? Offset{kNan, kNan} : match.shift - solved};
    if (part(solved, main_axis(solved)) < 0) {
      std::swap(seam.first, seam.second);
      seam.shift = -1.0 * seam.shift;
      seam.residual = -1.0 * seam.residual;
    }
    return seam;
  }

  [[nodiscard]] StitchResult report() const {
    StitchResult result{{}, {}, stage_.describe(decided_matches()), {}};
    const double top = std::ranges::min(solution_.places, {}, &Offset::down).down;
    const double left = std::ranges::min(solution_.places, {}, &Offset::across).across;
    for (const Offset& place : solution_.places)
      result.positions.push_back({place.down - top, place.across - left});

    StitchSummary& summary = result.summary;
    std::vector<bool> matched(layout_.count());
    bool seen[2]{};
    double squares = 0;
    std::vector<Edge> edges;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const Seam& added = result.seams.emplace_back(seam(i));
      ++summary.seams.at(static_cast<std::size_t>(added.status));
      seen[links_[i].axis()] |= added.matched();
      summary.repeating_seams += static_cast<Index>(matches_[i].found && undecided_[i]);
      if (!added.matched()) continue;
      matched[added.first] = matched[added.second] = true;
      edges.push_back({added.first, added.second, added.shift});
      squares += std::pow(length(added.residual), 2);
      summary.max_residual = std::max(summary.max_residual, length(added.residual));
    }
    summary.rms_residual = std::sqrt(squares / static_cast<double>(summary.count(SeamStatus::measured) +
                                                                   summary.count(SeamStatus::guided)));
    const Network network(layout_.count(), std::move(edges));
    if (network.loops() == 0) summary.rms_residual = summary.max_residual = kNan;
    summary.unmatched_tiles = std::ranges::count(matched, false);
    summary.threshold = threshold_;
    summary.unconfirmed_seams = unconfirmed_;
    summary.pair_seconds = searcher_.seconds();
    for (Index tile = 0; tile < layout_.count(); ++tile) {
      summary.groups += static_cast<Index>(network.roots()[tile] == tile);
      for (const int axis : {0, 1})
        result.stage.guessed |= part(layout_.place(tile), axis) != 0 && !seen[axis] && !survey_.knows(axis);
    }
    result.stage.guessed |= survey_.is_ambiguous(0) || survey_.is_ambiguous(1);
    return result;
  }

  Searcher& searcher_;
  const Layout& layout_;
  const Survey& survey_;
  const StitchOptions& options_;
  std::vector<Link> links_;
  Stage stage_;
  std::vector<Match> matches_;  ///< The match of each link.
  std::vector<SeamStatus> statuses_;
  std::vector<Rect> searched_;  ///< For each link, the shifts that its last narrow search covered.
  /// For each link, whether the pixels leave a whole number of periods open. Its match still places the
  /// tiles.
  std::vector<bool> undecided_;
  double threshold_ = kNan;
  Index work_;                 ///< The work that is left to count on the watch.
  double strips_share_ = 0.8;  ///< The share of the work that the first search of every seam counts for.
  Index unconfirmed_ = 0;
  Solution solution_;
};

}  // namespace

StitchResult register_scan(Searcher& searcher, Survey& survey, const StitchOptions& options) {
  // Each retraction forgets an axis for good, so there are three passes at most.
  for (Index work = kRegistrationWork;; work = 0) {
    Registration registration(searcher, survey, options, work);
    StitchResult result = registration.run();
    if (!survey.retract(registration.links(), registration.decided_matches())) return result;
  }
}

}  // namespace subpix::stitch
