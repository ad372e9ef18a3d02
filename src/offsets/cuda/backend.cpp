#include "offsets/backend.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <array>

#include "offsets/cuda/kernels.h"

namespace subpix::offsets {
namespace cuda {
namespace {

/// Windows or cells, moved to their places in a stack whose entries have `rows` rows.
template <class Piece>
std::vector<Piece> stacked(std::vector<Piece> pieces, Index rows) {
  for (int row = 0; Piece & piece : pieces) {
    piece.shift_down += piece.row - row;
    piece.shift_across += piece.col;
    piece.row = row;
    piece.col = 0;
    row += static_cast<int>(rows);
  }
  return pieces;
}

/// Matches one block at a time on one stream. Its GPU must be current in every call.
class Worker final : public Matcher {
 public:
  /// All workers upload on one stream. The copy engine keeps to a stream while it has work, so on the
  /// worker's own stream a list of windows would wait for the whole of the next block.
  void start(cudaStream_t uploads) {
    uploads_ = uploads;
    stream_ = make_stream();
    uploaded_ = make_event();
  }

  /// Only uploads, so that the next block is read while this one computes. `before` is the worker that loaded
  /// the sweep's last block, if another did; rows that the two share are not read again.
  void load(const SweepInputs& inputs, const Footprints& block, const Worker* before, Uploader& uploader) {
    inputs_ = &inputs;
    const auto fetch = [&](const Input& input, const Footprint& footprint, Image Worker::*which) {
      Image& image = this->*which;
      image.uploaded = uploader.fetch(*input.source, footprint.input, image.samples, uploads_,
                                      before != nullptr ? (before->*which).uploaded : DeviceImage{});
      if (input.mask != nullptr)
        image.mask = uploader.fetch(*input.mask, footprint.input, image.mask_samples, uploads_);
      image.area = footprint.planes;
    };
    tbb::parallel_invoke([&] { fetch(inputs.reference, block.reference, &Worker::reference_); },
                         [&] { fetch(inputs.secondary, block.secondary, &Worker::secondary_); });
    await_uploads();
  }

  /// Queues the planes, which are then made while the host lists the first batch.
  void condition() {
    const auto run = [&](const Input& input, Image& image) {
      image.planes = image.conditioner.run(input, image.uploaded, image.mask, image.area, inputs_->filter,
                                           stream_.get());
    };
    run(inputs_->reference, reference_);
    run(inputs_->secondary, secondary_);
  }

  void match(const Batch& batch, std::span<Outcome> out, Watch& watch) override {
    const Setup& setup = batch.setup;
    cudaStream_t stream = stream_.get();
    const Index count = std::ssize(batch.windows);
    const bool deformed = !batch.gradients.empty();
    const WindowBatch windows{
        windows_.upload(batch.windows.data(), count, uploads_), static_cast<int>(batch.shape.rows),
        static_cast<int>(batch.shape.cols),
        deformed ? gradients_.upload(batch.gradients.data(), count, uploads_) : nullptr};
    if (!deformed) cells_.upload(batch.cells.data(), std::ssize(batch.cells), uploads_);
    const WindowBatch placed = deformed ? upload_stacked(batch) : windows;
    await_uploads();

    const Planes patterns = deformed
                                ? deformer_.run(inputs_->deform, batch, windows, reference_.planes, stream)
                                : reference_.planes;

    // The scratch holds the surfaces, and then the fine sums.
    const Size cells = setup.strategy.cells(batch.shape);
    const Index floats = round_up(setup.lags().area(), 8);  // A surface takes whole 32-byte sectors.
    const auto [levels, scratch, coverages, listed, searches, evidence, coherent, outcomes] =
        reserve_together<CellLevels, float, Coverage, int, Search, Evidence, Evidence, Outcome>(
            results_, {cells.area(), std::max((3 * cells.area() + count) * floats, count * kRefineFloats),
                       count, count + 1, count, count, setup.with.coherent ? count : 0, count});
    const CellStore store{levels, scratch, floats, static_cast<int>(cells.rows),
                          static_cast<int>(cells.cols)};
    const Shortlist shortlist{listed, listed + 1};
    search(batch, windows, placed, patterns.coarse, store,
           {store.cross(static_cast<int>(cells.area())), coverages, shortlist}, searches);
    refine_windows(setup, placed, searches, patterns.fine, secondary_.planes.fine, scratch, evidence, stream);
    refine_shapes(setup, inputs_->shape, windows, searches, reference_.planes, secondary_.planes, shortlist,
                  evidence, stream);
    if (setup.with.coherent) {
      const auto gapped = [](const Image& image) {
        return GappedImage{image.uploaded, image.conditioner.gaps()};
      };
      correlate_coherently(
          setup, inputs_->coherent, windows,
          {gapped(reference_), gapped(secondary_), secondary_.conditioner.carriers(), searches, evidence},
          window_scratch_, coherent, stream);
    }
    conclude_windows(setup, windows, searches, evidence, coherent, outcomes, stream);
    download(outcomes, count, out.data(), stream);
    watch.advance(0);
  }

