#include <tbb/enumerable_thread_specific.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/parallel.h"
#include "core/samples.h"
#include "dsp/cpu/decode.h"
#include "resample/backend.h"
#include "resample/cpu/rows.h"

namespace subpix::resample {
namespace cpu {
namespace {

/// The largest block. Taller ones would read less margin, but leave the cache.
constexpr Size kBlock{64, kMaxRun};

/// Resamples one block of the output on one thread.
template <class Real>
class Worker {
 public:
  /// Fills the block, and returns how many of its pixels are missing.
  Index resample(const Setup& setup, const Rect& block, const Target& out) {
    setup_ = &setup;
    block_ = block;
    const Index count = block.area() + kMaxLanes;
    down_ = {pixels_.reserve(2 * count), fractions_.reserve(2 * count)};
    across_ = down_.from(count);
    brackets_.clear();
    for (Index x = block.col; setup.geometry.offsets == Offsets::lattice && x < block.end_col(); ++x)
      brackets_.push_back(setup.geometry.across.bracket(x));

    const auto place_both = [&]<class Number>(Number /*type*/) {
      place_axis<Number>(setup.geometry.down, true, setup.offsets_down, down_);
      place_axis<Number>(setup.geometry.across, false, setup.offsets_across, across_);
    };
    if (setup.wide_offsets()) {
      place_both(double{});
    } else {
      place_both(Real{});
    }
    return fill(block, out);
  }

 private:
  template <class Number>
  void place_axis(const Axis& axis, bool is_down, const ImageSource* offsets, Places<Real> out) {
    const Geometry& geometry = setup_->geometry;
    const Rect area = geometry.offsets_under(block_);
    Number row[kMaxRun];
    std::fill_n(row, block_.cols, 0);
    Plane<Number> per_pixel{nullptr, area.cols, area};
    Plane<float> lattice{nullptr, area.cols, area};
    if (geometry.offsets == Offsets::per_pixel) {
      if constexpr (std::is_same_v<Number, float>) {
        per_pixel.data = narrow_.reserve(area.area());
      } else {
        per_pixel.data = wide_.reserve(area.area());
      }
      dsp::cpu::decode_area(*offsets, area, per_pixel, {}, encoded_);
    } else if (geometry.offsets == Offsets::lattice) {
      lattice.data = narrow_.reserve(area.area() + area.cols);
      dsp::cpu::decode_area(*offsets, area, lattice, {}, encoded_);
    }

    for (Index y = block_.row; y < block_.end_row(); ++y) {
      if (lattice.data != nullptr) {
        const auto [low, high, weight] = geometry.down.bracket(y);
        float* between = lattice.data + area.area();
        for (Index j = 0; j < area.cols; ++j)
          between[j] = blend(lattice.at(low, area.col)[j], lattice.at(high, area.col)[j], weight);
        for (Index x = 0; x < block_.cols; ++x) {
          const Axis::Bracket& col = brackets_[x];
          row[x] = blend(between[col.low - area.col], between[col.high - area.col], col.weight);
        }
      }
      place_row<Real, Number>({axis, static_cast<int>(is_down ? y : block_.col), is_down ? 0 : 1,
                               per_pixel.data != nullptr ? per_pixel.at(y, block_.col) : row, block_.cols,
                               out.from(index(y, block_.col))});
    }
  }

  [[nodiscard]] Index fill(const Rect& area, const Target& out) {
    Bounds bounds;
    for (Index y = area.row; y < area.end_row(); ++y)
      widen(bounds, down_.pixel + index(y, area.col), across_.pixel + index(y, area.col), area.cols);
    const Rect taps = bounds.rect().empty() ? Rect{} : setup_->geometry.taps_around(bounds.rect());
    if (!setup_->geometry.is_compact(area, taps)) {
      const auto [first, second] = halves(area);
      return fill(first, out) + fill(second, out);
    }

    Run<Real> run{setup_, setup_->carriers, {}, {}, {}, {}, static_cast<int>(area.col), area.cols, nullptr};
    load(taps, run);
    Index missing = 0;
    Run<Real> runs[]{run, run};
    for (Index top = area.row; top < area.end_row(); top += std::ssize(runs)) {
      const std::span rows(runs, std::min(std::ssize(runs), area.end_row() - top));
      for (Index y = top; Run<Real> & row : rows) {
        row.down = down_.from(index(y, area.col));
        row.across = across_.from(index(y, area.col));
        row.out =
            reinterpret_cast<Real*>(out.from(y++ - block_.row, area.col - block_.col, setup_->type).data);
      }
      missing += interpolate_rows<Real>(rows);
    }
    return missing;
  }

