#include "io/metadata/georeference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ogr_spatialref.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <vector>

#include <gdal_priv.h>
#include "io/gdal_support.h"
#include "io/metadata/metadata.h"
#include "io/raster/files_behind.h"
#include "subpix/io/regrid.h"

namespace subpix::io {
namespace {

/// What GDAL reports for an image that is not on a map, such as ISCE's in radar geometry.
constexpr Transform kPlaceholder = {0, 1, 0, 0, 0, 1};

/// How far two grids may drift apart over the whole image and count as one, in pixels.
constexpr double kMaxDrift = 1e-3;

/// Origins this close to a whole number of pixels apart differ from it only by rounding.
constexpr double kWholePixelTolerance = 1e-6;

/// The item that holds the transform of a grid whose file gives it as control points.
constexpr const char* kTransformItem = "SUBPIX_TRANSFORM";

/// Returns the grid's transform in the system `to`, if it is a regular grid there too. That holds where the
/// systems differ only in their false origin, unit or order of axes.
std::optional<Transform> converted(const Transform& t, Size size, const OGRSpatialReference& from,
                                   const OGRSpatialReference& to) {
  // A change of datum is known only to metres, which is no basis for fractions of a pixel.
  if (!share_datum(from, to)) return std::nullopt;
  const std::unique_ptr<OGRCoordinateTransformation> conversion(
      OGRCreateCoordinateTransformation(&from, &to));
  if (!conversion) return std::nullopt;
  const auto convert = [&](double row, double col) {
    auto [x, y] = map_position(t, row, col);
    return conversion->Transform(1, &x, &y) != 0 ? std::array{x, y} : std::array<double, 2>{NAN, NAN};
  };
  const auto rows = static_cast<double>(size.rows);
  const auto cols = static_cast<double>(size.cols);
  const auto [x, y] = convert(0, 0);
  const auto right = convert(0, cols);
  const auto below = convert(rows, 0);
  const Transform result{x, (right[0] - x) / cols, (below[0] - x) / rows,
                         y, (right[1] - y) / cols, (below[1] - y) / rows};
  for (const Point& point :
       {Point{rows, cols}, Point{rows / 2, cols / 2}, Point{0, cols / 2}, Point{rows / 2, 0}}) {
    const auto exact = convert(point.row, point.col);
    const auto linear = map_position(result, point.row, point.col);
    const Offset miss = to_pixels(result, exact[0] - linear[0], exact[1] - linear[1]);
    if (!(std::hypot(miss.down, miss.across) <= kMaxDrift)) return std::nullopt;
  }
  return result;
}

/// Whether the pixels of two grids agree in size and direction over an image of this size.
bool are_parallel(const Transform& a, const Transform& b, Size size) {
  const auto rows = static_cast<double>(size.rows);
  const auto cols = static_cast<double>(size.cols);
  return std::ranges::all_of(std::array{to_pixels(b, (a[1] - b[1]) * cols, (a[4] - b[4]) * cols),
                                        to_pixels(b, (a[2] - b[2]) * rows, (a[5] - b[5]) * rows)},
                             [](Offset drift) { return std::hypot(drift.down, drift.across) <= kMaxDrift; });
}

/// Returns the transform of `grid` in the coordinates of `other`, or nothing if their projections truly
/// differ.
std::optional<Transform> in_terms_of(const Georeference& other, const Georeference& grid, Size size) {
  if (grid.projection.empty() || other.projection.empty() || grid.projection == other.projection)
    return grid.transform;
  const GdalErrors ignored;
  OGRSpatialReference from = from_wkt(grid.projection);
  OGRSpatialReference to = from_wkt(other.projection);
  // A vertical datum moves no pixel.
  from.DemoteTo2D(nullptr);
  to.DemoteTo2D(nullptr);
  if (is_same(from, to)) return grid.transform;
  const std::optional<Transform> result = converted(*grid.transform, size, from, to);
  return result && are_parallel(*result, *other.transform, size) ? result : std::nullopt;
}

/// RPCs count from the centre of the first pixel. `corner` counts from its edge.
void regrid_rpc(Metadata& rpc, const std::string& axis, double corner, double cell) {
  for (MetadataItem& item : rpc) {
    const double value = CPLAtof(item.value.c_str());
    if (item.name == axis + "_OFF") item.value = fmt::to_string((value + 0.5 - corner) / cell - 0.5);
    if (item.name == axis + "_SCALE") item.value = fmt::to_string(value / cell);
  }
}

/// Returns the grid's transform if write_as_control_points() wrote this file's place.
std::optional<Transform> transform_item(GDALDataset& dataset) {
  const CPLStringList terms(
      CSLTokenizeString2(std::string(metadata(dataset, kTransformItem)).c_str(), ",", 0));
  Transform transform{};
  if (terms.size() != std::ssize(transform)) return std::nullopt;
  for (int k = 0; k < terms.size(); ++k) transform.at(k) = CPLAtof(terms[k]);
  // GIS tools copy the item unchanged when they crop a file, but they move its control points.
  const GDAL_GCP* points = dataset.GetGCPs();
  const bool unmoved = points[0].dfGCPPixel == 0 && points[0].dfGCPLine == 0 && dataset.GetGCPCount() == 4 &&
                       points[3].dfGCPPixel == dataset.GetRasterXSize() &&
                       points[3].dfGCPLine == dataset.GetRasterYSize();
  return unmoved ? std::optional(transform) : std::nullopt;
}

double snap(double pixels) {
  const double whole = std::round(pixels) + 0.0;  // Adding 0 turns a negative zero into a positive one.
  return std::abs(pixels - whole) < kWholePixelTolerance ? whole : pixels;
}

/// Returns the GEOLOCATION domain, in which each raster has a name that opens from any folder if it was
/// found.
Metadata read_lookup(GDALDataset& dataset) {
  namespace fs = std::filesystem;
  Metadata items = read_domain(dataset, "GEOLOCATION");
  for (MetadataItem& item : items) {
    if (item.name != "X_DATASET" && item.name != "Y_DATASET") continue;
    const fs::path beside = fs::path(dataset.GetDescription()).parent_path() / item.value;
    const std::string relative(metadata(dataset, (item.name + "_RELATIVE_TO_SOURCE").c_str(), "GEOLOCATION"));
    // GDAL looks in the working folder unless it is told otherwise, but such files are usually kept together.
    if (std::error_code absent; (!relative.empty() && CPLTestBool(relative.c_str())) ||
                                (!fs::exists(item.value, absent) && fs::exists(beside, absent)))
      item.value = beside;
  }
  return items;
}

void regrid_lookup(Metadata& lookup, const std::string& axis, double corner, double cell) {
  for (MetadataItem& item : lookup) {
    const double value = CPLAtof(item.value.c_str());
    if (item.name == axis + "_OFFSET") item.value = fmt::to_string((value - corner) / cell);
    if (item.name == axis + "_STEP") item.value = fmt::to_string(value / cell);
  }
}

}  // namespace

std::string to_wkt(const OGRSpatialReference* system) {
  if (system == nullptr || system->IsEmpty()) return {};
  static constexpr std::array<const char*, 2> kOptions = {"FORMAT=WKT2_2018", nullptr};
  char* text = nullptr;
  system->exportToWkt(&text, kOptions.data());
  const GdalText owner(text);
  return text != nullptr ? text : "";
}

bool is_same(const OGRSpatialReference& a, const OGRSpatialReference& b) {
  static constexpr std::array<const char*, 2> kOptions = {"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES",
                                                          nullptr};
  return a.IsSame(&b, kOptions.data()) != 0;
}

bool share_datum(const OGRSpatialReference& a, const OGRSpatialReference& b) {
  OGRSpatialReference first;
  OGRSpatialReference second;
  return first.CopyGeogCSFrom(&a) == OGRERR_NONE && second.CopyGeogCSFrom(&b) == OGRERR_NONE &&
         is_same(first, second);
}

std::string describe_pixel(const Transform& t) {
  const std::string size = fmt::format("{:.12g} by {:.12g}", t[1], t[5]);
  return t[2] == 0 && t[4] == 0 ? size : fmt::format("{}, rotated by {:.12g} and {:.12g}", size, t[2], t[4]);
}

Offset to_pixels(const Transform& t, double x, double y) {
  const double determinant = t[1] * t[5] - t[2] * t[4];
  return {(t[1] * y - t[4] * x) / determinant, (t[5] * x - t[2] * y) / determinant};
}

std::string title_of(const std::string& wkt) {
  const GdalErrors ignored;
  const OGRSpatialReference system = from_wkt(wkt);
  return system.GetName() != nullptr ? system.GetName() : "unnamed";
}

std::array<double, 2> map_position(const Transform& t, double row, double col) {
  return {t[0] + col * t[1] + row * t[2], t[3] + col * t[4] + row * t[5]};
}

OGRSpatialReference from_wkt(const std::string& wkt) {
  OGRSpatialReference system;
  if (!wkt.empty()) system.importFromWkt(wkt.c_str());
  system.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  return system;
}

std::string projection_of(const std::string& definition) {
  const GdalErrors ignored;
  OGRSpatialReference system;
  // The limits keep GDAL from taking it for a file or an address.
  if (system.SetFromUserInput(definition.c_str(),
                              OGRSpatialReference::SET_FROM_USER_INPUT_LIMITATIONS_get()) != OGRERR_NONE)
    throw InputError(fmt::format("'{}' is not a known coordinate system", definition));
  return to_wkt(&system);
}

Georeference read_georeference(GDALDataset& dataset) {
  Georeference result;
  Transform transform{};
  const bool has_transform = GDALGetGeoTransform(&dataset, transform.data()) == CE_None;
  if (has_transform && (transform != kPlaceholder || dataset.GetGCPCount() == 0)) {
    result.transform = transform;
    result.projection = to_wkt(dataset.GetSpatialRef());
  } else if (dataset.GetGCPCount() > 0) {
    for (int k = 0; k < dataset.GetGCPCount(); ++k) {
      const GDAL_GCP& point = dataset.GetGCPs()[k];
      result.control_points.push_back(
          {point.dfGCPPixel, point.dfGCPLine, point.dfGCPX, point.dfGCPY, point.dfGCPZ});
    }
    result.projection = to_wkt(dataset.GetGCPSpatialRef());
    result.transform = transform_item(dataset);
    if (result.transform) result.control_points.clear();
  }
  result.rpc = read_domain(dataset, "RPC");
  result.lookup = read_lookup(dataset);
  return result;
}

void write_georeference(GDALDataset& dataset, const Georeference& georeference) {
  const OGRSpatialReference system = from_wkt(georeference.projection);
  if (georeference.transform) {
    Transform transform = *georeference.transform;
    GDALSetGeoTransform(&dataset, transform.data());
    if (!system.IsEmpty()) dataset.SetSpatialRef(&system);
  } else if (!georeference.control_points.empty()) {
    char unnamed = '\0';
    std::vector<GDAL_GCP> points;
    points.reserve(georeference.control_points.size());
    for (const auto& point : georeference.control_points) {
      points.push_back({&unnamed, &unnamed, point.pixel, point.line, point.x, point.y, point.z});
    }
    dataset.SetGCPs(std::ssize(points), points.data(), system.IsEmpty() ? nullptr : &system);
  }
  CPLStringList rpc;
  for (const MetadataItem& item : georeference.rpc) rpc.SetNameValue(item.name.c_str(), item.value.c_str());
  // GTiff writes its tag only when it is given the whole domain.
  if (!rpc.empty()) dataset.SetMetadata(rpc.List(), "RPC");
}

void write_as_control_points(GDALDataset& dataset, const Georeference& georeference) {
  Georeference corners{{}, {}, georeference.projection};
  for (const double row : {0, dataset.GetRasterYSize()}) {
    for (const double col : {0, dataset.GetRasterXSize()}) {
      const auto [x, y] = map_position(*georeference.transform, row, col);
      corners.control_points.push_back({col, row, x, y, 0});
    }
  }
  write_georeference(dataset, corners);
  dataset.SetMetadataItem(kTransformItem, fmt::to_string(fmt::join(*georeference.transform, ",")).c_str());
}

bool keeps_place(const Georeference& found, const Georeference& wanted, Size size) {
  const GdalErrors ignored;
  const bool on_earth = !wanted.projection.empty() && from_wkt(wanted.projection).IsLocal() == 0;
  const bool lost_projection = on_earth && found.projection.empty();
  if (!wanted.transform)
    return wanted.control_points.empty() ||
           (found.control_points.size() == wanted.control_points.size() && !lost_projection);
  if (lost_projection) return false;
  Georeference read = found;
  if (!read.transform) read.transform = kPlaceholder;
  if (read.transform == wanted.transform && (!on_earth || read.projection == wanted.projection)) return true;
  const std::optional<Transform> own = on_earth ? in_terms_of(read, wanted, size) : wanted.transform;
  if (!own || !are_parallel(*own, *read.transform, size)) return false;
  const Offset apart = to_pixels(*own, (*own)[0] - (*read.transform)[0], (*own)[3] - (*read.transform)[3]);
  return std::hypot(apart.down, apart.across) <= kMaxDrift;
}

Georeference regrid(Georeference georeference, Point corner, Offset cell) {
  if (georeference.transform) {
    const Transform t = *georeference.transform;
    const auto [x, y] = map_position(t, corner.row, corner.col);
    georeference.transform = {x, t[1] * cell.across, t[2] * cell.down,
                              y, t[4] * cell.across, t[5] * cell.down};
  }
  for (auto& point : georeference.control_points) {
    point.pixel = (point.pixel - corner.col) / cell.across;
    point.line = (point.line - corner.row) / cell.down;
  }
  regrid_rpc(georeference.rpc, "LINE", corner.row, cell.down);
  regrid_rpc(georeference.rpc, "SAMP", corner.col, cell.across);
  regrid_lookup(georeference.lookup, "LINE", corner.row, cell.down);
  regrid_lookup(georeference.lookup, "PIXEL", corner.col, cell.across);
  return georeference;
}

Frame read_frame(const std::string& name, GDALDataset& dataset) {
  Frame frame{name, size_of(dataset), read_georeference(dataset), files_behind(dataset)};
  for (const MetadataItem& item : frame.georeference.lookup) {
    if (std::error_code absent;
        item.name.ends_with("_DATASET") && std::filesystem::is_regular_file(item.value, absent))
      frame.files.push_back(item.value);
  }
  return frame;
}

bool Frame::on_map() const {
  return georeference.transform.value_or(kPlaceholder) != kPlaceholder;
}

bool Frame::has_place() const {
  return on_map() || !georeference.control_points.empty() || !georeference.lookup.empty();
}

std::optional<Offset> map_shift(const Frame& reference, const Frame& secondary) {
  const std::optional<Transform> own =
      in_terms_of(secondary.georeference, reference.georeference, reference.size);
  const Transform& other = *secondary.georeference.transform;
  if (!own || !are_parallel(*own, other, reference.size)) return std::nullopt;
  const Offset shift = to_pixels(other, (*own)[0] - other[0], (*own)[3] - other[3]);
  return Offset{snap(shift.down), snap(shift.across)};
}

Offset origin_shift(const Frame& reference, const Frame& secondary) {
  const std::optional<Offset> shift = shift_between(reference, secondary);
  if (shift || !reference.on_map() || !secondary.on_map()) return shift.value_or(Offset{});
  const std::optional<Transform> own =
      in_terms_of(secondary.georeference, reference.georeference, reference.size);
  if (!own) {
    throw InputError(fmt::format("{}: its projection ({}) differs from that of {} ({})", secondary.name,
                                 title_of(secondary.georeference.projection), reference.name,
                                 title_of(reference.georeference.projection)));
  }
  throw InputError(fmt::format("{}: its pixel size ({}) differs from that of {} ({})", secondary.name,
                               describe_pixel(*secondary.georeference.transform), reference.name,
                               describe_pixel(*own)));
}

void require_same_grid(const Frame& reference, const Frame& other) {
  if (other.size != reference.size) {
    throw InputError(fmt::format("{}: is for a grid of {}x{}, but {} is {}x{}", other.name, other.size.rows,
                                 other.size.cols, reference.name, reference.size.rows, reference.size.cols));
  }
  // The rasters of a coregistered stack often carry the control points of another date.
  if (!reference.on_map() || !other.on_map()) return;
  if (const Offset apart = origin_shift(reference, other);
      std::max(std::abs(apart.down), std::abs(apart.across)) > 0.5) {
    throw InputError(fmt::format("{}: does not have the origin of {}", other.name, reference.name));
  }
}

}  // namespace subpix::io
