#include "core/parallel.h"

#include <tbb/parallel_for.h>

namespace subpix {

// Each loop has a context of its own. Otherwise a failure elsewhere in the job would cancel it silently, and
// its caller would go on with half of the results.

void parallel_runs(Index count, const std::function<void(Index first, Index end)>& work) {
  using Run = tbb::blocked_range<Index>;
  tbb::task_group_context own(tbb::task_group_context::isolated);
  if (count > 0)
    tbb::parallel_for(
        Run(0, count), [&](const Run& run) { work(run.begin(), run.end()); }, own);
}

void parallel_each(Index count, const std::function<void(Index)>& work) {
  tbb::task_group_context own(tbb::task_group_context::isolated);
  tbb::parallel_for(Index{0}, count, work, tbb::simple_partitioner(), own);
}

}  // namespace subpix
