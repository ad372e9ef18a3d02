#include "field/model/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/median.h"
#include "core/parallel.h"

namespace subpix::models {
namespace {

// Windows that are held out together are this many windows' widths apart, which leaves most for the fit.
constexpr double kPitch = 3;

// Each fold costs a fit, so a large field stops once its folds have fitted and tested this many windows.
constexpr Index kEnoughFitted = 100'000;
constexpr std::size_t kEnoughTested = 200;

// Agreement is weighed at each of these distances in pixels: precise windows tell most at the smallest, and
// a warp that is hard to predict at the largest.
constexpr std::array kDistances{0.125, 0.25, 0.5, 1.0, 2.0, 4.0};

// The highest probability of chance that is accepted.
constexpr double kMostChance = 1e-4;

// A field with no more independent windows than this may be too small to test. It is accepted all the same
// if this share of its windows are inliers.
constexpr Index kSmallField = 6;
constexpr double kNearlyAll = 0.7;

/// A held-out window, and its match's distance from the prediction in pixels. That is infinite if it failed.
struct Trial {
  Index window;
  double miss;
};

/// An upper bound on the probability of at least `hits` in `trials` (the first term over one less the ratio
/// of the next, since the ratios only fall).
double binomial_tail(Index trials, Index hits, double p) {
  const auto n = static_cast<double>(trials);
  const auto k = static_cast<double>(hits);
  if (k <= n * p || p >= 1) return 1;
  double log_term = k * std::log(p) + (n - k) * std::log1p(-p);
  for (Index i = 0; i < hits; ++i)
    log_term += std::log(static_cast<double>(trials - i) / static_cast<double>(i + 1));
  return std::min(std::exp(log_term) / (1 - (n - k) * p / ((k + 1) * (1 - p))), 1.0);
}

/// Deals the windows into folds. Those that are tested lie on a lattice of about half a window, since any
/// between would tell nothing new.
class Folds {
 public:
  Folds(const Field& field, const Footprints& footprints)
      : count_(field.grid.count), footprints_(footprints) {
    const Eigen::Array2d step(field.grid.step.rows, field.grid.step.cols);
    const Eigen::Array2d spacing = (footprints.nominal().array() / 2 / step).floor().max(1);
    const Eigen::Array2d phases = (kPitch * footprints.usual().array().max(step) / step / spacing).ceil();
    spacing_ = {static_cast<Index>(spacing[0]), static_cast<Index>(spacing[1])};
    phases_ = {static_cast<Index>(phases[0]), static_cast<Index>(phases[1])};
  }

  [[nodiscard]] Index count() const { return phases_.area(); }

  [[nodiscard]] std::vector<Index> windows(Index fold) const {
    const auto [first, pitch] = lattice(fold);
    std::vector<Index> all;
    for (Index i = first.row; i < count_.rows; i += pitch.rows) {
      for (Index j = first.col; j < count_.cols; j += pitch.cols) all.push_back(i * count_.cols + j);
    }
    return all;
  }

  /// Whether a window shares pixels with one of the fold's nearest four that has an offset to predict.
  [[nodiscard]] bool touches(const Field& field, Index fold, Index window) const {
    const auto [first, pitch] = lattice(fold);
    const Index row = window / count_.cols;
    const Index col = window % count_.cols;
    const Index top = row - (row - first.row + pitch.rows) % pitch.rows;
    const Index left = col - (col - first.col + pitch.cols) % pitch.cols;
    for (const Index i : {top, top + pitch.rows}) {
      for (const Index j : {left, left + pitch.cols}) {
        if (i >= 0 && j >= 0 && i < count_.rows && j < count_.cols &&
            field.at(i, j).status == Status::measured &&
            footprints_.share_pixels(window, i * count_.cols + j))
          return true;
      }
    }
    return false;
  }

 private:
  /// The fold's first window, and the distance between its windows, counted in windows.
  [[nodiscard]] std::pair<Pixel, Size> lattice(Index fold) const {
    return {{fold / phases_.cols * spacing_.rows, fold % phases_.cols * spacing_.cols},
            {phases_.rows * spacing_.rows, phases_.cols * spacing_.cols}};
  }

