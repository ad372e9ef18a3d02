#include "mosaic/memory_shares.h"

#include <algorithm>
#include <limits>

#include "core/rect.h"
#include "core/samples.h"
#include "mosaic/canvas.h"
#include "subpix/memory.h"

namespace subpix::mosaic {
namespace {

constexpr Index kMiB = Index{1} << 20;

// The threads and the cache may each take this much. It holds the tiles along the Z curve's
// open edge in a scan of 2,500 tiles of 3 MB.
constexpr Index kUsualShare = 320 * kMiB;
// Large tiles get more, up to a point: one that is not kept is decoded again for each block.
constexpr Index kFewestTiles = 16;
constexpr Index kLargestCache = 4096 * kMiB;

// Each thread has spare slots, so that one slow block, which the others may not pass, seldom idles it.
constexpr int kSlotsPerThread = 2;

/// The bytes of the schedule, the sink's index, the profiles, and two of the pyramid's blocks at each level.
Index shared_bytes(const Inputs& inputs) {
  constexpr Index kBytesPerStep = 96;
  constexpr Index kBytesPerTile = 256;
  const MosaicShape& shape = inputs.shape;
  Index bytes = shape.blocks(0).area() * kBytesPerStep + 2 * std::ssize(shape.levels) * shape.block_bytes();
  for (const Placement& placement : inputs.placements) {
    const Index uses = tiles_under(placement.area, {shape.block, shape.block}).area();
    bytes += kBytesPerTile + 2 * uses * Index{sizeof(TileUse)};
  }
  if (!inputs.options.flat.empty() || !inputs.options.dark.empty())
    bytes += 2 * shape.samples * inputs.placements.front().area.area() * Index{sizeof(float)};
  return bytes;
}

/// The bytes that each thread needs: a canvas; a block, and two copies and a compressor in the sink; and for
/// each slot an encoded block and its share of the pyramid.
Index thread_bytes(const Inputs& inputs) {
  constexpr Index kCompressorBytes = Index{256} << 10;
  return (is_double(inputs.shape.type) ? Canvas<double>::bytes(inputs) : Canvas<float>::bytes(inputs)) +
         kCompressorBytes + (3 + 2 * kSlotsPerThread) * inputs.shape.block_bytes();
}

}  // namespace

MemoryShares divide_memory(const Inputs& inputs, const Execution& execution) {
  const Index each = thread_bytes(inputs);
  const auto threads_within = [&](Index bytes) {
    return static_cast<int>(std::clamp<Index>(bytes / each, 1, execution.threads));
  };
  Index largest = 0;
  for (Index tile = 0; tile < std::ssize(inputs.placements); ++tile)
    largest = std::max(largest, inputs.tile_bytes(tile));
  const Index cache = std::clamp(kFewestTiles * largest, kUsualShare, kLargestCache);

  const Index shared = shared_bytes(inputs);
  const Index spare = execution.memory > 0 ? execution.memory - shared : std::numeric_limits<Index>::max();
  if (spare < each) throw TooLittleMemory("this mosaic", shared + each, execution.memory);
  const int threads = threads_within(std::min(spare / 2, kUsualShare));
  return {threads, kSlotsPerThread * threads, std::min(cache, spare - threads * each)};
}

}  // namespace subpix::mosaic
