#include "core/parallel.h"

#include <tbb/parallel_for.h>

namespace subpix {

void parallel_runs(Index count, const std::function<void(Index first, Index end)>& work) {
  using Run = tbb::blocked_range<Index>;
  if (count > 0) tbb::parallel_for(Run(0, count), [&](const Run& run) { work(run.begin(), run.end()); });
}

void parallel_each(Index count, const std::function<void(Index)>& work) {
  tbb::parallel_for(Index{0}, count, work, tbb::simple_partitioner());
}

}  // namespace subpix
