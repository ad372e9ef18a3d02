// Where the job meets a device: tiles go into slots, searches run on them, and findings come out.
#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "dsp/whitening.h"
#include "stitch/match/task.h"
#include "subpix/image.h"

namespace subpix::stitch {

/// What plain phase correlation of one pair gives, before any choice is made.
struct PhaseSums {
  std::vector<Peak<double>> peaks;
  /// The sums of each reading, which are zero for a reading that is not allowed.
  std::vector<OverlapSums<double>> overlaps;
};

/// Bins that are zero in theory hold rounding, whose phase differs between devices. It is about a fixed share
/// of the root of each image's energy.
template <class Real>
dsp::Whitening<Real> phase_whitening(const OverlapSums<double>& energy) {
  constexpr double kShare = 16 * std::numeric_limits<Real>::epsilon();
  return {false, static_cast<Real>(kShare * std::sqrt(energy.sum[OverlapSums<double>::aa])),
          static_cast<Real>(kShare * std::sqrt(energy.sum[OverlapSums<double>::bb]))};
}

/// Collects the peaks and their readings' sums, which `sums_of(reading, lag)` gives.
template <class Real, class SumsOf>
PhaseSums gather(const Task& task, const std::vector<Peak<Real>>& peaks, SumsOf sums_of) {
  PhaseSums sums;
  for (const Peak<Real>& peak : peaks) sums.peaks.push_back({peak.down, peak.across, peak.height});
  sums.overlaps.resize(peaks.size() * kReadingsPerPeak);
  for (int reading = 0; reading < std::ssize(sums.overlaps); ++reading) {
    if (Pixel lag; task.reading(peaks.data(), reading, lag)) sums.overlaps[reading] = sums_of(reading, lag);
  }
  return sums;
}

class Backend {
 public:
  virtual ~Backend() = default;

  struct Traits {
    Index batch_tiles;  ///< The number of tiles to load between two calls of submit().
    Index tile_bytes;   ///< The bytes that all slots together may hold when the user sets no limit.
  };
  [[nodiscard]] virtual Traits traits() const = 0;

  /// Prepares for `findings` tasks on tiles in `slots` slots. Returns the device's copy of `pattern`.
  virtual const float* begin(int slots, Index findings, std::span<const float> pattern) = 0;

  /// Puts a tile in a slot, once the tasks submitted so far are done with it. A tile that is in the device's
  /// memory already is used where it lies, and must last until finish(). Calls for different slots overlap.
  [[nodiscard]] virtual TileView load(int slot, const ImageSource& tile) = 0;

  /// Starts the tasks, which it may reorder.
  virtual void submit(std::span<Task> tasks) = 0;

  /// Waits for every task, and writes each one's finding at its index.
  virtual void finish(std::span<Finding> findings) = 0;

  /// Frees the scratch that searches keep in the host's memory, so that other work there can have its share.
  virtual void free_host_scratch() {}

  /// Runs plain phase correlation on one task's tiles. `scored` is how the pixels are treated before the
  /// readings are scored.
  [[nodiscard]] virtual PhaseSums correlate(const Task& task, Treatment scored, bool in_double) = 0;
};

/// `memory` is the bytes of scratch to aim for, or 0 for no limit. The current arena's threads share the
/// work.
[[nodiscard]] std::unique_ptr<Backend> cpu_backend(Index memory);
[[nodiscard]] std::unique_ptr<Backend> cuda_backend(int device, int threads, Index memory);

/// Whether the GPU back end has the FFT library that it needs.
[[nodiscard]] bool cuda_has_fft();

}  // namespace subpix::stitch
