// Aligns a pair in one call: offsets, culling, a model, and resampling. See docs/coregistration.md.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "subpix/model.h"
#include "subpix/offsets.h"
#include "subpix/resample.h"

namespace subpix {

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
  const ImageSource* mask = nullptr;     ///< See OffsetsExtras::mask.
  const OffsetSource* prior = nullptr;   ///< See OffsetsExtras::prior.
  const ImageSource* doppler = nullptr;  ///< See ResampleExtras::doppler.
  FieldSink* field = nullptr;            ///< Receives the measured field, even if no model fits it.
  Progress progress{};
  const OffsetSource* search = nullptr;            ///< See OffsetsExtras::search.
  Journal* journal = nullptr;                      ///< See OffsetsExtras::journal.
  std::shared_ptr<const Swath> reference_swath{};  ///< See OffsetsExtras::reference_swath.
  std::shared_ptr<const Swath> secondary_swath{};
};

/// How one of the reference's bursts was aligned.
struct AlignedBurst {
  /// Where its offsets come from.
  enum class Source : std::uint8_t {
    none,      ///< It has none, so its rows of the output are missing.
    fitted,    ///< It has a model of its own.
    inferred,  ///< No model fits it, so it takes the nearest burst's, with the step that their timing gives.
  };

  Index first_row = 0;
  Index rows = 0;
  std::optional<Index> partner{};  ///< The index of the secondary's burst that saw the same ground.
  Source source = Source::none;
  /// The fitted model, without its field. The coordinates of its terms run across the burst.
  Model model{};
  Offset offset{};        ///< The offset at the burst's centre, in pixels.
  double correction = 0;  ///< What spectral diversity added to the offset down, in pixels.
  /// The standard error of a fitted burst's mean offset down, in pixels.
  double sigma = std::numeric_limits<double>::quiet_NaN();
};

/// What spectral diversity measured where two bursts saw the same ground.
struct BurstOverlap {
  Index upper_burst = 0;
  Index rows = 0;
  /// The true offset down less that of the models before their correction, in pixels. It is NaN if the
  /// overlap is not coherent enough.
  double misregistration = std::numeric_limits<double>::quiet_NaN();
  double sigma = std::numeric_limits<double>::quiet_NaN();  ///< Its standard error, in pixels.
};

/// The mean coherence before and after alignment, over boxes of 7 x 7 pixels, in evenly spread rows of the
/// image. Noise alone gives about 0.13.
struct Coherence {
  double before = 0;
  double after = 0;
};

struct CoregisterResult {
  Grid grid;
  OffsetsSummary offsets;
  /// With several bursts, this has the type of the most flexible of their models, the figures of all
  /// together, and no terms. Its field is to be applied with `offsets.choices.seams`.
  Model model;
  std::vector<ResampleSummary> resampled;  ///< A summary for each transfer.
  /// The coherence is measured only if the pair is complex and `secondary` itself is among the transfers.
  std::optional<Coherence> coherence;
  std::vector<AlignedBurst> bursts{};  ///< This is empty unless the reference has TOPS bursts.
  std::vector<BurstOverlap> overlaps{};
};

/// Measures `secondary` against `reference`, then resamples each transfer onto the reference's grid. Throws
/// NoAlignment before any sink is written.
CoregisterResult coregister(const ImageSource& reference, const ImageSource& secondary,
                            std::span<const Transfer> transfers, const CoregisterOptions& options = {},
                            const Execution& execution = {}, const CoregisterExtras& extras = {});

}  // namespace subpix
