// The way from a sweep to its sink: whole rows of the grid, which pass through any journal.
#pragma once

#include <span>
#include <vector>

#include "core/message.h"
#include "offsets/schedule/sweep.h"

namespace subpix::offsets {

/// Writes and reads outcomes without the masked ones, which in a later sweep are nearly all.
void put_outcomes(Message& message, std::span<const Outcome> outcomes);
[[nodiscard]] std::vector<Outcome> get_outcomes(MessageReader& reader);

class StripAssembler {
 public:
  /// Delivers at once the strips that the sweep's journal already holds.
  StripAssembler(const Sweep& sweep, const OutcomeSink& sink);

  /// The number of rows delivered.
  [[nodiscard]] Index done() const { return done_; }

  /// Takes a block's outcomes. Blocks come strip by strip, and `rows` is the height of their strip.
  void add(const Rect& place, Index rows, std::span<const Outcome> outcomes);

 private:
  void deliver();

  Grid grid_;
  Journal* journal_;
  const OutcomeSink& sink_;
  std::vector<Outcome> strip_;
  Index filled_ = 0;  ///< The number of the strip's windows that have arrived.
  Index done_ = 0;
};

}  // namespace subpix::offsets
