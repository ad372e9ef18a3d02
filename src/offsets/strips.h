// The way from a sweep to its sinks: whole rows of every grid, which pass through any journal.
#pragma once

#include <span>
#include <vector>

#include "offsets/sweep.h"

namespace subpix::offsets {

class Strips {
 public:
  /// Delivers what the sweep's journal holds of it.
  Strips(const Sweep& sweep, std::span<FieldSink* const> sinks);

  /// Rows delivered.
  [[nodiscard]] Index done() const { return done_; }

  /// Takes a block's matches for each grid. Blocks come strip by strip, and `rows` is their strip's.
  void add(const Rect& place, Index rows, std::span<const std::vector<Match>> matches);

 private:
  void deliver();

  Size count_;
  Journal* journal_;
  std::span<FieldSink* const> sinks_;
  std::vector<std::vector<Match>> strip_;  ///< For each sink.
  Index filled_ = 0;                       ///< Windows of the strip.
  Index done_ = 0;
};

}  // namespace subpix::offsets
