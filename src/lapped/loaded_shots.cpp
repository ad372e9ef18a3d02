#include "lapped/loaded_shots.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/rect.h"
#include "core/resources.h"
#include "subpix/error.h"

namespace subpix {

Size tile_grid(Size image) {
  return {ceil_div(image.rows, kTileStride), ceil_div(image.cols, kTileStride)};
}

std::vector<Point> tile_centres(Size image, int ring) {
  const Rect tiles = grown(whole(tile_grid(image)), ring, ring);
  std::vector<Point> centres;
  centres.reserve(tiles.area());
  for (Index row = tiles.row; row < tiles.end_row(); ++row) {
    for (Index col = tiles.col; col < tiles.end_col(); ++col)
      centres.push_back(lapped::centre_of({row, col}));
  }
  return centres;
}

std::string_view to_string(Bayer pattern) {
  constexpr std::array<std::string_view, 4> kNames{"RGGB", "GRBG", "GBRG", "BGGR"};
  return kNames.at(static_cast<std::size_t>(pattern));
}

namespace lapped {

Size check_shots(std::span<const Shot> shots) {
  if (shots.empty()) throw InputError("there is no image");
  Size size;
  for (const Shot& shot : shots) {
    const std::string name =
        shots.size() == 1 ? "the image" : fmt::format("image {}", &shot - shots.data() + 1);
    if (std::ranges::count(shot.bands, nullptr) > 0) throw InputError(name + " has a null band");
    if (shot.bands.size() != 1 && (shot.bayer || shot.bands.size() != 3)) {
      throw InputError(
          fmt::format("{} has {} bands, but {}", name, shot.bands.size(),
                      shot.bayer ? "a raw mosaic has one" : "must have one, or red, green and blue"));
    }
    for (const ImageSource* band : shot.bands) {
      const Size own = band->info().size;
      check_image_size(name.c_str(), own);
      if (is_complex(band->info().type)) throw InputError(name + " is complex");
      if (size == Size{}) size = own;
      if (own != size)
        throw InputError(fmt::format("{} is {}x{}, but the first is {}x{}", name, own.rows, own.cols,
                                     size.rows, size.cols));
    }
    if (shot.bayer && std::min(size.rows, size.cols) < 2)
      throw InputError(name + " is too small to be a raw mosaic");
  }
  return size;
}

std::vector<const ImageSource*> bands_of(std::span<const Shot> shots) {
  std::vector<const ImageSource*> bands;
  for (const Shot& shot : shots) bands.insert(bands.end(), shot.bands.begin(), shot.bands.end());
  return bands;
}

LoadedShots::LoadedShots(Workspace& workspace, std::span<const Shot> shots, bool whole)
    : views(shots.size()),
      workspace_(workspace),
      bands_(bands_of(shots)),
      size_(bands_.front()->info().size),
      pixel_bytes_((std::ssize(bands_) + (std::ssize(bands_) - std::ssize(shots)) / 2) *
                   Index{sizeof(float)}),
      whole_(whole || size_.area() <= workspace.memory / (2 * pixel_bytes_)) {
  for (int i = 0; i < std::ssize(shots); ++i) {
    // The patterns are listed by where their red lies.
    const int red = static_cast<int>(shots[i].bayer.value_or(Bayer::rggb));
    ShotView& view = views[i];
    view.rows = static_cast<int>(size_.rows);
    view.cols = static_cast<int>(size_.cols);
    view.colours = shots[i].colours();
    view.bayer = shots[i].bayer.has_value();
    view.red_row = red / 2;
    view.red_col = red % 2;
    set_kernels(i, shots[i].kernels);
  }
}

void LoadedShots::set_kernels(int shot, const std::optional<KernelGrid>& kernels) {
  if (kernels && kernels->colours() > views[shot].colours)
    throw InputError("there are kernels for three colours, but the image is grey");
  views[shot].kernels = workspace_.kernels(shot, kernels);
}

void LoadedShots::cover(double top, double bottom) {
  // The margin covers half a tile, the furthest that a centroid moves it, and the neighbours of a missing
  // pixel.
  constexpr double kMargin = kTileSide + 2 * kPsfSide;
  const auto rows = static_cast<double>(size_.rows);
  const int first = whole_ ? 0 : static_cast<int>(std::max(std::min(top, rows) - kMargin, 0.0));
  const int end = static_cast<int>(whole_ ? rows : std::min(std::max(bottom, 0.0) + kMargin, rows));
  if (first >= views[0].top && end <= views[0].bottom) return;
  const std::vector<Plane<const float>> planes =
      workspace_.backend->fetch(bands_, between(first, 0, end, size_.cols));
  auto plane = planes.begin();
  for (ShotView& view : views) {
    view.top = first;
    view.bottom = end;
    for (int k = 0; k < (view.bayer ? 1 : view.colours); ++k, ++plane) {
      view.planes[k] = plane->data;
      view.pitch[k] = plane->pitch;
    }
    view.planes[kLuminance] = view.planes[0];
    view.pitch[kLuminance] = view.pitch[0];
    if (view.bayer || view.colours == 1) continue;
    view.pitch[kLuminance] = padded(size_.cols);
    auto* mixed = workspace_.reserve<float>(Purpose::luminance, (end - first) * padded(size_.cols),
                                            static_cast<int>(&view - views.data()));
    view.planes[kLuminance] = mixed;
    workspace_.backend->run(MixLuminance{view, mixed}, end - first);
  }
}

Index LoadedShots::strip_rows(Index tile_bytes, Index transforms) const {
  // A strip takes one core about a second, between reports of progress. But strips overlap, so they must not
  // be thin.
  constexpr Index kTransforms = Index{1} << 22;
  constexpr Index kThin = 32;
  const Index pixels = whole_ ? 0 : pixel_bytes_ * kTileStride * kTileStride;
  const Index fit = workspace_.memory / 2 / ((tile_bytes + pixels) * tiles().cols) - 2;
  return round_down(
      std::max<Index>(std::min(fit, std::max(kTransforms / (transforms * tiles().cols), kThin)), 2), 2);
}

}  // namespace lapped
}  // namespace subpix
