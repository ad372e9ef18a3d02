#include "subpix/io/regrid.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/median.h"
#include "core/rect.h"
#include "io/metadata/georeference.h"
#include "io/raster/pixels/chunk_cache.h"
#include "io/regrid/placement.h"
#include "resample/regrid/sources.h"

namespace subpix::io {
namespace {

constexpr int kProbesPerSide = 33;

bool lies_in(Point position, Size size) {
  return std::abs(position.row - (size.rows - 1) / 2.0) <= size.rows / 2.0 &&
         std::abs(position.col - (size.cols - 1) / 2.0) <= size.cols / 2.0;
}

/// Georeferencing that cannot be used counts as none, since the pixels can be matched without it.
std::unique_ptr<Placement> usable_placement(const Frame& frame, std::optional<double> height = {}) try {
  return placement_of(frame, height);
} catch (const InputError&) {
  return nullptr;
}

std::unique_ptr<Placement> required_placement(const Frame& frame, std::optional<double> height = {}) {
  std::unique_ptr<Placement> placement = placement_of(frame, height);
  if (!placement) throw InputError(frame.name + ": has no georeferencing");
  return placement;
}

/// Returns the shift between two images in a sensor's own geometry, unless they differ in scale or direction.
/// Two passes of one satellite differ by a little more than a shift, which is left for matching to measure.
std::optional<Offset> common_shift(const Placement& reference, Size size, const Placement& other) {
  constexpr int kPerSide = 15;
  constexpr double kMostStretch = 0.005;
  constexpr double kWhole = 0.02;  // No fit tells a shift this near to a whole one from it.
  const std::vector<Point> probes = spread_over(size, kPerSide, -0.5 / kPerSide);
  const std::vector<Point> found =
      carried(probes, reference, Conversion(reference.projection(), other.projection()), other);
  std::vector<double> down;
  std::vector<double> across;
  for (std::size_t k = 0; k < probes.size(); ++k) {
    if (std::isnan(found[k].row + found[k].col)) continue;
    down.push_back(found[k].row - probes[k].row);
    across.push_back(found[k].col - probes[k].col);
  }
  if (down.empty()) return std::nullopt;
  const auto typical = [&](std::vector<double>& values, Index length) -> std::optional<double> {
    const double middle = median(values);
    for (double& value : values) value = std::abs(value - middle);
    if (median(values) > 1 + kMostStretch * static_cast<double>(length) / 4) return std::nullopt;
    return std::abs(middle - std::round(middle)) < kWhole ? std::round(middle) + 0.0 : middle;
  };
  const Index length = std::max(size.rows, size.cols);
  const std::optional<double> rows = typical(down, length);
  const std::optional<double> cols = typical(across, length);
  return rows && cols ? std::optional(Offset{*rows, *cols}) : std::nullopt;
}

/// Keeps the tiles that were last computed, since the blocks of a job overlap and its sweeps come back.
class RegriddedImage final : public ImageSource {
 public:
  /// The last part is the image, and the others are what it reads.
  explicit RegriddedImage(std::vector<std::unique_ptr<ImageSource>> parts)
      : parts_(std::move(parts)), cache_(info(), kTile, kLeastKept, [this](const Rect& area, std::byte* out) {
          parts_.back()->read(area, out, area.cols * sample_bytes(info().type));
        }) {}

  [[nodiscard]] const ImageInfo& info() const override { return parts_.back()->info(); }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return parts_.back()->rows_at_once(); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    cache_.read(area, out, row_bytes);
  }

 private:
  static constexpr Size kTile{128, 128};
  static constexpr Index kLeastKept = Index{64} << 20;

  std::vector<std::unique_ptr<ImageSource>> parts_;
  mutable ChunkCache cache_;
};

}  // namespace

