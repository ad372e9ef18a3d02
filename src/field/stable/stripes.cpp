#include "field/stable/stripes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "field/stable/evidence.h"

namespace subpix::stable {
namespace {

constexpr double kHalfTurn = std::numbers::pi;
constexpr double kUnusable = std::numeric_limits<double>::infinity();

constexpr double kMostKnots = 512;
/// The search over all directions uses only this many samples.
constexpr std::size_t kSearchSamples = 8192;
/// In radians. Two families of stripes that are nearer than this in direction would trade their errors.
constexpr double kLeastAngleApart = 0.35;

/// The stable ground is cut across the stripes into this many parts, each of which the others must predict.
constexpr int kParts = 3;
/// With fewer independent windows than this on a stripe, on average, noise itself looks like stripes.
constexpr double kLeastWindowsOnStripe = 1.5;
/// Stripes must explain this share of the held-out variance to be worth their own error.
constexpr double kLeastGain = 0.04;
/// These are natural logarithms of the odds for stripes against patches of error. Stripes that are tilted
/// need more, since their direction is the best of many.
constexpr double kDecisiveOdds = 4;
constexpr double kDecisiveOddsIfTilted = 7;
/// Lower odds will do if the gain is this many times its standard error, as the blocks' scatter gives that,
/// and the outer parts predict each other too. The bar is high since each part's gain repeats the others'.
constexpr double kLeastOdds = 2;
constexpr double kLeastSignificance = 4;
constexpr double kLeastFarSignificance = 3;
/// The odds come from this many slices along the stripes, each of this many cells.
constexpr int kSlices = 20;
constexpr int kCellsInSlice = 5;

/// A tilt must lower the chi-square by this much, or else the stripes are taken to follow the image's axis.
constexpr double kLeastTiltGain = 9;

bool is_tilted(double angle) {
  return std::remainder(angle, kHalfTurn / 2) != 0;
}

int part_of(const Sample& one, const Knots& knots) {
  const bool along_rows = std::abs(std::sin(knots.angle())) < std::numbers::sqrt2 / 2;
  return (along_rows ? one.band_across : one.band_down) * kParts / kBands;
}

struct Prior {
  double variance;  ///< The stripes' variance, in square pixels.
  double length;    ///< The number of knots over which their correlation falls to 1/e.
  double noise;     ///< The factor by which errors that neighbours share raise the variance of a sum.
};

/// The tridiagonal normal equations for the values at the knots.
struct KnotSums {
  explicit KnotSums(int count) : diagonal(count), beside(count), right(count) {}

  void add(double position, const Sample& one) {
    const auto k = static_cast<std::size_t>(position);
    const double next = position - static_cast<double>(k);
    diagonal[k] += one.weight * (1 - next) * (1 - next);
    diagonal[k + 1] += one.weight * next * next;
    beside[k] += one.weight * next * (1 - next);
    right[k] += one.weight * (1 - next) * one.residual;
    right[k + 1] += one.weight * next * one.residual;
  }

  void add(const KnotSums& other) {
    for (std::size_t k = 0; k < right.size(); ++k) {
      diagonal[k] += other.diagonal[k];
      beside[k] += other.beside[k];
      right[k] += other.right[k];
    }
  }

  /// Returns how much these values lower the samples' weighted sum of squares.
  [[nodiscard]] double gain(std::span<const double> values) const {
    double sum = 0;
    for (std::size_t k = 0; k < right.size(); ++k) {
      const double next = k + 1 < right.size() ? values[k + 1] : 0;
      sum += values[k] * (2 * right[k] - diagonal[k] * values[k] - 2 * beside[k] * next);
    }
    return sum;
  }

