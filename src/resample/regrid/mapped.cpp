#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/rect.h"
#include "core/samples.h"
#include "dsp/cpu/decode.h"
#include "resample/regrid/sources.h"
#include "resample/setup.h"

namespace subpix::resample {
namespace {

/// These are the largest errors of interpolating the transform, in pixels of the source.
constexpr double kImageTolerance = 2e-4;
constexpr double kMaskTolerance = 0.05;

/// Calls work(tile) for tiles that cover the area. Each lies within one of a locator's largest patches.
template <class Work>
void for_each_tile(const Rect& area, Work work) {
  constexpr Size kTile{256, 256};
  const Rect tiles = tiles_under(area, kTile);
  for (Index i = tiles.row; i < tiles.end_row(); ++i) {
    for (Index j = tiles.col; j < tiles.end_col(); ++j)
      work(overlap({i * kTile.rows, j * kTile.cols, kTile.rows, kTile.cols}, area));
  }
}

std::vector<double> numbers_in(const ImageSource& image, const Rect& area) {
  std::vector<double> values(area.area());
  Buffer<std::uint8_t> encoded;
  dsp::cpu::decode_area<double>(image, area, {values.data(), area.cols, area}, {}, encoded);
  return values;
}

/// Returns one of a warp's rasters at each pixel of the area, row by row.
std::vector<double> warp_values(const Warp& warp, const ImageSource* raster, const Rect& area) {
  if (raster == nullptr) return std::vector<double>(area.area());
  const Size count = raster->info().size;
  const Geometry geometry{
      Offsets::lattice,
      {0, 0, warp.first.row, 1 / static_cast<double>(warp.step.rows), static_cast<int>(count.rows), 0, 0},
      {0, 0, warp.first.col, 1 / static_cast<double>(warp.step.cols), static_cast<int>(count.cols), 0, 0}};
  const Rect under = geometry.offsets_under(area);
  const std::vector<double> samples = numbers_in(*raster, under);
  const Plane<const double> plane{samples.data(), under.cols, under};
  std::vector<Axis::Bracket> cols(area.cols);
  for (Index x = 0; x < area.cols; ++x) cols[x] = geometry.across.bracket(static_cast<int>(area.col + x));
  const auto mix = [](double low, double high, double weight) { return low + weight * (high - low); };
  std::vector<double> values;
  values.reserve(area.area());
  for (Index y = area.row; y < area.end_row(); ++y) {
    const Axis::Bracket row = geometry.down.bracket(static_cast<int>(y));
    for (const auto& [left, right, weight] : cols) {
      values.push_back(mix(mix(*plane.at(row.low, left), *plane.at(row.low, right), weight),
                           mix(*plane.at(row.high, left), *plane.at(row.high, right), weight), row.weight));
    }
  }
  return values;
}

class MappedOffsets final : public ImageSource {
 public:
  MappedOffsets(const GridMap& map, const Warp& warp, Size output, Offset spacing, double Point::*axis)
      : map_(map),
        warp_(warp),
        info_{output, SampleType::float64, {}},
        per_spacing_(1 / (axis == &Point::row ? spacing.down : spacing.across)),
        axis_(axis) {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    // A whole position needs only one sample, so rounding must not move it.
    constexpr double kWhole = 1e-7;
    Locator locator(map_, kImageTolerance);
    for_each_tile(area, [&](const Rect& tile) {
      const std::vector<double> down = warp_values(warp_, warp_.down, tile);
      const std::vector<double> across = warp_values(warp_, warp_.across, tile);
      for (Index y = tile.row, k = 0; y < tile.end_row(); ++y) {
        std::byte* const row = static_cast<std::byte*>(out) + (y - area.row) * row_bytes;
        for (Index x = tile.col; x < tile.end_col(); ++x, ++k) {
          const Point pixel{static_cast<double>(y), static_cast<double>(x)};
          const Point found =
              locator({pixel.row + warp_.shift.down + down[k], pixel.col + warp_.shift.across + across[k]});
          double offset = found.*axis_ * per_spacing_ - pixel.*axis_;
          if (const double nearest = std::rint(offset); std::abs(offset - nearest) < kWhole) offset = nearest;
          std::memcpy(row + (x - area.col) * sizeof(double), &offset, sizeof(double));
        }
      }
    });
  }

 private:
  const GridMap& map_;
  Warp warp_;
  ImageInfo info_;
  double per_spacing_;
  double Point::*axis_;
};

class MappedMask final : public ImageSource {
 public:
  MappedMask(const ImageSource& mask, const GridMap& map, Size output)
      : mask_(mask), map_(map), info_{output, SampleType::uint8, {}} {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    const Size size = mask_.info().size;
    Locator locator(map_, kMaskTolerance);
    for_each_tile(area, [&](const Rect& tile) {
      std::vector<Rect> nearest;
      nearest.reserve(tile.area());
      for (Index y = tile.row; y < tile.end_row(); ++y) {
        for (Index x = tile.col; x < tile.end_col(); ++x) {
          const Point found = locator({static_cast<double>(y), static_cast<double>(x)});
          const Point from_edge{found.row + 0.5, found.col + 0.5};
          const bool inside = from_edge.row >= 0 && from_edge.row < static_cast<double>(size.rows) &&
                              from_edge.col >= 0 && from_edge.col < static_cast<double>(size.cols);
          nearest.push_back(
              inside ? Rect{static_cast<Index>(from_edge.row), static_cast<Index>(from_edge.col), 1, 1}
                     : Rect{});
        }
      }
      fill(tile, {nearest.data(), tile.cols, tile}, {static_cast<std::uint8_t*>(out), row_bytes, area});
    });
  }

 private:
  /// `nearest` holds each pixel's sample of the mask, or an empty rectangle if it has none.
  void fill(const Rect& area, const Plane<const Rect>& nearest, const Plane<std::uint8_t>& out) const {
    constexpr Index kMostSamples = Index{1} << 17;
    constexpr Index kMostSamplesPerPixel = 256;
    Rect input;
    for (Index y = area.row; y < area.end_row(); ++y) {
      for (Index x = area.col; x < area.end_col(); ++x) input = hull(input, *nearest.at(y, x));
    }
    if (input.area() > std::min(kMostSamples, kMostSamplesPerPixel * area.area())) {
      const auto [first, second] = halves(area);
      fill(first, nearest, out);
      fill(second, nearest, out);
      return;
    }
    const std::vector<double> values = input.empty() ? std::vector<double>() : numbers_in(mask_, input);
    const Plane<const double> samples{values.data(), input.cols, input};
    for (Index y = area.row; y < area.end_row(); ++y) {
      for (Index x = area.col; x < area.end_col(); ++x) {
        const Rect& sample = *nearest.at(y, x);
        *out.at(y, x) = !sample.empty() && std::abs(*samples.at(sample.row, sample.col)) > 0 ? 1 : 0;
      }
    }
  }

  const ImageSource& mask_;
  const GridMap& map_;
  ImageInfo info_;
};

}  // namespace

std::unique_ptr<ImageSource> mapped_offsets(const GridMap& map, const Warp& warp, Size output, Offset spacing,
                                            double Point::*axis) {
  return std::make_unique<MappedOffsets>(map, warp, output, spacing, axis);
}

std::unique_ptr<ImageSource> mapped_mask(const ImageSource& mask, const GridMap& map, Size output) {
  return std::make_unique<MappedMask>(mask, map, output);
}

}  // namespace subpix::resample
