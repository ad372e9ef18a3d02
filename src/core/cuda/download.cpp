// Copies parts of an image from a GPU, for the host's looks at it.
#include <array>
#include <cstring>

#include "core/cuda/runtime.h"
#include "core/gpu.h"
#include "core/pool.h"

namespace subpix::gpu {
namespace {

/// The driver makes copies into ordinary memory one at a time, and each takes about 70 microseconds however
/// small it is. Copies into these pinned buffers overlap.
class PatchBuffers {
 public:
  static constexpr Index kBytes = Index{512} << 10;

  PatchBuffers() {
    for (Index k = 0; k < kCount; ++k) buffers_.at(k) = static_cast<char*>(memory_.get()) + k * kBytes;
    idle.reset(buffers_);
  }

  Pool<char*> idle;

 private:
  static constexpr Index kCount = 8;

  cuda::Allocation memory_ = cuda::pin(cuda::allocate_pages(kCount * kBytes));
  std::array<char*, kCount> buffers_{};
};

}  // namespace

void download(void* out, Index out_row_bytes, const void* in, Index in_row_bytes, Index rows, Index bytes) {
  const cuda::DeviceScope scope(owner(in));
  const auto copy = [&](void* to, Index pitch) {
    cuda::check(cudaMemcpy2DAsync(to, pitch, in, in_row_bytes, bytes, rows, cudaMemcpyDeviceToHost,
                                  cudaStreamPerThread),
                "downloading");
    cuda::check(cudaStreamSynchronize(cudaStreamPerThread), "downloading");
  };
  if (rows * bytes > PatchBuffers::kBytes) return copy(out, out_row_bytes);
  static PatchBuffers buffers;
  buffers.idle.lend([&](char* buffer) {
    copy(buffer, bytes);
    for (Index y = 0; y < rows; ++y)
      std::memcpy(static_cast<char*>(out) + y * out_row_bytes, buffer + y * bytes, bytes);
  });
}

}  // namespace subpix::gpu
