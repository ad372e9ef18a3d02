// Aligns a pair in one call: offsets, culling, a model, and resampling. See docs/coregistration.md.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "subpix/error.h"
#include "subpix/offsets.h"
#include "subpix/resample.h"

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

/// coefficient * u^row_power * v^col_power, in pixels. u and v run from -1 to 1 between the centres of the
/// reference's outer pixels.
struct ModelTerm {
  int row_power = 0;
  int col_power = 0;
  Offset coefficient;
};

struct Model {
  ModelType type = ModelType::shift;  ///< Never automatic.
  int degree = 0;
  /// The whole of a polynomial model, or the trend beneath a rubbersheet.
  std::vector<ModelTerm> terms;
  Offset knot_spacing;  ///< A rubbersheet's, in pixels. Finer detail is added where it stands out.
  /// The model's offsets on a lattice that covers the reference, as windows of one pixel.
  Field field;

  Index inliers = 0;
  /// The share of the grid that has an inlier near. Elsewhere the model is inferred.
  double coverage = 0;
  Offset residual;  ///< The inliers' RMS distance from the model, in pixels.
  Offset expected;  ///< What their error bars alone would give.
};

/// Too few windows matched to align the pair. The message gives the counts and the commonest reason.
class NoAlignment : public Error {
 public:
  using Error::Error;
};

/// Weights the measured windows by their covariance, and ignores outliers. Throws NoAlignment.
[[nodiscard]] Model fit_model(const Field& field, Size reference, const ModelOptions& options = {});

struct CoregisterOptions {
  OffsetsOptions offsets{};
  ModelOptions model{};
  ResampleOptions resample{};
};

/// An image on the secondary's grid, and where its aligned samples go.
struct Transfer {
  const ImageSource* source = nullptr;
  ImageSink* sink = nullptr;
};

struct CoregisterExtras {
  const ImageSource* mask = nullptr;     ///< See OffsetsExtras.
  const OffsetSource* prior = nullptr;   ///< Likewise.
  const ImageSource* doppler = nullptr;  ///< See ResampleExtras.
  FieldSink* field = nullptr;            ///< Receives the measured field, even if no model fits it.
  Progress progress{};
  const OffsetSource* search = nullptr;  ///< See OffsetsExtras.
  Journal* journal = nullptr;            ///< Likewise.
};

/// The mean over boxes of 7 x 7 pixels, in evenly spread rows of the image. Noise alone gives about 0.13.
struct Coherence {
  double before = 0;
  double after = 0;
};

struct CoregisterResult {
  Grid grid;
  OffsetsSummary offsets;
  Model model;
  std::vector<ResampleSummary> resampled;  ///< One for each transfer.
  /// Set if the pair is complex and `secondary` itself is among the transfers.
  std::optional<Coherence> coherence;
};

/// Measures `secondary` against `reference`, then resamples each transfer onto the reference's grid. Throws
/// NoAlignment before any sink is written.
CoregisterResult coregister(const ImageSource& reference, const ImageSource& secondary,
                            std::span<const Transfer> transfers, const CoregisterOptions& options = {},
                            const Execution& execution = {}, const CoregisterExtras& extras = {});

}  // namespace subpix