  void fit_sides(const Setup& setup, std::span<const SideStart> starts, std::span<Outcome> out,
                 Watch& watch) override {
    const Index count = std::ssize(starts);
    const SideStart* uploaded = sides_.upload(starts.data(), count, uploads_);
    await_uploads();
    const auto [outcomes] = reserve_together<Outcome>(results_, {count});
    fit_one_sides(setup, inputs_->shape, reference_.planes, secondary_.planes, uploaded,
                  static_cast<int>(count), window_scratch_, outcomes, stream_.get());
    download(outcomes, count, out.data(), stream_.get());
    watch.advance(0);
  }

 private:
  struct Image {
    DeviceBuffer<char> samples;
    DeviceImage uploaded{};
    DeviceBuffer<char> mask_samples;
    DeviceImage mask{};
    Rect area;
    Conditioner conditioner;
    Planes planes{};
  };

  void await_uploads() {
    check(cudaEventRecord(uploaded_.get(), uploads_), "uploading");
    check(cudaStreamWaitEvent(stream_.get(), uploaded_.get()), "uploading");
  }

  /// Lists the batch's windows and cells where the Deformer puts their patterns, with their chips unmoved.
  [[nodiscard]] WindowBatch upload_stacked(const Batch& batch) {
    const Index count = std::ssize(batch.windows);
    const Index rows = batch.setup.window.rows;
    cells_.upload(stacked(batch.cells, rows).data(), count, uploads_);
    return {stacked_windows_.upload(stacked(batch.windows, rows).data(), count, uploads_),
            static_cast<int>(count), 1};
  }

  /// `placed` has the windows where `patterns` has their pixels.
  void search(const Batch& batch, const WindowBatch& windows, const WindowBatch& placed,
              const Plane<float>& patterns, const CellStore& store, const SearchMemory& memory, Search* out) {
    const Setup& setup = batch.setup;
    cudaStream_t stream = stream_.get();
    const auto over = [&](const Plane<float>& chips, int phase) {
      const CellBatch cells{cells_.data(), store, patterns, chips, setup.search, setup.largest_chip()};
      sum_boxes(cells, stream);
      if (setup.strategy.correlator == Correlator::fft) {
        fft_.correlate(cells, stream);
      } else {
        correlate_direct(cells, stream);
      }
      correlate_weighted(setup, placed, cells, memory, stream);
      search_windows(setup, windows, store, memory, phase, out, stream);
    };
    if (!batch.half_lags) return over(secondary_.planes.coarse, kWholeLags);
    for (int phase = 0; phase < kHalfPhases; ++phase)
      over(take_phase(secondary_.planes, phase, phase_, stream), phase);
  }

  const SweepInputs* inputs_ = nullptr;
  cudaStream_t uploads_ = nullptr;
  Event uploaded_;
  Image reference_;
  Image secondary_;
  DeviceBuffer<Window> windows_;
  DeviceBuffer<Window> stacked_windows_;
  DeviceBuffer<Gradient> gradients_;
  DeviceBuffer<SideStart> sides_;
  DeviceBuffer<Cell> cells_;
  Deformer deformer_;
  DeviceBuffer<float> phase_;
  FftCorrelator fft_;
  DeviceBuffer<char> results_;
  DeviceBuffer<float> window_scratch_;
  Stream stream_;  ///< It comes last, so that its work ends before the memory is freed.
};

// One block is read while another computes; a third covers the gaps between them. Further workers would cost
// more in allocations than they gain.
constexpr int kWorkers = 3;

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads) : device_(device), uploader_(device, threads) {
    const DeviceScope scope(device);
    free_bytes_ = start_job();
    load_early_kernels();
    uploads_ = make_stream();
    for (Worker& worker : workers_) worker.start(uploads_.get());
  }

  [[nodiscard]] BackendTraits traits(Size search) const override {
    // The costs were measured on Hopper. That of starting cuFFT is a round figure.
    const SearchCosts costs{
        .direct_cell_tile = {1, kDirectColumns},
        .direct_lag_tile = {kDirectLagRows, direct_lag_cols(static_cast<int>(2 * search.cols + 1))},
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
    return {costs, {1024, 8192}, bytes, kWorkers, true, 0, kRefineFloats * Index{sizeof(float)}};
  }

  [[nodiscard]] bool has_fft() const override { return dsp::cuda::cufft_available(); }

  int begin(const SweepInputs& inputs, int blocks) override {
    inputs_ = inputs;
    last_ = nullptr;
    return blocks;
  }

  void submit(int index, const Footprints& block) override {
    const DeviceScope scope(device_);
    Worker& worker = workers_.at(index);
    worker.load(inputs_, block, last_ == &worker ? nullptr : last_, uploader_);
    last_ = &worker;
  }

  void lend(int index, const Footprints& /*block*/, const std::function<void(Matcher&)>& work) override {
    const DeviceScope scope(device_);
    Worker& worker = workers_.at(index);
    worker.condition();
    work(worker);
  }

 private:
  int device_;
  Index free_bytes_ = 0;
  SweepInputs inputs_{};
  Uploader uploader_;
  std::array<Worker, kWorkers> workers_;
  const Worker* last_ = nullptr;  ///< The worker that loaded the latest block of this sweep, or null.
  Stream uploads_;                ///< It comes last, so that its copies end before the memory is freed.
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<cuda::CudaBackend>(device, threads);
}

}  // namespace subpix::offsets
