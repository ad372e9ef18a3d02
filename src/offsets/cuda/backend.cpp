#include "offsets/backend.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <array>

#include "offsets/cuda/kernels.h"

namespace subpix::offsets {
namespace {

using subpix::cuda::DeviceBuffer;
using subpix::cuda::DeviceScope;

// One block is read while another computes; a third covers the gaps between them.
constexpr int kSlots = 3;

struct ImageSlot {
  DeviceBuffer<char> samples;
  cuda::DeviceImage uploaded{};
  cuda::Conditioner conditioner;
};

struct Slot {
  DeviceBuffer<Window> windows;
  DeviceBuffer<Cell> cells;
  ImageSlot reference;
  ImageSlot secondary;
  DeviceBuffer<CellLevels> levels;
  DeviceBuffer<float> surfaces;
  cuda::FftCorrelator fft;
  DeviceBuffer<Search> searches;
  DeviceBuffer<Evidence> evidence;
  DeviceBuffer<Match> matches;
  subpix::cuda::Stream stream;  ///< Last, so that its work ends before the memory goes.
};

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads) : device_(device), uploader_(device, threads) {
    const DeviceScope scope(device);
    free_bytes_ = subpix::cuda::start_job();
    for (Slot& slot : slots_) slot.stream = subpix::cuda::make_stream();
  }

  [[nodiscard]] Traits traits(Size search) const override {
    // Measured on Hopper; starting cuFFT is a round figure.
    const SearchCosts costs{
        .direct_cell_tile = {1, cuda::kDirectColumns},
        .direct_lag_tile = {1, cuda::direct_lags_per_thread(static_cast<int>(2 * search.cols + 1))},
        .direct_product = 4.8e-5,
        .fft_butterfly = 2e-3,
        .fft_start = 1e8,
        .cell = 5,
        .cell_sample = 3.6e-3,
        .join = 3e-3};
    // Whole rows of most scenes, which read fastest; enough of them that margins are a tenth of the reading.
    // Other programs may want the GPU's memory too, so the slots take at most half of what is free.
    const Index bytes = std::min(Index{1} << 30, free_bytes_ / 2 / kSlots);
    return {costs, {1024, 8192}, bytes, kSlots, true};
  }

  [[nodiscard]] bool has_fft() const override { return dsp::cuda::cufft_available(); }

  int begin(const Job& job, int blocks) override {
    job_ = job;
    return blocks;
  }

  void submit(int index, const Block& block) override {
    const DeviceScope scope(device_);
    Slot& slot = slots_.at(index);
    cudaStream_t stream = slot.stream.get();
    // First, while the stream is idle: a copy from pageable memory may wait for the work before it.
    slot.windows.upload(block.windows.data(), std::ssize(block.windows), stream);
    slot.cells.upload(block.cells.data(), std::ssize(block.cells), stream);
    const auto fetch = [&](const Input& input, const Footprint& footprint, ImageSlot& image) {
      image.uploaded = uploader_.fetch(*input.source, footprint.input, image.samples, stream);
    };
    tbb::parallel_invoke([&] { fetch(job_.reference, block.reference, slot.reference); },
                         [&] { fetch(job_.secondary, block.secondary, slot.secondary); });
  }

  void collect(int index, const Block& block, std::span<Match> out, Watch& watch) override {
    const DeviceScope scope(device_);
    Slot& slot = slots_.at(index);
    // Here and not in submit(), so that the next block is read meanwhile.
    launch(block, slot);
    subpix::cuda::download(slot.matches.data(), std::ssize(out), out.data(), slot.stream.get());
    watch.advance(block.place.area());
  }

 private:
  void launch(const Block& block, Slot& slot) const {
    const Setup& setup = job_.setup;
    cudaStream_t stream = slot.stream.get();
    const auto condition = [&](const Input& input, const Footprint& footprint, ImageSlot& image) {
      return image.conditioner.run(input, image.uploaded, footprint.planes, setup.filter, stream);
    };
    const Planes reference = condition(job_.reference, block.reference, slot.reference);
    const Planes secondary = condition(job_.secondary, block.secondary, slot.secondary);

    const cuda::WindowBatch windows{slot.windows.data(), static_cast<int>(block.place.rows),
                                    static_cast<int>(block.place.cols)};
    const Size count = setup.strategy.cells(block.place.size());
    const Index floats = round_up(setup.lags().area(), 8);  // whole 32-byte sectors
    float* surfaces = slot.surfaces.reserve((3 * count.area() + windows.count()) * floats);
    const CellStore store{slot.levels.reserve(count.area()), surfaces, floats, static_cast<int>(count.rows),
                          static_cast<int>(count.cols)};
    const cuda::CellBatch batch{slot.cells.data(), store,        reference.coarse,
                                secondary.coarse,  setup.search, setup.largest_chip()};
    cuda::sum_boxes(batch, stream);
    if (setup.strategy.correlator == Correlator::fft) {
      slot.fft.correlate(batch, stream);
    } else {
      cuda::correlate_direct(batch, stream);
    }

    Search* searches = slot.searches.reserve(windows.count());
    cuda::search_windows(setup, windows, store, surfaces + 3 * count.area() * floats, searches, stream);
    cuda::match_windows(setup, windows, searches, reference.fine, secondary.fine,
                        slot.evidence.reserve(windows.count()), slot.matches.reserve(windows.count()),
                        stream);
  }

  int device_;
  Index free_bytes_ = 0;
  Job job_{};
  subpix::cuda::Uploader uploader_;
  std::array<Slot, kSlots> slots_;
};

}  // namespace

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<CudaBackend>(device, threads);
}

}  // namespace subpix::offsets
