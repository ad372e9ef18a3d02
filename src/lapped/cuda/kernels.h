// The ops on the GPU.
#pragma once

#include "core/cuda/runtime.h"
#include "lapped/ops.h"

namespace subpix::lapped::cuda {

void launch(const Op& op, Index items, cudaStream_t stream);

}  // namespace subpix::lapped::cuda
