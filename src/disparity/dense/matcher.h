// Finds a disparity for each pixel of one view: a whole level by semi-global matching, and then a fraction by
// fitting planes (after Lucas and Kanade, 1981; Bleyer, Rhemann and Rother, 2011).
#pragma once

#include <span>
#include <vector>

#include "disparity/dense/kernels.h"
#include "disparity/dense/picture.h"
#include "lapped/session.h"
#include "subpix/disparity.h"

namespace subpix::dense {

/// A conditioned picture, and its camera's offset from the reference's. No offset is above 1 on either axis,
/// so a disparity is about the pixels by which the outermost view moves.
struct View {
  const Picture* picture;
  Offset offset;
};

struct Search {
  DisparityRange range;
  bool refine = true;
  /// Whether the views share a fixed pattern, which must not make a disparity of 0 look good.
  bool fixed_pattern = false;
};

struct PixelMap {
  Picture disparity;                ///< This is NaN where there is no match, and over the border.
  std::vector<std::uint8_t> marks;  ///< Each matched pixel's Mark bits, row by row.
};

/// The most bytes that whole pictures and maps take at once. The costs take what the workspace has besides.
[[nodiscard]] Index bytes_held(Size size, Index views);

/// The number of levels by which a disparity grows by 1.
[[nodiscard]] int levels_per_pixel(std::span<const View> views);

class Matcher {
 public:
  /// Brings the views to the device. They have one size, and the first is the reference. Two views with the
  /// offset (0, 1) are a pair, and any others are an array.
  Matcher(lapped::Workspace& workspace, Device device, std::span<const View> views);

  /// Leaves a map on the device, which may still be at work. It advances the watch by `work` in all.
  void match(const Search& search, Index work = 0);
  /// Waits for the map, and returns it.
  [[nodiscard]] PixelMap take();

 private:
  template <class T>
  [[nodiscard]] Plane<T> plane(int slot, const Rect& area) const;
  [[nodiscard]] Output map_plane(int slot) const;
  [[nodiscard]] Index scratch_bytes() const;
  [[nodiscard]] ArrayCosts array_costs(const Volume& volume) const;
  void choose(Volume volume, const Rect& inner, const Rect& area) const;
  /// Fits planes twice, to the detail at the scale of `gap` pixels.
  void refine(int gap, int first_reach) const;

  lapped::Workspace& workspace_;
  std::unique_ptr<Kernels> kernels_;
  std::vector<View> views_;
  Size size_;
  std::vector<Input> images_;
  std::vector<Output> textures_;  ///< Each view as the stage under way compares it.
  Output map_;
  Plane<std::uint8_t> marks_;
};

}  // namespace subpix::dense
