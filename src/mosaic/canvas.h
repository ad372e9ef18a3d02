// Composes one channel of one block.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/plane.h"
#include "mosaic/inputs.h"
#include "mosaic/padding.h"
#include "mosaic/shading.h"

namespace subpix::mosaic {

/// The weight of each pixel along a tile's side, for each length of side. A pixel's weight in a blend is the
/// product of its row's and its column's.
using Ramps = std::map<Index, std::vector<double>>;
[[nodiscard]] Ramps make_ramps(const Inputs& inputs);

/// A tile's padding, which is missing, and the fringe beside it. A correction may have mixed the fringe with
/// the padding, so in a blend it yields to any other tile.
struct Rim {
  static constexpr int kFringe = 3;  ///< The width of the fringe, in pixels.

  explicit Rim(Padding found) : padding(std::move(found)), with_fringe(padding.widened(kFringe)) {}

  Padding padding;
  Padding with_fringe;
};

/// The buffers in which one thread composes blocks. `Real` is double for float64 tiles, and otherwise float.
template <class Real>
class Canvas {
 public:
  Canvas(const Inputs& inputs, const Ramps& ramps);

  /// The most bytes that one canvas holds.
  [[nodiscard]] static Index bytes(const Inputs& inputs);

  /// Starts on the block that covers `area` of the mosaic.
  void clear(const Rect& area);
  /// Blends a tile into the block. `rim` is null unless the tile is padded.
  void add(const ImageSource& tile, const Placement& placement, const Shading& shading, const Rim* rim);
  /// Fills one of a block's interleaved samples.
  void store(void* block) const;

 private:
  /// The kernel on one axis, for one tile.
  struct Taps {
    Taps(const Kernel& kernel, double fraction);

    Index first = 0;            ///< The first tap, counted from the nearest pixel.
    Index extra = 0;            ///< The number of taps, less one.
    std::vector<Real> weights;  ///< The taps' weights. There are none at a whole-pixel position.
  };

  /// Writes the padding's value in `part` of a tile, wherever the block has no data so far. `block` is the
  /// block's area in the tile's pixels.
  void keep_padding(const Padding& padding, const Shading& shading, Size tile, const Rect& part,
                    const Rect& block);

  /// Reads and corrects `area`, in the tile's own pixels, repeating the first and last column as far as is
  /// needed. This and shift_across() give only the rows that lie within the tile.
  Plane<Real> read(const ImageSource& tile, const Rect& area, const Shading& shading, const Rim* rim);
  Plane<Real> shift_across(const Plane<Real>& in, const Taps& taps);
  /// Shifts one row down, repeating the first and last row as far as is needed.
  const Real* shift_down(const Plane<Real>& in, const Taps& taps, Index row);

  const Inputs& inputs_;
  const Ramps& ramps_;
  Rect area_;
  Index pitch_;
  Buffer<Real> mean_;
  Buffer<Real> weight_;
  Buffer<Real> read_;
  Buffer<Real> shifted_;
  Buffer<Real> line_;
  Buffer<Real> column_weights_;
  Buffer<std::uint8_t> encoded_;
};

}  // namespace subpix::mosaic
