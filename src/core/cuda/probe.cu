#include <cuda.h>

#include "core/cuda/runtime.h"

namespace subpix::cuda {
namespace {

__global__ void nothing() {}

}  // namespace

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, nothing);
}

std::vector<const void*>& EarlyKernel::all() {
  static std::vector<const void*> kernels;
  return kernels;
}

void load_early_kernels() {
  cudaFuncAttributes attributes{};
  for (const void* kernel : EarlyKernel::all())
    check(cudaFuncGetAttributes(&attributes, kernel), "loading kernels");
}

bool context_is_active(int device) {
  // The function is looked up at run time, because linking the driver would stop the library loading where
  // there is none.
  void* symbol = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &symbol, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint("cuDevicePrimaryCtxGetState", &symbol, cudaEnableDefault);
#endif
  unsigned flags = 0;
  int active = 1;
  if (symbol != nullptr)
    reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(symbol)(device, &flags, &active);
  return active != 0;
}

}  // namespace subpix::cuda
