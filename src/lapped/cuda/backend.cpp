#include "lapped/backend.h"

#include <map>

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
  int device_;
  Index free_bytes_ = 0;
  subpix::cuda::Uploader uploader_;
  std::map<int, subpix::cuda::DeviceBuffer<char>> buffers_;
  std::map<std::size_t, dsp::cuda::Decoder> decoders_;
  subpix::cuda::Stream stream_;  ///< The stream comes last, so that its work ends before the buffers go.
};

}  // namespace

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<CudaBackend>(device, threads);
}

}  // namespace subpix::lapped
