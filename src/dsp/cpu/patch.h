// A small piece of an image, copied with a pedestal removed so that sums of its products keep their
// precision.
#pragma once

#include "core/buffer.h"
#include "core/plane.h"
#include "core/rect.h"

namespace subpix::dsp::cpu {

/// This many rows of zeros lie below a patch's capacity, for kernels that work on several lags at once.
inline constexpr Index kSpareRows = 6;

/// A pitch, in elements, that leaves two vectors spare after each row. An odd number of cache lines to a row
/// spreads a column over all of the cache's sets.
constexpr Index pitch_for(Index cols) {
  return ((ceil_div(cols, kMaxLanes) + 2) | 1) * kMaxLanes;
}

/// Everything outside size() is zero, to two vectors beyond the capacity's columns, so kernels need no tails.
class Patch {
 public:
  Patch() = default;
  explicit Patch(Size capacity);

  enum class Gaps : unsigned char { keep, zero };

  /// Copies `area`, and subtracts `pedestal` from it. It reads up to a vector beyond the end of each row.
  void assign(const Plane<float>& plane, const Rect& area, float pedestal, Gaps gaps);

  /// Takes this size and capacity, for a caller that then writes every sample of it.
  void reshape(Size size);

  [[nodiscard]] float* row(Index y) const { return data_.data() + y * pitch_; }
  [[nodiscard]] Index pitch() const { return pitch_; }
  [[nodiscard]] Size size() const { return size_; }

 private:
  Index pitch_ = 0;
  Size size_;
  Buffer<float> data_;
};

struct Moments {
  float sum = 0;
  float squares = 0;
};

[[nodiscard]] Moments moments(const Patch& patch);

struct Mean {
  float value = 0;  ///< The mean of the samples present, which is exact if they are all equal.
  Index count = 0;
};

[[nodiscard]] Mean mean(const Plane<float>& plane, const Rect& area);

}  // namespace subpix::dsp::cpu
