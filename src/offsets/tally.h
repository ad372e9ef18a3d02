// Counts a field as it streams by.
#pragma once

#include <array>
#include <unordered_map>
#include <utility>

#include "subpix/offsets.h"

namespace subpix::offsets {

class Tally final : public FieldSink {
 public:
  Tally(FieldSink& next, std::size_t window_sizes) : next_(next) { counts_.by_window.resize(window_sizes); }

  void write(Index first_row, std::span<const Match> rows) override;

  /// A summary in which only the counts and the median are set.
  [[nodiscard]] OffsetsSummary summary() const;

 private:
  /// The number of windows for each thousandth of a pixel. It grows with the range of the motion, not with
  /// the scene.
  class Histogram {
   public:
    void add(float offset);
    [[nodiscard]] double median() const;

   private:
    /// Neighbouring windows fall in nearly the same bins, so most counts never reach the map.
    std::array<std::pair<Index, Index>, 512> recent_{};
    std::unordered_map<Index, Index> counts_;
  };

  FieldSink& next_;
  OffsetsSummary counts_;
  Histogram down_;
  Histogram across_;
};

}  // namespace subpix::offsets
