// Weighs the explanations of what the stable ground shows.
//
// An error that is smooth over that ground looks like a trend, or like stripes, and no resampling of the
// ground tells them apart. So each explanation is a trend, plus noise, plus Gaussian processes of given
// lengths and sizes, and counts by its marginal likelihood (Rasmussen and Williams 2006, section 5.4).
#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "field/stable/cells.h"

namespace subpix::stable {

class Evidence {
 public:
  Evidence(std::vector<Cell> cells, const Domain& domain);

  /// Returns the natural logarithm of the odds that the trend has all of these terms.
  [[nodiscard]] double log_odds(TermSet terms) const;
  /// Returns that of the odds that part of the error is the same all along the cells' lines.
  [[nodiscard]] double log_odds_of_stripes() const;
  /// Returns the probability that the trend is this one of kTrends.
  [[nodiscard]] double probability(TermSet trend) const;
  /// Returns that trend's most likely coefficients.
  [[nodiscard]] Terms coefficients(TermSet trend) const;
  /// Returns their covariance when they are fitted by weighted least squares.
  [[nodiscard]] TermPairs covariance(TermSet trend, const Domain& domain) const;

 private:
  enum class Pattern : std::uint8_t { patches, stripes, crossing_stripes };

  struct Process {
    Pattern pattern;
    Eigen::MatrixXd correlation;  ///< There is an entry for each pair of cells.
  };

  struct Part {
    std::size_t process;
    double variance;  ///< This is relative to the noise of a typical cell.
  };

  struct Fit {
    double log_weight = -INFINITY;
    double scale = 0;  ///< The variance of a typical cell's noise, in square pixels.
    Terms coefficients = Terms::Zero();
  };

  struct Explanation {
    std::vector<Part> parts;
    double log_prior = 0;
    std::array<Fit, kTrends.size()> fits{};

    [[nodiscard]] double best_log_weight() const;
  };

  void list_processes(const Domain& domain);
  /// Adds the explanations that have one more process than `base`, of a pattern that it lacks.
  void extend(const Explanation& base);
  void weigh(Explanation& explanation) const;
  [[nodiscard]] bool has(const Explanation& explanation, Pattern pattern) const;
  /// Returns the logarithm of the total weight of the explanations and trends that `counts` takes.
  template <class Counts>
  [[nodiscard]] double log_total(Counts counts) const;

  std::vector<Cell> cells_;
  Eigen::MatrixXd data_;   ///< A row holds a cell's six terms, and then its value.
  Eigen::VectorXd noise_;  ///< The variance of each cell's noise, over that of a typical one.
  std::vector<Process> processes_;
  std::vector<Explanation> explanations_;
};

}  // namespace subpix::stable
