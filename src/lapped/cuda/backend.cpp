#include "lapped/backend.h"

#include <cstring>
#include <map>

#include "core/parallel.h"
#include "dsp/cuda/decode.h"
#include "lapped/cuda/kernels.h"

namespace subpix::lapped {
namespace {

using subpix::cuda::check;
using subpix::cuda::DeviceScope;

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads) : device_(device), uploader_(device, threads) {
    const DeviceScope scope(device_);
    free_bytes_ = subpix::cuda::start_job();
    stream_ = subpix::cuda::make_stream();
  }

  void* reserve(int number, Index bytes) override {
    const DeviceScope scope(device_);
    return buffers_[number].reserve(bytes);
  }

  void release(int number) override {
    const DeviceScope scope(device_);
    buffers_.erase(number);
  }

  // Other programs may want the GPU's memory too.
  [[nodiscard]] std::optional<Index> spare_bytes() const override { return free_bytes_ / 2; }

  [[nodiscard]] bool reaches(Memory memory) const override { return memory == Memory::device; }

  void copy(void* to, Index to_pitch, const void* from, Index from_pitch, Index bytes, Index rows) override {
    const DeviceScope scope(device_);
    if (bytes * rows >= kLeastStaged && (rows == 1 || bytes <= kStagingBytes) &&
        is_pageable(to) != is_pageable(from))
      return copy_in_stages(static_cast<char*>(to), to_pitch, static_cast<const char*>(from), from_pitch,
                            bytes, rows);
    // A pitch may not pass 2 GiB, which a single long run can.
    check(rows == 1 ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get())
                    : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows, cudaMemcpyDefault,
                                        stream_.get()),
          "copying");
    finish();
  }

  void fill(void* memory, std::uint8_t value, Index bytes) override {
    const DeviceScope scope(device_);
    check(cudaMemsetAsync(memory, value, bytes, stream_.get()), "clearing");
  }

  std::vector<Plane<const float>> fetch(std::span<const ImageSource* const> images,
                                        const Rect& area) override {
    const DeviceScope scope(device_);
    std::vector<Plane<const float>> planes;
    for (const ImageSource* image : images) {
      const subpix::cuda::DeviceImage floats =
          decoders_[planes.size()].fetch(uploader_, *image, area, SampleType::float32, stream_.get());
      planes.push_back(
          {reinterpret_cast<const float*>(floats.data), floats.row_bytes / Index{sizeof(float)}, area});
    }
    return planes;
  }

  void run(const Op& op, Index items) override {
    const DeviceScope scope(device_);
    cuda::launch(op, items, stream_.get());
  }

  void finish() override { check(cudaStreamSynchronize(stream_.get()), "processing tiles"); }
  [[nodiscard]] void* stream() const override { return stream_.get(); }

 private:
  static constexpr Index kLeastStaged = Index{2} << 20;
  static constexpr Index kStagingBytes = Index{8} << 20;

  static bool is_pageable(const void* memory) {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, memory), "finding where memory lies");
    return attributes.type == cudaMemoryTypeUnregistered;
  }

  /// The driver copies pageable memory on one thread. Here all threads copy it, through a pinned buffer.
  void copy_in_stages(char* to, Index to_pitch, const char* from, Index from_pitch, Index bytes, Index rows) {
    if (constexpr Index kRow = Index{64} << 10; rows == 1) {
      const Index done = round_down(bytes, kRow);
      copy_in_stages(to, kRow, from, kRow, kRow, done / kRow);
      return copy(to + done, 0, from + done, 0, bytes - done, 1);
    }
    if (!staging_) staging_ = subpix::cuda::pin(subpix::cuda::allocate_pages(kStagingBytes));
    auto* stage = static_cast<char*>(staging_.get());
    const bool upward = is_pageable(from);
    for (Index done = 0, count = 0; done < rows;
         done += count, to += count * to_pitch, from += count * from_pitch) {
      count = std::min(kStagingBytes / bytes, rows - done);
      if (upward)
        parallel_for(count, [&](Index y) { std::memcpy(stage + y * bytes, from + y * from_pitch, bytes); });
      check(cudaMemcpy2DAsync(upward ? to : stage, upward ? to_pitch : bytes, upward ? stage : from,
                              upward ? bytes : from_pitch, bytes, count, cudaMemcpyDefault, stream_.get()),
            "copying");
      finish();
      if (!upward)
        parallel_for(count, [&](Index y) { std::memcpy(to + y * to_pitch, stage + y * bytes, bytes); });
    }
  }

  int device_;
  Index free_bytes_ = 0;
  subpix::cuda::Uploader uploader_;
  std::map<int, subpix::cuda::DeviceBuffer<char>> buffers_;
  std::map<std::size_t, dsp::cuda::Decoder> decoders_;
  subpix::cuda::Allocation staging_{nullptr, nullptr};
  subpix::cuda::Stream stream_;  ///< The stream comes last, so that its work ends before the buffers go.
};

}  // namespace

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<CudaBackend>(device, threads);
}

}  // namespace subpix::lapped
