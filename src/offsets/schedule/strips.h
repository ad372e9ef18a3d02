// The way from a sweep to its sink, through any journal. A record holds a strip, which is whole rows of the
// grid.
#pragma once

#include <span>
#include <vector>

#include "core/message.h"
#include "offsets/schedule/sweep.h"

namespace subpix::offsets {

/// Some windows of a sweep, and what each gave.
struct SpotOutcomes {
  std::vector<Spot> spots;
  std::vector<Outcome> outcomes;
};

/// Appends windows to a list in a message, which end_outcomes() closes.
void put_outcomes(Message& message, std::span<const Spot> spots, std::span<const Outcome> outcomes);
void end_outcomes(Message& message);
/// Reads such a list, all of whose windows must lie in this part of the grid.
[[nodiscard]] SpotOutcomes get_outcomes(MessageReader& reader, const Rect& strip);

class StripRecorder {
 public:
  /// Delivers at once the strips that the sweep's journal already holds.
  StripRecorder(const Sweep& sweep, const OutcomeSink& sink);

  /// The number of rows delivered.
  [[nodiscard]] Index done() const { return done_; }

  /// Takes a block's windows. Blocks come strip by strip; see Block for `strip_end`.
  void add(std::span<const Spot> spots, std::span<const Outcome> outcomes, Index strip_end);

 private:
  Grid grid_;
  Journal* journal_;
  const OutcomeSink& sink_;
  Message record_;
  Index done_ = 0;
};

}  // namespace subpix::offsets
