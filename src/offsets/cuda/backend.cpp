#include "offsets/backend.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <deque>

#include "offsets/cuda/kept_rows.h"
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

/// The pixels around some bins on which their values depend.
Index binning_margin(const Input& input, Index factor) {
  return factor / 2 + input.prefilters.margin() + 2 * input.fill.run + dsp::kCliffSamples;
}

/// Brings parts of a run's images to the GPU.
struct Supply {
  int device;
  Uploader uploader;
  KeptRows reference{};
  KeptRows secondary{};
  KeptRows mask{};

  /// See Uploader::fetch(). It takes `area` from the kept rows if it can.
  [[nodiscard]] DeviceImage fetch(KeptRows& kept, const ImageSource& source, const Rect& area,
                                  DeviceBuffer<char>& memory, cudaStream_t stream,
                                  const DeviceImage& before = {}) {
    const DeviceScope scope(device);
    const std::optional<DeviceImage> held = kept.fetch(source, area, uploader, stream);
    return held ? *held : uploader.fetch(source, area, memory, stream, before);
  }
};

/// Matches one block at a time on one stream. Its GPU must be current in every call.
class Worker final : public Matcher {
 public:
  /// All workers upload on one stream. The copy engine keeps to a stream while it has work, so on the
  /// worker's own stream a list of windows would wait for the whole of the next block.
  Worker(cudaStream_t uploads, DeviceSlab& slab) : uploads_(uploads), slab_(&slab) {}

