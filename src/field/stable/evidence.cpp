#include "field/stable/evidence.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <set>
#include <span>
#include <utility>

namespace subpix::stable {
namespace {

/// A process's variance is tried at this many steps of six, from a quarter of a cell's noise.
constexpr int kVariances = 7;
/// The steps end once the logarithm of the weight has fallen this far from its peak.
constexpr double kHopeless = 6;
/// Patches of error have lengths up to this share of the field. Longer ones are what a trend is.
constexpr double kLongestPatch = 0.3;
constexpr int kPatchLengths = 6;
/// These are the odds of a pattern before the data are seen. All of its forms are equally likely.
constexpr double kOddsOfPatches = 1;
constexpr double kOddsOfStripes = 0.15;
/// The size of a trend's term is unknown by a factor of a thousand, whose natural logarithm this is.
constexpr double kLogRangeOfTerm = 7;
/// A trend must leave this many cells over, to give the size of the noise.
constexpr int kLeastSpareCells = 3;

/// Returns the mean correlation between cells of a process whose own is Gaussian, with this length on an
/// axis.
Eigen::MatrixXd correlation_along(std::span<const Cell> cells, double Point::*axis, double Offset::*spread,
                                  double length) {
  Eigen::MatrixXd all(cells.size(), cells.size());
  for (Index i = 0; i < all.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double blurred = length * length + cells[i].spread.*spread + cells[j].spread.*spread;
      const double apart = cells[i].at.*axis - cells[j].at.*axis;
      // Correlations that are negligible are zero, since their products would be slow subnormal numbers.
      const double exponent = apart * apart / (2 * blurred);
      all(i, j) = all(j, i) = exponent < 30 ? length / std::sqrt(blurred) * std::exp(-exponent) : 0;
    }
  }
  return all;
}

double extent_along(std::span<const Cell> cells, double Point::*axis) {
  const auto [first, last] = std::ranges::minmax(cells, {}, [axis](const Cell& one) { return one.at.*axis; });
  return last.at.*axis - first.at.*axis;
}

std::size_t index_of(TermSet trend) {
  return std::ranges::find(kTrends, trend) - kTrends.begin();
}

}  // namespace

double Evidence::Explanation::best_log_weight() const {
  return std::ranges::max(fits, {}, &Fit::log_weight).log_weight;
}

Evidence::Evidence(std::vector<Cell> cells, const Domain& domain)
    : cells_(std::move(cells)), data_(cells_.size(), 7), noise_(cells_.size()) {
  if (std::ssize(cells_) <= kLeastSpareCells) return;
  for (Index k = 0; k < data_.rows(); ++k) {
    data_.row(k) << cells_[k].terms.transpose(), cells_[k].value - cells_.front().value;
    noise_[k] = cells_[k].weight;
  }
  noise_ = noise_.mean() * noise_.cwiseInverse();
  list_processes(domain);

  Explanation noise;
  weigh(noise);
  explanations_.push_back(noise);
  extend(noise);
  // Of all the pairs of processes, only those that add to a leading explanation can have any weight.
  std::set<std::size_t> leading;
  const auto lead = [&](auto score) {
    leading.insert(std::ranges::max_element(explanations_, {}, score) - explanations_.begin());
  };
  lead([](const Explanation& one) { return one.fits.front().log_weight; });
  for (const bool stripes : {false, true}) {
    lead([&](const Explanation& one) {
      return has(one, Pattern::stripes) == stripes ? one.best_log_weight() : -INFINITY;
    });
  }
  for (const std::size_t k : leading) {
    if (explanations_[k].fits.front().log_weight > noise.fits.front().log_weight)
      extend(Explanation(explanations_[k]));
  }
}

