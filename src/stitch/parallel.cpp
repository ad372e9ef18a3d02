#include "stitch/parallel.h"

#include <tbb/parallel_for.h>

namespace subpix::stitch {

void parallel_each(Index count, const std::function<void(Index)>& work) {
  tbb::parallel_for(Index{0}, count, work, tbb::simple_partitioner());
}

void parallel_ranges(Index count, const std::function<void(Index, Index)>& work) {
  tbb::parallel_for(tbb::blocked_range<Index>(0, count),
                    [&](const tbb::blocked_range<Index>& range) { work(range.begin(), range.end()); });
}

}  // namespace subpix::stitch
