#include "offsets/backend.h"

#include <algorithm>
#include <array>

#include "core/cuda/probe.h"
#include "offsets/cuda/worker.h"

namespace subpix::offsets {
namespace {

using subpix::cuda::DeviceScope;

// One block is read while another computes; a third covers the gaps between them. Further workers would cost
// more in allocations than they gain.
constexpr int kWorkers = 3;

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads) : device_(device), uploader_(device, threads) {
    const DeviceScope scope(device);
    free_bytes_ = subpix::cuda::start_job();
    subpix::cuda::load_early_kernels();
    uploads_ = subpix::cuda::make_stream();
    for (cuda::Worker& worker : workers_) worker.start(uploads_.get());
  }

  [[nodiscard]] BackendTraits traits(Size search) const override {
    // The costs were measured on Hopper. That of starting cuFFT is a round figure.
    const SearchCosts costs{.direct_cell_tile = {1, cuda::kDirectColumns},
                            .direct_lag_tile = {cuda::kDirectLagRows,
                                                cuda::direct_lag_cols(static_cast<int>(2 * search.cols + 1))},
                            .direct_product = 9.2e-6,
                            .fft_butterfly = 2.5e-3,
                            .fft_start = 1e8,
                            .cell = 5,
                            .cell_sample = 3.6e-3,
                            .join = 3e-3};
    // A block holds whole rows of most scenes, which read fastest, and enough of them that margins are a
    // tenth of the reading. Other programs may want the GPU's memory too, so the workers take at most half of
    // what is free.
    const Index bytes = std::min(Index{1} << 30, free_bytes_ / 2 / kWorkers);
    return {costs, {1024, 8192}, bytes, kWorkers, true, 0, cuda::kRefineFloats * Index{sizeof(float)}};
  }

  [[nodiscard]] bool has_fft() const override { return dsp::cuda::cufft_available(); }

  int begin(const SweepInputs& inputs, int blocks) override {
    inputs_ = inputs;
    last_ = nullptr;
    return blocks;
  }

  void submit(int index, const Footprints& block) override {
    const DeviceScope scope(device_);
    cuda::Worker& worker = workers_.at(index);
    worker.load(inputs_, block, last_ == &worker ? nullptr : last_, uploader_);
    last_ = &worker;
  }

  void lend(int index, const Footprints& /*block*/, const std::function<void(Matcher&)>& work) override {
    const DeviceScope scope(device_);
    cuda::Worker& worker = workers_.at(index);
    worker.condition();
    work(worker);
  }

 private:
  int device_;
  Index free_bytes_ = 0;
  SweepInputs inputs_{};
  subpix::cuda::Uploader uploader_;
  std::array<cuda::Worker, kWorkers> workers_;
  const cuda::Worker* last_ = nullptr;  ///< The worker that loaded the latest block of this sweep, or null.
  subpix::cuda::Stream uploads_;        ///< It comes last, so that its copies end before the memory is freed.
};

}  // namespace

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<CudaBackend>(device, threads);
}

}  // namespace subpix::offsets
