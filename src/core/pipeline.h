// The block pipeline that every job runs on.
#pragma once

#include <functional>

namespace subpix {

/// Passes blocks through three stages on `threads` threads, with up to `slots` blocks under way at once.
/// Each stage gets the block's slot: a number below `slots` that no other block holds meanwhile.
///  - `begin` runs in order, one call at a time, and returns false when no block is left.
///  - `work` runs in parallel.
///  - `end` runs in order, one call at a time.
/// The first exception stops the pipeline and is rethrown.
void run_pipeline(int threads, int slots, const std::function<bool(int)>& begin,
                  const std::function<void(int)>& work, const std::function<void(int)>& end);

}  // namespace subpix
