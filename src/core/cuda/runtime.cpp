#include "core/cuda/runtime.h"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "core/buffer.h"
#include "core/gpu.h"
#include "core/parallel.h"
#include "core/rect.h"
#include "subpix/error.h"
#include "subpix/stream_order.h"

namespace subpix {
namespace {

std::atomic<bool> any_started = false;

/// Sets `count`, and returns the reason why there is no GPU, or an empty string if there is one.
std::string count_gpus(int& count) {
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaSuccess) return count > 0 ? "" : "none is installed";
  count = 0;
  cudaGetLastError();
  if (result != cudaErrorInsufficientDriver) return cudaGetErrorString(result);
  return fmt::format("no NVIDIA driver for CUDA {} is installed", CUDART_VERSION / 1000);
}

}  // namespace

namespace cuda {

void check(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // This clears the error, which the next launch would otherwise report.
  throw Error(fmt::format("the GPU failed while {}: {}", doing, cudaGetErrorString(result)));
}

DeviceScope::DeviceScope(int device) {
  int current = 0;
  check(cudaGetDevice(&current), "starting");
  check(cudaSetDevice(device), "starting");
  any_started = true;
  // A thread that never chose a GPU reports the first, and restoring that would start it for nothing.
  if (current != device && context_is_active(current)) previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

Index start_job() {
  check(probe_kernels(), "loading kernels");
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "starting");
  return static_cast<Index>(free);
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return Event(event);
}

Allocation allocate_device(Index bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating its memory");
  return {memory, cudaFree};
}

void DeviceSlab::allocate(Index bytes) {
  if (memory_ || bytes == 0) return;
  memory_ = allocate_device(bytes);
  bytes_ = bytes;
}

Allocation DeviceSlab::take(Index bytes) {
  const Index rounded = round_up(bytes, kDeviceAlignment);
  for (Index first = used_; first + rounded <= bytes_;) {
    if (used_.compare_exchange_weak(first, first + rounded))
      return {static_cast<char*>(memory_.get()) + first, [](void* /*part*/) { return cudaSuccess; }};
  }
  return allocate_device(bytes);
}

HostPages allocate_pages(Index bytes) {
  // Most of what cudaMallocHost takes is one thread faulting in small pages.
  constexpr Index kHugePage = Index{2} << 20;
  bytes = round_up(bytes, kHugePage);
  HostPages pages{{static_cast<char*>(std::aligned_alloc(kHugePage, bytes)), std::free}, bytes};
  if (!pages.memory) throw std::bad_alloc();
  prefer_huge_pages(pages.memory.get(), bytes);
  tbb::this_task_arena::isolate([&] {
    parallel_for(bytes / kHugePage,
                 [&](Index page) { std::memset(pages.memory.get() + page * kHugePage, 0, kHugePage); });
  });
  return pages;
}

Allocation pin(HostPages&& pages) {
  check(cudaHostRegister(pages.memory.get(), pages.bytes, cudaHostRegisterDefault), "pinning host memory");
  return {pages.memory.release(), [](void* pinned) {
            const cudaError_t result = cudaHostUnregister(pinned);
            std::free(pinned);
            return result;
          }};
}

}  // namespace cuda

Gpus list_gpus() {
  int count = 0;
  Gpus gpus{{}, count_gpus(count)};
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp p{};
    cuda::check(cudaGetDeviceProperties(&p, index), "describing itself");
    gpus.found.push_back(
        {index, p.name, 10 * p.major + p.minor, p.multiProcessorCount, static_cast<Index>(p.totalGlobalMem)});
  }
  return gpus;
}

void wait_for_default_stream(const void* array) {
  const cuda::DeviceScope scope(gpu::owner(array));
  cuda::check(cudaStreamSynchronize(cudaStreamLegacy), "finishing earlier work");
}

namespace gpu {

void require(int index) {
  int count = 0;
  if (const std::string reason = count_gpus(count); count == 0)
    throw OptionError("device", "no GPU can be used: " + reason);
  if (index < 0 || index >= count) {
    throw OptionError("device",
                      fmt::format("there is no cuda:{}; the last GPU is cuda:{}", index, count - 1));
  }
}

bool usable(int index) {
  try {
    const cuda::DeviceScope scope(index);
    cuda::check(cuda::probe_kernels(), "loading kernels");
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool started() {
  return any_started;
}

int owner(const void* pointer) {
  cudaPointerAttributes attributes{};
  const cudaError_t result = cudaPointerGetAttributes(&attributes, pointer);
  cudaGetLastError();
  if (result != cudaSuccess ||
      (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged)) {
    throw InputError("an image is said to be in device memory, but no GPU holds it");
  }
  return attributes.device;
}

}  // namespace gpu
}  // namespace subpix
