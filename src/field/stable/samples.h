// The stable windows' offsets on one axis, as the fits of a surface see them.
#pragma once

#include <span>
#include <vector>

#include "subpix/field.h"

namespace subpix::stable {

/// A normal distribution's standard deviation over its median absolute deviation.
inline constexpr double kSigmaPerMad = 1.4826;

/// The samples are cut into this many bands of equal count, both down and across. Real errors are alike over
/// long distances, so a fit is judged by leaving out whole bands, or the blocks in which they cross.
inline constexpr int kBands = 6;

/// A term smaller than this, in pixels RMS, is below the matcher's own bias, however significant it is.
inline constexpr double kNegligible = 0.001;

struct Sample {
  Point at;
  double offset = 0;
  double variance = 0;
  /// The share of an independent measurement that the window counts as, since neighbours overlap.
  double share = 1;
  int band_down = 0;
  int band_across = 0;

  double residual = 0;  ///< The offset less the terms that have been fitted so far.
  double weight = 0;    ///< The inverse variance, times the share. It falls to zero for an outlier.

  [[nodiscard]] int block() const { return band_down * kBands + band_across; }
};

/// Returns the `measured` windows in a shuffled order, so that any first few are a fair selection. Of very
/// many it returns only some, which bounds the fit's time and memory.
[[nodiscard]] std::vector<Sample> samples_of(const Field& field, std::span<const Index> measured,
                                             std::span<const Size> merged_windows, float Match::*offset,
                                             float Match::*variance);

/// Sets the weights from the residuals by Tukey's biweight, after widening the error bars to explain them.
/// Returns the excess variance by which it widened them.
double reweigh(std::span<Sample> samples);

}  // namespace subpix::stable
