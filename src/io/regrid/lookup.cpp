// Rasters that give the x and the y of an image's pixels, as GDAL's GEOLOCATION metadata name them.
#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/rect.h"
#include "io/gdal_support.h"
#include "io/metadata/metadata.h"
#include "io/regrid/placement.h"

namespace subpix::io {
namespace {

std::string lookup_item(const Frame& frame, const std::string& name, const char* otherwise) {
  const std::string* value = find_item(frame.georeference.lookup, name, "GEOLOCATION");
  return value != nullptr ? *value : otherwise;
}

/// One of the two rasters, of which a few tiles are kept.
class LookupRaster {
 public:
  LookupRaster(const Frame& frame, const std::string& axis) {
    const std::string name = lookup_item(frame, axis + "_DATASET", "");
    if (name.empty()) throw InputError(axis + "_DATASET is not given");
    const auto band = static_cast<int>(CPLAtof(lookup_item(frame, axis + "_BAND", "1").c_str()));
    source_ = unpacked(open_raster(name, {.band = std::max(band, 1)}));
  }

  [[nodiscard]] Size size() const { return source_->info().size; }

  [[nodiscard]] double at(Index row, Index col) const {
    constexpr Size kTile{4, 256};
    constexpr std::size_t kMostTiles = 512;
    const Rect area = overlap(
        {round_down(row, kTile.rows), round_down(col, kTile.cols), kTile.rows, kTile.cols}, whole(size()));
    if (tiles_.size() > kMostTiles) tiles_.clear();
    std::vector<double>& tile = tiles_[{area.row, area.col}];
    // The caller may hold a lock, so this thread must not take up other work while a decoder waits.
    if (tile.empty()) tbb::this_task_arena::isolate([&] { tile = read_numbers(*source_, area); });
    return tile[(row - area.row) * area.cols + col - area.col];
  }

 private:
  std::unique_ptr<ImageSource> source_;
  mutable std::map<std::pair<Index, Index>, std::vector<double>> tiles_;
};

class LookupPlacement final : public Placement {
 public:
  explicit LookupPlacement(const Frame& frame)
      : Placement(Kind::lookup, frame.size, projection_of(lookup_item(frame, "SRS", "EPSG:4326"))),
        x_(frame, "X"),
        y_(frame, "Y"),
        swapped_(CPLTestBool(lookup_item(frame, "SWAP_XY", "NO").c_str())),
        // Two rasters of one row each are the axes of a regular grid.
        separable_(x_.size().rows == 1 && y_.size().rows == 1),
        count_(separable_ ? Size{y_.size().cols, x_.size().cols} : x_.size()) {
    const auto number = [&](const char* name, const char* otherwise) {
      return CPLAtof(lookup_item(frame, name, otherwise).c_str());
    };
    step_ = {number("LINE_STEP", "1"), number("PIXEL_STEP", "1")};
    const double half =
        EQUAL(lookup_item(frame, "GEOREFERENCING_CONVENTION", "").c_str(), "PIXEL_CENTER") ? 0.5 : 0;
    first_ = {number("LINE_OFFSET", "0") + half * step_.down - 0.5,
              number("PIXEL_OFFSET", "0") + half * step_.across - 0.5};
    if ((!separable_ && x_.size() != y_.size()) || std::min(count_.rows, count_.cols) < 2)
      throw InputError("they must have one size, of at least 2x2");
    if (!(step_.down > 0 && step_.across > 0)) throw InputError("their steps must be above 0");
  }

  /// The place is bilinear between the samples, and goes on in a straight line a little beyond them.
  [[nodiscard]] Coordinates to_ground(Point position) const override {
    constexpr double kBeyond = 2;
    const double row = (position.row - first_.row) / step_.down;
    const double col = (position.col - first_.col) / step_.across;
    if (!(row >= -kBeyond && row <= count_.rows - 1 + kBeyond && col >= -kBeyond &&
          col <= count_.cols - 1 + kBeyond))
      return {NAN, NAN};
    const Index i = std::clamp(static_cast<Index>(row), Index{0}, count_.rows - 2);
    const Index j = std::clamp(static_cast<Index>(col), Index{0}, count_.cols - 2);
    const auto mix = [&](Coordinates a, Coordinates b, double weight) {
      return Coordinates{a.x + weight * (unwrapped(b.x, a.x) - a.x), a.y + weight * (b.y - a.y)};
    };
    return mix(mix(sample(i, j), sample(i, j + 1), col - j),
               mix(sample(i + 1, j), sample(i + 1, j + 1), col - j), row - i);
  }

 private:
  [[nodiscard]] Coordinates sample(Index i, Index j) const {
    const double x = separable_ ? x_.at(0, j) : x_.at(i, j);
    const double y = separable_ ? y_.at(0, i) : y_.at(i, j);
    // Radar processors leave zeros where they found no ground.
    if (std::isnan(x + y) || (!separable_ && x == 0 && y == 0)) return {NAN, NAN};
    return swapped_ ? Coordinates{y, x} : Coordinates{x, y};
  }

  LookupRaster x_;
  LookupRaster y_;
  bool swapped_;
  bool separable_;
  Size count_;
  Point first_;
  Offset step_;
};

}  // namespace

std::unique_ptr<Placement> open_lookup(const Frame& frame) try {
  return std::make_unique<LookupPlacement>(frame);
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: its lookup rasters cannot be used: {}", frame.name, error.what()));
}

}  // namespace subpix::io