void Evidence::list_processes(const Domain& domain) {
  const double finest = domain.window() / 2;
  const auto across_lines = [&](double length) {
    return correlation_along(cells_, &Point::row, &Offset::down, std::max(length, finest));
  };
  const auto along_lines = [&](double length) {
    return correlation_along(cells_, &Point::col, &Offset::across, std::max(length, finest));
  };
  const double height = extent_along(cells_, &Point::row);
  const double width = extent_along(cells_, &Point::col);

  // A rough process is a sum of smooth ones whose variances grow with their lengths, as a random walk's do.
  const double shortest = std::max(std::max(height, width) / 32, finest);
  const double longest = std::max(kLongestPatch * domain.side(), shortest);
  Eigen::MatrixXd rough = Eigen::MatrixXd::Zero(data_.rows(), data_.rows());
  for (int k = 0; k < kPatchLengths; ++k) {
    const double length = shortest * std::pow(longest / shortest, k / (kPatchLengths - 1.0));
    processes_.push_back({Pattern::patches, across_lines(length).cwiseProduct(along_lines(length))});
    rough += length * processes_.back().correlation;
    if (k > 1 && k % 2 == 1) processes_.push_back({Pattern::patches, rough / length});
  }

  const auto add_stripes = [&](Pattern pattern, double extent, auto correlation) {
    rough.setZero();
    for (const double share : {1 / 27.0, 1 / 9.0, 1 / 3.0}) {
      processes_.push_back({pattern, correlation(share * extent)});
      rough += share * processes_.back().correlation;
    }
    processes_.push_back({pattern, rough + correlation(extent)});
  };
  add_stripes(Pattern::stripes, height, across_lines);
  add_stripes(Pattern::crossing_stripes, width, along_lines);
}

void Evidence::extend(const Explanation& base) {
  for (std::size_t process = 0; process < processes_.size(); ++process) {
    const Pattern pattern = processes_[process].pattern;
    if (has(base, pattern)) continue;
    const auto forms =
        static_cast<double>(kVariances * std::ranges::count(processes_, pattern, &Process::pattern));
    const double odds = pattern == Pattern::patches ? kOddsOfPatches : kOddsOfStripes;
    double peak = -INFINITY;
    for (int step = 0; step < kVariances; ++step) {
      Explanation& more =
          explanations_.emplace_back(Explanation{base.parts, base.log_prior + std::log(odds / forms)});
      more.parts.push_back({process, std::pow(6, step) / 4});
      weigh(more);
      peak = std::max(peak, more.best_log_weight());
      // Where a rich trend needs no process, a shift may still find one that mimics it.
      const Explanation& last = explanations_[explanations_.size() - 2];
      if (more.best_log_weight() < peak - kHopeless &&
          more.fits.front().log_weight < last.fits.front().log_weight)
        break;
    }
  }
}

// The coefficients and the noise's scale are integrated out. The scale, and the size of each term but the
// shift, have priors that are flat in their logarithms.
void Evidence::weigh(Explanation& explanation) const {
  Eigen::MatrixXd covariance = noise_.asDiagonal();
  for (const Part& part : explanation.parts)
    covariance += part.variance * processes_[part.process].correlation;
  const Eigen::LLT<Eigen::MatrixXd> factors(covariance);
  const Eigen::MatrixXd white = factors.matrixL().solve(data_);
  const Eigen::MatrixXd products = white.transpose().lazyProduct(white);
  const Normals normals{products.topLeftCorner<6, 6>(), products.topRightCorner<6, 1>()};
  const double log_root_determinant = factors.matrixLLT().diagonal().array().log().sum();

  for (std::size_t k = 0; k < kTrends.size(); ++k) {
    const auto spare = static_cast<double>(data_.rows() - std::popcount(kTrends[k]));
    if (spare < kLeastSpareCells) continue;
    double log_determinant = 0;
    const TermPairs inverse = normals.inverse(kTrends[k], &log_determinant);
    Fit& fit = explanation.fits[k];
    fit.coefficients = inverse * normals.right;
    const double misfit = std::max(products(6, 6) - fit.coefficients.dot(normals.right), 0.0) +
                          1e-6 * kNegligible * kNegligible;
    fit.scale = misfit / (spare - 2);
    fit.log_weight = explanation.log_prior - log_root_determinant - log_determinant / 2 +
                     std::log(std::tgamma(spare / 2)) - spare / 2 * std::log(std::numbers::pi * misfit);
    for (int term = 1; term < inverse.rows(); ++term) {
      const double size = std::sqrt(std::pow(fit.coefficients[term], 2) + fit.scale * inverse(term, term));
      if (size > 0) fit.log_weight -= std::log(2 * kLogRangeOfTerm * size);
    }
    fit.coefficients[0] += cells_.front().value;
  }
}

