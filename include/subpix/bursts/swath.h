// How a complex radar image was acquired: its TOPS bursts, or its table of Doppler centroids. See
// docs/bursts.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "subpix/execution.h"
#include "subpix/image.h"

namespace subpix {

/// The columns from `first` up to, but not including, `end`.
struct ColumnSpan {
  std::int32_t first = 0;
  std::int32_t end = 0;
};

/// Rows of an image over which the Doppler centroid changes steadily.
struct Burst {
  /// The coefficients of a polynomial in the column, lowest power first.
  using OverColumns = std::array<double, 3>;

  Index first_row = 0;
  Index rows = 0;
  double middle = 0;       ///< The row of the image at which the beam looked straight to the side.
  OverColumns centroid{};  ///< The centroid at the row `middle`, in cycles per row.
  OverColumns rate{};      ///< Its change from one row to the next.
  /// Whether the centroid's whole cycles are a guess, as they are in a crop with no metadata.
  bool ambiguous = false;
  /// The samples that hold data, for each of the burst's rows. If this is empty, all do.
  std::vector<ColumnSpan> valid{};
  /// The time of the first row, in rows since the first burst began. It shows where two bursts overlap.
  std::optional<double> start{};
  /// The share of an orbit since the ascending node, which is the same on every pass over the same ground.
  std::optional<double> orbit_share{};

  [[nodiscard]] Index end_row() const { return first_row + rows; }
  [[nodiscard]] double rate_at(double col) const { return rate[0] + col * (rate[1] + col * rate[2]); }
  [[nodiscard]] double centroid_at(Point p) const {
    return centroid[0] + p.col * (centroid[1] + p.col * centroid[2]) + rate_at(p.col) * (p.row - middle);
  }
};

/// Doppler centroids in cycles per row. They are bilinear between the nodes, and constant beyond them.
struct CentroidTable {
  std::vector<double> rows;    ///< The nodes' positions in the image, in rising order.
  std::vector<double> cols;    ///< These rise too.
  std::vector<double> values;  ///< There is a value for each node, row by row.

  [[nodiscard]] double at(Point p) const;
};

/// An image has bursts or a table. A swath with neither tells a job not to look for bursts.
struct Swath {
  /// The bursts lie one under another, and cover the image. Any between two others has at least 128 rows.
  std::vector<Burst> bursts{};
  CentroidTable table{};
  /// Whether this comes from the product's metadata. Otherwise it was found in the data.
  bool annotated = false;
  double near_range = 0;  ///< The slant range of the first column, in columns, or zero if it is unknown.

  /// The first row of each burst but the first.
  [[nodiscard]] std::vector<Index> seams() const;
};

/// Finds the bursts of an image from its samples alone. It has none unless it is complex, and its centroid
/// sweeps as in TOPS. Jobs call this themselves when they are given no swath.
[[nodiscard]] std::shared_ptr<const Swath> find_bursts(const ImageSource& image,
                                                       const Execution& execution = {});

}  // namespace subpix
