// Robust limits and histograms.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/report.h"

namespace subpix::report {

/// The distribution of the finite ones among some values.
class Distribution {
 public:
  explicit Distribution(std::vector<float> values);

  [[nodiscard]] Index size() const { return std::ssize(sorted_); }
  /// Returns 0 if there are no values.
  [[nodiscard]] double quantile(double share) const;

  /// Returns a scale from the 2nd to the 98th percentile, or from 0 if that is not much further.
  [[nodiscard]] Scale amounts(Palette palette = Palette::amount) const;
  /// Returns a scale that is symmetric, and wide enough for all but the outer 2% on either side.
  [[nodiscard]] Scale about(double centre) const;

  /// The histogram leaves out the far tails, and says so.
  [[nodiscard]] Chart histogram(const std::string& title, const std::string& unit,
                                const std::string& items) const;

 private:
  std::vector<float> sorted_;
};

/// Holds a value for each cell of a lattice, or for every n-th if there are too many.
class Thinning {
 public:
  Thinning(const Lattice& all, Index most_cells);

  /// The stride is 1 if all cells are kept.
  [[nodiscard]] Index stride() const { return stride_; }
  /// `value` is given the cell's number in the whole lattice.
  [[nodiscard]] Map map(std::string name, std::string unit, const std::function<float(Index)>& value) const;
  [[nodiscard]] Distribution all(const std::function<float(Index)>& value) const;

 private:
  Lattice all_;
  Index stride_;
};

inline constexpr Index kLongestSide = 8192;  ///< Every browser can draw a side of this many cells.

/// Returns the least whole factor that brings an image within `most` cells and the longest side.
[[nodiscard]] Index reduction(Size size, Index most);

[[nodiscard]] MapRef of_amounts(Map map, Palette palette = Palette::amount);
[[nodiscard]] MapRef about_zero(Map map);
[[nodiscard]] MapRef on_scale(Map map, Scale scale);

}  // namespace subpix::report
