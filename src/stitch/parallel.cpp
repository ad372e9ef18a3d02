#include "stitch/parallel.h"

#include <tbb/parallel_for.h>

namespace subpix::stitch {

void parallel_each(Index count, const std::function<void(Index)>& work) {
  tbb::parallel_for(Index{0}, count, work, tbb::simple_partitioner());
}

}  // namespace subpix::stitch
