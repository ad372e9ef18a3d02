// Measures coherence as an aligned image streams by.
#pragma once

#include <optional>
#include <vector>

#include "dsp/cpu/tile.h"
#include "subpix/coregister.h"

namespace subpix {

inline constexpr Index kCoherenceBox = 7;  ///< The side of a box, in pixels.

/// The coherence of the box in the tiles' first rows that begins `col` from their left. It is NaN if a sample
/// is missing, or either box is zero.
[[nodiscard]] double box_coherence(const dsp::cpu::Tile& first, const dsp::cpu::Tile& second, Index col);

class CoherenceMeter final : public ImageSink {
 public:
  /// Both images are complex. Before alignment, the secondary is moved only by `origin_shift`.
  CoherenceMeter(const ImageSource& reference, const ImageSource& secondary, Offset origin_shift,
                 ImageSink& next);

  void write(Index first_row, Index rows, const void* samples) override;
  [[nodiscard]] const ImageSource* kept() const override { return next_.kept(); }

  /// The mean over the boxes that are complete in all three images, or nothing if there are none.
  [[nodiscard]] std::optional<Coherence> result() const;

 private:
  void take_row(Index row, const void* samples);
  void measure_band(Index top);

  const ImageSource& reference_;
  const ImageSource& secondary_;
  Pixel shift_;
  ImageSink& next_;
  Index period_;  ///< Rows from one band of boxes to the next.
  std::vector<std::byte> band_;
  dsp::cpu::Tile tiles_[3];
  Coherence sums_;
  Index boxes_ = 0;
};

}  // namespace subpix
