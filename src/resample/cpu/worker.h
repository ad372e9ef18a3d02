// Resamples one block of the output on one thread.
#pragma once

#include <cstdint>
#include <vector>

#include "core/buffer.h"
#include "resample/backend.h"
#include "resample/cpu/rows.h"

namespace subpix::resample::cpu {

/// The largest block. Taller ones would read less margin, but leave the cache.
inline constexpr Size kBlock{64, kMaxRun};

template <class Real>
class Worker {
 public:
  /// Fills the block, and returns how many of its pixels are missing.
  Index resample(const Setup& setup, const Rect& block, const Target& out);

 private:
  template <class Number>
  void place_axis(const Axis& axis, bool is_down, const ImageSource* offsets, Places<Real> out);
  [[nodiscard]] Index fill(const Rect& area, const Target& out);
  void load(const Rect& taps, Run<Real>& run);
  [[nodiscard]] Index index(Index row, Index col) const {
    return (row - block_.row) * block_.cols + col - block_.col;
  }

  const Setup* setup_ = nullptr;
  Rect block_;
  Places<Real> down_{};
  Places<Real> across_{};
  Buffer<int> pixels_;
  Buffer<Real> fractions_;
  Buffer<Real> samples_;
  Buffer<float> narrow_;
  Buffer<double> wide_;
  Buffer<std::uint8_t> encoded_;
  std::vector<Axis::Bracket> brackets_;
};

}  // namespace subpix::resample::cpu
