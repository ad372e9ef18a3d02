// Matches one block at a time on one stream.
#pragma once

#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

/// Its GPU must be current in every call.
class Worker final : public Matcher {
 public:
  /// All workers upload on one stream. The copy engine keeps to a stream while it has work, so on the
  /// worker's own stream a list of windows would wait for the whole of the next block.
  void start(cudaStream_t uploads) {
    uploads_ = uploads;
    stream_ = subpix::cuda::make_stream();
    uploaded_ = subpix::cuda::make_event();
  }

  /// Only uploads, so that the next block is read while this one computes. `before` is the worker that loaded
  /// the sweep's last block, if another did; rows that the two share are not read again.
  void load(const SweepInputs& inputs, const Footprints& block, const Worker* before,
            subpix::cuda::Uploader& uploader);

  /// Queues the planes, which are then made while the host lists the first batch.
  void condition();

  void match(const Batch& batch, std::span<Outcome> out, Watch& watch) override;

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

  void await_uploads();
  /// Lists the batch's windows and cells where the Deformer puts their patterns, with their chips unmoved.
  [[nodiscard]] WindowBatch upload_stacked(const Batch& batch);
  /// `placed` has the windows where `patterns` has their pixels.
  void search(const Batch& batch, const WindowBatch& windows, const WindowBatch& placed,
              const Plane<float>& patterns, const CellStore& store, const SearchMemory& memory, Search* out);

  const SweepInputs* inputs_ = nullptr;
  cudaStream_t uploads_ = nullptr;
  subpix::cuda::Event uploaded_;
  Image reference_;
  Image secondary_;
  DeviceBuffer<Window> windows_;
  DeviceBuffer<Window> stacked_windows_;
  DeviceBuffer<Gradient> gradients_;
  DeviceBuffer<Cell> cells_;
  Deformer deformer_;
  DeviceBuffer<float> phase_;
  FftCorrelator fft_;
  DeviceBuffer<char> results_;
  DeviceBuffer<float> coherent_scratch_;
  subpix::cuda::Stream stream_;  ///< It comes last, so that its work ends before the memory is freed.
};

}  // namespace subpix::offsets::cuda