bool Evidence::has(const Explanation& explanation, Pattern pattern) const {
  return std::ranges::any_of(explanation.parts,
                             [&](const Part& part) { return processes_[part.process].pattern == pattern; });
}

template <class Counts>
double Evidence::log_total(Counts counts) const {
  // This is finite, so that odds are even where there is nothing to weigh.
  double total = -1e9;
  for (const Explanation& explanation : explanations_) {
    for (std::size_t k = 0; k < kTrends.size(); ++k) {
      const double own = explanation.fits[k].log_weight;
      if (counts(explanation, kTrends[k]))
        total = std::max(total, own) + std::log1p(std::exp(-std::abs(total - own)));
    }
  }
  return total;
}

double Evidence::log_odds(TermSet terms) const {
  return log_total([&](const Explanation&, TermSet trend) { return (trend & terms) == terms; }) -
         log_total([&](const Explanation&, TermSet trend) { return (trend & terms) != terms; });
}

double Evidence::log_odds_of_stripes() const {
  return log_total([&](const Explanation& one, TermSet) { return has(one, Pattern::stripes); }) -
         log_total([&](const Explanation& one, TermSet) { return !has(one, Pattern::stripes); });
}

double Evidence::probability(TermSet trend) const {
  return std::exp(log_total([&](const Explanation&, TermSet own) { return own == trend; }) -
                  log_total([](const Explanation&, TermSet) { return true; }));
}

Terms Evidence::coefficients(TermSet trend) const {
  const double total = log_total([&](const Explanation&, TermSet own) { return own == trend; });
  Terms mean = Terms::Zero();
  for (const Explanation& explanation : explanations_) {
    const Fit& fit = explanation.fits[index_of(trend)];
    mean += std::exp(fit.log_weight - total) * fit.coefficients;
  }
  return mean;
}

// The ground never rules out a huge error of great length, which would swamp a plain mean over the
// explanations. So the size is their geometric mean.
TermPairs Evidence::covariance(TermSet trend, const Domain& domain) const {
  if (explanations_.empty()) return TermPairs::Zero();
  const Eigen::MatrixXd weighted = noise_.cwiseInverse().asDiagonal() * data_.leftCols(6);
  const TermPairs formal = Normals{weighted.transpose().lazyProduct(data_.leftCols(6))}.inverse(trend);
  std::vector<TermPairs> of_process;
  of_process.reserve(processes_.size());
  for (const Process& process : processes_) {
    const Eigen::MatrixXd shared = process.correlation.lazyProduct(weighted);
    of_process.emplace_back(formal * TermPairs(weighted.transpose().lazyProduct(shared)) * formal);
  }

  const double total = log_total([&](const Explanation&, TermSet own) { return own == trend; });
  TermPairs shape = TermPairs::Zero();
  double log_size = 0;
  for (const Explanation& explanation : explanations_) {
    const Fit& fit = explanation.fits[index_of(trend)];
    const double share = std::exp(fit.log_weight - total);
    if (share == 0) continue;
    TermPairs own = formal;
    for (const Part& part : explanation.parts) own += part.variance * of_process[part.process];
    shape += share / domain.mean_variance(own) * own;
    log_size += share * std::log(fit.scale * domain.mean_variance(own));
  }
  return std::exp(log_size) * shape;
}

}  // namespace subpix::stable