  /// Returns the posterior mean and variance, by an LDL' factorisation and Takahashi's recurrence.
  [[nodiscard]] Profile solve(const Knots& knots, const Prior& prior) const {
    const Index count = std::ssize(right);
    const double rho = std::exp(-1 / prior.length);
    const double precision = 1 / (prior.variance * (1 - rho * rho));
    Profile profile{knots, std::vector<double>(count), std::vector<double>(count)};
    std::vector<double> lower(count);
    double carried_pivot = 0;
    double carried_value = 0;
    for (Index k = 0; k < count; ++k) {
      const double own = k == 0 || k == count - 1 ? 1 : 1 + rho * rho;
      const double pivot = diagonal[k] / prior.noise + own * precision - carried_pivot;
      const double coupling = beside[k] / prior.noise - rho * precision;
      const double value = right[k] / prior.noise - carried_value;
      lower[k] = coupling / pivot;
      profile.values[k] = value / pivot;
      profile.variances[k] = 1 / pivot;
      carried_pivot = lower[k] * coupling;
      carried_value = lower[k] * value;
    }
    for (Index k = count - 2; k >= 0; --k) {
      profile.values[k] -= lower[k] * profile.values[k + 1];
      profile.variances[k] += lower[k] * lower[k] * profile.variances[k + 1];
    }
    return profile;
  }

  std::vector<double> diagonal, beside, right;
};

/// Stripes of one direction, fitted to all parts of the stable ground but one, for each part in turn.
class CrossValidation {
 public:
  CrossValidation(std::span<const Sample> samples, const Knots& knots)
      : knots_(knots), parts_(kParts, KnotSums(knots.count())), others_(parts_) {
    for (const Sample& one : samples) {
      if (one.weight == 0) continue;
      const double position = knots.position(one.at);
      parts_[part_of(one, knots)].add(position, one);
      weight_ += one.weight;
      squares_ += one.weight * one.residual * one.residual;
      lowest_ = std::min(lowest_, position);
      highest_ = std::max(highest_, position);
    }
    for (int part = 0; part < kParts; ++part) {
      for (int other = 1; other < kParts; ++other) others_[part].add(parts_[(part + other) % kParts]);
    }
  }

  /// Returns how many pixels of the profile have samples on them.
  [[nodiscard]] double occupied() const {
    double knots = 0;
    for (int k = 0; k < knots_.count(); ++k)
      knots += parts_[0].diagonal[k] + others_[0].diagonal[k] > 0 ? 1 : 0;
    return knots * knots_.spacing();
  }
  /// Returns the share of the profile that lies between the outermost samples.
  [[nodiscard]] double coverage() const { return (highest_ - lowest_) / (knots_.count() - 1); }

  [[nodiscard]] Profile without(int part, const Prior& prior) const {
    return others_[part].solve(knots_, prior);
  }
  [[nodiscard]] Profile with_only(int part, const Prior& prior) const {
    return parts_[part].solve(knots_, prior);
  }
  [[nodiscard]] Profile with_all(const Prior& prior) const {
    KnotSums all = others_[0];
    all.add(parts_[0]);
    return all.solve(knots_, prior);
  }

  /// Returns the weighted sum of the squares that the held-out predictions leave.
  [[nodiscard]] double loss(const Prior& prior) const {
    double left = squares_;
    for (int part = 0; part < kParts; ++part) left -= parts_[part].gain(without(part, prior).values);
    return left;
  }

  /// Returns the same for a rough fit to all parts.
  [[nodiscard]] double misfit() const {
    const Profile profile = with_all(rough_prior());
    return squares_ - parts_[0].gain(profile.values) - others_[0].gain(profile.values);
  }

  /// Returns a prior that suits any stripes well enough to compare directions.
  [[nodiscard]] Prior rough_prior() const { return {variance_of(squares_ / 2), 4, 1}; }

  [[nodiscard]] Prior best_prior() const {
    Prior best = rough_prior();
    // The first round finds how much of the variance the stripes explain, which the second takes as theirs.
    for (int round = 0; round < 2; ++round) {
      const double variance = round == 0 ? best.variance : variance_of(squares_ - loss(best));
      double least = kUnusable;
      for (const double length : {1, 2, 4, 8, 16, 32, 64}) {
        for (const double noise : {1, 4, 16}) {
          const Prior prior{variance, length, noise};
          if (const double left = loss(prior); left < least) {
            least = left;
            best = prior;
          }
        }
      }
    }
    return best;
  }

 private:
  [[nodiscard]] double variance_of(double squares) const {
    return std::fmax(squares / weight_, kNegligible * kNegligible);
  }

