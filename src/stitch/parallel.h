// A loop for few, large items. It is compiled once, since each of oneTBB's own loops is slow to build.
#pragma once

#include <functional>

#include "subpix/geometry.h"

namespace subpix::stitch {

/// Calls work(i) for each i below `count`, each as a task of its own in the current arena.
void parallel_each(Index count, const std::function<void(Index)>& work);

}  // namespace subpix::stitch
