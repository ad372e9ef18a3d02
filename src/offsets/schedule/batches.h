// Decides which windows of a block to match, how, and what to try again. The same for every device.
#pragma once

#include <vector>

#include "offsets/schedule/blocks.h"

namespace subpix::offsets {

class Batcher {
 public:
  /// `setup` is that of the usual search.
  Batcher(const Sweep& sweep, const Setup& setup, const Backend& backend, Index batch_bytes)
      : sweep_(sweep), setup_(setup), backend_(backend), batch_bytes_(batch_bytes) {}

  /// The block's outcomes before any is measured: a status for each window that cannot be.
  [[nodiscard]] std::vector<Outcome> skipped(const Block& block) const;

  /// Matches the block's other windows, and completes the outcomes that skipped() gave.
  void match(const Block& block, Matcher& matcher, std::vector<Outcome>& outcomes, Watch& watch) const;

 private:
  /// Indices of a block's sites, in rising order.
  using Sites = std::vector<int>;
  enum class Attempt : unsigned char { first, half_lags, wider };
  struct BlockWork;

  void attempt(const BlockWork& work, const Sites& sites, Attempt how) const;
  void run_group(const BlockWork& work, const Sites& sites, Size search, bool deformed, Attempt how) const;
  [[nodiscard]] Batch whole_block(const BlockWork& work, const Sites& sites, const Setup& setup) const;

  const Sweep& sweep_;
  const Setup& setup_;
  const Backend& backend_;
  Index batch_bytes_;
};

}  // namespace subpix::offsets