std::optional<Offset> shift_between(const Frame& reference, const Frame& other) {
  if (reference.on_map() && other.on_map()) return map_shift(reference, other);
  const bool neither = !reference.on_map() && !other.on_map();
  const Metadata& lookup = reference.georeference.lookup;
  if (neither && !lookup.empty() && lookup == other.georeference.lookup) return Offset{};
  const auto first = usable_placement(reference);
  const auto second = first ? usable_placement(other, first->height()) : nullptr;
  if (!second) return Offset{};
  const bool first_known = !first->projection().empty();
  const bool second_known = !second->projection().empty();
  if (neither && first_known == second_known) return common_shift(*first, reference.size, *second);
  return first_known && second_known ? std::nullopt : std::optional(Offset{});
}

std::string related_by(const Frame& reference, const Frame& other) {
  if (reference.on_map() || other.on_map()) return {};
  const auto first = usable_placement(reference);
  const auto second = first ? usable_placement(other) : nullptr;
  if (!second || first->projection().empty() != second->projection().empty()) return {};
  const auto name = [](const Placement& placement) {
    return placement.kind() == Placement::Kind::lookup ? "lookup rasters" : "control points";
  };
  return first->kind() == second->kind() ? name(*first)
                                         : fmt::format("{} and {}", name(*first), name(*second));
}

class Regridding::Impl final : public resample::GridMap {
 public:
  Impl(const Frame& grid, const Frame& source)
      : grid_size(grid.size),
        source_size(source.size),
        from_(required_placement(grid)),
        to_(required_placement(source, from_->height())),
        conversion_(from_->projection(), to_->projection()) {
    const std::string system = title_of(to_->projection());
    if (!conversion_.exists()) {
      throw InputError(fmt::format("{}: its projection ({}) cannot be related to that of {} ({})",
                                   source.name, system, grid.name, title_of(from_->projection())));
    }
    description = source.on_map()
                      ? fmt::format("{}pixels of {}", to_->projection().empty() ? "" : system + ", ",
                                    describe_pixel(*source.georeference.transform))
                  : to_->kind() == Placement::Kind::lookup ? "its lookup rasters"
                                                           : "its control points";
    if (!measure_cell()) {
      throw InputError(fmt::format("{}: shows no part of {}, going by its georeferencing ({})", source.name,
                                   grid.name, description));
    }
    if (from_->kind() == Placement::Kind::control_points || to_->kind() == Placement::Kind::control_points) {
      doubt = fmt::format("control points relate {} to {}, so their errors and the terrain pass for motion",
                          source.name, grid.name);
    } else if (conversion_.changes_datum()) {
      doubt = fmt::format(
          "{} and {} have different datums; the change may be wrong by metres, which pass for motion",
          grid.name, source.name);
    }
  }

  void locate(std::span<Point> points) const override {
    const std::lock_guard lock(mutex_);
    std::ranges::copy(carried(points, *from_, conversion_, *to_), points.begin());
  }

  /// Returns the cell for the low-pass. It is 1 on an axis where the source is hardly finer.
  [[nodiscard]] Offset coarse_cell() const {
    constexpr double kFiner = 1.1;
    return {cell.down > kFiner ? cell.down : 1, cell.across > kFiner ? cell.across : 1};
  }

  [[nodiscard]] RegriddedWarp compose(const ImageSource& band, const Warp& warp, Size output,
                                      bool low_pass) const {
    RegriddedWarp result{&band, {}, {}};
    const auto keep = [&](std::unique_ptr<ImageSource> part) {
      return result.parts.emplace_back(std::move(part)).get();
    };
    const Offset spacing = low_pass ? resample::low_pass_spacing(coarse_cell()) : Offset{1, 1};
    if (low_pass) result.source = keep(resample::low_passed(band, coarse_cell()));
    result.warp.down = keep(resample::mapped_offsets(*this, warp, output, spacing, &Point::row));
    result.warp.across = keep(resample::mapped_offsets(*this, warp, output, spacing, &Point::col));
    return result;
  }

  Size grid_size;
  Size source_size;
  Offset cell;
  std::string description;
  std::string doubt;

