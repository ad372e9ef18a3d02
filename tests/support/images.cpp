#include "support/images.h"

#include <malloc.h>
#include <tbb/parallel_for.h>

#include "core/gpu.h"
#include "subpix/error.h"
#include "subpix/execution.h"

#ifdef SUBPIX_HAS_CUDA
#include "core/cuda/runtime.h"
#endif

#ifdef __SANITIZE_ADDRESS__
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace subpix::test {

void read_all(const ImageSource& source, void* out) {
  constexpr Index kBand = 256;
  const Size size = source.info().size;
  const Index row_bytes = size.cols * sample_bytes(source.info().type);
  tbb::parallel_for(Index{0}, size.rows, kBand, [&](Index top) {
    source.read({top, 0, std::min(kBand, size.rows - top), size.cols},
                static_cast<char*>(out) + top * row_bytes, row_bytes);
  });
}

bool has_gpu() {
  static const bool found = !list_gpus().found.empty();
  return found;
}

DeviceCopy::DeviceCopy(const ImageView& host) : info_(host.info()) {
#ifdef SUBPIX_HAS_CUDA
  const Index row_bytes = info_.size.cols * sample_bytes(info_.type);
  memory_ = cuda::allocate_device(info_.size.rows * row_bytes);
  cuda::check(cudaMemcpy2D(data(), row_bytes, host.at({0, 0}), host.row_bytes(), row_bytes, info_.size.rows,
                           cudaMemcpyHostToDevice),
              "uploading");
  // From pageable memory, the copy may still be under way.
  cuda::check(cudaDeviceSynchronize(), "uploading");
#else
  throw Error("built without CUDA");
#endif
}

Index bytes_in_use() {
#ifdef __SANITIZE_ADDRESS__
  std::size_t bytes = __sanitizer_get_current_allocated_bytes();
#else
  std::size_t bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
#ifdef SUBPIX_HAS_CUDA
  if (std::size_t free = 0, total = 0; gpu::started()) {
    cuda::check(cudaMemGetInfo(&free, &total), "counting its memory");
    bytes += total - free;
  }
#endif
  return static_cast<Index>(bytes);
}

}  // namespace subpix::test
