#include "stitch/match/match.h"

#include <algorithm>

namespace subpix::stitch {
namespace {

constexpr double kNoiseGrain = 12;  ///< The pixels in one independent sample of band-passed noise.
constexpr double kLeastExcess =
    1.5;  ///< Plain noise seldom stands this many standard deviations above the chance level.

constexpr double kSerious = 0.7;  ///< A peak between whole pixels shows at least this share of its height.
/// A rival that climbs to within this many pixels of the match was part of the same peak.
constexpr double kShoulder = 3;

/// The significance that the best lag of `searches` such searches usually has by chance.
double chance_level(const Task& task, double searches = 1) {
  return std::sqrt(2 * std::log(2 + searches * static_cast<double>(task.lags.area()) / kNoiseGrain));
}

int axis_of(const Task& task) {
  const Pixel middle =
      task.shift_of({task.lags.row + task.lags.rows / 2, task.lags.col + task.lags.cols / 2});
  return main_axis(extent({middle.row, middle.col}));
}

/// How far above the chance level a match must stand. Stripes raise it for the seams on one axis only.
double needed_excess(std::span<const Answer> decoys, int axis) {
  std::vector<double> excess;
  for (const Answer& decoy : decoys) {
    if (axis_of(decoy.task) == axis)
      excess.push_back(decoy.finding.best.likeness.significance - chance_level(decoy.task));
  }
  if (excess.empty()) return kLeastExcess;
  std::ranges::sort(excess);
  // The threshold is Tukey's upper fence of the decoys' excesses.
  const double upper = excess[3 * (excess.size() - 1) / 4];
  return std::max(kLeastExcess, upper + std::max(1.5 * (upper - excess[(excess.size() - 1) / 4]), 1.0));
}

/// Adds queries with their tiles exchanged. They cannot match, so they show what chance reaches on this scan.
void add_decoys(const Layout& layout, std::vector<Query>& queries) {
  constexpr Index kMost = 48;
  const Index count = std::ssize(queries);
  const Index wanted = std::min(count, kMost);
  for (Index k = 0; k < wanted; ++k) {
    // Seams down and across often take turns, so the picks do too.
    const Query real = queries[std::min(
        k * count / wanted + (count > 2 * wanted ? (k + k * count / wanted) % 2 : 0), count - 1)];
    const Rect opposite{1 - real.shifts.end_row(), 1 - real.shifts.end_col(), real.shifts.rows,
                        real.shifts.cols};
    if (overlap(real.shifts, opposite).empty() && layout.size(real.first) == layout.size(real.second))
      queries.push_back({real.second, real.first, real.shifts});
  }
}

/// Returns the Cramer-Rao bound on the shift between two noisy copies, in square pixels. It is infinite if
/// the summit is only a ripple on a ridge or on a broad peak.
dsp::Symmetric covariance_of(const Answer& answer) {
  // The curvature of band-passed noise's own peak, per square pixel.
  constexpr float kNoiseCurvature = 0.6F;
  // The interpolant's error in curvature, as a share of the sharper axis's.
  constexpr float kCurvatureError = 0.004F;
  // On a slanting ridge it errs more, and draws the summit to a whole pixel. This is a share of the mixed
  // curvature.
  constexpr float kSlantError = 0.015F;
  // The determinant over the squared trace, below which a peak is a ridge. A round one has 0.25.
  constexpr float kRidge = 0.15F;
  constexpr float kFloor = 0.002F * 0.002F;
  const Finding& finding = answer.finding;
  const float c = finding.score;
  const auto pixels = static_cast<double>(answer.task.refined(finding.best.lag).area());
  const auto grains = static_cast<float>(pixels / kNoiseGrain);
  const float trace = finding.curvature.down + finding.curvature.across;
  // Along a ridge the search has picked the highest of many ripples.
  const float ripples = finding.curvature.determinant() < kRidge * trace * trace ? 3 : 1;
  const float doubt = ripples * kNoiseCurvature * (1 - c) / std::sqrt(grains) + kCurvatureError * trace +
                      kSlantError * std::abs(finding.curvature.mixed);
  const dsp::Symmetric sure = finding.curvature + dsp::Symmetric{-doubt, -doubt, 0};
  if (!sure.positive()) return {kInfinity, kInfinity, 0};
  // What differs between the tiles is partly noise, and partly as coarse and sparse as the specimen.
  const double coarse = finding.best.likeness.samples * pixels /
                        static_cast<double>(answer.task.shared(finding.best.lag).area());
  const float samples = std::sqrt(grains * static_cast<float>(coarse));
  return (1 - c * c) / (c * samples) * sure.inverse() + dsp::Symmetric{kFloor, kFloor, 0};
}

Match judge(const Answer& answer, double threshold) {
  constexpr float kMostVariance = 4;  // The most variance that a match may have, in square pixels.
  const Finding& finding = answer.finding;
  const Likeness& likeness = finding.best.likeness;
  const Pixel shift = answer.task.shift_of(finding.best.lag);
  Match match{
      .shift = extent({shift.row, shift.col}) + Offset{finding.fraction.down, finding.fraction.across},
      .score = finding.score > 0           ? finding.score
               : likeness.significance > 0 ? likeness.ncc
                                           : kNan,
      .significance = likeness.significance,
      .threshold = threshold,
      .samples = likeness.samples,
      .contrast = finding.contrast};
  if (finding.state != Finding::State::refined) return match;
  match.covariance = covariance_of(answer);
  match.found = match.significance > threshold && !is_sensor_shift(shift) &&
                match.covariance.down + match.covariance.across < kMostVariance;
  return match;
}

/// Whether `a` is clearly the better of two good matches.
bool beats(const Match& a, const Match& b) {
  constexpr double kMargin = 2.5;
  // The repeats of a periodic pattern differ by about this much for reasons other than being the right one.
  const double doubt = 0.008 + 0.1 * (1 - a.score);
  return (dsp::fisher(static_cast<float>(a.score)) - dsp::fisher(static_cast<float>(b.score + doubt))) *
             std::sqrt(std::min(a.samples, b.samples)) >
         kMargin;
}

/// Whether `a` leaves less than half as much unexplained as `b` does.
bool towers_over(const Match& a, const Match& b) {
  return 1 - b.score > 2 * (1 - a.score);
}

/// Whole-pixel scores cannot tell two good peaks apart, so each serious rival is refined as well. A match
/// that towers over its rival is marked as unique.
void refine_rivals(Searcher& searcher, std::span<const Query> queries, std::span<const Answer> answers,
                   std::span<Match> matches) {
  // The standard deviations by which a match must lead a rival that is itself no match.
  constexpr double kLead = 1;

  std::vector<std::size_t> contested;
  std::vector<Query> rivals;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    Match& match = matches[i];
    if (!match.found) continue;
    const Finding& finding = answers[i].finding;
    const Likeness& rival = finding.rival.likeness;
    if (rival.significance > match.threshold ? rival.ncc > kSerious * finding.best.likeness.ncc
                                             : rival.significance > match.significance - kLead) {
      const Pixel shift = answers[i].task.shift_of(finding.rival.lag);
      contested.push_back(i);
      rivals.push_back({queries[i].first, queries[i].second, grown({shift.row, shift.col, 1, 1}, 1, 1)});
    } else {
      match.unique = match.significance > 2 * std::max(rival.significance, match.threshold);
    }
  }
  const std::vector<Answer> refined = searcher.run(rivals, 0);
  for (std::size_t k = 0; k < refined.size(); ++k) {
    Match& match = matches[contested[k]];
    Match rival = judge(refined[k], match.threshold);
    if (std::isnan(rival.score) || length(rival.shift - match.shift) < kShoulder) continue;

    if (rival.found && beats(rival, match)) std::swap(match, rival);
    match.found = beats(match, rival);
    match.unique = towers_over(match, rival);
    match.contested = rival.found;
  }
}

/// One nucleus is never significant, since any other would match it as well. But that a bare overlap holds
/// the same spot on both sides, within a few pixels of where it should be, is no chance unless decoys do so
/// too.
void admit_lone_spots(std::span<const Answer> answers, std::span<Match> matches) {
  constexpr double kSame = 0.8;  // The least correlation of two views of one spot.
  constexpr double kMostChance = 0.05;
  const auto is_spot = [](const Answer& answer) {
    const Finding& finding = answer.finding;
    const Pixel lag = finding.best.lag;
    return finding.score > kSame && contains(answer.task.lags, {lag.row, lag.col, 1, 1}) &&
           judge(answer, 0).found;
  };
  const std::span decoys = answers.subspan(matches.size());
  if (static_cast<double>(std::ranges::count_if(decoys, is_spot)) >=
      kMostChance * static_cast<double>(decoys.size()))
    return;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Finding& finding = answers[i].finding;
    if (is_spot(answers[i]) && is_lone(answers[i].task, finding.best) &&
        finding.rival.likeness.ncc < kSerious * finding.best.likeness.ncc)
      matches[i].found = true;
  }
}

