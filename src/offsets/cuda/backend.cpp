#include "offsets/backend.h"

#include <algorithm>
#include <array>

#include "core/cuda/probe.h"
#include "offsets/cuda/slot.h"

namespace subpix::offsets {
namespace {

using subpix::cuda::DeviceScope;

// One block is read while another computes; a third covers the gaps between them. More cost more in
// allocations than they gain.
constexpr int kSlots = 3;

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads) : device_(device), uploader_(device, threads) {
    const DeviceScope scope(device);
    free_bytes_ = subpix::cuda::start_job();
    subpix::cuda::load_early_kernels();
    uploads_ = subpix::cuda::make_stream();
    for (cuda::Slot& slot : slots_) slot.start(uploads_.get());
  }

  [[nodiscard]] Traits traits(Size search) const override {
    // Measured on Hopper; starting cuFFT is a round figure.
    const SearchCosts costs{.direct_cell_tile = {1, cuda::kDirectColumns},
                            .direct_lag_tile = {cuda::kDirectLagRows,
                                                cuda::direct_lag_cols(static_cast<int>(2 * search.cols + 1))},
                            .direct_product = 9.2e-6,
                            .fft_butterfly = 2.5e-3,
                            .fft_start = 1e8,
                            .cell = 5,
                            .cell_sample = 3.6e-3,
                            .join = 3e-3};
    // Whole rows of most scenes, which read fastest; enough of them that margins are a tenth of the reading.
    // Other programs may want the GPU's memory too, so the slots take at most half of what is free.
    const Index bytes = std::min(Index{1} << 30, free_bytes_ / 2 / kSlots);
    return {costs, {1024, 8192}, bytes, kSlots, true, 0, cuda::kRefineFloats * Index{sizeof(float)}};
  }

  [[nodiscard]] bool has_fft() const override { return dsp::cuda::cufft_available(); }

  int begin(const Job& job, int blocks) override {
    job_ = job;
    last_ = nullptr;
    return blocks;
  }

  void submit(int index, const Footprints& block) override {
    const DeviceScope scope(device_);
    cuda::Slot& slot = slots_.at(index);
    slot.load(job_, block, last_ == &slot ? nullptr : last_, uploader_);
    last_ = &slot;
  }

  void lend(int index, const Footprints& /*block*/, const std::function<void(Matcher&)>& work) override {
    const DeviceScope scope(device_);
    cuda::Slot& slot = slots_.at(index);
    slot.condition();
    work(slot);
  }

 private:
  int device_;
  Index free_bytes_ = 0;
  Job job_{};
  subpix::cuda::Uploader uploader_;
  std::array<cuda::Slot, kSlots> slots_;
  const cuda::Slot* last_ = nullptr;  ///< Of this job, to be loaded.
  subpix::cuda::Stream uploads_;      ///< Last, so that its copies end before the memory goes.
};

}  // namespace

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<CudaBackend>(device, threads);
}

}  // namespace subpix::offsets
