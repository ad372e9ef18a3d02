// Passes one plane's blocks to the sink, and builds the smaller levels from them on the way.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <mutex>
#include <vector>

#include "mosaic/schedule.h"
#include "subpix/mosaic.h"

namespace subpix::mosaic {

/// The pixels of its level that a block holds.
[[nodiscard]] Rect block_area(const MosaicShape& shape, Index level, Pixel cell);

class Pyramid {
 public:
  Pyramid(const MosaicShape& shape, Index plane, MosaicSink& sink)
      : shape_(shape), plane_(plane), sink_(sink) {}

  /// Writes a block, and any above it that it completes. Threads may call this at once.
  void add(Pixel cell, const void* pixels, Index level = 0);

  /// Does what the sink left to do in order, for a full-size block and for those above it of which it is the
  /// last part. Call it along the Z curve, after add().
  void finish(Pixel cell, Index first_level = 0);

  /// Takes the blocks that the sink holds from an earlier run, in place of the first steps. Returns the
  /// number of steps that they replace.
  Index restore(std::span<const Step> steps);

 private:
  /// A block that has been begun and not yet finished.
  struct Node {
    std::vector<std::byte> pixels;  ///< The pixels, which are held only while the block is being filled.
    Index quarters = 0;             ///< The number of quarters filled so far.
    MosaicSink::InOrder rest;
  };

  /// The blocks of `level` that make one of the level above.
  [[nodiscard]] Rect quarters(Index level, Pixel above) const;

  const MosaicShape& shape_;
  Index plane_;
  MosaicSink& sink_;
  std::mutex mutex_;
  std::map<std::array<Index, 3>, Node> nodes_;  ///< The keys are the level, the row and the column.
};

}  // namespace subpix::mosaic
