// The products of each row with the next, in a few strips down an image. Their phase is the Doppler centroid
// (Madsen 1989), so once its steady sweep is taken out, they keep one phase throughout a burst.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "subpix/image.h"

namespace subpix::bursts {

/// The rows from `first` up to, but not including, `end`.
struct RowSpan {
  Index first = 0;
  Index end = 0;

  [[nodiscard]] Index rows() const { return end - first; }
};

/// A sum of products of unit length, and their number, which is the power that the sum has by chance.
struct ProductSum {
  std::complex<double> value;
  double count = 0;
};

/// Product y is that of row y + 1 with the conjugate of row y.
class Strip {
 public:
  Strip(double col, std::vector<ProductSum> products, double rate);

  [[nodiscard]] double col() const { return col_; }
  /// The sweep that is taken out, in cycles per row squared.
  [[nodiscard]] double rate() const { return rate_; }
  [[nodiscard]] ProductSum sum(RowSpan products) const;
  /// The sum over a burst, turned so that its phase is the centroid at `row`.
  [[nodiscard]] std::complex<double> centroid(RowSpan burst, double row) const;

  /// Corrects the rate by the median turn between blocks of rows, which a few seams do not disturb.
  void refine_rate();
  /// Corrects it more finely, by the mean turn within the bursts.
  void refine_rate(std::span<const RowSpan> bursts);

 private:
  void set_rate(double rate);
  /// The turn from each block of rows to the one `lag` rows below, where both stand out from chance.
  [[nodiscard]] std::vector<std::complex<double>> turns(RowSpan within, Index lag) const;

  double col_;
  double rate_ = 0;
  std::vector<ProductSum> products_;
  std::vector<ProductSum> totals_;  ///< Entry y is the sum of the products before y, without the sweep.
};

/// Reads up to eight strips of a complex image, and leaves out those that hold no data.
[[nodiscard]] std::vector<Strip> read_strips(const ImageSource& image, double rough_rate);

}  // namespace subpix::bursts
