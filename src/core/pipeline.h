// The block pipeline that every job runs on.
#pragma once

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include "subpix/geometry.h"

namespace subpix {

/// Passes blocks through three stages on `threads` threads, with up to `slots` blocks under way at once.
/// Each stage gets the block's slot, which no other block holds meanwhile.
///  - `begin` runs in order, one call at a time, and returns false when no block is left.
///  - `work` runs in parallel.
///  - `end` runs in order, one call at a time.
/// The first exception stops the pipeline and is rethrown.
template <class Begin, class Work, class End>
void run_pipeline(int threads, int slots, Begin begin, Work work, End end) {
  Index begun = 0;
  const auto first = [&](tbb::flow_control& control) {
    const int slot = static_cast<int>(begun++ % slots);
    // Isolated, so that a thread waiting on loops inside a stage does not start another block's stage.
    if (!tbb::this_task_arena::isolate([&] { return begin(slot); })) control.stop();
    return slot;
  };
  const auto second = [&](int slot) {
    tbb::this_task_arena::isolate([&] { work(slot); });
    return slot;
  };
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_pipeline(static_cast<std::size_t>(slots),
                           tbb::make_filter<void, int>(tbb::filter_mode::serial_in_order, first) &
                               tbb::make_filter<int, int>(tbb::filter_mode::parallel, second) &
                               tbb::make_filter<int, void>(tbb::filter_mode::serial_in_order, end));
  });
}

}  // namespace subpix
