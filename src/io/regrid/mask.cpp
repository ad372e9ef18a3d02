#include <cmath>

#include "io/regrid/placement.h"
#include "io/regrid/polygons.h"
#include "subpix/error.h"
#include "subpix/io/regrid.h"

namespace subpix::io {
namespace {

class RegriddedMask final : public ImageSource {
 public:
  RegriddedMask(std::unique_ptr<ImageSource> stored, const Frame& grid, const Frame& own)
      : stored_(std::move(stored)), regridding_(grid, own), pixels_(regridding_.mask(*stored_)) {}

  [[nodiscard]] const std::string& description() const { return regridding_.description(); }
  [[nodiscard]] const ImageInfo& info() const override { return pixels_->info(); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    pixels_->read(area, out, row_bytes);
  }

 private:
  std::unique_ptr<ImageSource> stored_;
  Regridding regridding_;
  std::unique_ptr<ImageSource> pixels_;
};

Mask open_on_own_grid(const Input& input, const Frame& grid) try {
  std::unique_ptr<Raster> raster = open_raster(input, {.band = 1});
  Frame frame = raster->frame();
  return {std::move(raster), std::move(frame)};
} catch (const InputError&) {
  if (input.array || input.field) throw;
  std::optional<Mask> polygons = rasterise_polygons(input.name, grid);
  if (!polygons) throw;
  return std::move(*polygons);
}

}  // namespace

Mask open_mask(const Input& input, const Frame& grid) {
  Mask mask = open_on_own_grid(input, grid);
  if (is_complex(mask.pixels->info().type)) throw InputError(input.name + ": its samples are complex");
  // A mask that was drawn on one image of a stack serves them all, whichever control points it carries.
  const bool drawn_on_grid = mask.origin.empty() && mask.frame.size == grid.size;
  if (drawn_on_grid && !(grid.on_map() && mask.frame.on_map())) return mask;
  if (const std::optional<Offset> shift = shift_between(grid, mask.frame)) {
    const bool aligned = std::abs(shift->down) < 0.5 && std::abs(shift->across) < 0.5;
    if (aligned && (mask.frame.size == grid.size || !mask.frame.has_place() || !grid.has_place())) {
      require_same_grid(grid, mask.frame);
      return mask;
    }
  }
  auto regridded = std::make_unique<RegriddedMask>(std::move(mask.pixels), grid, mask.frame);
  if (mask.origin.empty()) mask.origin = regridded->description();
  mask.pixels = std::move(regridded);
  // Two images that control points place are taken to be displaced alike.
  const bool by_heights = placement_of(grid)->height().has_value();
  mask.ignores_terrain = by_heights != placement_of(mask.frame)->height().has_value();
  return mask;
}

}  // namespace subpix::io
