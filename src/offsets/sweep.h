// One pass over a grid. A plain run is one sweep; an automatic search and later passes add more.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "offsets/backend.h"

namespace subpix::offsets {

struct Sweep {
  const ImageSource& reference;
  const ImageSource& secondary;
  /// Its windows, passes, automatic search and neighbour filters are the caller's concern.
  OffsetsOptions options;

  /// One for each size of window, on the same centres, in the order in which they are tried.
  std::vector<Grid> grids;
  /// This many are measured everywhere, and the rest only where all before them failed.
  std::size_t everywhere = 1;

  const ImageSource* mask = nullptr;
  const OffsetSource* prior = nullptr;
  const OffsetSource* search = nullptr;
  /// Pixels added to the reach of a window that is lost, for one more try.
  Index widening = 0;
  /// None, or one for each window. A window without one is masked.
  std::span<const std::optional<Gradient>> gradients{};
  Cluster* cluster = nullptr;
  Journal* journal = nullptr;

  /// Whether all windows are searched around one offset, and so can share cells.
  [[nodiscard]] bool one_shift() const { return prior == nullptr && gradients.empty(); }

  /// A program that keeps its images on the GPU measures many, so starting cuFFT is no cost of this sweep.
  [[nodiscard]] bool resident() const {
    return reference.view() != nullptr && reference.view()->memory() == Memory::device;
  }
};

/// Streams a field to the sink of each grid. Returns the correlator of the first grid's usual search.
Correlator run(const Sweep& sweep, Backend& backend, const Execution& execution,
               std::span<FieldSink* const> sinks, const Progress& progress);

/// A field for each grid.
[[nodiscard]] std::vector<Field> collect(const Sweep& sweep, Backend& backend, const Execution& execution,
                                         const Progress& progress, Correlator* used = nullptr);

}  // namespace subpix::offsets
