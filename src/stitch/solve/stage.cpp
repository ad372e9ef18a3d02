#include "stitch/solve/stage.h"

#include <Eigen/LU>
#include <algorithm>
#include <map>
#include <numbers>

#include "core/median.h"

namespace subpix::stitch {
namespace {

constexpr Index kEnoughForSpread = 4;

/// The standard deviation of values that scatter about zero, whatever their outliers.
double robust_sigma(std::vector<double> values) {
  constexpr double kGaussian = 1.4826;
  for (double& value : values) value = std::abs(value);
  return kGaussian * median(values);
}

/// Returns, for each tile and axis, 1 if the stage reached the tile backward. A grid is taken for a snake,
/// which reverses on every other row or column. With stage positions, the order of the tiles says when.
std::vector<Offset> find_passes(const Layout& layout) {
  // A move along an axis of less than this share of the whole step is the stage settling.
  constexpr double kMove = 0.2;
  std::vector<Offset> passes(layout.count());
  for (Index tile = 1; tile < layout.count(); ++tile) {
    const Offset move = layout.place(tile) - layout.place(tile - 1);
    for (const int axis : {0, 1}) {
      if (layout.is_grid()) {
        part(passes[tile], axis) = std::abs(std::fmod(part(layout.place(tile), 1 - axis), 2));
      } else {
        const bool moved = std::abs(part(move, axis)) > kMove * length(move);
        part(passes[tile], axis) =
            moved ? static_cast<double>(part(move, axis) < 0) : part(passes[tile - 1], axis);
      }
    }
  }
  return passes;
}

}  // namespace

Stage::Stage(const Layout& layout, std::span<const Link> links, const Axes& axes, Offset reach)
    : layout_(layout),
      links_(links),
      surveyed_(axes),
      reach_(reach),
      passes_(find_passes(layout)),
      axes_(axes) {
  std::map<std::pair<int, double>, std::size_t> numbers;
  for (const Link& link : links) {
    const double line = layout.is_grid() ? part(layout.place(link.first), link.axis()) : 0;
    lines_.push_back(numbers.try_emplace({link.axis(), line}, numbers.size()).first->second);
  }
  line_offsets_.resize(numbers.size());
  line_counts_.resize(numbers.size());
}

/// Returns, on each axis of the images, 1 if the second tile was reached backward and the first was not, -1
/// if the reverse, and otherwise 0.
Offset Stage::reversal(std::size_t link) const {
  const Offset change = passes_[links_[link].second] - passes_[links_[link].first];
  return is_swapped(surveyed_) ? Offset{change.across, change.down} : change;
}

/// The matches that may correct the axes. Stage positions are a measurement too, which one or two seams do
/// not outvote. A grid states no step, so there any match counts that lies where the survey expects it.
std::vector<std::size_t> Stage::voters(std::span<const Match> matches,
                                       const std::vector<std::size_t>& found) const {
  std::size_t counts[2]{};
  for (const std::size_t i : found) ++counts[links_[i].axis()];
  std::vector<std::size_t> voters = found;
  std::erase_if(voters, [&](std::size_t i) {
    return counts[links_[i].axis()] < kQuorum &&
           !(layout_.is_grid() && within(matches[i].shift - layout_.step(links_[i], surveyed_), reach_));
  });
  return voters;
}

/// Fits the axes and the backlash along one axis of the images, by reweighted least squares under Cauchy's
/// loss.
void Stage::fit_steps(std::span<const Match> matches, const std::vector<std::size_t>& found, int axis) {
  constexpr int kRounds = 10;
  constexpr double kCauchy = 2.4;      // The scale of the loss, in standard deviations.
  constexpr double kLeastSigma = 0.3;  // The least standard deviation that is assumed, in pixels.
  // What the matches leave open stays as surveyed, with no backlash. The axes' prior has this standard
  // deviation, as a share of a step: 1.5% in scale, or about a degree.
  constexpr double kAxisSigma = 0.015;
  constexpr double kBacklashPrior = 0.3;  // The prior of no backlash weighs as much as this many seams.

  const double unit = length(links_[found.front()].step);
  const double prior_sigma = kAxisSigma * length(surveyed_(links_[found.front()].step));
  std::vector<double> residuals(found.size());
  for (int round = 0; round < kRounds; ++round) {
    std::ranges::transform(found, residuals.begin(),
                           [&](std::size_t i) { return part(matches[i].shift - steady_step(i), axis); });
    const double sigma = std::max(robust_sigma(residuals), kLeastSigma);
    const double scale = kCauchy * sigma;
    const double axis_prior = std::min(std::pow(sigma / prior_sigma, 2), 1.0) * unit * unit;
    Eigen::Matrix3d normal = Eigen::Vector3d(axis_prior, axis_prior, kBacklashPrior).asDiagonal();
    Eigen::Vector3d sums = Eigen::Vector3d::Zero();
    for (std::size_t k = 0; k < found.size(); ++k) {
      const Offset step = links_[found[k]].step;
      const Eigen::Vector3d terms(step.down, step.across, part(reversal(found[k]), axis));
      const double weight = 1 / (1 + std::pow(residuals[k] / scale, 2));
      normal += weight * terms * terms.transpose();
      sums +=
          weight * part(matches[found[k]].shift - layout_.step(links_[found[k]], surveyed_), axis) * terms;
    }
    const Eigen::Vector3d change = normal.inverse() * sums;
    for (const int along : {0, 1})
      part(axes_.unit[along], axis) = part(surveyed_.unit[along], axis) + change[along];
    part(backlash_, axis) = change[2];
  }
}

/// A few steps of an imprecise stage always suggest some scale, angle and backlash, which would then misplace
/// tiles far from them. So, as in James and Stein's estimator, the correction of stated positions keeps only
/// the share that chance cannot explain.
void Stage::shrink_to_stated(std::span<const Match> matches, const std::vector<std::size_t>& found) {
  // Six numbers fitted to noise alone seldom change the steps by more than this many variances in all.
  constexpr double kChance = 12;
  double change = 0;
  std::vector<double> residuals;
  for (const std::size_t i : found) {
    change += std::pow(length(steady_step(i) - links_[i].step), 2);
    for (const int axis : {0, 1}) residuals.push_back(part(matches[i].shift - steady_step(i), axis));
  }
  const double chance = kChance * std::pow(robust_sigma(residuals), 2);
  const double kept = change > chance ? 1 - chance / change : 0;
  const Axes stated;
  for (const int along : {0, 1})
    axes_.unit[along] = stated.unit[along] + kept * (axes_.unit[along] - stated.unit[along]);
  backlash_ = kept * backlash_;
}

/// A line keeps an offset of its own only where the scatter within lines cannot explain it.
void Stage::fit_lines(std::span<const Match> matches, const std::vector<std::size_t>& found, int axis) {
  constexpr double kBeyondChance = 3;
  std::vector<std::vector<double>> residuals(line_offsets_.size());
  std::vector<double> all;
  std::vector<double> differences;
  for (const std::size_t i : found) {
    std::vector<double>& line = residuals[lines_[i]];
    const double residual = part(matches[i].shift - steady_step(i), axis);
    if (!line.empty()) differences.push_back((residual - line.back()) / std::numbers::sqrt2);
    line.push_back(residual);
    all.push_back(residual);
  }
  part(spread_, axis) = robust_sigma(all);
  const double sigma = part(repeatability_, axis) =
      std::ssize(differences) >= kEnoughForSpread ? robust_sigma(differences) : part(spread_, axis);
  for (std::size_t line = 0; line < residuals.size(); ++line) {
    const Index count = line_counts_[line] = std::ssize(residuals[line]);
    // A lone match is not made its own model unless it is strong, and near the other lines' step.
    const auto is_plausible = [&](std::size_t i) {
      return lines_[i] == line && matches[i].strong() &&
             within(matches[i].shift - steady_step(i), layout_.agreement());
    };
    const bool trusted = layout_.is_grid() ? count > 1 || std::ranges::any_of(found, is_plausible)
                                           : residuals[line].size() >= kQuorum;
    const double offset = trusted ? median(residuals[line]) : 0;
    part(line_offsets_[line], axis) =
        std::abs(offset) * std::sqrt(count) > kBeyondChance * sigma ? offset : 0;
  }
}

void Stage::fit(std::span<const Match> matches) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i].found && links_[i].step != Offset{}) found.push_back(i);
  }
  fitted_ = std::ssize(found);
  axes_ = surveyed_;
  backlash_ = {};
  std::ranges::fill(line_offsets_, Offset{});
  if (found.empty()) return;
  const std::vector<std::size_t> voting = voters(matches, found);
  if (!voting.empty()) {
    for (const int axis : {0, 1}) fit_steps(matches, voting, axis);
    if (has_stated_positions()) shrink_to_stated(matches, voting);
  }
  for (const int axis : {0, 1}) fit_lines(matches, found, axis);
}

