#include "stitch/solve/solve.h"

#include <algorithm>
#include <numeric>

#include "core/median.h"
#include "stitch/solve/network.h"

namespace subpix::stitch {
namespace {

std::vector<std::size_t> found_among(std::span<const Match> matches) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i].found) found.push_back(i);
  }
  return found;
}

std::vector<Edge> edges_of(std::span<const Link> links, std::span<const Match> matches,
                           const std::vector<std::size_t>& found) {
  std::vector<Edge> edges(found.size());
  std::ranges::transform(found, edges.begin(), [&](std::size_t i) {
    return Edge{links[i].first, links[i].second, matches[i].shift};
  });
  return edges;
}

std::vector<double> residual_lengths(const Network& network) {
  std::vector<double> lengths(network.edges.size());
  std::ranges::transform(network.edges, lengths.begin(),
                         [&](const Edge& edge) { return length(network.residual(edge)); });
  return lengths;
}

dsp::Symmetric isotropic(double value) {
  return {static_cast<float>(value), static_cast<float>(value), 0};
}

/// How far shifts disagree on each axis. The fit hides all of the error but the loops' share.
double scatter_of(const Network& network) {
  constexpr double kMedianLength = 1.1774;  // The median length of a Gaussian vector of unit deviation.
  if (network.loops() == 0) return 0;
  // An edge in no loop is met exactly, so its residual is below this many pixels.
  constexpr double kNoLoop = 1e-6;
  std::vector<double> lengths = residual_lengths(network);
  std::erase_if(lengths, [](double residual) { return residual < kNoLoop; });
  if (lengths.empty()) return 0;
  return median(lengths) / kMedianLength *
         std::sqrt(static_cast<double>(lengths.size()) / static_cast<double>(network.loops()));
}

/// Whether the stage's errors add up from step to step, as drift and backlash make them do. The groups'
/// shapes then depart from the stage's places by more than their steps do from its steps.
bool errors_add_up(std::span<const Link> links, const Stage& stage, const Solution& solution) {
  const Index tiles = std::ssize(solution.places);
  const auto error = [&](Index tile) { return solution.places[tile] - stage.place(tile); };
  std::vector<Offset> sums(tiles);
  std::vector<double> counts(tiles);
  for (Index tile = 0; tile < tiles; ++tile) {
    sums[solution.groups[tile]] = sums[solution.groups[tile]] + error(tile);
    ++counts[solution.groups[tile]];
  }
  std::vector<double> of_places;
  for (Index tile = 0; tile < tiles; ++tile) {
    const double count = counts[solution.groups[tile]];
    // A group's mean takes up the error of one of its tiles.
    if (count > 1)
      of_places.push_back(length(error(tile) - 1 / count * sums[solution.groups[tile]]) *
                          std::sqrt(count / (count - 1)));
  }
  std::vector<double> of_steps;
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (solution.groups[links[i].first] == solution.groups[links[i].second])
      of_steps.push_back(length(solution.shift(links[i]) - stage.step(i)));
  }
  return median(of_places) > median(of_steps);
}

/// Moves each group by what the stage model says of the seams between them.
void place_groups(std::span<const Link> links, const Stage& stage, Solution& solution) {
  // Each tile is also tied to its own modelled place, which decides only for groups that no seam reaches.
  // But stated positions place a group better than its neighbours do, unless enough matches show otherwise.
  const bool as_stated =
      stage.has_stated_positions() && !(stage.knows_tolerance() && errors_add_up(links, stage, solution));
  const double tie = as_stated ? 1e3 : 1e-6;
  const Index tiles = std::ssize(solution.places);
  const auto node = [&](Index tile) { return 1 + solution.groups[tile]; };
  std::vector<Edge> edges;
  edges.reserve(tiles + links.size());
  for (Index tile = 0; tile < tiles; ++tile)
    edges.push_back({0, node(tile), stage.place(tile) - solution.places[tile], isotropic(tie)});
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Link& link = links[i];
    if (node(link.first) != node(link.second))
      edges.push_back({node(link.first), node(link.second), stage.step(i) - solution.shift(link)});
  }
  Network network(1 + tiles, std::move(edges));
  network.solve();
  // Under Cauchy's loss, a group whose shape the stage cannot explain does not drag its neighbours along.
  constexpr int kRounds = 8;
  constexpr double kCauchy = 3;        // The scale of the loss, in standard deviations.
  constexpr double kLeastSigma = 0.4;  // The least standard deviation that is assumed, in pixels.
  const double scale = kCauchy * std::max(stage.sigma(), kLeastSigma);
  const std::span steps = std::span(network.edges).subspan(tiles);
  const auto misfit = [&](const Edge& edge) { return length(network.residual(edge)) / scale; };
  if (std::ranges::any_of(steps, [&](const Edge& edge) { return misfit(edge) > 1; })) {
    for (int round = 0; round < kRounds; ++round) {
      for (Edge& edge : steps) edge.weight = isotropic(1 / (1 + std::pow(misfit(edge), 2)));
      network.solve();
    }
  }
  for (Index tile = 0; tile < tiles; ++tile)
    solution.places[tile] = solution.places[tile] + network.position(node(tile));
}

}  // namespace

