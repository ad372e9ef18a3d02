// Interpolation kernels designed by least squares.
#pragma once

#include <vector>

namespace subpix::dsp {

enum class Spectrum : unsigned char { flat, triangular };

/// The signals that a kernel is designed for.
struct SignalModel {
  Spectrum shape = Spectrum::flat;
  double bandwidth = 1;  ///< The share of the sampling rate that the spectrum fills.
  int exact_degree = 0;  ///< Polynomials up to this degree are reproduced exactly; 0 means a unit sum.
};

/// Weights on samples 0 to taps - 1 that give the least mean square error at each of `positions`: a row of
/// `taps` weights for each.
[[nodiscard]] std::vector<double> least_squares_weights(const SignalModel& model, int taps,
                                                        const std::vector<double>& positions);

/// The same weights as polynomials in x, the distance from the middle of the taps, for |x| <= reach.
[[nodiscard]] std::vector<double> least_squares_polynomials(const SignalModel& model, int taps, int terms,
                                                            double reach);

/// The positions through which an interpolating polynomial is close to the best fit over -reach to reach.
[[nodiscard]] std::vector<double> chebyshev_nodes(int count, double reach);

/// Takes a row of values for each Chebyshev node, and returns a row of coefficients for each term, the
/// constant first.
[[nodiscard]] std::vector<double> polynomials_through(const std::vector<double>& values, int terms,
                                                      double reach);

/// Rounds the rows that the functions above return into a table of the same shape.
template <int kRows, int kTaps>
void fill_table(float (&table)[kRows][kTaps], const std::vector<double>& rows) {
  for (int k = 0; k < kRows * kTaps; ++k) table[k / kTaps][k % kTaps] = static_cast<float>(rows[k]);
}

/// Returns sin(pi x) / (pi x).
[[nodiscard]] double sinc(double x);

}  // namespace subpix::dsp
