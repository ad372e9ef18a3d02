// Work on many files at once.
#pragma once

#include <functional>

#include "subpix/geometry.h"

namespace subpix::io {

/// Calls `work(k)` for each k below `count`, in the caller's arena. Of several failures it throws that of the
/// least k, so that every run names the same file.
void for_each_file(Index count, const std::function<void(Index)>& work);

}  // namespace subpix::io