  Knots knots_;
  std::vector<KnotSums> parts_;
  std::vector<KnotSums> others_;
  double weight_ = 0;
  double squares_ = 0;
  double lowest_ = kUnusable;
  double highest_ = -kUnusable;
};

/// Returns the windows' extent across lines at this angle, in pixels.
double across_lines(double rows, double cols, double angle) {
  return std::hypot(rows * std::cos(angle), cols * std::sin(angle));
}

/// From one of so many directions to the next, the ends of a line move by less than a knot.
int directions_on(const Grid& grid) {
  return 2 * (Knots(grid, 0).count() + Knots(grid, kHalfTurn / 2).count());
}

/// Returns the angle near this one at which stripes fit all of the samples best. Predictions between parts
/// find stripes safely, but on sparse ground they waste what each patch shows of their direction.
double best_fitting_angle(std::span<const Sample> samples, const Grid& grid, double angle) {
  const auto misfit = [&](double own) { return CrossValidation(samples, Knots(grid, own)).misfit(); };
  double least = misfit(angle);
  double step = 2 * kHalfTurn / directions_on(grid);
  for (int halving = 0; halving < 6; ++halving, step /= 2) {
    for (const double trial : {angle - step, angle + step}) {
      if (const double own = misfit(trial); own < least) {
        least = own;
        angle = trial;
      }
    }
  }
  return angle;
}

class DirectionSearch {
 public:
  DirectionSearch(std::span<const Sample> samples, const Grid& grid, std::span<const Profile> known)
      : samples_(samples), grid_(grid), known_(known) {
    for (const Sample& one : samples) independent_ += one.weight > 0 ? one.share : 0;
  }

  [[nodiscard]] std::optional<double> best_angle(bool any_angle) const {
    Trial axis;
    for (const double angle : {0.0, kHalfTurn / 2}) consider(samples_, angle, axis);
    Trial best = any_angle ? best_tilt() : axis;
    // The loss per independent window is the unit of the chi-square.
    if (axis.loss <= best.loss * (1 + kLeastTiltGain / independent_)) best = axis;
    return best.loss < kUnusable ? std::optional(best.angle) : std::nullopt;
  }

 private:
  struct Trial {
    double angle = 0;
    double loss = kUnusable;
  };

  void consider(std::span<const Sample> samples, double angle, Trial& best) const {
    for (const Profile& other : known_) {
      if (std::abs(std::remainder(angle - other.knots.angle(), kHalfTurn)) < kLeastAngleApart) return;
    }
    const CrossValidation trial(samples, Knots(grid_, angle));
    const double stripes =
        trial.occupied() / across_lines(std::max(grid_.window.rows, grid_.step.rows),
                                        std::max(grid_.window.cols, grid_.step.cols), angle);
    if (independent_ < kLeastWindowsOnStripe * stripes) return;
    if (const double loss = trial.loss(trial.rough_prior()); loss < best.loss) best = {angle, loss};
  }

  [[nodiscard]] Trial best_tilt() const {
    const int directions = directions_on(grid_);
    double step = kHalfTurn / directions;
    Trial coarse;
    for (int k = 0; k < directions; ++k)
      consider(samples_.first(std::min(samples_.size(), kSearchSamples)), k * step, coarse);
    Trial best;
    consider(samples_, coarse.angle, best);
    for (int halving = 0; halving < 5 && best.loss < kUnusable; ++halving) {
      step /= 2;
      const double middle = best.angle;
      for (const double angle : {middle - step, middle + step}) consider(samples_, angle, best);
    }
    return best;
  }

  std::span<const Sample> samples_;
  const Grid& grid_;
  std::span<const Profile> known_;
  double independent_ = 0;
};

/// How much of each block's weighted sum of squares a prediction takes away.
class BlockGains {
 public:
  void predict(std::span<const Sample> samples, int part, const Profile& profile) {
    for (const Sample& one : samples) {
      if (part_of(one, profile.knots) != part) continue;
      const double predicted = profile.at(one.at);
      before_[one.block()] += one.weight * one.residual * one.residual;
      gains_[one.block()] += one.weight * predicted * (2 * one.residual - predicted);
    }
  }

  [[nodiscard]] double share() const { return total(gains_) / total(before_); }

