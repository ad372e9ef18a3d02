// Takes a field for each size of window to the caller's sinks: merged, culled, filled and counted.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "offsets/tally.h"

namespace subpix::offsets {

/// At each place, the first of the fields that is measured there, or else the first.
[[nodiscard]] Field merged(std::span<const Field> fields);

class Delivery {
 public:
  Delivery(std::span<const Grid> grids, const OffsetsOptions& options, FieldSink& sink,
           std::span<FieldSink* const> unmerged);

  /// One for each grid.
  [[nodiscard]] std::span<FieldSink* const> inputs() const { return inputs_; }

  /// Of the merged field.
  [[nodiscard]] OffsetsSummary summary() const { return tally_.summary(); }

 private:
  template <class Stage, class... Arguments>
  Stage& add(Arguments&&... arguments);

  Tally tally_;
  std::vector<std::unique_ptr<FieldSink>> stages_;
  std::vector<FieldSink*> inputs_;
};

}  // namespace subpix::offsets
