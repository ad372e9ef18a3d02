// Matches one block at a time on one stream.
#pragma once

#include <optional>

#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

/// Its GPU must be current in every call.
class Slot final : public Matcher {
 public:
  void start() {
    stream_ = subpix::cuda::make_stream();
    loaded_ = subpix::cuda::make_event();
  }

  /// Only uploads, so that the next block is read while this one computes. `before` is the slot that loaded
  /// the job's last block, if another did; rows that the two share are not read again.
  void load(const Job& job, const Footprints& block, const Slot* before, subpix::cuda::Uploader& uploader);

  void match(const Batch& batch, std::span<Outcome> out, Watch& watch) override;

 private:
  struct Image {
    DeviceBuffer<char> samples;
    DeviceImage uploaded{};
    Rect area;
    Conditioner conditioner;
    std::optional<Planes> planes;  ///< Set by the block's first batch.
  };

  /// Lists the batch's windows and cells where the Deformer puts their patterns, with their chips unmoved.
  [[nodiscard]] WindowBatch upload_stacked(const Batch& batch);
  void search(const Batch& batch, const WindowBatch& windows, const Plane<float>& patterns);

  const Job* job_ = nullptr;
  subpix::cuda::Event loaded_;
  Image reference_;
  Image secondary_;
  DeviceBuffer<Window> windows_;
  DeviceBuffer<Window> stacked_windows_;
  DeviceBuffer<Gradient> gradients_;
  DeviceBuffer<Cell> cells_;
  Deformer deformer_;
  DeviceBuffer<float> phase_;
  DeviceBuffer<CellLevels> levels_;
  DeviceBuffer<float> scratch_;  ///< The surfaces, and then the fine sums.
  FftCorrelator fft_;
  DeviceBuffer<Search> searches_;
  Refiner refiner_;
  DeviceBuffer<Evidence> evidence_;
  DeviceBuffer<Evidence> coherent_;
  DeviceBuffer<float> coherent_scratch_;
  DeviceBuffer<Outcome> outcomes_;
  subpix::cuda::Stream stream_;  ///< Last, so that its work ends before the memory goes.
};

}  // namespace subpix::offsets::cuda
