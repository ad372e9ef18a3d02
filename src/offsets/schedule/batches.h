// Decides which windows of a block to match, how, and what to try again. The same for every device.
#pragma once

#include <vector>

#include "offsets/schedule/blocks.h"

namespace subpix::offsets {

/// A batch and its outcomes. Each block reuses the memory of an earlier one, since new pages are slow to get.
struct BatchMemory {
  Batch batch;
  std::vector<Outcome> found;
};

struct BlockWork {
  const Sweep& sweep;
  const Setup& setup;  ///< The setup of the usual search.
  const Backend& backend;
  Index batch_bytes;
  const Block& block;
  Matcher& matcher;
  BatchMemory& memory;
  std::vector<Outcome>& outcomes;  ///< There is an outcome for each site.
  Watch& watch;
};

/// Matches the windows whose outcomes come in as `measured`, and replaces those outcomes.
void match_block(const BlockWork& work);

}  // namespace subpix::offsets
