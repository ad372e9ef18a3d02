#include "field/model/sheet.h"

#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "field/model/partial_sums.h"

namespace subpix::models {
namespace {

// Each plane is drawn toward zero with this share of the mean weight of the windows near it.
constexpr double kRestraint = 0.1;

// A task fits this many rows of knots. Windows on the border of two such bands are summed for both.
constexpr Index kBandRows = 8;

/// The three knots around a place on one axis.
struct KnotSpan {
  KnotSpan(double position, double spacing, Index knots) {
    const double scaled = std::clamp(position / spacing, 0.0, static_cast<double>(knots - 3));
    first = static_cast<Index>(2 * scaled + 1) / 2;
    const double t = scaled - static_cast<double>(first);
    shares = {(0.5 - t) * (0.5 - t) / 2, 0.75 - t * t, (0.5 + t) * (0.5 + t) / 2};
    distances = {t + 1, t, t - 1};
  }

  Index first;
  std::array<double, 3> shares;
  std::array<double, 3> distances;  ///< They lead from each knot to the place, in units of the spacing.
};

using BothAxes = Eigen::Array2d;

/// What one row of windows adds to a knot. The weights are w, the values v, and the distances across x.
struct RowSums {
  BothAxes w{0, 0}, wx{0, 0}, wxx{0, 0}, wv{0, 0}, wvx{0, 0};
  double shares = 0;
};

/// The normal equations of a knot's planes. The distances down are y.
struct KnotSums {
  void add(const RowSums& row, double share, double y) {
    level.w += share * row.w;
    level.wx += share * row.wx;
    level.wxx += share * row.wxx;
    level.wv += share * row.wv;
    level.wvx += share * row.wvx;
    level.shares += share * row.shares;
    wy += share * y * row.w;
    wxy += share * y * row.wx;
    wyy += share * y * y * row.w;
    wvy += share * y * row.wv;
  }

  KnotSums& operator+=(const KnotSums& other) {
    add(other.level, 1, 0);
    wy += other.wy;
    wxy += other.wxy;
    wyy += other.wyy;
    wvy += other.wvy;
    return *this;
  }

  [[nodiscard]] Eigen::Vector3d solve(int axis, double least_gain) const {
    if (!(level.w[axis] > 0)) return Eigen::Vector3d::Zero();
    const double restraint = kRestraint * level.w[axis] / level.shares;
    Eigen::Matrix3d normal;
    normal << level.w[axis] + restraint, wy[axis], level.wx[axis],  //
        wy[axis], wyy[axis] + restraint, wxy[axis],                 //
        level.wx[axis], wxy[axis], level.wxx[axis] + restraint;
    const Eigen::Vector3d right(level.wv[axis], wvy[axis], level.wvx[axis]);
    // The scale keeps the determinant of tiny weights from underflowing.
    const double scale = 1 / restraint;
    const Eigen::Vector3d plane = (scale * normal).inverse() * (scale * right);
    const double gain = plane.dot(right);
    return (gain > least_gain ? 1 - least_gain / gain : 0) * plane;
  }

  RowSums level;  ///< The sums that do not depend on y.
  BothAxes wy{0, 0}, wxy{0, 0}, wyy{0, 0}, wvy{0, 0};
};

/// The sums of some rows of knots.
struct KnotBand {
  KnotBand& operator+=(const KnotBand& other) {
    for (std::size_t k = 0; k < knots.size(); ++k) knots[k] += other.knots[k];
    return *this;
  }

