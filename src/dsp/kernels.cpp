#include "dsp/kernels.h"

#include <Eigen/LU>
#include <cmath>
#include <numbers>

namespace subpix::dsp {
namespace {

using Eigen::MatrixXd;

double autocorrelation(const SignalModel& model, double lag) {
  return model.shape == Spectrum::flat ? sinc(model.bandwidth * lag)
                                       : std::pow(sinc(model.bandwidth * lag / 2), 2);
}

/// Returns a column of weights for each position, found by the normal equations with a multiplier for each
/// constraint.
MatrixXd solve_weights(const SignalModel& model, int taps, const std::vector<double>& positions) {
  // A noise floor keeps the equations regular, and the weights small, for long kernels on narrow bands.
  constexpr double kNoisePower = 1e-10;
  const int size = taps + model.exact_degree + 1;
  const double middle = (taps - 1) / 2.0;
  const auto response = [&](int row, double position) {
    return row < taps ? autocorrelation(model, position - row) : std::pow(position - middle, row - taps);
  };
  MatrixXd system = MatrixXd::Zero(size, size);
  MatrixXd targets(size, std::ssize(positions));
  for (int row = 0; row < size; ++row) {
    for (int tap = 0; tap < taps; ++tap) {
      system(row, tap) = system(tap, row) = response(row, tap) + (row == tap ? kNoisePower : 0);
    }
    for (Eigen::Index i = 0; i < targets.cols(); ++i) targets(row, i) = response(row, positions[i]);
  }
  const MatrixXd solution = system.partialPivLu().solve(targets);
  return solution.topRows(taps);
}

std::vector<double> by_columns(const MatrixXd& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

}  // namespace

std::vector<double> least_squares_weights(const SignalModel& model, int taps,
                                          const std::vector<double>& positions) {
  return by_columns(solve_weights(model, taps, positions));
}

std::vector<double> least_squares_polynomials(const SignalModel& model, int taps, int terms, double reach) {
  std::vector<double> positions = chebyshev_nodes(terms, reach);
  for (double& position : positions) position += (taps - 1) / 2.0;
  return polynomials_through(least_squares_weights(model, taps, positions), terms, reach);
}

std::vector<double> chebyshev_nodes(int count, double reach) {
  std::vector<double> nodes(count);
  for (int k = 0; k < count; ++k) nodes[k] = reach * std::cos(std::numbers::pi * (k + 0.5) / count);
  return nodes;
}

std::vector<double> polynomials_through(const std::vector<double>& values, int terms, double reach) {
  const std::vector<double> nodes = chebyshev_nodes(terms, reach);
  MatrixXd powers(terms, terms);
  for (int node = 0; node < terms; ++node) {
    for (int term = 0; term < terms; ++term) powers(node, term) = std::pow(nodes[node], term);
  }
  const MatrixXd by_node = MatrixXd::Map(values.data(), std::ssize(values) / terms, terms).transpose();
  const MatrixXd by_term = powers.partialPivLu().solve(by_node);
  return by_columns(by_term.transpose());
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

}  // namespace subpix::dsp
