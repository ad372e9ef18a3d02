#include "field/stable/trend.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "core/median.h"

namespace subpix::stable {
namespace {

constexpr int kMostReweighings = 20;

/// More terms pay if they change the surface by twice the variance that they add. Chance alone does that one
/// time in seven, and then spoils the far side of the field, so twice as much is asked.
constexpr double kLeastChangeOverVariance = 4;

/// Stable ground is confined if a plane would magnify its errors more than tenfold, in RMS, over the domain.
constexpr double kConfinedLeverage = 10 * 10;
/// No trend is fitted that would magnify them a hundredfold, since the matcher's own bias would then count.
constexpr double kMostLeverage = 100 * 100;

/// A term needs odds as high as the surplus of leverage that it adds, up to these, and more only if the
/// ground is confined. Below the second figure it needs none.
constexpr double kFairOdds = 10;
constexpr double kHarmlessSurplus = 0.5;
/// This is about a plane's surplus on ground that covers one half of the domain.
constexpr double kSurplusOfOneSide = 5;

/// The robust scale is too uncertain to judge a trend by, with fewer independent windows than this a term.
constexpr double kLeastWindowsPerTerm = 3;

constexpr int degree_of(TermSet terms) {
  if (terms == kShift) return 0;
  return terms == kQuadric ? 2 : 1;
}

class TrendFitter {
 public:
  TrendFitter(std::span<Sample> samples, const Domain& domain)
      : samples_(samples), domain_(domain), values_(samples.size()) {
    std::ranges::transform(samples, values_.begin(), &Sample::residual);
  }

  [[nodiscard]] Trend choose(Degrees degrees, const Evidence* evidence) {
    Terms start = Terms::Zero();
    start[0] = median(std::vector(values_));
    double independent = 0;
    for (const Sample& one : samples_) independent += one.share;

    Trend best = fit(kShift, start);
    start = best.coefficients;
    const bool confined = leverage(kPlane) > kConfinedLeverage;
    TermSet possible = kShift;
    for (const TermSet more : kTrends) {
      const TermSet terms = best.terms | more;
      if (terms == best.terms || degree_of(terms) > degrees.most) continue;
      if (leverage(terms) > kMostLeverage || independent < kLeastWindowsPerTerm * std::popcount(terms))
        continue;
      const bool required = degree_of(terms) <= degrees.least && leverage(terms) <= kConfinedLeverage;
      // Starting from a simpler fit keeps out ground that moves, which would lever a fresh one.
      const Trend richer = fit(terms, terms == kQuadric ? start : best.coefficients);
      start = richer.coefficients;
      if (leverage(terms) > kMostLeverage) continue;
      possible |= terms;
      if (required || (pays(richer, best) && (evidence == nullptr || is_safe(terms, best.terms, *evidence))))
        best = richer;
    }
    best.possible = possible;
    best.confined = confined && (best.terms & kPlane) != kPlane;
    subtract(best.coefficients);
    return best;
  }

 private:
  void subtract(const Terms& coefficients) {
    for (std::size_t k = 0; k < samples_.size(); ++k)
      samples_[k].residual = values_[k] - coefficients.dot(domain_.terms(samples_[k].at));
    excess_ = reweigh(samples_);
  }

  /// The right-hand sides are of the residuals, so a solution is a step from the present fit.
  void accumulate() {
    blocks_.fill({});
    for (const Sample& one : samples_) {
      const Terms terms = domain_.terms(one.at);
      const Terms weighted = one.weight * terms;
      blocks_[one.block()].left.noalias() += weighted * terms.transpose();
      blocks_[one.block()].right += one.residual * weighted;
    }
    all_ = {};
    for (const Normals& block : blocks_) {
      all_.left += block.left;
      all_.right += block.right;
    }
  }

