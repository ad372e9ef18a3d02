// Part of an image in single precision, as the CPU kernels take it.
#pragma once

#include <cstdint>
#include <vector>

#include "core/buffer.h"
#include "core/plane.h"
#include "dsp/carrier.h"
#include "dsp/fill.h"
#include "subpix/image.h"

namespace subpix::dsp::cpu {

/// Real and imaginary parts lie in separate planes, and missing samples are NaN in both. Kernels may read a
/// vector beyond the end of any row.
class Tile {
 public:
  void load(const ImageSource& source, const Rect& area);

  /// The carrier over `support`, which lies within the tile and is at most a carrier cell. Call this before
  /// erase_fill().
  [[nodiscard]] Carrier carrier(const Rect& support) const;

  /// Marks fill as missing. A run is judged by its part within the tile.
  void erase_fill(const FillRule& rule);

  [[nodiscard]] bool complex() const { return imag_.data != nullptr; }
  [[nodiscard]] const Plane<float>& real() const { return real_; }
  [[nodiscard]] const Plane<float>& imag() const { return imag_; }

 private:
  Plane<float> real_;
  Plane<float> imag_;
  Buffer<float> samples_;
  Buffer<std::uint8_t> encoded_;
  std::vector<std::uint8_t> fill_;
};

}  // namespace subpix::dsp::cpu
