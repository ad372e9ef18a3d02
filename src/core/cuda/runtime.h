// Owners for the CUDA runtime's resources, whose every failure throws, and questions to its driver.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <memory>
#include <tuple>
#include <vector>

#include "core/rect.h"

namespace subpix::cuda {

/// Throws Error unless the call succeeded. `doing` completes the message "the GPU failed while".
void check(cudaError_t result, const char* doing);

/// Throws Error if the last kernel launch failed.
inline void check_launch(const char* doing) {
  check(cudaGetLastError(), doing);
}

/// Makes a GPU current on this thread, starting it if need be, and restores the caller's afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int previous_ = -1;
};

/// Succeeds if this build has kernels that the current GPU can run.
[[nodiscard]] cudaError_t probe_kernels();

/// CUDA loads a kernel when it is first launched, and every thread's uploads wait meanwhile. A kernel that
/// every run of offsets needs is registered with one of these, so that it can be loaded before any upload.
struct EarlyKernel {
  template <class... Parameters>
  explicit EarlyKernel(void (*kernel)(Parameters...)) {
    all().push_back(reinterpret_cast<const void*>(kernel));
  }
  [[nodiscard]] static std::vector<const void*>& all();
};

void load_early_kernels();

/// Whether anything in the process has started this GPU.
[[nodiscard]] bool context_is_active(int device);

/// Checks that the current GPU can run our kernels, and returns its free bytes.
[[nodiscard]] Index start_job();

struct Release {
  void operator()(cudaStream_t stream) const {
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  }
  void operator()(cudaEvent_t event) const {
    cudaEventSynchronize(event);
    cudaEventDestroy(event);
  }
};
using Stream = std::unique_ptr<CUstream_st, Release>;
using Event = std::unique_ptr<CUevent_st, Release>;

[[nodiscard]] Stream make_stream();
[[nodiscard]] Event make_event();

using Allocation = std::unique_ptr<void, cudaError_t (*)(void*)>;

[[nodiscard]] Allocation allocate_device(Index bytes);

/// Host memory that is ready to be pinned. Making it needs no GPU, and takes longer than pinning it.
struct HostPages {
  std::unique_ptr<char, void (*)(void*)> memory{nullptr, nullptr};
  Index bytes = 0;
};

/// The threads of the current arena fault the pages in.
[[nodiscard]] HostPages allocate_pages(Index bytes);
/// Takes the memory from `pages`, unless it throws.
[[nodiscard]] Allocation pin(HostPages&& pages);

/// Waits for the stream, and copies to the host.
template <class T>
void download(const T* from, Index count, T* to, cudaStream_t stream) {
  // Waiting first keeps the copy, which holds the driver's staging memory, from blocking other threads.
  check(cudaStreamSynchronize(stream), "computing");
  check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream), "downloading");
  check(cudaStreamSynchronize(stream), "downloading");
}

inline constexpr Index kDeviceAlignment = 256;  // This is what cudaMalloc gives, in bytes.

/// One allocation from which many buffers take their memory, and never give it back. An allocation takes
/// about as long at any size, and every thread's uploads wait for it.
class DeviceSlab {
 public:
  /// Only the first call with a size above zero has any effect. No call may overlap take().
  void allocate(Index bytes);

  /// Allocates afresh if the slab has too little left. Calls may overlap.
  [[nodiscard]] Allocation take(Index bytes);

 private:
  Allocation memory_{nullptr, nullptr};
  Index bytes_ = 0;
  std::atomic<Index> used_ = 0;
};

/// Device memory that only grows. Growing discards the contents.
template <class T>
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  /// The slab may be null. Otherwise it must outlive the buffer.
  explicit DeviceBuffer(DeviceSlab* slab) : slab_(slab) {}

  T* reserve(Index count) {
    if (count > capacity_) {
      // Growing waits for the whole device, or wastes part of a slab, so leave room for the next block to be
      // a little larger.
      const Index roomy = count + count / 8;
      memory_.reset();
      capacity_ = 0;
      const Index bytes = roomy * Index{sizeof(T)};
      memory_ = slab_ != nullptr ? slab_->take(bytes) : allocate_device(bytes);
      capacity_ = roomy;
    }
    return data();
  }

  /// Queues a copy of `values`, which may change as soon as this returns.
  T* upload(const T* values, Index count, cudaStream_t stream) {
    check(cudaMemcpyAsync(reserve(count), values, count * sizeof(T), cudaMemcpyHostToDevice, stream),
          "uploading");
    return data();
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }

 private:
  DeviceSlab* slab_ = nullptr;
  Allocation memory_{nullptr, nullptr};
  Index capacity_ = 0;
};

/// Reserves arrays of these lengths in one buffer.
template <class... T>
std::tuple<T*...> reserve_together(DeviceBuffer<char>& memory,
                                   const std::array<Index, sizeof...(T)>& counts) {
  std::array<Index, sizeof...(T) + 1> starts{};
  for (std::size_t k = 0; const Index size : {Index{sizeof(T)}...}) {
    starts[k + 1] = starts[k] + round_up(counts[k] * size, kDeviceAlignment);
    ++k;
  }
  char* all = memory.reserve(starts.back());
  return [&]<std::size_t... k>(std::index_sequence<k...>) {
    return std::tuple{reinterpret_cast<T*>(all + starts[k])...};
  }
  (std::index_sequence_for<T...>{});
}

}  // namespace subpix::cuda
