#include "field/stable/trend.h"

#include <Eigen/Cholesky>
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

/// An error that is smooth over the stable ground cannot be told from a trend. So no trend is fitted that
/// would magnify such an error more than tenfold, in RMS, over the domain.
constexpr double kMostLeverage = 10 * 10;

/// What the error bars do not explain, such as an error that follows the terrain, may be as smooth as this
/// many independent patches of the stable ground. No resampling of that ground shows it, but extrapolation
/// magnifies it.
constexpr double kExcessPatches = 6;

/// The robust scale is too uncertain to judge a trend by, with fewer independent windows than this a term.
constexpr double kLeastWindowsPerTerm = 3;

/// A set of terms has a bit for each.
using TermSet = unsigned;
constexpr TermSet kShift = 0b1;
constexpr TermSet kTiltDown = 0b11;
constexpr TermSet kTiltAcross = 0b101;
constexpr TermSet kPlane = 0b111;
constexpr TermSet kQuadric = 0b111111;

constexpr int degree_of(TermSet terms) {
  if (terms == kShift) return 0;
  return terms == kQuadric ? 2 : 1;
}

/// The normal equations of weighted least squares, for all six terms.
struct Normals {
  TermPairs left = TermPairs::Zero();
  Terms right = Terms::Zero();

  /// Returns the inverse for these terms, and zero for the others. A term that the samples do not
  /// determine gets a huge variance.
  [[nodiscard]] TermPairs inverse(TermSet terms) const {
    Terms used;
    for (int k = 0; k < used.size(); ++k) used[k] = (terms >> k) & 1U;
    const TermPairs mask = used * used.transpose();
    const TermPairs ridge = 1e-12 * left(0, 0) * TermPairs::Identity();
    const TermPairs whole = TermPairs(left.cwiseProduct(mask) + ridge).llt().solve(TermPairs::Identity());
    return whole.cwiseProduct(mask);
  }
};

class TrendFitter {
 public:
  TrendFitter(std::span<Sample> samples, const Domain& domain)
      : samples_(samples), domain_(domain), values_(samples.size()) {
    std::ranges::transform(samples, values_.begin(), &Sample::residual);
  }

  [[nodiscard]] Trend choose(Degrees degrees) {
    Terms start = Terms::Zero();
    start[0] = median(std::vector(values_));
    double independent = 0;
    for (const Sample& one : samples_) independent += one.share;

    TermSet chosen = kShift;
    Trend best = fit(chosen, start);
    start = best.coefficients;
    const bool confined = leverage(kPlane) > kMostLeverage;
    const bool separable = tilts_are_separable();
    // Ground along one side of the field shows the tilt along that side, but hardly the other.
    for (const TermSet more : {kTiltDown, kTiltAcross, kPlane, kQuadric}) {
      const TermSet terms = chosen | more;
      if (terms == chosen || degree_of(terms) > degrees.most || (!separable && std::popcount(terms) == 2))
        continue;
      if (leverage(terms) > kMostLeverage || independent < kLeastWindowsPerTerm * std::popcount(terms))
        continue;
      // Starting from a simpler fit keeps out ground that moves, which would lever a fresh one.
      const Trend richer = fit(terms, terms == kQuadric ? start : best.coefficients);
      start = richer.coefficients;
      if (leverage(terms) > kMostLeverage) continue;
      if (richer.degree > degrees.least && !pays(richer, terms, best, chosen)) continue;
      best = richer;
      chosen = terms;
    }
    best.confined = confined;
    subtract(best.coefficients);
    return best;
  }

 private:
  /// On ground that lies along a diagonal, a tilt down would pass for a tilt across.
  [[nodiscard]] bool tilts_are_separable() const {
    const auto moment = [&m = all_.left](int p, int q) { return m(p, q) - m(0, p) * m(0, q) / m(0, 0); };
    return 4 * moment(1, 2) * moment(1, 2) <= moment(1, 1) * moment(2, 2);
  }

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
    // On ground that is spread over the domain, the leverage is about the number of terms.
    const double extrapolated = std::max(leverage(terms) - 2 * std::popcount(terms), 0.0);
    const double unseen = extrapolated * excess_ / kExcessPatches / domain_.mean_variance(formal);
    return {degree_of(terms), coefficients, (seen + unseen) * formal};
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
  [[nodiscard]] bool pays(const Trend& richer, TermSet more, const Trend& simpler, TermSet fewer) const {
    const double formal = domain_.mean_variance(all_.inverse(more));
    const double inflation = domain_.mean_variance(richer.covariance) / formal;
    const double added = inflation * (formal - domain_.mean_variance(all_.inverse(fewer)));
    return domain_.mean_square(richer.coefficients - simpler.coefficients) >
           std::max(kLeastChangeOverVariance * added, kNegligible * kNegligible);
  }

  std::span<Sample> samples_;
  const Domain& domain_;
  std::vector<double> values_;
  std::array<Normals, std::size_t{kBands} * kBands> blocks_;
  Normals all_;
  double excess_ = 0;
};

}  // namespace

Domain::Domain(const Field& field) {
  const Grid& grid = field.grid;
  const Point first = grid.centre(0, 0);
  const Point last = grid.centre(grid.count.rows - 1, grid.count.cols - 1);
  middle_ = {(first.row + last.row) / 2, (first.col + last.col) / 2};
  half_ = {std::max(last.row - middle_.row, 1.0), std::max(last.col - middle_.col, 1.0)};
  for (Index i = 0; i < grid.count.rows; ++i) {
    for (Index j = 0; j < grid.count.cols; ++j) {
      if (std::isnan(field.at(i, j).down)) continue;
      const Terms here = terms(grid.centre(i, j));
      moments_.noalias() += here * here.transpose();
    }
  }
  moments_ /= std::max(moments_(0, 0), 1.0);
}

Terms Domain::terms(Point at) const {
  const double u = (at.row - middle_.row) / half_.down;
  const double v = (at.col - middle_.col) / half_.across;
  return {1, u, v, u * u, u * v, v * v};
}

Trend remove_trend(std::span<Sample> samples, const Domain& domain, Degrees degrees) {
  return TrendFitter(samples, domain).choose(degrees);
}

}  // namespace subpix::stable