  [[nodiscard]] Trend fit(TermSet terms, Terms coefficients) {
    TermPairs formal;
    for (int round = 0; round < kMostReweighings; ++round) {
      subtract(coefficients);
      accumulate();
      formal = all_.inverse(terms);
      const Terms step = formal * all_.right;
      coefficients += step;
      if (domain_.mean_square(step) < 0.001 * domain_.mean_variance(formal)) break;
    }
    // Stripes that are still in the residuals are shared by a whole band, and must not pass for a trend.
    const double seen = std::max({1.0, jackknife(terms, [](int block) { return block; }),
                                  jackknife(terms, [](int block) { return block / kBands; }),
                                  jackknife(terms, [](int block) { return block % kBands; })});
    return {terms, coefficients, seen * formal};
  }

  /// Returns the last fit's variance over the domain, as a multiple of that of the samples' weighted mean.
  [[nodiscard]] double leverage(TermSet terms) const {
    return domain_.mean_variance(all_.inverse(terms)) * all_.left(0, 0);
  }

  /// Returns the last fit's variance over the domain as leaving out each group of blocks shows it, over the
  /// variance that the weights predict.
  [[nodiscard]] double jackknife(TermSet terms, int (*group_of)(int block)) const {
    const TermPairs formal = all_.inverse(terms);
    const Terms whole = formal * all_.right;
    double sum = 0;
    int groups = 0;
    for (int group = 0; group < kBands * kBands; ++group) {
      Normals rest;
      double left_out = 0;
      for (int block = 0; block < kBands * kBands; ++block) {
        if (group_of(block) == group) {
          left_out += blocks_[block].left(0, 0);
        } else {
          rest.left += blocks_[block].left;
          rest.right += blocks_[block].right;
        }
      }
      if (left_out == 0 || rest.left(0, 0) == 0) continue;
      sum += domain_.mean_square(rest.inverse(terms) * rest.right - whole);
      ++groups;
    }
    return groups < 2 ? 1 : sum * (groups - 1) / groups / domain_.mean_variance(formal);
  }

  /// `richer` must be the last fit.
  [[nodiscard]] bool pays(const Trend& richer, const Trend& simpler) const {
    const double formal = domain_.mean_variance(all_.inverse(richer.terms));
    const double inflation = domain_.mean_variance(richer.covariance) / formal;
    const double added = inflation * (formal - domain_.mean_variance(all_.inverse(simpler.terms)));
    return domain_.mean_square(richer.coefficients - simpler.coefficients) >
           std::max(kLeastChangeOverVariance * added, kNegligible * kNegligible);
  }

  /// On ground that is spread over the domain, each term adds one to the leverage, and takes out real error
  /// whatever its cause. The more it adds beyond that, the more it costs if it is false.
  [[nodiscard]] bool is_safe(TermSet more, TermSet fewer, const Evidence& evidence) const {
    const auto surplus = [&](TermSet to, TermSet from) {
      return (leverage(to) - leverage(from)) / std::popcount(to & ~from) - 1;
    };
    const double own = surplus(more, fewer);
    // Even a tilt along the ground is carried beyond it, if much of the domain lies to its side.
    const double aside = std::min(surplus(kPlane, kShift) / kSurplusOfOneSide, 1.0);
    const double needed = std::max(std::min(own, kFairOdds), aside) + own * own / (2 * kConfinedLeverage);
    return needed <= kHarmlessSurplus || evidence.log_odds(more & ~fewer) > std::log(needed);
  }

  std::span<Sample> samples_;
  const Domain& domain_;
  std::vector<double> values_;
  std::array<Normals, std::size_t{kBands} * kBands> blocks_;
  Normals all_;
  double excess_ = 0;
};

}  // namespace

int Trend::degree() const {
  return degree_of(terms);
}

Trend remove_trend(std::span<Sample> samples, const Domain& domain, Degrees degrees,
                   const Evidence* evidence) {
  return TrendFitter(samples, domain).choose(degrees, evidence);
}

}  // namespace subpix::stable