  void load(const Rect& taps, Run<Real>& run) {
    const bool complex = is_complex(setup_->type);
    // An odd number of cache lines to a row spreads the taps' rows over the cache's sets.
    const Index pitch = (ceil_div(taps.cols, kMaxLanes) | 1) * kMaxLanes;
    const Index plane = taps.rows * pitch + 4 * kMaxLanes;
    Real* memory = samples_.reserve((complex ? 2 : 1) * plane + kMaxLanes) + kMaxLanes;
    run.real = {memory, pitch, taps};
    run.imag = {complex ? memory + plane : nullptr, pitch, taps};

    const Rect inside = overlap(taps, whole(setup_->secondary->info().size));
    if (inside.empty()) return;
    if (inside != taps)
      std::fill_n(memory, (complex ? 2 : 1) * plane, std::numeric_limits<Real>::quiet_NaN());
    dsp::cpu::decode_area(*setup_->secondary, inside, run.real, run.imag, encoded_);
    if (setup_->doppler != nullptr) {
      const Plane<float> raster{narrow_.reserve(inside.area()), inside.cols, inside};
      dsp::cpu::decode_area(*setup_->doppler, inside, raster, {}, encoded_);
      run.carriers.raster = {raster.data, raster.pitch, inside};
    }
  }

  [[nodiscard]] Index index(Index row, Index col) const {
    return (row - block_.row) * block_.cols + col - block_.col;
  }

  const Setup* setup_ = nullptr;
  Rect block_;
  Places<Real> down_{};
  Places<Real> across_{};
  Buffer<int> pixels_;
  Buffer<Real> fractions_;
  Buffer<Real> samples_;
  Buffer<float> narrow_;
  Buffer<double> wide_;
  Buffer<std::uint8_t> encoded_;
  std::vector<Axis::Bracket> brackets_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  Layout begin(const Setup& setup, Index memory) override {
    setup_ = setup;
    // There are enough strips to give each thread two blocks, and one more that is being written.
    const Index across = ceil_div(setup.output.cols, kBlock.cols);
    const Index slots = threads_ == 1 ? 1 : ceil_div(Index{2} * threads_, across) + 1;
    const Index row_bytes = setup.output.cols * sample_bytes(setup.type);
    // A pixel takes two places and an offset, and under a wild warp several samples with their Doppler
    // centroids.
    const Index pixel_bytes = 32 + Geometry::kMostInputShare * (sample_bytes(setup.type) + 4);
    const Index working = threads_ * std::min(setup.output.cols, kBlock.cols) * pixel_bytes;
    const Index rows = rows_within(memory, slots * row_bytes + working, kBlock.rows);
    strips_.resize(slots);
    strip_bytes_ = rows * row_bytes;
    return {rows, static_cast<int>(slots)};
  }

  std::byte* staging(int slot) override {
    return reinterpret_cast<std::byte*>(strips_[slot].reserve(strip_bytes_));
  }

  /// Shares any area among the threads of the current arena. `out` is host memory. The slot is not used, so
  /// any calls may overlap.
  Index compute(int /*slot*/, const Rect& area, const Target& out, Watch& watch) override {
    const Size count = tiles_under(whole(area.size()), kBlock).size();
    const Index cols = round_up(ceil_div(area.cols, count.cols), kMaxLanes);
    std::atomic<Index> missing = 0;
    parallel_for(count.area(), [&](Index k) {
      const Pixel corner{k / count.cols * kBlock.rows, k % count.cols * cols};
      const Rect block = overlap({area.row + corner.row, area.col + corner.col, kBlock.rows, cols}, area);
      if (block.empty()) return;
      const Target part = out.from(corner.row, corner.col, setup_.type);
      // A source may run loops of its own, and a thread that took another block meanwhile would share its
      // worker.
      missing += tbb::this_task_arena::isolate([&] {
        return is_double(setup_.type) ? double_.local().resample(setup_, block, part)
                                      : single_.local().resample(setup_, block, part);
      });
      watch.advance(block.area());
    });
    return missing;
  }

 private:
  int threads_;
  Setup setup_{};
  tbb::enumerable_thread_specific<Worker<float>> single_;
  tbb::enumerable_thread_specific<Worker<double>> double_;
  std::vector<Buffer<std::uint8_t>> strips_;
  Index strip_bytes_ = 0;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> cpu_backend(int threads) {
  return std::make_unique<cpu::CpuBackend>(threads);
}

}  // namespace subpix::resample
