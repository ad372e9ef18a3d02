#include "io/regrid/polygons.h"

#include <fmt/format.h>
#include <gdal_alg.h>
#include <ogr_api.h>
#include <ogr_spatialref.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include <gdal_priv.h>
#include "core/median.h"
#include "core/resources.h"
#include "io/gdal_support.h"
#include "io/metadata/georeference.h"
#include "io/raster/files_behind.h"
#include "io/regrid/placement.h"

namespace subpix::io {
namespace {

/// A mask as the columns at which each row changes, so its memory follows the length of its outlines.
class RunLengthMask final : public ImageSource {
 public:
  explicit RunLengthMask(Size size) : info_{size, SampleType::uint8, {}} {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] bool is_empty() const { return changes_.empty(); }

  /// Takes the next row, whose bytes are 0 or 1. Null stands for a row of zeros.
  void append(const std::uint8_t* row) {
    for (Index col = 0, value = 1; row != nullptr; value = 1 - value) {
      const void* found = std::memchr(row + col, static_cast<int>(value), info_.size.cols - col);
      if (found == nullptr) break;
      col = static_cast<const std::uint8_t*>(found) - row;
      changes_.push_back(static_cast<int>(col));
    }
    row_ends_.push_back(std::ssize(changes_));
  }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    for (Index y = 0; y < area.rows; ++y) {
      const auto begin = changes_.begin() + row_ends_[area.row + y];
      const auto end = changes_.begin() + row_ends_[area.row + y + 1];
      std::uint8_t* const row = static_cast<std::uint8_t*>(out) + y * row_bytes;
      auto next = std::upper_bound(begin, end, area.col);
      for (Index col = area.col;; ++next) {
        const Index stop = next == end ? area.end_col() : std::min<Index>(*next, area.end_col());
        std::fill(row + (col - area.col), row + (stop - area.col), (next - begin) % 2);
        col = stop;
        if (col == area.end_col()) break;
      }
    }
  }

 private:
  ImageInfo info_;
  std::vector<int> changes_;
  std::vector<Index> row_ends_{0};
};

/// Returns a north-up grid in the system `projection` that covers an image, with cells a few times finer.
Frame finer_grid(const Frame& image, const Placement& placement, const std::string& projection) {
  constexpr int kPerSide = 65;
  constexpr double kCellsPerPixel = 3;
  Frame fine{image.name, {1, 1}, {Transform{0, 1, 0, 0, 0, -1}, {}, projection}, {}};
  const double turn = placement_of(fine)->turn();
  const auto apart = [&](double x, double from) {
    return turn > 0 ? std::remainder(x - from, turn) : x - from;
  };
  const Conversion conversion(placement.projection(), projection);
  OGREnvelope box;
  std::vector<double> widths;
  std::vector<double> heights;
  std::optional<double> first_x;
  for (const Point probe : spread_over(image.size, kPerSide)) {
    std::array at = {placement.to_ground(probe), placement.to_ground({probe.row + 1, probe.col}),
                     placement.to_ground({probe.row, probe.col + 1})};
    conversion.apply(at);
    if (!std::isfinite(at[0].x + at[1].x + at[2].x)) continue;
    if (!first_x) first_x = at[0].x;
    box.Merge(*first_x + apart(at[0].x, *first_x), at[0].y);
    widths.push_back(std::hypot(apart(at[1].x, at[0].x), apart(at[2].x, at[0].x)));
    heights.push_back(std::hypot(at[1].y - at[0].y, at[2].y - at[0].y));
  }
  if (!first_x) throw InputError(fmt::format("its coordinate system does not cover {}", image.name));
  // The margin allows for what lies between the probes, such as a pole.
  const Coordinates margin{(box.MaxX - box.MinX) / (kPerSide - 1),
                           2 * (box.MaxY - box.MinY) / (kPerSide - 1)};
  const Coordinates cell{median(widths) / kCellsPerPixel, median(heights) / kCellsPerPixel};
  const double rows = std::ceil((box.MaxY - box.MinY + 2 * margin.y) / cell.y);
  const double cols = std::ceil((box.MaxX - box.MinX + 2 * margin.x) / cell.x);
  if (!(rows >= 1 && cols >= 1 && std::max(rows, cols) <= kMaxImageSide))
    throw InputError(fmt::format("its coordinate system distorts {} too much", image.name));
  fine.size = {static_cast<Index>(rows), static_cast<Index>(cols)};
  fine.georeference.transform = {box.MinX - margin.x, cell.x, 0, box.MaxY + margin.y, 0, -cell.y};
  return fine;
}

OGREnvelope envelope_of(const Transform& transform, Index first_row, Size size) {
  OGREnvelope box;
  for (const Index row : {first_row, first_row + size.rows}) {
    for (const Index col : {Index{0}, size.cols}) {
      const auto [x, y] = map_position(transform, row, col);
      box.Merge(x, y);
    }
  }
  return box;
}

/// The polygons of a file that may touch a grid, in that grid's coordinate system.
class Outlines {
 public:
  Outlines(GDALDatasetH file, const Frame& grid) : grid_(grid) {
    // A longitude may be given a whole turn from the grid's.
    if (const double turn = placement_of(grid)->turn(); turn > 0) shifts_ = {0, turn, -turn};
    for (int k = 0; k < GDALDatasetGetLayerCount(file); ++k) read_layer(GDALDatasetGetLayer(file, k));
  }

  [[nodiscard]] Index in_file() const { return in_file_; }
  [[nodiscard]] Index near() const { return std::ssize(polygons_); }

