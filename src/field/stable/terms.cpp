#include "field/stable/terms.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace subpix::stable {

TermPairs Normals::inverse(TermSet terms, double* log_determinant) const {
  Terms used;
  for (int k = 0; k < used.size(); ++k) used[k] = (terms >> k) & 1U;
  const TermPairs mask = used * used.transpose();
  const TermPairs ridge = 1e-12 * left(0, 0) * TermPairs::Identity();
  const Eigen::LLT<TermPairs> factors(left.cwiseProduct(mask) + ridge);
  if (log_determinant != nullptr)
    *log_determinant = 2 * used.dot(factors.matrixLLT().diagonal().array().log().matrix());
  return factors.solve(TermPairs::Identity()).cwiseProduct(mask);
}

Point turned(Point at, double angle) {
  return {at.row * std::cos(angle) + at.col * std::sin(angle),
          at.col * std::cos(angle) - at.row * std::sin(angle)};
}

Domain::Domain(const Field& field, std::span<const Index> stable) {
  const Grid& grid = field.grid;
  const Point first = grid.centre(0, 0);
  const Point last = grid.centre(grid.count.rows - 1, grid.count.cols - 1);
  middle_ = {(first.row + last.row) / 2, (first.col + last.col) / 2};
  side_ = std::max({last.row - first.row, last.col - first.col, 1.0});
  window_ = std::sqrt(static_cast<double>(grid.window.area()));
  const auto add = [&](Index k, TermPairs& sums) {
    const Terms here = terms(grid.centre(k / grid.count.cols, k % grid.count.cols));
    sums.noalias() += here * here.transpose();
  };

  TermPairs ground = TermPairs::Zero();
  for (const Index k : stable) add(k, ground);
  const auto moment = [&](int p, int q) { return ground(p, q) - ground(0, p) * ground(0, q) / ground(0, 0); };
  if (4 * moment(1, 2) * moment(1, 2) > moment(1, 1) * moment(2, 2)) {
    angle_ = std::atan2(2 * moment(1, 2), moment(1, 1) - moment(2, 2)) / 2;
    turn_ = {std::cos(angle_), std::sin(angle_)};
  }

  for (Index k = 0; k < std::ssize(field.matches); ++k) {
    if (!std::isnan(field.matches[k].down)) add(k, moments_);
  }
  moments_ /= std::max(moments_(0, 0), 1.0);
}

Terms Domain::terms(Point at) const {
  const double down = 2 * (at.row - middle_.row) / side_;
  const double across = 2 * (at.col - middle_.col) / side_;
  const double u = turn_.down * down + turn_.across * across;
  const double v = turn_.down * across - turn_.across * down;
  return {1, u, v, u * u, u * v, v * v};
}

}  // namespace subpix::stable
