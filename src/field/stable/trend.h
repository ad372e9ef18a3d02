// The smooth part of the surface on stable ground: a shift, a plane or a quadric.
#pragma once

#include <span>

#include "field/stable/evidence.h"
#include "field/stable/samples.h"
#include "field/stable/terms.h"

namespace subpix::stable {

struct Trend {
  TermSet terms = kShift;
  Terms coefficients = Terms::Zero();
  TermPairs covariance = TermPairs::Zero();  ///< This is as leaving out parts of the samples shows it.
  /// The samples lie in too small a part of the domain to show a slight tilt, and they show no plane.
  bool confined = false;
  TermSet possible = kShift;  ///< The terms that the samples could determine, whether taken or not.

  [[nodiscard]] int degree() const;
};

/// The degrees among which a trend is chosen. A degree that the samples cannot determine is never taken.
struct Degrees {
  int least = 0;
  int most = 2;
};

/// Fits the samples' residuals robustly, with the terms whose predicted error over the domain is least. It
/// takes the trend out of the residuals, and sets the weights to suit what is left. The further a term is
/// carried beyond the samples, the surer of it any `evidence` must be.
[[nodiscard]] Trend remove_trend(std::span<Sample> samples, const Domain& domain, Degrees degrees,
                                 const Evidence* evidence);

}  // namespace subpix::stable
