// Assembles tiles at known positions into a mosaic and its pyramid, on the CPU. See docs/mosaics.md.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "subpix/execution.h"
#include "subpix/kernel.h"
#include "subpix/scan.h"

namespace subpix {

/// What a pixel becomes where tiles overlap.
enum class Blend : std::uint8_t {
  overlay,  ///< The last tile's pixel.
  /// The plain mean of the tiles' pixels.
  average,
  linear,  ///< A mean that favours each tile's middle, and so hides the seams.
};

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(Blend blend);

/// Flat or dark fields, as real images of the tiles' size. There may be none, one for all channels, or one
/// for each.
using Profiles = std::vector<std::shared_ptr<const ImageSource>>;

/// Whether a flat was taken for a ratio or for a raw exposure. See MosaicOptions::flat.
enum class FlatKind : std::uint8_t { ratio, raw };

/// SampleType has no 32-bit integers, so they travel as float64, which holds each of them exactly.
enum class WideIntegers : std::uint8_t { none, uint32, int32 };

struct MosaicOptions {
  /// By default the blend is linear. With `whole_pixels` it is overlay, so that values stay untouched.
  std::optional<Blend> blend{};
  /// A linear blend weighs a pixel by the product of its distances to the tile's nearer edge on each axis, to
  /// this power. The power is from 0 to 10, and a higher one makes the transition shorter.
  double alpha = 1.5;
  /// Whether to round the positions instead of interpolating.
  bool whole_pixels = false;
  /// Longer kernels keep more fine detail, but ring further around hot pixels and sharp spots.
  KernelOptions kernel{KernelType::bicubic};
  /// Each tile becomes (tile - dark) / flat. A flat whose mean is not from 0.5 to 2 is taken for a raw
  /// exposure: the dark is subtracted from it, and the rest is scaled to a mean of 1.
  Profiles flat{};
  Profiles dark{};
  /// The side of a block, in pixels: a multiple of 16, up to 4096.
  Index block = 512;
  /// Whether to add levels, each half the size of the last, until one fits in a block.
  bool pyramid = true;
  /// The integer type that float64 tiles stand for, if any. The mosaic's values are then rounded to such
  /// integers, and files store them so.
  WideIntegers integers = WideIntegers::none;
  /// Whether values name objects, so that a mean of two is meaningless. This implies `whole_pixels`, zeros
  /// are never taken for padding, and each level picks one pixel of every four.
  bool labels = false;
};

/// How a mosaic is cut up.
struct MosaicShape {
  std::vector<Size> levels;  ///< The size of each level, the full size first. Halving rounds up.
  SampleType type = SampleType::uint8;
  Index planes = 1;
  Index samples = 1;                           ///< The channels that a plane interleaves: 1, or 3 for colour.
  Index block = 0;                             ///< The side of a block, in pixels.
  WideIntegers integers = WideIntegers::none;  ///< This and `labels` mean what they do in MosaicOptions.
  bool labels = false;

  [[nodiscard]] Size size() const { return levels.front(); }
  [[nodiscard]] Index channels() const { return planes * samples; }
  [[nodiscard]] Index block_bytes() const { return block * block * samples * sample_bytes(type); }
  /// The rows and columns of blocks in a level.
  [[nodiscard]] Size blocks(Index level) const {
    return {(levels[level].rows + block - 1) / block, (levels[level].cols + block - 1) / block};
  }
};

struct MosaicBlock {
  Index plane = 0;
  Index level = 0;
  Pixel cell;  ///< The block's row and column among the level's blocks.
  /// A whole block, packed, with zeros beyond the level's edges.
  const void* pixels = nullptr;
};

/// Receives a mosaic as it is assembled.
class MosaicSink {
 public:
  /// What remains to be done with a block once its pixels are gone, if anything. These are called one at a
  /// time, in an order that depends only on the shape.
  using InOrder = std::function<void()>;

  virtual ~MosaicSink() = default;

  /// Whether three channels should come interleaved, as one plane.
  [[nodiscard]] virtual bool wants_colour() const { return false; }
  virtual void begin(const MosaicShape& shape) = 0;
  /// Takes a block. It is called once for each block, from several threads at once.
  [[nodiscard]] virtual InOrder write(const MosaicBlock& block) = 0;
  virtual void end() {}

  /// Whether an earlier run left this block, which is then not written again. The blocks left must be the
  /// first in the order of InOrder. This is asked only after begin().
  [[nodiscard]] virtual bool holds(Index /*plane*/, Index /*level*/, Pixel /*cell*/) const { return false; }
  /// Gives back a block for which holds() is true.
  virtual void read(Index /*plane*/, Index /*level*/, Pixel /*cell*/, void* /*pixels*/) const {}
};

struct MosaicSummary {
  MosaicShape shape;
  Blend blend = Blend::linear;
  std::vector<FlatKind> flats;  ///< What each of the options' flats was taken for.
  /// How often a tile was opened, on average for each tile and channel. Too little memory raises it above 1.
  double reads_per_tile = 0;
  /// The number of tiles whose rim of zeros was left out, in the plane that has most.
  Index padded_tiles = 0;
  int threads = 0;
  double seconds = 0;
};

/// Assembles one scan's tiles at any positions. The results do not depend on the threads, the memory limit or
/// the block size. Even with no limit, the buffers do not grow with the mosaic.
class MosaicPlan {
 public:
  /// `channels` must all give the same real sample type, which the mosaic keeps. Checks all that can be
  /// checked without positions, opening the first tile to do so, and throws InputError.
  MosaicPlan(std::span<const Tile> tiles, std::vector<TileReader> channels, MosaicOptions options = {},
             const Execution& execution = {});

  /// `positions` are those of each tile's top-left pixel, and not negative. Pixels where no tile has data
  /// are 0. A rim of zeros around a tile that holds no other zeros is no data.
  MosaicSummary run(std::span<const Point> positions, MosaicSink& sink, const Progress& progress = {}) const;

 private:
  std::vector<Size> sizes_;
  std::vector<TileReader> channels_;
  MosaicOptions options_;
  Execution execution_;
  Kernel kernel_;
  std::vector<FlatKind> flats_;
  SampleType type_ = SampleType::uint8;
};

}  // namespace subpix
