// Reads part of an image, and takes out of it what must not be matched.
#pragma once

#include <cstdint>
#include <vector>

#include "dsp/cpu/tile.h"
#include "offsets/backend.h"
#include "offsets/cpu/kernels.h"

namespace subpix::offsets::cpu {

/// The calls come in this order, and each result lasts until the next load().
class Cleaner {
 public:
  /// Reads and decodes the area, and changes no sample.
  const dsp::cpu::Tile& load(const Input& input, const Rect& area) {
    tile_.load(*input.source, area);
    return tile_;
  }

  /// The samples after the input's prefilters. Fill and masked pixels are NaN, like missing ones.
  [[nodiscard]] Samples clean(const Input& input);

  /// Bridges the gaps of real samples, and makes those of complex ones zero.
  void bridge(const Samples& samples);

  /// Writes NaN over the pixels of `area` that were missing before bridge().
  void restore_gaps(const Plane<float>& plane, const Rect& area) const;

 private:
  dsp::cpu::Tile tile_;
  dsp::cpu::Tile mask_;
  Buffer<float> scratch_;
  std::vector<std::uint8_t> gaps_;  ///< See Bridge::rounds. It is empty if there are none.
};

}  // namespace subpix::offsets::cpu