bool Stage::knows_tolerance() const {
  return fitted_ >= 2 * kEnoughForSpread;
}

double Stage::sigma() const {
  return knows_tolerance() ? std::max(repeatability_.down, repeatability_.across) : 0;
}

bool Stage::is_astray(std::size_t link, Offset shift) const {
  const Offset miss = shift - step(link);
  return !within(miss, reach_) && !within(miss, tolerance(link)) && !within(miss, layout_.agreement());
}

Offset Stage::tolerance(std::size_t link) const {
  constexpr double kSigmas = 4;
  constexpr double kLeastPixels = 2;
  if (!knows_tolerance()) return reach_;
  return kSigmas * (line_counts_[lines_[link]] > 1 ? repeatability_ : larger(spread_, repeatability_)) +
         Offset{kLeastPixels, kLeastPixels};
}

StageModel Stage::describe(std::span<const Match> matches) const {
  const bool swapped = is_swapped(axes_);
  // These are the layout's axis that runs mostly down the images, and the one that runs mostly across them.
  const Offset units[] = {axes_.unit[swapped ? 1 : 0], axes_.unit[swapped ? 0 : 1]};
  StageModel model{.orientation = orientation_of(axes_),
                   .overlap = {kNan, kNan},
                   .repeatability = fitted_ >= kEnoughForSpread ? repeatability_ : Offset{kNan, kNan},
                   .backlash = {kNan, kNan}};
  double seams = 0;
  for (const int axis : {0, 1}) {
    std::vector<double> overlaps;
    bool reversed[2]{};
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (!matches[i].found) continue;
      if (const double turn = part(reversal(i), axis); turn != 0) reversed[turn > 0 ? 1 : 0] = true;
      if ((links_[i].axis() == axis) == swapped) continue;
      const double shift = part(matches[i].shift, axis);
      const double side = part(extent(layout_.size(shift > 0 ? links_[i].first : links_[i].second)), axis);
      overlaps.push_back(100 * (1 - std::abs(shift) / side));
    }
    if (reversed[0] && reversed[1] && fitted_ >= kEnoughForSpread)
      part(model.backlash, axis) = std::abs(part(backlash_, axis));
    if (overlaps.empty()) continue;
    part(model.overlap, axis) = median(overlaps);
    const auto weight = static_cast<double>(overlaps.size());
    model.angle += weight *
                   std::atan(axis == 0 ? -units[0].across / units[0].down : units[1].down / units[1].across) *
                   180 / std::numbers::pi;
    model.scale += weight * length(units[axis]);
    seams += weight;
  }
  model.angle = seams > 0 ? model.angle / seams : kNan;
  model.scale = seams > 0 && !layout_.is_grid() ? model.scale / seams : kNan;
  return model;
}

}  // namespace subpix::stitch
