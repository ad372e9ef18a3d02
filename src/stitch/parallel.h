// Loops that the current arena's threads share. They are compiled once, since each of oneTBB's own is slow to
// build.
#pragma once

#include <functional>

#include "subpix/geometry.h"

namespace subpix::stitch {

/// Calls work(i) for each i below `count`, each as a task of its own.
void parallel_each(Index count, const std::function<void(Index)>& work);

/// Calls work(first, end) on ranges that together cover the indices below `count`.
void parallel_ranges(Index count, const std::function<void(Index, Index)>& work);

}  // namespace subpix::stitch
