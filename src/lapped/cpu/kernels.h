// The ops on the CPU.
#pragma once

#include "lapped/ops.h"

namespace subpix::lapped::cpu {

/// Runs the items from `first` to below `end`, on this thread.
void run(const Op& op, Index first, Index end);

}  // namespace subpix::lapped::cpu