  std::vector<KnotSums> knots;
};

}  // namespace

// The B-splines are separable, so each row of windows is summed across before it is weighed down.
Sheet::Sheet(Size reference, Vector spacing, std::span<const Observation> observations,
             std::span<const Vector> values, std::span<const Vector> weights, const Vector& least_gain)
    : spacing_(std::move(spacing)),
      knots_{static_cast<Index>(std::ceil(static_cast<double>(reference.rows) / spacing_[0])) + 3,
             static_cast<Index>(std::ceil(static_cast<double>(reference.cols) / spacing_[1])) + 3},
      planes_(knots_.area()) {
  const auto down_of = [&](const Observation& own) { return KnotSpan(own.at[0], spacing_[0], knots_.rows); };
  const auto sum_for = [&](Index top, Index rows, Index first, Index end) {
    KnotBand sums{std::vector<KnotSums>(rows * knots_.cols)};
    std::vector<RowSums> row(knots_.cols);
    for (Index k = first; k < end;) {
      const Observation& leftmost = observations[k];
      Index end_col = 0;
      for (; k < end && observations[k].at[0] == leftmost.at[0]; ++k) {
        const KnotSpan across(observations[k].at[1], spacing_[1], knots_.cols);
        for (int j = 0; j < 3; ++j) {
          const double x = across.distances[j];
          const BothAxes w = across.shares[j] * weights[k].array();
          const BothAxes wv = w * values[k].array();
          RowSums& sum = row[across.first + j];
          sum.w += w;
          sum.wx += x * w;
          sum.wxx += x * x * w;
          sum.wv += wv;
          sum.wvx += x * wv;
          sum.shares += across.shares[j];
        }
        end_col = across.first + 3;
      }
      const KnotSpan down = down_of(leftmost);
      for (Index col = KnotSpan(leftmost.at[1], spacing_[1], knots_.cols).first; col < end_col; ++col) {
        for (int i = 0; i < 3; ++i) {
          if (const Index y = down.first + i - top; y >= 0 && y < rows)
            sums.knots[y * knots_.cols + col].add(row[col], down.shares[i], down.distances[i]);
        }
        row[col] = {};
      }
    }
    return sums;
  };
  const auto windows_above = [&](Index knot_row) {
    const auto above = [&](const Observation& own) { return down_of(own).first < knot_row; };
    return std::ranges::partition_point(observations, above) - observations.begin();
  };
  parallel_each(ceil_div(knots_.rows, kBandRows), [&](Index band) {
    const Index top = band * kBandRows;
    const Index rows = std::min(kBandRows, knots_.rows - top);
    const Index skipped = windows_above(top - 2);
    const KnotBand sums = sum_in_runs(
        windows_above(top + rows) - skipped, std::max(kWindowsPerTask, 2 * kBandRows * knots_.cols),
        [&](Index first, Index end) { return sum_for(top, rows, skipped + first, skipped + end); });
    for (Index k = 0; k < rows * knots_.cols; ++k) {
      for (int axis = 0; axis < 2; ++axis)
        planes_[top * knots_.cols + k].row(axis) = sums.knots[k].solve(axis, least_gain[axis]).cast<float>();
    }
  });
}

void Sheet::subtract(std::span<const Observation> observations, std::span<Vector> values, const Vector& low,
                     const Vector& high) const {
  // Along a row of windows, the three planes of a column of knots blend into one line.
  struct Line {
    double row = NAN;
    Vector level{0, 0};
    Vector slope{0, 0};
  };
  const Index count = std::ssize(observations);
  const Index length = std::max(kWindowsPerTask, knots_.cols);
  parallel_each(ceil_div(count, length), [&](Index run) {
    std::vector<Line> lines(knots_.cols);
    for (Index k = run * length; k < std::min((run + 1) * length, count); ++k) {
      const Vector at = observations[k].at.cwiseMax(low).cwiseMin(high);
      const KnotSpan across(at[1], spacing_[1], knots_.cols);
      Vector sum = Vector::Zero();
      for (int j = 0; j < 3; ++j) {
        Line& line = lines[across.first + j];
        if (line.row != at[0]) {
          line = {at[0]};
          const KnotSpan down(at[0], spacing_[0], knots_.rows);
          for (int i = 0; i < 3; ++i) {
            const Eigen::Matrix<double, 2, 3> plane =
                planes_[(down.first + i) * knots_.cols + across.first + j].cast<double>();
            line.level += down.shares[i] * (plane.col(0) + down.distances[i] * plane.col(1));
            line.slope += down.shares[i] * plane.col(2);
          }
        }
        sum += across.shares[j] * (line.level + across.distances[j] * line.slope);
      }
      values[k] -= sum;
    }
  });
}

Vector Sheet::at(const Vector& position) const {
  const KnotSpan down(position[0], spacing_[0], knots_.rows);
  const KnotSpan across(position[1], spacing_[1], knots_.cols);
  Vector sum = Vector::Zero();
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      const Eigen::Matrix<double, 2, 3> plane =
          planes_[(down.first + i) * knots_.cols + across.first + j].cast<double>();
      sum += down.shares[i] * across.shares[j] *
             (plane.col(0) + down.distances[i] * plane.col(1) + across.distances[j] * plane.col(2));
    }
  }
  return sum;
}

}  // namespace subpix::models