  [[nodiscard]] std::unique_ptr<RunLengthMask> rasterised() const {
    constexpr Index kStripBytes = Index{2} << 20;
    auto mask = std::make_unique<RunLengthMask>(grid_.size);
    const Index cols = grid_.size.cols;
    const Index strip_rows = std::max<Index>(kStripBytes / cols, 1);
    std::vector<std::uint8_t> strip(strip_rows * cols);
    for (Index top = 0; top < grid_.size.rows; top += strip_rows) {
      const Size size{std::min(strip_rows, grid_.size.rows - top), cols};
      bool any = false;
      for (const double shift : shifts_) any = burn(top, size, shift, strip.data()) || any;
      for (Index y = 0; y < size.rows; ++y) mask->append(any ? &strip[y * cols] : nullptr);
      if (any) std::ranges::fill(strip, 0);
    }
    return mask;
  }

 private:
  using Geometry = std::unique_ptr<void, decltype(&OGR_G_DestroyGeometry)>;

  [[nodiscard]] Transform transform_at(Index top, double shift) const {
    Transform transform = *grid_.georeference.transform;
    const auto [x, y] = map_position(transform, top, 0);
    transform[0] = x + shift;
    transform[3] = y;
    return transform;
  }

  void read_layer(OGRLayerH layer) {
    OGRSpatialReference own = from_wkt(grid_.georeference.projection);
    const OGRSpatialReference* system = OGRSpatialReference::FromHandle(OGR_L_GetSpatialRef(layer));
    const bool differs = system != nullptr && !own.IsEmpty() && !is_same(*system, own);
    using Feature = std::unique_ptr<void, decltype(&OGR_F_Destroy)>;
    while (const Feature feature{OGR_L_GetNextFeature(layer), OGR_F_Destroy}) {
      OGRGeometryH shape = OGR_F_GetGeometryRef(feature.get());
      if (shape == nullptr || OGR_G_GetDimension(shape) != 2) continue;
      ++in_file_;
      Geometry polygon(OGR_G_GetLinearGeometry(shape, 0, nullptr), OGR_G_DestroyGeometry);
      if (!polygon) continue;
      if (differs && OGR_G_TransformTo(polygon.get(), OGRSpatialReference::ToHandle(&own)) != OGRERR_NONE)
        continue;
      OGREnvelope box;
      OGR_G_GetEnvelope(polygon.get(), &box);
      if (std::ranges::any_of(shifts_, [&](double shift) {
            return box.Intersects(envelope_of(transform_at(0, shift), 0, grid_.size)) != 0;
          }))
        polygons_.emplace_back(std::move(polygon), box);
    }
  }

  /// Sets the pixels of a strip whose centres lie in a polygon. Returns false if no polygon is near it.
  [[nodiscard]] bool burn(Index top, Size size, double shift, std::uint8_t* strip) const {
    Transform transform = transform_at(top, shift);
    const OGREnvelope extent = envelope_of(transform, 0, size);
    std::vector<OGRGeometryH> touching;
    for (const auto& [polygon, box] : polygons_) {
      if (box.Intersects(extent) != 0) touching.push_back(polygon.get());
    }
    if (touching.empty()) return false;
    const Dataset canvas(GDALDataset::FromHandle(
        GDALCreate(GDALGetDriverByName("MEM"), "", size.cols, size.rows, 0, GDT_Byte, nullptr)));
    CPLStringList options;
    options.SetNameValue("DATAPOINTER", fmt::to_string(fmt::ptr(strip)).c_str());
    const int band = 1;
    const std::vector<double> ones(touching.size(), 1);
    if (!canvas || canvas->AddBand(GDT_Byte, options.List()) != CE_None ||
        GDALSetGeoTransform(canvas.get(), transform.data()) != CE_None ||
        GDALRasterizeGeometries(canvas.get(), 1, &band, std::ssize(touching), touching.data(), nullptr,
                                nullptr, ones.data(), nullptr, nullptr, nullptr) != CE_None)
      throw InputError("its polygons cannot be drawn");
    return true;
  }

  const Frame& grid_;
  std::vector<double> shifts_{0};
  std::vector<std::pair<Geometry, OGREnvelope>> polygons_;
  Index in_file_ = 0;
};

}  // namespace

std::optional<Mask> rasterise_polygons(const std::string& name, const Frame& grid) {
  register_drivers();
  const Dataset file = [&] {
    const GdalErrors ignored;
    return Dataset(GDALDataset::Open(name.c_str(), GDAL_OF_VECTOR));
  }();
  if (!file || file->GetLayerCount() == 0) return std::nullopt;
  const GdalErrors errors;
  try {
    const std::unique_ptr<Placement> placement = placement_of(grid);
    if (!placement) throw InputError(fmt::format("holds polygons, but {} has no georeferencing", grid.name));
    // Polygons with no coordinate system are taken to have the image's.
    std::string projection =
        to_wkt(OGRSpatialReference::FromHandle(OGR_L_GetSpatialRef(GDALDatasetGetLayer(file.get(), 0))));
    if (projection.empty() || placement->projection().empty()) projection = placement->projection();
    const bool same = grid.on_map() && Conversion(placement->projection(), projection).is_identity();
    Frame frame = same ? grid : finer_grid(grid, *placement, projection);
    frame.name = name;
    frame.files = files_behind(*file);

    const Outlines outlines(file.get(), frame);
    if (!errors.failure().empty()) throw InputError("cannot be read: " + errors.failure());
    if (outlines.in_file() == 0) throw InputError("holds neither an image nor polygons");
    std::unique_ptr<RunLengthMask> pixels = outlines.rasterised();
    if (pixels->is_empty()) throw InputError(fmt::format("none of its polygons lies on {}", grid.name));
    return Mask{std::move(pixels), std::move(frame),
                fmt::format("{} polygon{}", outlines.near(), outlines.near() == 1 ? "" : "s")};
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

}  // namespace subpix::io
