#include "core/pipeline.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include "subpix/geometry.h"

namespace subpix {

void run_pipeline(int threads, int slots, const std::function<bool(int)>& begin,
                  const std::function<void(int)>& work, const std::function<void(int)>& end) {
  Index begun = 0;
  const auto first = [&](tbb::flow_control& control) {
    const int slot = static_cast<int>(begun++ % slots);
    // Isolation keeps a thread that waits on loops inside a stage from starting another block's stage.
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
