// Parallel loops that keep TBB's templates, which are slow to compile, out of their callers.
#pragma once

#include <functional>

#include "subpix/geometry.h"

namespace subpix {

/// Cuts the indices below `count` into runs, and calls work(first, end) for each on the threads of the
/// current arena.
void parallel_runs(Index count, const std::function<void(Index first, Index end)>& work);

/// Calls work(k) for each k below `count`, each as a task of its own. This suits a few large items.
void parallel_each(Index count, const std::function<void(Index)>& work);

/// Calls work(k) for each k below `count`, on the threads of the current arena.
template <class Work>
void parallel_for(Index count, Work work) {
  parallel_runs(count, [&work](Index first, Index end) {
    for (Index k = first; k < end; ++k) work(k);
  });
}

}  // namespace subpix
