// Divides the memory between the threads' buffers and the tiles that are kept.
#pragma once

#include "mosaic/inputs.h"

namespace subpix::mosaic {

struct MemoryShares {
  int threads = 1;
  int slots = 1;  ///< The number of blocks that are under way at once.
  Index cache_bytes = 0;
};

/// Throws OptionError if the limit is too small for one thread that keeps no tile.
[[nodiscard]] MemoryShares divide_memory(const Inputs& inputs, const Execution& execution);

}  // namespace subpix::mosaic
