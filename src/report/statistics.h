// Robust limits and histograms.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "report/report.h"

namespace subpix::report {

/// The finite ones of some values.
class Distribution {
 public:
  explicit Distribution(std::vector<float> values);

  [[nodiscard]] Index size() const { return std::ssize(sorted_); }
  /// 0 if there are none.
  [[nodiscard]] double quantile(double share) const;

  /// From the 2nd to the 98th percentile, or from 0 if that is not much further.
  [[nodiscard]] Scale amounts(Palette palette = Palette::amount) const;
  /// Symmetric, and wide enough for all but the outer 2% on either side.
  [[nodiscard]] Scale about(double centre) const;

  /// How many lie in each of `bins` equal parts of a range.
  [[nodiscard]] std::vector<double> counts(std::array<double, 2> range, int bins) const;
  /// Leaves out the far tails, and says so.
  [[nodiscard]] Chart histogram(const std::string& title, const std::string& unit,
                                const std::string& items) const;

 private:
  std::vector<float> sorted_;
};

/// Holds a value for each cell of a lattice, or for every n-th if there are too many.
class Thinning {
 public:
  Thinning(const Lattice& all, Index most_cells);

  /// 1 if all are kept.
  [[nodiscard]] Index stride() const { return stride_; }
  /// `value` is given the cell's number in the whole lattice.
  [[nodiscard]] Map map(std::string name, std::string unit, const std::function<float(Index)>& value) const;
  [[nodiscard]] Distribution all(const std::function<float(Index)>& value) const;

 private:
  Lattice all_;
  Index stride_;
};

inline constexpr Index kLongestSide = 8192;  ///< Cells that every browser can draw.

/// The least whole factor that brings an image within `most` cells and the longest side.
[[nodiscard]] Index reduction(Size size, Index most);

[[nodiscard]] MapRef of_amounts(Map map, Palette palette = Palette::amount);
[[nodiscard]] MapRef about_zero(Map map);
[[nodiscard]] MapRef on_scale(Map map, Scale scale);

}  // namespace subpix::report
