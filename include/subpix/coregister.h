// Aligns a pair in one call: offsets, culling, a model, and resampling. See docs/coregistration.md.
#pragma once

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
  const OffsetSource* search = nullptr;  ///< See OffsetsExtras::search.
  Journal* journal = nullptr;            ///< See OffsetsExtras::journal.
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
  Model model;
  std::vector<ResampleSummary> resampled;  ///< A summary for each transfer.
  /// The coherence is measured only if the pair is complex and `secondary` itself is among the transfers.
  std::optional<Coherence> coherence;
};

/// Measures `secondary` against `reference`, then resamples each transfer onto the reference's grid. Throws
/// NoAlignment before any sink is written.
CoregisterResult coregister(const ImageSource& reference, const ImageSource& secondary,
                            std::span<const Transfer> transfers, const CoregisterOptions& options = {},
                            const Execution& execution = {}, const CoregisterExtras& extras = {});

}  // namespace subpix
