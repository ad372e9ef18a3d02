// Where the job meets a device: strips of whole output rows.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/watch.h"
#include "resample/setup.h"
#include "subpix/memory.h"

namespace subpix::resample {

/// Part of the output, in rows that are `row_bytes` apart.
struct Target {
  std::byte* data;
  Index row_bytes;
  Memory memory;

  [[nodiscard]] Target from(Index row, Index col, SampleType type) const {
    return {data + row * row_bytes + col * sample_bytes(type), row_bytes, memory};
  }
};

class Backend {
 public:
  virtual ~Backend() = default;

  struct Layout {
    Index strip_rows;
    int slots;  ///< The number of strips that may be under way at once.
  };

  /// Prepares for a run. `memory` is in bytes; 0 sets no limit. Throws OptionError if it cannot hold one row.
  virtual Layout begin(const Setup& setup, Index memory) = 0;

  /// Host memory for a slot's strip, packed.
  [[nodiscard]] virtual std::byte* staging(int slot) = 0;

  /// Fills `out`, counts its pixels, and returns how many are missing. Calls for different slots overlap.
  virtual Index compute(int slot, const Rect& strip, const Target& out, Watch& watch) = 0;
};

/// The number of rows of `row_bytes` that fit in `memory`, at most `wanted`. Throws OptionError if none does.
[[nodiscard]] inline Index rows_within(Index memory, Index row_bytes, Index wanted) {
  if (memory == 0) return wanted;
  if (memory >= row_bytes) return std::min(memory / row_bytes, wanted);
  throw TooLittleMemory("one row of this image", row_bytes, memory);
}

[[nodiscard]] std::unique_ptr<Backend> cpu_backend(int threads);
[[nodiscard]] std::unique_ptr<Backend> cuda_backend(int device, int threads);

/// The carriers of an aligned image on the GPU, row by row, in columns of cells that are `stride` apart.
[[nodiscard]] std::vector<dsp::Carrier> carriers_on_device(const ImageView& image, const Rect& cells,
                                                           int stride);

}  // namespace subpix::resample
