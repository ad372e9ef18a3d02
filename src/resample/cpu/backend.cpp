#include <tbb/task_arena.h>

#include <algorithm>

#include "core/parallel.h"
#include "core/samples.h"
#include "resample/cpu/blocks.h"

namespace subpix::resample {
namespace cpu {

Index Blocks::bytes_per_pixel(const Setup& setup) {
  // A pixel takes two places and an offset, and under a wild warp several samples with their Doppler
  // centroids.
  return 32 + Geometry::kMostInputShare * (sample_bytes(setup.type) + 4);
}

Index Blocks::resample(const Setup& setup, const Rect& area, const Target& out, Watch& watch) {
  const Size count = tiles_under(whole(area.size()), kBlock).size();
  const Index cols = round_up(ceil_div(area.cols, count.cols), kMaxLanes);
  std::atomic<Index> missing = 0;
  parallel_for(count.area(), [&](Index k) {
    const Pixel corner{k / count.cols * kBlock.rows, k % count.cols * cols};
    const Rect block = overlap({area.row + corner.row, area.col + corner.col, kBlock.rows, cols}, area);
    if (block.empty()) return;
    const Target part = out.from(corner.row, corner.col, setup.type);
    // A source may run loops of its own, and a thread that took another block meanwhile would share its
    // worker.
    missing += tbb::this_task_arena::isolate([&] {
      return is_double(setup.type) ? double_.local().resample(setup, block, part)
                                   : single_.local().resample(setup, block, part);
    });
    watch.advance(block.area());
  });
  return missing;
}

}  // namespace cpu

namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  Layout begin(const Setup& setup, Index memory) override {
    setup_ = setup;
    // There are enough strips to give each thread two blocks, and one more that is being written.
    const Index across = ceil_div(setup.output.cols, cpu::kBlock.cols);
    const Index slots = threads_ == 1 ? 1 : ceil_div(Index{2} * threads_, across) + 1;
    const Index row_bytes = setup.output.cols * sample_bytes(setup.type);
    const Index working =
        threads_ * std::min(setup.output.cols, cpu::kBlock.cols) * cpu::Blocks::bytes_per_pixel(setup);
    const Index rows = rows_within(memory, slots * row_bytes + working, cpu::kBlock.rows);
    strips_.resize(slots);
    strip_bytes_ = rows * row_bytes;
    return {rows, static_cast<int>(slots)};
  }

  std::byte* staging(int slot) override {
    return reinterpret_cast<std::byte*>(strips_[slot].reserve(strip_bytes_));
  }

  Index compute(int /*slot*/, const Rect& strip, const Target& out, Watch& watch) override {
    return blocks_.resample(setup_, strip, out, watch);
  }

 private:
  int threads_;
  Setup setup_{};
  cpu::Blocks blocks_;
  std::vector<Buffer<std::uint8_t>> strips_;
  Index strip_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads);
}

}  // namespace subpix::resample