std::vector<std::size_t> contradicted(Index tiles, std::span<const Link> links,
                                      std::span<const Match> matches, const Stage& stage) {
  // These are residuals, in pixels. Lens distortion and drift stay below the first, and no true match passes
  // the second.
  constexpr double kAlwaysFine = 2;
  constexpr double kNeverFine = 8;
  constexpr double kMedians = 8;
  constexpr double kKnee = 0.25;  // The loss is quadratic for residuals below this many pixels.
  constexpr int kRounds = 20;

  const std::vector<std::size_t> found = found_among(matches);
  Network network(tiles, edges_of(links, matches, found));
  if (network.loops() == 0) return {};
  network.solve();
  std::vector<double> lengths = residual_lengths(network);
  // Least squares shows a quarter of an error at least, on the four sides of a loop.
  if (std::ranges::max(lengths) < kAlwaysFine / 4) return {};

  // Least absolute residuals put a loop's error on its least trusted seam, where squares would share it out.
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t k = 0; k < found.size(); ++k) {
      const Match& match = matches[found[k]];
      const bool expected = within(match.shift - stage.step(found[k]), stage.tolerance(found[k]));
      const double trust = std::log1p(std::min(match.strength(), 4.0)) * (expected ? 2 : 1);
      network.edges[k].weight = isotropic(trust / std::max(lengths[k], kKnee));
    }
    network.solve();
    lengths = residual_lengths(network);
  }
  const double limit = std::clamp(kMedians * median(std::vector(lengths)), kAlwaysFine, kNeverFine);
  std::vector<std::size_t> wrong;
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (lengths[k] > limit) wrong.push_back(found[k]);
  }
  return wrong;
}

Strays find_strays(Index tiles, std::span<const Link> links, std::span<const Match> matches,
                   const Stage& stage) {
  const std::vector<std::size_t> found = found_among(matches);
  const auto is_astray = [&](std::size_t i) { return stage.is_astray(i, matches[i].shift); };
  if (std::ranges::none_of(found, is_astray)) return {};
  std::vector<std::size_t> all(links.size());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<bool> only_match = bridges(tiles, edges_of(links, matches, found));
  const std::vector<bool> only_link = bridges(tiles, edges_of(links, matches, all));
  std::vector<int> matched_seams(tiles);
  for (const std::size_t i : found) {
    ++matched_seams[links[i].first];
    ++matched_seams[links[i].second];
  }
  Strays strays;
  for (std::size_t k = 0; k < found.size(); ++k) {
    const std::size_t i = found[k];
    if (!only_match[k] || !is_astray(i)) continue;
    const bool isolated =
        tiles > 2 && matched_seams[links[i].first] == 1 && matched_seams[links[i].second] == 1;
    (only_link[i] && !isolated ? strays.unchecked : strays.outvoted).push_back(i);
  }
  return strays;
}

Solution solve(Index tiles, std::span<const Link> links, std::span<const Match> matches, const Stage& stage) {
  constexpr int kRounds = 3;
  constexpr double kFirstScatter = 0.1;  // The scatter that the first round assumes, in pixels.
  constexpr double kLeastScatter = 0.01;
  constexpr double kHuber = 3;  // The knee of Huber's loss, in standard deviations.

  const std::vector<std::size_t> found = found_among(matches);
  Network network(tiles, edges_of(links, matches, found));
  // Real seams disagree by more than their noise, since lenses distort. That scatter adds to each covariance.
  double scatter = kFirstScatter;
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t k = 0; k < found.size(); ++k) {
      const dsp::Symmetric weight = (matches[found[k]].covariance + isotropic(scatter * scatter)).inverse();
      const Offset r = round == 0 ? Offset{} : network.residual(network.edges[k]);
      const dsp::Vector residual{static_cast<float>(r.down), static_cast<float>(r.across)};
      network.edges[k].weight =
          static_cast<float>(kHuber / std::max<double>(std::sqrt(dot(residual, weight * residual)), kHuber)) *
          weight;
    }
    network.solve();
    scatter = std::max(scatter_of(network), kLeastScatter);
  }

  Solution solution{std::vector<Offset>(tiles), network.roots(), network.loops(), scatter};
  for (Index tile = 0; tile < tiles; ++tile) solution.places[tile] = network.position(tile);
  place_groups(links, stage, solution);
  return solution;
}

}  // namespace subpix::stitch
