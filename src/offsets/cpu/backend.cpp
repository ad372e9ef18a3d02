#include "offsets/backend.h"

#include "core/cpu/simd.h"
#include "core/pool.h"
#include "offsets/cpu/worker.h"

namespace subpix::offsets {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  [[nodiscard]] BackendTraits traits(Size /*search*/) const override {
    // The costs were measured with AVX-512 on an EPYC core. Only their ratios matter, and those change little
    // with the vector's width.
    const SearchCosts costs{.direct_cell_tile = {1, simd_lanes()},
                            .direct_lag_tile = {dsp::cpu::kDirectLags, 1},
                            .direct_product = 0.04,
                            .fft_butterfly = 0.22,
                            .fft_start = 0,
                            .cell = 400,
                            .cell_sample = 0.9,
                            .join = 0.5};
    // Smaller blocks spend more on their margins, and larger ones leave the last-level cache.
    return {costs, {512, 1024}, Index{256} << 20, threads_, false, cpu::PartSummer::bytes(), 0, true};
  }

  [[nodiscard]] bool has_fft() const override { return true; }

  int begin(const SweepInputs& inputs, int blocks) override {
    workers_.resize(blocks);
    for (cpu::Worker& worker : workers_) worker.begin(inputs);
    idle_.reset(workers_);
    // Spare slots let threads go on while a slow block holds up those behind it. With fewer workers than
    // threads, they would only wait for one.
    return blocks < threads_ ? blocks : 4 * blocks;
  }

  void submit(int /*slot*/, const Footprints& /*block*/) override {}

  void lend(int /*slot*/, const Footprints& block, const std::function<void(Matcher&)>& work) override {
    idle_.lend([&](cpu::Worker& worker) {
      worker.load(block);
      work(worker);
    });
  }

 private:
  int threads_;
  std::vector<cpu::Worker> workers_;
  Pool<cpu::Worker> idle_;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads);
}

}  // namespace subpix::offsets
