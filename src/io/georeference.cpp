#include "io/georeference.h"

#include <fmt/format.h>
#include <ogr_spatialref.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "io/file_layout.h"

namespace subpix::io {
namespace {

using Transform = std::array<double, 6>;

/// What GDAL reports for an image that is not on a map, such as ISCE's in radar geometry.
constexpr Transform kPlaceholder = {0, 1, 0, 0, 0, 1};

/// How far two grids may drift apart over the whole image and count as one, in pixels.
constexpr double kMaxDrift = 1e-3;

/// Origins this close to a whole number of pixels apart differ from it only by rounding.
constexpr double kWholePixelTolerance = 1e-6;

std::string to_wkt(const OGRSpatialReference* system) {
  if (system == nullptr || system->IsEmpty()) return {};
  static constexpr std::array<const char*, 2> kOptions = {"FORMAT=WKT2_2018", nullptr};
  char* text = nullptr;
  system->exportToWkt(&text, kOptions.data());
  const GdalText owner(text);
  return text != nullptr ? text : "";
}

void require_same_projection(const Frame& reference, const Frame& secondary) {
  const std::string& first = reference.georeference.projection;
  const std::string& second = secondary.georeference.projection;
  if (first.empty() || second.empty() || first == second) return;

  static constexpr std::array<const char*, 2> kOptions = {"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES",
                                                          nullptr};
  const GdalErrors ignored;
  OGRSpatialReference a = from_wkt(first);
  OGRSpatialReference b = from_wkt(second);
  // A vertical datum moves no pixel.
  a.DemoteTo2D(nullptr);
  b.DemoteTo2D(nullptr);
  if (a.IsSame(&b, kOptions.data()) != 0) return;
  const auto title = [](const OGRSpatialReference& system) {
    return system.GetName() != nullptr ? system.GetName() : "unnamed";
  };
  throw InputError(fmt::format("{}: its projection ({}) differs from that of {} ({})", secondary.name,
                               title(b), reference.name, title(a)));
}

std::string describe_pixel(const Transform& t) {
  const std::string size = fmt::format("{:.12g} by {:.12g}", t[1], t[5]);
  return t[2] == 0 && t[4] == 0 ? size : fmt::format("{}, rotated by {:.12g} and {:.12g}", size, t[2], t[4]);
}

/// A displacement on the map, in the pixels of `t`.
Offset to_pixels(const Transform& t, double x, double y) {
  const double determinant = t[1] * t[5] - t[2] * t[4];
  return {(t[1] * y - t[4] * x) / determinant, (t[5] * x - t[2] * y) / determinant};
}

double snap(double pixels) {
  const double whole = std::round(pixels) + 0.0;  // Never a negative zero.
  return std::abs(pixels - whole) < kWholePixelTolerance ? whole : pixels;
}

}  // namespace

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
  }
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
}

Georeference regrid(Georeference georeference, Point corner, Offset cell) {
  if (georeference.transform) {
    const Transform t = *georeference.transform;
    georeference.transform = {
        t[0] + corner.col * t[1] + corner.row * t[2], t[1] * cell.across, t[2] * cell.down,
        t[3] + corner.col * t[4] + corner.row * t[5], t[4] * cell.across, t[5] * cell.down};
  }
  for (auto& point : georeference.control_points) {
    point.pixel = (point.pixel - corner.col) / cell.across;
    point.line = (point.line - corner.row) / cell.down;
  }
  return georeference;
}

Frame read_frame(const std::string& name, GDALDataset& dataset) {
  return {name, size_of(dataset), read_georeference(dataset), files_behind(dataset)};
}

bool Frame::on_map() const {
  return georeference.transform.value_or(kPlaceholder) != kPlaceholder;
}

Offset origin_shift(const Frame& reference, const Frame& secondary) {
  if (!reference.on_map() || !secondary.on_map()) return {};
  const Transform& a = *reference.georeference.transform;
  const Transform& b = *secondary.georeference.transform;
  require_same_projection(reference, secondary);

  const auto rows = static_cast<double>(reference.size.rows);
  const auto cols = static_cast<double>(reference.size.cols);
  for (const Offset drift : {to_pixels(b, (a[1] - b[1]) * cols, (a[4] - b[4]) * cols),
                             to_pixels(b, (a[2] - b[2]) * rows, (a[5] - b[5]) * rows)}) {
    if (std::hypot(drift.down, drift.across) <= kMaxDrift) continue;
    throw InputError(fmt::format("{}: its pixel size ({}) differs from that of {} ({})", secondary.name,
                                 describe_pixel(b), reference.name, describe_pixel(a)));
  }
  const Offset shift = to_pixels(b, a[0] - b[0], a[3] - b[3]);
  return {snap(shift.down), snap(shift.across)};
}

void require_same_grid(const Frame& reference, const Frame& other) {
  if (other.size != reference.size) {
    throw InputError(fmt::format("{}: is for a grid of {}x{}, but {} is {}x{}", other.name, other.size.rows,
                                 other.size.cols, reference.name, reference.size.rows, reference.size.cols));
  }
  if (const Offset apart = origin_shift(reference, other);
      std::max(std::abs(apart.down), std::abs(apart.across)) > 0.5) {
    throw InputError(fmt::format("{}: does not have the origin of {}", other.name, reference.name));
  }
}

}  // namespace subpix::io
