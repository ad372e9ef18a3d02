#include "offsets/cuda/slot.h"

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

void Slot::load(const Job& job, const Footprints& block, const Slot* before,
                subpix::cuda::Uploader& uploader) {
  job_ = &job;
  // Since every load waits for the last, none overwrites rows that another has yet to copy.
  if (before != nullptr)
    subpix::cuda::check(cudaStreamWaitEvent(stream_.get(), before->loaded_.get()), "uploading");
  const auto fetch = [&](const Input& input, const Footprint& footprint, Image Slot::*which) {
    Image& image = this->*which;
    image.uploaded = uploader.fetch(*input.source, footprint.input, image.samples, stream_.get(),
                                    before != nullptr ? (before->*which).uploaded : DeviceImage{});
    image.area = footprint.planes;
    image.planes.reset();
  };
  tbb::parallel_invoke([&] { fetch(job.reference, block.reference, &Slot::reference_); },
                       [&] { fetch(job.secondary, block.secondary, &Slot::secondary_); });
  subpix::cuda::check(cudaEventRecord(loaded_.get(), stream_.get()), "uploading");
}

WindowBatch Slot::upload_stacked(const Batch& batch) {
  const Index count = std::ssize(batch.windows);
  const Index rows = batch.setup.window.rows;
  cells_.upload(stacked(batch.cells, rows).data(), count, stream_.get());
  return {stacked_windows_.upload(stacked(batch.windows, rows).data(), count, stream_.get()),
          static_cast<int>(count), 1};
}

void Slot::search(const Batch& batch, const WindowBatch& windows, const Plane<float>& patterns) {
  const Setup& setup = batch.setup;
  cudaStream_t stream = stream_.get();
  const Size count = setup.strategy.cells(batch.shape);
  const Index floats = round_up(setup.lags().area(), 8);  // whole 32-byte sectors
  float* surfaces = scratch_.reserve(
      std::max((3 * count.area() + windows.count()) * floats, windows.count() * Refiner::kScratchFloats));
  const CellStore store{levels_.reserve(count.area()), surfaces, floats, static_cast<int>(count.rows),
                        static_cast<int>(count.cols)};
  const auto over = [&](const Plane<float>& chips, int phase) {
    const CellBatch cells{cells_.data(), store, patterns, chips, setup.search, setup.largest_chip()};
    sum_boxes(cells, stream);
    if (setup.strategy.correlator == Correlator::fft) {
      fft_.correlate(cells, stream);
    } else {
      correlate_direct(cells, stream);
    }
    search_windows(setup, windows, store, surfaces + 3 * count.area() * floats, phase,
                   searches_.reserve(windows.count()), stream);
  };
  if (!batch.half_lags) return over(secondary_.planes->coarse, kWholeLags);
  for (int phase = 0; phase < kHalfPhases; ++phase)
    over(take_phase(*secondary_.planes, phase, phase_, stream), phase);
}

void Slot::match(const Batch& batch, std::span<Outcome> out, Watch& watch) {
  const Setup& setup = batch.setup;
  cudaStream_t stream = stream_.get();
  const Index count = std::ssize(batch.windows);
  const bool deformed = !batch.gradients.empty();
  // Before any kernel: a copy from pageable memory may wait for the work ahead of it.
  const WindowBatch windows{windows_.upload(batch.windows.data(), count, stream),
                            static_cast<int>(batch.shape.rows), static_cast<int>(batch.shape.cols),
                            deformed ? gradients_.upload(batch.gradients.data(), count, stream) : nullptr};
  if (!deformed) cells_.upload(batch.cells.data(), std::ssize(batch.cells), stream);
  const WindowBatch placed = deformed ? upload_stacked(batch) : windows;

  const auto condition = [&](const Input& input, Image& image) {
    if (!image.planes)
      image.planes = image.conditioner.run(input, image.uploaded, image.area, job_->filter, stream);
  };
  condition(job_->reference, reference_);
  condition(job_->secondary, secondary_);
  const Planes patterns = deformed
                              ? deformer_.run(job_->deform, batch, windows, reference_.planes->fine, stream)
                              : *reference_.planes;

  search(batch, placed, patterns.coarse);
  refiner_.run(setup, placed, searches_.data(), patterns.fine, secondary_.planes->fine, scratch_.data(),
               evidence_.reserve(count), stream);
  if (setup.coherent) {
    correlate_coherently(job_->coherent, batch, windows,
                         {reference_.uploaded, secondary_.uploaded, secondary_.conditioner.carriers(),
                          searches_.data(), evidence_.data()},
                         coherent_scratch_, coherent_.reserve(count), stream);
  }
  conclude_windows(setup, windows, searches_.data(), evidence_.data(), coherent_.data(),
                   outcomes_.reserve(count), stream);
  subpix::cuda::download(outcomes_.data(), count, out.data(), stream);
  watch.advance(0);
}

}  // namespace subpix::offsets::cuda