  /// Only uploads, so that the next block is read while this one computes. `before` is the worker that loaded
  /// the sweep's last block, if another did; rows that the two share are not read again.
  void load(const SweepInputs& inputs, const Footprints& block, const Worker* before, Supply& supply) {
    inputs_ = &inputs;
    const auto fetch = [&](const Input& input, const Footprint& footprint, Image Worker::*which,
                           KeptRows& kept) {
      Image& image = this->*which;
      image.uploaded = supply.fetch(kept, *input.source, footprint.input, image.samples, uploads_,
                                    before != nullptr ? (before->*which).uploaded : DeviceImage{});
      if (input.mask != nullptr)
        image.mask = supply.fetch(supply.mask, *input.mask, footprint.input, image.mask_samples, uploads_);
      image.area = footprint.planes;
    };
    tbb::parallel_invoke(
        [&] { fetch(inputs.reference, block.reference, &Worker::reference_, supply.reference); },
        [&] { fetch(inputs.secondary, block.secondary, &Worker::secondary_, supply.secondary); });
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
      correlate_coherently(setup, inputs_->coherent, windows,
                           {reference_.conditioner.samples(), secondary_.conditioner.samples(),
                            secondary_.conditioner.carriers(), searches, evidence},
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

  /// Fills these bins of `out`. See binned().
  void bin(const Input& input, Index factor, const Rect& bins, KeptRows& kept, Supply& supply, Binned& out) {
    const Index margin = binning_margin(input, factor);
    const Rect pixels{bins.row * factor, bins.col * factor, bins.rows * factor, bins.cols * factor};
    const Rect area = overlap(grown(pixels, margin, margin), whole(input.source->info().size));
    Image& image = reference_;
    image.uploaded = supply.fetch(kept, *input.source, area, image.samples, uploads_);
    if (input.mask != nullptr)
      image.mask = supply.fetch(supply.mask, *input.mask, area, image.mask_samples, uploads_);
    await_uploads();
    const auto [gaps, values] = reserve_together<std::uint8_t, float>(results_, {area.area(), bins.area()});
    bin_pixels(input, image.uploaded, image.mask, factor, bins, gaps, window_scratch_, values, stream_.get());
    const Index row_bytes = bins.cols * Index{sizeof(float)};
    check(cudaMemcpy2DAsync(&out.pixels[bins.row * out.size.cols + bins.col], out.size.cols * sizeof(float),
                            values, row_bytes, row_bytes, bins.rows, cudaMemcpyDeviceToHost, stream_.get()),
          "binning");
    check(cudaStreamSynchronize(stream_.get()), "binning");
  }

 private:
  struct Image {
    DeviceSlab* slab;
    DeviceBuffer<char> samples{slab};
    DeviceImage uploaded{};
    DeviceBuffer<char> mask_samples{slab};
    DeviceImage mask{};
    Rect area{};
    Conditioner conditioner{slab};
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
      correlate_weighted(setup, placed, cells, memory, window_scratch_, stream);
      search_windows(setup, windows, store, memory, phase, out, stream);
    };
    if (!batch.half_lags) return over(secondary_.planes.coarse, kWholeLags);
    for (int phase = 0; phase < kHalfPhases; ++phase)
      over(take_phase(secondary_.planes, phase, phase_, stream), phase);
  }

  const SweepInputs* inputs_ = nullptr;
  cudaStream_t uploads_;
  DeviceSlab* slab_;
  Event uploaded_ = make_event();
  Image reference_{slab_};
  Image secondary_{slab_};
  DeviceBuffer<Window> windows_{slab_};
  DeviceBuffer<Window> stacked_windows_{slab_};
  DeviceBuffer<Gradient> gradients_{slab_};
  DeviceBuffer<SideStart> sides_{slab_};
  DeviceBuffer<Cell> cells_{slab_};
  Deformer deformer_{slab_};
  DeviceBuffer<float> phase_{slab_};
  FftCorrelator fft_;
  DeviceBuffer<char> results_{slab_};
  DeviceBuffer<float> window_scratch_{slab_};
  Stream stream_ = make_stream();  ///< It comes last, so that its work ends before the memory is freed.
};

// One block is read while another computes. The others cover the gaps between them, and the kernels that have
// too few windows to fill the GPU.
constexpr int kWorkers = 4;

// A block holds whole rows of most scenes, which read fastest, and enough of them that margins are a tenth of
// the reading.
constexpr Size kBlockPixels{1024, 8192};

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads) : device_(device), supply_{device, {device, threads}} {
    const DeviceScope scope(device);
    free_bytes_ = start_job();
    load_early_kernels();
    uploads_ = make_stream();
    for (int k = 0; k < kWorkers; ++k) workers_.emplace_back(uploads_.get(), slab_);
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
    return {costs, kBlockPixels, block_bytes(), kWorkers, true, 0, kRefineFloats * Index{sizeof(float)}};
  }

  [[nodiscard]] bool has_fft() const override { return dsp::cuda::cufft_available(); }

  void keep(const RereadImages& images, Index memory) override {
    Index bytes = 0;
    for (const ImageSource* image : {images.reference, images.secondary, images.mask})
      bytes += KeptRows::bytes(image, images.rows);
    const bool fits = bytes <= free_bytes_ / 8 && (memory == 0 || bytes + kWorkers * block_bytes() <= memory);
    const Index rows = fits ? images.rows : 0;
    supply_.reference.keep(images.reference, rows);
    supply_.secondary.keep(images.secondary, rows);
    supply_.mask.keep(images.mask, rows);
    kept_ = images;
  }

  [[nodiscard]] Binned bin(const Input& input, Index factor, Index memory, Watch& watch) override {
    constexpr Index kBytesPerPixel =
        40;  // This covers the widest samples, a mask, and the filter for spikes.
    const DeviceScope scope(device_);
    const Size size = input.source->info().size;
    Binned out{{size.rows / factor, size.cols / factor}, {}};
    out.pixels.resize(out.size.area());
    const Index bytes = memory > 0 ? std::min(memory / kWorkers, block_bytes()) : block_bytes();
    const Index pixels = std::min(kBlockPixels.area(), bytes / kBytesPerPixel);
    // Whole rows read fastest, but a piece should be taller than its margins.
    const Index margins = 2 * binning_margin(input, factor);
    const Index cols =
        std::min(size.cols + margins, std::max<Index>(pixels / (2 * margins), margins + factor));
    const Size piece{std::max<Index>((pixels / cols - margins) / factor, 1), (cols - margins) / factor};
    KeptRows& kept = input.source == kept_.reference ? supply_.reference : supply_.secondary;
    for (Index row = 0; row < out.size.rows; row += piece.rows) {
      for (Index col = 0; col < out.size.cols; col += piece.cols) {
        const Rect bins = overlap({row, col, piece.rows, piece.cols}, whole(out.size));
        workers_.front().bin(input, factor, bins, kept, supply_, out);
        watch.advance(bins.area() * factor * factor);
      }
    }
    return out;
  }

  int begin(const SweepInputs& inputs, int blocks, Index spare_bytes) override {
    const DeviceScope scope(device_);
    if (spare_bytes <= free_bytes_ / 8) slab_.allocate(spare_bytes);
    inputs_ = inputs;
    last_ = nullptr;
    return blocks;
  }

  void submit(int index, const Footprints& block) override {
    const DeviceScope scope(device_);
    Worker& worker = workers_.at(index);
    worker.load(inputs_, block, last_ == &worker ? nullptr : last_, supply_);
    last_ = &worker;
  }

  void lend(int index, const Footprints& /*block*/, const std::function<void(Matcher&)>& work) override {
    const DeviceScope scope(device_);
    Worker& worker = workers_.at(index);
    worker.condition();
    work(worker);
  }

 private:
  /// Other programs may want the GPU's memory too, so the workers take at most a quarter of what is free. The
  /// kept rows and the slab may each take an eighth.
  [[nodiscard]] Index block_bytes() const { return std::min(Index{1} << 30, free_bytes_ / 4 / kWorkers); }

  int device_;
  Index free_bytes_ = 0;
  SweepInputs inputs_{};
  RereadImages kept_;
  Supply supply_;
  DeviceSlab slab_;
  std::deque<Worker> workers_;
  const Worker* last_ = nullptr;  ///< The worker that loaded the latest block of this sweep, or null.
  Stream uploads_;                ///< It comes last, so that its copies end before the memory is freed.
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<cuda::CudaBackend>(device, threads);
}

}  // namespace subpix::offsets