  Size count_;
  const Footprints& footprints_;
  Size spacing_;
  Size phases_;
};

/// The trials in the field's order. A window with nothing left to predict it from has none.
std::vector<Trial> run_trials(const Field& field, const Footprints& footprints,
                              std::span<const Observation> kept, const Refit& refit) {
  const Folds folds(field, footprints);
  std::vector<Trial> trials;
  Index fitted = 0;
  std::size_t tested = 0;
  for (Index fold = 0; fold < folds.count() && (fitted < kEnoughFitted || tested < kEnoughTested); ++fold) {
    const std::vector<Index> windows = folds.windows(fold);
    Predictor predict;
    if (std::ranges::any_of(windows, [&](Index k) { return field.matches[k].status == Status::measured; })) {
      std::vector<Index> training(kept.size());
      parallel_for(std::ssize(kept),
                   [&](Index k) { training[k] = folds.touches(field, fold, kept[k].window) ? -1 : k; });
      std::erase(training, -1);
      if (!training.empty()) predict = refit(training);
      fitted += std::ssize(field.matches);
    }
    for (const Index window : windows) {
      const Match& match = field.matches[window];
      if (match.status == Status::measured && predict) {
        const Point at = field.grid.centre(window / field.grid.count.cols, window % field.grid.count.cols);
        const double miss = (Vector(match.down, match.across) - predict({at.row, at.col})).norm();
        trials.push_back({window, std::isnan(miss) ? INFINITY : miss});
        ++tested;
      } else if (match.status != Status::measured && was_tried(match.status)) {
        trials.push_back({window, INFINITY});
      }
    }
  }
  std::ranges::sort(trials, {}, &Trial::window);
  return trials;
}

}  // namespace

Support held_out(const Field& field, const Footprints& footprints, std::span<const Observation> kept,
                 const Refit& refit) {
  const std::vector<Trial> trials = run_trials(field, footprints, kept, refit);
  // These count the independent windows that were predicted within each distance, and last all of them.
  std::array<Index, kDistances.size() + 1> independent{};
  parallel_each(std::ssize(independent), [&](std::size_t k) {
    std::vector<Index> windows;
    for (const auto& [window, miss] : trials) {
      if (k == kDistances.size() || miss <= kDistances[k]) windows.push_back(window);
    }
    independent[k] = footprints.independent(windows);
  });

  Support support;
  std::vector<double> misses;
  for (const auto& [window, miss] : trials) {
    const Match& match = field.matches[window];
    if (found_a_match(match.status)) ++support.held_out;
    if (!std::isfinite(miss)) continue;
    misses.push_back(miss);
    if (miss <= near_enough(std::max(match.var_down, match.var_across))) ++support.predicted;
  }
  if (!misses.empty()) support.error = median(misses);

  // False matches are taken to fall anywhere within a quarter of a window, which is less than is searched.
  const double area = footprints.nominal().prod() / 4;
  support.independent = independent.back();
  for (std::size_t k = 0; k < kDistances.size(); ++k) {
    const double distance = kDistances[k];
    const Index agreeing = std::min(independent[k], support.independent);
    // Windows that agree predict each other, so the first of them is no evidence.
    const double chance = agreeing < kSeveral ? 1
                                              : binomial_tail(support.independent - 1, agreeing - 1,
                                                              std::numbers::pi * distance * distance / area);
    if (chance < support.chance || (support.chance == 1 && distance <= 1))
      std::tie(support.chance, support.agreeing) = std::tie(chance, agreeing);
  }
  support.confirmed = support.chance <= kMostChance;
  return support;
}

void require_support(const Field& field, const Footprints& footprints, const Model& model) {
  if (model.support.confirmed && model.inliers > 0) return;
  std::vector<Index> tried;
  for (Index k = 0; k < std::ssize(field.matches); ++k) {
    if (was_tried(field.matches[k].status)) tried.push_back(k);
  }
  if (footprints.independent(tried, kSmallField + 1) <= kSmallField &&
      static_cast<double>(model.inliers) >= kNearlyAll * static_cast<double>(tried.size()))
    return;
  throw NoAlignment(
      fmt::format("the model is not supported: it fits {} of the {} windows tried, and of {} independent "
                  "ones that it was not fitted to, it predicts {}, which could be chance",
                  model.inliers, tried.size(), model.support.independent, model.support.agreeing));
}

}  // namespace subpix::models
