// A parallel loop that keeps TBB's templates, which are slow to compile, out of its callers.
#pragma once

#include <functional>

#include "subpix/geometry.h"

namespace subpix {

/// Cuts the indices below `count` into runs, and calls work(first, end) for each on the threads of the
/// current arena.
void parallel_runs(Index count, const std::function<void(Index first, Index end)>& work);

/// Calls work(k) for each k below `count`, on the threads of the current arena.
template <class Work>
void parallel_for(Index count, Work work) {
  parallel_runs(count, [&work](Index first, Index end) {
    for (Index k = first; k < end; ++k) work(k);
  });
}

}  // namespace subpix
