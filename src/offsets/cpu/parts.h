// The fine sums of a window's parts. Windows that overlap have parts in common, and mostly the same offset.
#pragma once

#include <vector>

#include "dsp/cpu/patch.h"
#include "offsets/refine/workspace.h"

namespace subpix::offsets::cpu {

class PartSummer {
 public:
  [[nodiscard]] static constexpr Index bytes() { return Index{sizeof(CachedPart)} << kCacheBits; }

  /// Forgets every part. Windows will come `step` pixels apart, from left to right.
  void begin(Size window, Index step);

  /// Sums each part of the requested window. `lasting` says that the patterns stay as they are until the next
  /// begin(). The sums do not depend on what is cached, and so they do not depend on how the grid was cut.
  void sum(const FineRequest& request, const Plane<float>& patterns, const Plane<float>& chips, bool lasting,
           PartSums (&out)[kParts]);

 private:
  /// The cache holds the parts of several rows of windows of the usual block, and yet fits the second-level
  /// cache.
  static constexpr int kCacheBits = 10;

  /// A part's sums about levels of its own, which suit any window.
  struct CachedPart {
    FineRequest own;  ///< Its window is the part, in half pixels.
    PartSums sums;
  };

  void sum_afresh(const FineRequest& request, const Rect& part, PartSums& out);
  [[nodiscard]] const CachedPart& cached_part(const Rect& part, Pixel offset);

  Size window_;
  Index step_ = 0;
  Plane<float> patterns_;
  Plane<float> chips_;
  dsp::cpu::Patch pattern_;
  dsp::cpu::Patch chip_;
  Buffer<float> box_scratch_;
  std::vector<CachedPart> cache_;
};

}  // namespace subpix::offsets::cpu