 private:
  /// Takes the median over the overlap. Returns false if there is none.
  [[nodiscard]] bool measure_cell() {
    // Either image may be so small that it falls between the other's probes.
    std::vector<Point> probes = spread_over(grid_size, kProbesPerSide, -0.5 / kProbesPerSide);
    std::ranges::copy(carried(spread_over(source_size, kProbesPerSide, -0.5 / kProbesPerSide), *to_,
                              Conversion(to_->projection(), from_->projection()), *from_),
                      std::back_inserter(probes));
    std::vector<double> down;
    std::vector<double> across;
    for (const Point probe : probes) {
      if (!lies_in(probe, grid_size)) continue;
      std::array at = {probe, Point{probe.row + 1, probe.col}, Point{probe.row, probe.col + 1}};
      locate(at);
      if (!lies_in(at[0], source_size) || !std::isfinite(at[1].row + at[2].row)) continue;
      down.push_back(std::hypot(at[1].row - at[0].row, at[2].row - at[0].row));
      across.push_back(std::hypot(at[1].col - at[0].col, at[2].col - at[0].col));
    }
    if (down.empty()) return false;
    cell = {median(down), median(across)};
    return true;
  }

  std::unique_ptr<Placement> from_;
  std::unique_ptr<Placement> to_;
  Conversion conversion_;
  mutable std::mutex mutex_;
};

Regridding::Regridding(const Frame& grid, const Frame& source)
    : impl_(std::make_unique<Impl>(grid, source)) {}
Regridding::~Regridding() = default;

Point Regridding::locate(Point position) const {
  impl_->locate({&position, 1});
  return position;
}

Offset Regridding::cell() const {
  return impl_->cell;
}

bool Regridding::low_passes(SampleType type) const {
  return !is_complex(type) && impl_->coarse_cell() != Offset{1, 1};
}

const std::string& Regridding::description() const {
  return impl_->description;
}

const std::string& Regridding::doubt() const {
  return impl_->doubt;
}

Rect Regridding::surroundings() const {
  constexpr Index kStep = 32;
  const Size size = impl_->grid_size;
  // The search of a pair at its defaults reaches no further.
  const Index most = std::min<Index>(std::max(size.rows, size.cols) / 3, 3072);
  const auto margin = [&](bool down, bool after) {
    const Index length = down ? size.rows : size.cols;
    const auto side = static_cast<double>((down ? size.cols : size.rows) - 1);
    Index width = 0;
    for (; width < most; width += kStep) {
      const auto beyond = static_cast<double>(after ? length + width : -1 - width);
      std::array<Point, kProbesPerSide> line{};
      for (int k = 0; k < kProbesPerSide; ++k) {
        const double along = side * k / (kProbesPerSide - 1);
        line.at(k) = down ? Point{beyond, along} : Point{along, beyond};
      }
      impl_->locate(line);
      if (std::ranges::none_of(line, [&](Point one) { return lies_in(one, impl_->source_size); })) break;
    }
    return width;
  };
  return between(-margin(true, false), -margin(false, false), size.rows + margin(true, true),
                 size.cols + margin(false, true));
}

std::unique_ptr<ImageSource> Regridding::image(const ImageSource& band, const Rect& area,
                                               bool hide_fill) const {
  std::unique_ptr<ImageSource> cleaned = hide_fill ? resample::without_fill(band) : nullptr;
  RegriddedWarp warp = impl_->compose(cleaned ? *cleaned : band,
                                      {{static_cast<double>(area.row), static_cast<double>(area.col)}},
                                      area.size(), low_passes(band.info().type));
  warp.parts.push_back(std::move(cleaned));
  warp.parts.push_back(resample::warped(*warp.source, warp.warp));
  return std::make_unique<RegriddedImage>(std::move(warp.parts));
}

RegriddedWarp Regridding::compose(const ImageSource& band, const Warp& warp, KernelType kernel) const {
  return impl_->compose(band, warp, impl_->grid_size,
                        low_passes(band.info().type) && kernel != KernelType::nearest);
}

std::unique_ptr<ImageSource> Regridding::mask(const ImageSource& band) const {
  return resample::mapped_mask(band, *impl_, impl_->grid_size);
}

}  // namespace subpix::io
