// Shares an area of the output among the threads of the current arena.
#pragma once

#include <tbb/enumerable_thread_specific.h>

#include "resample/cpu/worker.h"

namespace subpix::resample::cpu {

class Blocks {
 public:
  /// The most bytes that a thread's buffers take for each pixel of its block.
  [[nodiscard]] static Index bytes_per_pixel(const Setup& setup);

  /// `out` is host memory, and begins at the area's corner. Returns how many pixels are missing.
  Index resample(const Setup& setup, const Rect& area, const Target& out, Watch& watch);

 private:
  tbb::enumerable_thread_specific<Worker<float>> single_;
  tbb::enumerable_thread_specific<Worker<double>> double_;
};

}  // namespace subpix::resample::cpu
