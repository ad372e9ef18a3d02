#include "stitch/match.h"

#include <algorithm>

namespace subpix::stitch {
namespace {

/// The significance that the best of a search's lags usually has by chance.
double chance_level(const Task& task) {
  constexpr double kLagsPerGrain = 12;  // of band-passed noise
  return std::sqrt(2 * std::log(2 + static_cast<double>(task.lags.area()) / kLagsPerGrain));
}

/// How far above the chance level a match must stand.
double needed_excess(std::span<const Answer> decoys) {
  constexpr double kLeast = 1.5;  // passes about one search of plain noise in a thousand
  if (decoys.empty()) return kLeast;
  std::vector<double> excess;
  for (const Answer& decoy : decoys)
    excess.push_back(decoy.finding.best.likeness.significance - chance_level(decoy.task));
  std::ranges::sort(excess);
  // Tukey's fence.
  const double upper = excess[3 * (excess.size() - 1) / 4];
  return std::max(kLeast, upper + std::max(1.5 * (upper - excess[(excess.size() - 1) / 4]), 1.0));
}

void add_decoys(const Layout& layout, std::vector<Query>& queries) {
  constexpr Index kMost = 48;
  const Index count = std::ssize(queries);
  const Index wanted = std::min(count, kMost);
  for (Index k = 0; k < wanted; ++k) {
    const Query real = queries[k * count / wanted];
    const Rect opposite{1 - real.shifts.end_row(), 1 - real.shifts.end_col(), real.shifts.rows,
                        real.shifts.cols};
    if (overlap(real.shifts, opposite).empty() && layout.size(real.first) == layout.size(real.second))
      queries.push_back({real.second, real.first, real.shifts, false});
  }
}

Match judge(const Answer& answer, double threshold) {
  // A summit this vague is a ridge, which fixes one axis only. Square pixels.
  constexpr float kMostVariance = 4;
  const Finding& finding = answer.finding;
  const Likeness& likeness = finding.best.likeness;
  const Pixel shift = answer.task.shift_of(finding.best.lag);
  Match match{
      .shift = extent({shift.row, shift.col}) + Offset{finding.fraction.down, finding.fraction.across},
      .score = likeness.significance > 0 ? likeness.ncc : kNan,
      .significance = likeness.significance,
      .threshold = threshold,
      .contrast = finding.contrast};
  if (finding.state != Finding::State::refined) return match;

  // The Cramer-Rao bound for two noisy copies, with a floor for the interpolation.
  constexpr float kFloor = 0.002F * 0.002F;
  const float c = match.score = finding.score;
  match.covariance = (1 - c * c) / (c * static_cast<float>(likeness.samples)) * finding.curvature.inverse() +
                     dsp::Symmetric{kFloor, kFloor, 0};
  match.found = match.significance > threshold && !stands_still(shift) && match.covariance.down + match.covariance.across < kMostVariance;
  return match;
}

/// Whether `a` is clearly the better of two refined matches.
bool beats(const Match& a, const Match& b, double samples) {
  constexpr double kMargin = 2.5;
  // The repeats of a periodic pattern differ by about this much for reasons other than being the right one.
  const double doubt = 0.005 + 0.1 * (1 - a.score);
  return (dsp::fisher(static_cast<float>(a.score)) - dsp::fisher(static_cast<float>(b.score + doubt))) *
             std::sqrt(samples) >
         kMargin;
}

/// Whole-pixel scores cannot tell two good peaks apart, so each serious rival is refined as well.
void hear_rivals(Searcher& searcher, std::span<const Query> queries, std::span<const Answer> answers,
                 std::span<Match> matches) {
  constexpr double kSerious = 0.7;  // a peak between whole pixels shows at least this share of its height
  constexpr double kLead = 1;       // standard deviations, over a rival that is itself no match
  constexpr double kLevel = 0.9; // of the best's height, at which a ridge has no summit to speak of
  std::vector<std::size_t> contested;
  std::vector<Query> rivals;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Finding& finding = answers[i].finding;
    const Likeness& rival = finding.rival.likeness;
    const bool serious = rival.significance > matches[i].threshold
                             ? rival.ncc > kSerious * finding.best.likeness.ncc
                             : rival.significance > matches[i].significance - kLead;
    if (!matches[i].found || !serious) continue;
    const Pixel shift = answers[i].task.shift_of(finding.rival.lag);
    contested.push_back(i);
    rivals.push_back({queries[i].first, queries[i].second, grown({shift.row, shift.col, 1, 1}, 1, 1)});
  }
  const std::vector<Answer> heard = searcher.run(rivals, 0);
  for (std::size_t k = 0; k < heard.size(); ++k) {
    Match& match = matches[contested[k]];
    const Match rival = judge(heard[k], match.threshold);
    const Finding& first = answers[contested[k]].finding;
    if (heard[k].finding.state != Finding::State::refined) {
      // With no summit of its own, it is a shoulder of the best, or else both lie on one long ridge.
      const Pixel gap{first.rival.lag.row - first.best.lag.row, first.rival.lag.col - first.best.lag.col};
      if (std::hypot(gap.row, gap.col) > 2 * kFilterReach && first.rival.likeness.ncc > kLevel * first.best.likeness.ncc) match.found = false;
      continue;
    }
    if (length(rival.shift - match.shift) < 1) continue;
    const double samples = std::min(first.best.likeness.samples, heard[k].finding.best.likeness.samples);
    if (rival.found && beats(rival, match, samples)) {
      match = rival;
    } else if (!beats(match, rival, samples)) {
      match.found = false;
    }
  }
}

}  // namespace

std::vector<Match> find_matches(Searcher& searcher, std::vector<Query> queries, Decoys decoys, Index work) {
  const std::size_t count = queries.size();
  if (decoys == Decoys::used) add_decoys(searcher.layout(), queries);
  const std::vector<Answer> answers = searcher.run(queries, work);
  const double excess = needed_excess(std::span(answers).subspan(count));
  std::vector<Match> matches(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Task& task = answers[i].task;
    if (task.lags.empty()) continue;
    matches[i] = judge(answers[i], chance_level(task) + excess);
    // A summit beyond the search may be the flank of something better.
    const Pixel lag = answers[i].finding.best.lag;
    matches[i].found &= contains(task.lags, {lag.row, lag.col, 1, 1});
  }
  hear_rivals(searcher, queries, answers, matches);
  return matches;
}

std::vector<Match> strongest_matches(Searcher& searcher, std::span<const Link> links, const Boxes& boxes) {
  std::vector<Query> queries;
  std::vector<std::size_t> owners;
  for (std::size_t i = 0; i < links.size(); ++i) {
    for (const Rect& box : boxes(links[i])) {
      queries.push_back({links[i].first, links[i].second, box});
      owners.push_back(i);
    }
  }
  const std::vector<Match> all = find_matches(searcher, queries, Decoys::none, 0);
  // The most significant decides even if it is ambiguous, or a narrower box would settle what is not settled.
  std::vector<Match> best(links.size());
  for (std::size_t k = 0; k < all.size(); ++k) {
    Match& match = best[owners[k]];
    const auto lead = [](const Match& m) { return m.significance - m.threshold; };
    const bool same = length(all[k].shift - match.shift) < 1;
    if (same && all[k].found != match.found ? all[k].found : lead(all[k]) > lead(match)) match = all[k];
  }
  return best;
}

}  // namespace subpix::stitch
