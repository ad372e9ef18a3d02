#include "offsets/cuda/worker.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>

namespace subpix::offsets::cuda {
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

}  // namespace

void Worker::load(const SweepInputs& inputs, const Footprints& block, const Worker* before,
                  subpix::cuda::Uploader& uploader) {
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

void Worker::await_uploads() {
  subpix::cuda::check(cudaEventRecord(uploaded_.get(), uploads_), "uploading");
  subpix::cuda::check(cudaStreamWaitEvent(stream_.get(), uploaded_.get()), "uploading");
}

void Worker::condition() {
  const auto run = [&](const Input& input, Image& image) {
    image.planes =
        image.conditioner.run(input, image.uploaded, image.mask, image.area, inputs_->filter, stream_.get());
  };
  run(inputs_->reference, reference_);
  run(inputs_->secondary, secondary_);
}

WindowBatch Worker::upload_stacked(const Batch& batch) {
  const Index count = std::ssize(batch.windows);
  const Index rows = batch.setup.window.rows;
  cells_.upload(stacked(batch.cells, rows).data(), count, uploads_);
  return {stacked_windows_.upload(stacked(batch.windows, rows).data(), count, uploads_),
          static_cast<int>(count), 1};
}

void Worker::search(const Batch& batch, const WindowBatch& windows, const WindowBatch& placed,
                    const Plane<float>& patterns, const CellStore& store, const SearchMemory& memory,
                    Search* out) {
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

void Worker::match(const Batch& batch, std::span<Outcome> out, Watch& watch) {
  const Setup& setup = batch.setup;
  cudaStream_t stream = stream_.get();
  const Index count = std::ssize(batch.windows);
  const bool deformed = !batch.gradients.empty();
  const WindowBatch windows{windows_.upload(batch.windows.data(), count, uploads_),
                            static_cast<int>(batch.shape.rows), static_cast<int>(batch.shape.cols),
                            deformed ? gradients_.upload(batch.gradients.data(), count, uploads_) : nullptr};
  if (!deformed) cells_.upload(batch.cells.data(), std::ssize(batch.cells), uploads_);
  const WindowBatch placed = deformed ? upload_stacked(batch) : windows;
  await_uploads();

  const Planes patterns = deformed ? deformer_.run(inputs_->deform, batch, windows, reference_.planes, stream)
                                   : reference_.planes;

  // The scratch holds the surfaces, and then the fine sums.
  const Size cells = setup.strategy.cells(batch.shape);
  const Index floats = round_up(setup.lags().area(), 8);  // A surface takes whole 32-byte sectors.
  const auto [levels, scratch, coverages, listed, searches, evidence, coherent, outcomes] =
      subpix::cuda::reserve_together<CellLevels, float, Coverage, int, Search, Evidence, Evidence, Outcome>(
          results_, {cells.area(), std::max((3 * cells.area() + count) * floats, count * kRefineFloats),
                     count, count + 1, count, count, setup.with.coherent ? count : 0, count});
  const CellStore store{levels, scratch, floats, static_cast<int>(cells.rows), static_cast<int>(cells.cols)};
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
        coherent_scratch_, coherent, stream);
  }
  conclude_windows(setup, windows, searches, evidence, coherent, outcomes, stream);
  subpix::cuda::download(outcomes, count, out.data(), stream);
  watch.advance(0);
}

}  // namespace subpix::offsets::cuda
