// Fits a smooth model to a field of offsets. See docs/coregistration.md.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "subpix/error.h"
#include "subpix/execution.h"
#include "subpix/field.h"

namespace subpix {

enum class ModelType : std::uint8_t {
  automatic,  ///< The simplest of the others that the offsets support.
  shift,
  affine,
  polynomial,
  rubbersheet,  ///< A smooth surface, as detailed as the offsets support.
};

/// "auto", or the enumerator's name.
[[nodiscard]] std::string_view to_string(ModelType type);

struct ModelOptions {
  ModelType type = ModelType::automatic;
  int degree = 2;  ///< The polynomial's total degree, from 2 to 5.
};

/// One term of a model: coefficient * u^row_power * v^col_power, in pixels. u and v run from -1 to 1 between
/// the centres of the reference's outer pixels.
struct ModelTerm {
  int row_power = 0;
  int col_power = 0;
  Offset coefficient;
};

/// How well a model predicts windows that it was not fitted to. Each is held out in turn, with all that share
/// pixels with it. A dense or a very large field is sampled.
struct Support {
  Index held_out = 0;  ///< The matches that were tested, with those that the matcher culled as outliers.
  /// The held-out matches that lie within 1 px of the prediction, or within four standard errors.
  Index predicted = 0;
  /// The median distance of the measured ones from the prediction, in pixels, or NaN if none could be tested.
  double error = std::numeric_limits<double>::quiet_NaN();

  /// The tested windows that are too far apart to share a feature, failed ones included.
  Index independent = 0;
  Index agreeing = 0;  ///< The independent windows that agree with the prediction.
  double chance = 1;   ///< The probability that false matches would agree as well as that.
  /// Whether the agreement is beyond chance. It is false only for a field that is too small to tell.
  bool confirmed = false;

  /// The measured windows in blocks that a jump separates from the rest. A rubbersheet follows them, though
  /// the offsets cannot tell a block that moved from a patch of a repeating pattern that matched wrongly.
  Index detached = 0;
};

struct Model {
  ModelType type = ModelType::shift;  ///< The model that was fitted, which is never `automatic`.
  int degree = 0;
  /// The whole of a polynomial model, or the trend beneath a rubbersheet.
  std::vector<ModelTerm> terms;
  /// The distance between a rubbersheet's knots, in pixels. Finer detail is added where it stands out.
  Offset knot_spacing;
  /// The model's offsets on a lattice that covers the reference, as windows of one pixel.
  Field field;

  /// The measured windows that the model passes within 1 px or four standard errors of.
  Index inliers = 0;
  /// The share of the grid that has an inlier near. Elsewhere the model is inferred.
  double coverage = 0;
  Offset residual;  ///< The RMS distance from the model of the windows that it was fitted to, in pixels.
  Offset expected;  ///< The residual that those windows' error bars alone would give, in pixels.
  Support support;
};

/// The offsets support no model: too few windows matched, they disagree, or their agreement could be chance.
/// The message says which, and gives the counts.
class NoAlignment : public Error {
 public:
  using Error::Error;
};

/// Weights the measured windows by their covariance, and ignores outliers, so the field need not be culled.
/// A window that is not of the grid's own size is taken to be twice that. It runs on the CPU, and throws
/// NoAlignment.
[[nodiscard]] Model fit_model(const Field& field, Size reference, const ModelOptions& options = {},
                              const Execution& execution = {});

}  // namespace subpix