  /// Returns the share over its standard error, which is that of a ratio of sums.
  [[nodiscard]] double significance() const {
    const double mean = share();
    double squares = 0;
    double blocks = 0;
    for (std::size_t k = 0; k < gains_.size(); ++k) {
      squares += std::pow(gains_[k] - mean * before_[k], 2);
      blocks += before_[k] > 0 ? 1 : 0;
    }
    return blocks <= kParts ? 0 : total(gains_) / std::sqrt(squares * blocks / (blocks - 1));
  }

 private:
  using Blocks = std::array<double, std::size_t{kBands} * kBands>;

  static double total(const Blocks& blocks) { return std::reduce(blocks.begin(), blocks.end()); }

  Blocks before_{};
  Blocks gains_{};
};

bool beyond_chance(std::span<const Sample> samples, const Domain& domain, const Knots& knots,
                   const CrossValidation& trial, const Prior& prior) {
  BlockGains near;
  for (int part = 0; part < kParts; ++part) near.predict(samples, part, trial.without(part, prior));
  if (!(near.share() > kLeastGain)) return false;
  BlockGains far;
  for (const int part : {0, kParts - 1})
    far.predict(samples, part, trial.with_only(kParts - 1 - part, prior));

  // On narrow ground a patch of error predicts its own far side, as a stripe does. On sparse ground a true
  // stripe predicts only a few blocks.
  const CellLayout slices{knots.angle(), kSlices, kCellsInSlice, knots.spacing()};
  const double odds =
      Evidence(cells_of(samples, &Sample::residual, domain, slices), domain).log_odds_of_stripes();
  if (near.significance() > kLeastSignificance && far.significance() > kLeastFarSignificance)
    return odds > kLeastOdds;
  return odds > (is_tilted(knots.angle()) ? kDecisiveOddsIfTilted : kDecisiveOdds);
}

}  // namespace

Knots::Knots(const Grid& grid, double angle) : angle_(angle), normal_{std::cos(angle), std::sin(angle)} {
  const double down = normal_.down * static_cast<double>((grid.count.rows - 1) * grid.step.rows);
  const double across = normal_.across * static_cast<double>((grid.count.cols - 1) * grid.step.cols);
  const Point origin = grid.centre(0, 0);
  first_ =
      normal_.down * origin.row + normal_.across * origin.col + std::min(down, 0.0) + std::min(across, 0.0);
  const double extent = std::abs(down) + std::abs(across);
  // A window shows nothing that is finer than half of its size.
  const auto finest = [](Index window, Index step) {
    return std::max(static_cast<double>(window) / 2, static_cast<double>(step));
  };
  spacing_ = std::max(
      across_lines(finest(grid.window.rows, grid.step.rows), finest(grid.window.cols, grid.step.cols), angle),
      extent / kMostKnots);
  count_ = static_cast<int>(extent / spacing_) + 2;
}

double Knots::position(Point at) const {
  const double lines = (normal_.down * at.row + normal_.across * at.col - first_) / spacing_;
  return std::clamp(lines, 0.0, count_ - 1.000001);
}

double Knots::interpolate(std::span<const double> values, Point at) const {
  const double lines = position(at);
  const auto k = static_cast<std::size_t>(lines);
  return values[k] + (lines - static_cast<double>(k)) * (values[k + 1] - values[k]);
}

std::optional<Profile> find_stripes(std::span<const Sample> samples, const Grid& grid, const Domain& domain,
                                    std::span<const Profile> known, bool any_angle, double least_coverage) {
  const std::optional<double> angle = DirectionSearch(samples, grid, known).best_angle(any_angle);
  if (!angle) return std::nullopt;
  const Knots knots(grid, *angle);
  const CrossValidation trial(samples, knots);
  if (trial.coverage() < least_coverage) return std::nullopt;
  const Prior prior = trial.best_prior();
  if (prior.variance <= kNegligible * kNegligible || !beyond_chance(samples, domain, knots, trial, prior))
    return std::nullopt;
  return trial.with_all(prior);
}

Profile fit_stripes(std::span<const Sample> samples, const Grid& grid, double angle) {
  if (is_tilted(angle)) angle = best_fitting_angle(samples, grid, angle);
  const CrossValidation trial(samples, Knots(grid, angle));
  return trial.with_all(trial.best_prior());
}

}  // namespace subpix::stable
