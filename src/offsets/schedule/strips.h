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

class Strips {
 public:
  /// Delivers what the sweep's journal holds of it.
  Strips(const Sweep& sweep, const OutcomeSink& sink);

  /// Rows delivered.
  [[nodiscard]] Index done() const { return done_; }

  /// Takes a block's outcomes. Blocks come strip by strip, and `rows` is their strip's.
  void add(const Rect& place, Index rows, std::span<const Outcome> outcomes);

 private:
  void deliver();

  Grid grid_;
  Journal* journal_;
  const OutcomeSink& sink_;
  std::vector<Outcome> strip_;
  Index filled_ = 0;  ///< Windows of the strip.
  Index done_ = 0;
};

}  // namespace subpix::offsets
