// Takes a field to the caller's sink, filtered as asked and counted. If the caller wants a field for each
// size of window, it takes those to their sinks, and merges them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "offsets/tally.h"

namespace subpix::offsets {

class Delivery {
 public:
  /// There is a grid for each unmerged sink, or else a single grid. `sizes` is how many sizes Match::window
  /// counts through.
  Delivery(std::span<const Grid> grids, std::size_t sizes, const OffsetsOptions& options, FieldSink& sink,
           std::span<FieldSink* const> unmerged);

  /// The sinks that take the measured rows, one for each grid.
  [[nodiscard]] std::span<FieldSink* const> inputs() const { return inputs_; }

  /// The counts of the merged field.
  [[nodiscard]] OffsetsSummary summary() const { return tally_.summary(); }

 private:
  template <class Stage, class... Arguments>
  Stage& add(Arguments&&... arguments);

  Tally tally_;
  std::vector<std::unique_ptr<FieldSink>> stages_;
  std::vector<FieldSink*> inputs_;
};

}  // namespace subpix::offsets
