// What the GPU and its host can do at best, against which the manual sets the jobs' speeds. None of this
// uses the engine's own code.
#include <tbb/info.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

#include "register.h"

namespace subpix::test {
namespace {

constexpr Index kBytes = 2 * Index{7752} * 7752 * 8;  // This is the size of the standard pair.

void require(bool done) {
  if (done) return;
  std::fprintf(stderr, "a limit could not be measured: %s\n", cudaGetErrorString(cudaGetLastError()));
  std::abort();
}

using Bytes = std::unique_ptr<char, cudaError_t (*)(void*)>;

Bytes allocate(Index bytes, bool pinned) {
  char* memory = nullptr;
  require((pinned ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes)) == cudaSuccess);
  return {memory, pinned ? cudaFreeHost : cudaFree};
}

constexpr int kChains = 16;
constexpr int kSteps = 4096;

__global__ void multiply_add_kernel(float factor, float* out) {
  float chains[kChains];
  for (int k = 0; k < kChains; ++k) chains[k] = threadIdx.x + k;
#pragma unroll 16
  for (int step = 0; step < kSteps; ++step) {
    for (float& chain : chains) chain = fmaf(chain, factor, 1);
  }
  float sum = 0;
  for (const float chain : chains) sum += chain;
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

void multiply_adds(benchmark::State& state) {
  constexpr Index kBlocks = 16384;
  constexpr Index kThreads = 256;
  const Bytes out = allocate(kBlocks * kThreads * sizeof(float), false);
  for ([[maybe_unused]] auto turn : state) {
    multiply_add_kernel<<<kBlocks, kThreads>>>(0.999F, reinterpret_cast<float*>(out.get()));
    require(cudaDeviceSynchronize() == cudaSuccess);
  }
  state.SetItemsProcessed(state.iterations() * kBlocks * kThreads * kSteps * kChains);
}

/// Within the device, the bytes read and those written both count.
void copy(benchmark::State& state, bool upload) {
  const Bytes from = allocate(kBytes, upload);
  const Bytes to = allocate(kBytes, false);
  for ([[maybe_unused]] auto turn : state) {
    require(cudaMemcpy(to.get(), from.get(), kBytes, cudaMemcpyDefault) == cudaSuccess);
    require(cudaDeviceSynchronize() == cudaSuccess);
  }
  state.SetBytesProcessed(state.iterations() * kBytes * (upload ? 1 : 2));
}

/// Every thread reads pieces of a cached file into two pinned buffers by turns, and uploads them.
void read_file(benchmark::State& state, Index piece) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  const Index pieces = kBytes / piece;
  const std::vector<char> ones(piece, 1);
  for (Index k = 0; k < pieces; ++k) require(file && write(fileno(file.get()), ones.data(), piece) == piece);
  const Index threads = tbb::info::default_concurrency();
  const Bytes ring = allocate(2 * threads * piece, true);
  const Bytes to = allocate(kBytes, false);
  std::vector<cudaStream_t> streams(2 * threads);
  for (cudaStream_t& stream : streams) require(cudaStreamCreate(&stream) == cudaSuccess);

  for ([[maybe_unused]] auto turn : state) {
    std::atomic<Index> next = 0;
    const auto read = [&](Index own) {
      for (Index k = next++; k < pieces; k = next++, own ^= 1) {
        char* buffer = ring.get() + own * piece;
        require(cudaStreamSynchronize(streams[own]) == cudaSuccess);
        require(pread(fileno(file.get()), buffer, piece, k * piece) == piece);
        require(cudaMemcpyAsync(to.get() + k * piece, buffer, piece, cudaMemcpyDefault, streams[own]) ==
                cudaSuccess);
      }
    };
    std::vector<std::jthread> readers;
    for (Index k = 0; k < threads; ++k) readers.emplace_back(read, 2 * k);
    readers.clear();
    require(cudaDeviceSynchronize() == cudaSuccess);
  }
  for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
  state.SetBytesProcessed(state.iterations() * pieces * piece);
}

[[maybe_unused]] const bool kRegistered = [] {
  add_benchmark("limit/cuda/multiply_adds", multiply_adds);
  add_benchmark("limit/cuda/memory", copy, false);
  add_benchmark("limit/cuda/upload", copy, true);
  for (const Index mebibytes : {1, 2, 4})
    add_benchmark("limit/cuda/read_file/" + std::to_string(mebibytes) + "MiB", read_file, mebibytes << 20);
  return true;
}();

}  // namespace
}  // namespace subpix::test