/// Returns the best match among one pair's searches. A search that was ambiguous still counts against the
/// rest.
Match best_of(std::span<const Match> searches) {
  const Match& leader =
      *std::ranges::max_element(searches, {}, [](const Match& m) { return m.significance - m.threshold; });
  const auto contends = [&](const Match& m) {
    return &m == &leader || (m.significance > kStrong * m.threshold && m.score > kSerious * leader.score);
  };
  const auto same = [](const Match& a, const Match& b) { return length(a.shift - b.shift) < kShoulder; };
  Match best = leader;
  for (const Match& other : searches) {
    if (same(other, best) ? other.found && !best.found : contends(other) && other.score > best.score)
      best = other;
  }
  for (const Match& other : searches) {
    if (same(other, best)) continue;
    best.contested |= other.significance > other.threshold && other.score > best.score / 2;
    if (!contends(other)) continue;
    best.found &= beats(best, other);
    best.unique &= towers_over(best, other);
  }
  return best;
}

}  // namespace

std::vector<Match> find_matches(Searcher& searcher, std::vector<Query> queries, Decoys decoys, Index work) {
  const std::size_t count = queries.size();
  if (decoys != Decoys::none) add_decoys(searcher.layout(), queries);
  const std::vector<Answer> answers = searcher.run(queries, work);
  std::vector<Match> matches(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Task& task = answers[i].task;
    if (task.lags.empty()) continue;
    matches[i] = judge(answers[i], chance_level(task) + kLeastExcess);
    // A summit beyond the search may be the flank of something better.
    const Pixel lag = answers[i].finding.best.lag;
    matches[i].found &= contains(task.lags, {lag.row, lag.col, 1, 1});
  }
  refine_rivals(searcher, queries, answers, matches);

  // Where most seams are bare, chance has that many more tries for each weak match that is true.
  const auto bare =
      std::ranges::count_if(matches, [](const Match& m) { return m.significance <= m.threshold; });
  const auto weak = std::ranges::count_if(matches, [](const Match& m) { return m.found && !m.strong(); });
  const double tries = decoys == Decoys::none
                           ? 1
                           : std::max(1.0, 3 * static_cast<double>(bare) / static_cast<double>(weak + 1));
  const double excess[] = {needed_excess(std::span(answers).subspan(count), 0),
                           needed_excess(std::span(answers).subspan(count), 1)};
  for (std::size_t i = 0; i < count; ++i) {
    Match& match = matches[i];
    match.threshold += chance_level(answers[i].task, tries) - chance_level(answers[i].task);
    if (!match.unique || decoys == Decoys::binding)
      match.threshold += excess[axis_of(answers[i].task)] - kLeastExcess;
    match.found &= match.significance > match.threshold;
  }
  if (decoys == Decoys::guiding) admit_lone_spots(answers, matches);
  return matches;
}

std::vector<Match> strongest_matches(Searcher& searcher, std::span<const Link> links, const Boxes& boxes) {
  std::vector<Query> queries;
  std::vector<std::size_t> starts{0};
  for (const Link& link : links) {
    for (const Rect& box : boxes(link)) queries.push_back({link.first, link.second, box});
    starts.push_back(queries.size());
  }
  const std::vector<Match> all = find_matches(searcher, queries, Decoys::none, 0);
  std::vector<Match> best(links.size());
  for (std::size_t i = 0; i < links.size(); ++i)
    best[i] = best_of(std::span(all).subspan(starts[i], starts[i + 1] - starts[i]));
  return best;
}

}  // namespace subpix::stitch
