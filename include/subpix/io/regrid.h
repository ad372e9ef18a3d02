// Images and masks of one place on different grids. See docs/grids.md. Link subpix::io.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "subpix/io/raster.h"
#include "subpix/resample.h"

namespace subpix::io {

/// Returns where the reference's first pixel lies in the other image, from their maps, control points or
/// lookup rasters. The shift is zero unless both have a place. It returns nothing if one grid is not the
/// other shifted, and then it takes a Regridding to relate them.
[[nodiscard]] std::optional<Offset> shift_between(const Frame& reference, const Frame& other);

/// Returns what relates two images that have no map, such as "control points" or "lookup rasters". The result
/// is empty if either is on a map, or has no georeferencing that can be used.
[[nodiscard]] std::string related_by(const Frame& reference, const Frame& other);

/// What a ResamplePlan needs to take a band to another grid in one pass.
struct RegriddedWarp {
  const ImageSource* source = nullptr;  ///< This is the band, or else a low-passed copy of it.
  Warp warp;
  std::vector<std::unique_ptr<ImageSource>> parts;  ///< These own what the other two point to.
};

/// The exact transform from the pixels of a grid to those of a source on another. What it returns is computed
/// as it is read, and is valid while this object and the arguments live. Threads may share it.
class Regridding {
 public:
  /// Throws InputError if either frame has no place, if their coordinate systems cannot be related, or if
  /// they do not overlap.
  Regridding(const Frame& grid, const Frame& source);
  ~Regridding();
  Regridding(const Regridding&) = delete;
  Regridding& operator=(const Regridding&) = delete;

  /// Returns where a position on the grid lies in the source, or NaN if it has no place there.
  [[nodiscard]] Point locate(Point position) const;
  /// Returns the size of the grid's pixels along the source's axes, in the source's pixels.
  [[nodiscard]] Offset cell() const;
  /// Whether a band of this type is low-passed first. That is so if it is real, and finer than the grid.
  [[nodiscard]] bool low_passes(SampleType type) const;
  /// Returns the source's grid in words, such as "WGS 84 / UTM zone 8N, pixels of 10 by -10".
  [[nodiscard]] const std::string& description() const;
  /// Returns a warning if the transform may be wrong by a pixel or more, and otherwise an empty string.
  [[nodiscard]] const std::string& doubt() const;

  /// Returns the grid's area with a margin on each side where the source goes on, for matches that leave it.
  [[nodiscard]] Rect surroundings() const;

  /// Returns a band of the source on an area of the grid, which may reach beyond the grid's edges. With
  /// `hide_fill`, runs of a value that fills a corner of the band are missing.
  [[nodiscard]] std::unique_ptr<ImageSource> image(const ImageSource& band, const Rect& area,
                                                   bool hide_fill = false) const;

  /// Composes the transform with a warp whose offsets are in the grid's pixels. The nearest sample is
  /// expected to come back unchanged, so that kernel gets no low-pass.
  [[nodiscard]] RegriddedWarp compose(const ImageSource& band, const Warp& warp, KernelType kernel) const;

  /// Returns bytes on the grid: 1 where the nearest sample of a real band is non-zero, and 0 elsewhere.
  [[nodiscard]] std::unique_ptr<ImageSource> mask(const ImageSource& band) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct Mask {
  std::unique_ptr<ImageSource> pixels;  ///< These lie on the grid that the mask was opened for.
  Frame frame;                          ///< This is the file's own grid.
  /// How it reached the grid, such as "12 polygons". It is empty if the file was on that grid.
  std::string origin{};
  /// Whether control points placed it on level ground, although their heights differ.
  bool ignores_terrain = false;
};

/// Opens a mask for `grid`. It may be a raster on any grid, of which the stored values count and not the
/// colours of a palette, or polygons in any format that GDAL reads. It is zero outside the raster or the
/// polygons. Throws InputError if it cannot be placed on the grid, or lies wholly elsewhere.
[[nodiscard]] Mask open_mask(const Input& input, const Frame& grid);

}  // namespace subpix::io
