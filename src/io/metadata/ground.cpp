#include "subpix/io/ground.h"

#include <cpl_json.h>
#include <fmt/format.h>
#include <ogr_spatialref.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "io/metadata/georeference.h"
#include "io/regrid/placement.h"

namespace subpix::io {
namespace {

using Eigen::Vector3d;

/// The step of the finite differences: far above PROJ's rounding, and far below the Earth's radius.
constexpr double kProbeMetres = 5;
constexpr double kProbeRadians = 1e-6;

[[noreturn]] void refuse(const Frame& frame, const std::string& reason) {
  throw InputError(fmt::format("{}: {}", frame.name, reason));
}

/// `x` and `y` are the ground vectors of one unit of the map's axes; `east` and `north` are unit vectors.
GroundScale scale_of(const Transform& t, const Vector3d& x, const Vector3d& y, const Vector3d& east,
                     const Vector3d& north) {
  const Vector3d row = t[2] * x + t[5] * y;
  const Vector3d col = t[1] * x + t[4] * y;
  return {east.dot(row), east.dot(col), north.dot(row), north.dot(col)};
}

/// Returns the scale at `place`. All three vectors are Earth-centred, so poles and the date line are nothing
/// special.
GroundScale scale_at(const Transform& t, const Vector3d& place, const Vector3d& x, const Vector3d& y,
                     North north) {
  if (north == North::map) {
    const Vector3d along_y = y.normalized();
    return scale_of(t, x, y, (x - x.dot(along_y) * along_y).normalized(), along_y);
  }
  Vector3d up = x.cross(y).normalized();
  if (up.dot(place) < 0) up = -up;
  const Vector3d east = Vector3d::UnitZ().cross(up).normalized();
  return scale_of(t, x, y, east, up.cross(east));
}

/// Returns the unit of a flat system that is not tied to the Earth, such as a site's or a laboratory's.
double local_metres(const Frame& frame, const OGRSpatialReference& system, North north) {
  const char* unit = nullptr;
  const double metres = system.GetLinearUnits(&unit);  // GDAL gives 1 if the unit is unknown.
  if (unit == nullptr || EQUAL(unit, "unknown") || !(metres > 0))
    refuse(frame, "the unit of its coordinate system is unknown, and velocities need metres");
  if (north == North::geodetic)
    refuse(frame, "its coordinate system is a local one, which has no true north");
  return metres;
}

/// Drops any tie to another datum, such as TOWGS84 parameters, which PROJ cannot give a geocentric system.
void unbind(OGRSpatialReference& system) {
  char* text = nullptr;
  system.exportToPROJJSON(&text, nullptr);
  const GdalText owner(text);
  CPLJSONDocument json;
  if (text == nullptr || !json.LoadMemory(text) || json.GetRoot().GetString("type") != "BoundCRS") return;
  system.SetFromUserInput(
      json.GetRoot().GetObj("source_crs").Format(CPLJSONObject::PrettyFormat::Plain).c_str());
  system.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
}

/// Returns the conversion to Earth-centred metres on the system's own datum, so no datum shift comes in.
/// Returns null if PROJ has none.
std::unique_ptr<OGRCoordinateTransformation> to_geocentric(OGRSpatialReference system) {
  unbind(system);
  OGRSpatialReference geocentric;
  if (geocentric.SetGeocCS("geocentric") != OGRERR_NONE || geocentric.CopyGeogCSFrom(&system) != OGRERR_NONE)
    return nullptr;
  return std::unique_ptr<OGRCoordinateTransformation>(
      OGRCreateCoordinateTransformation(&system, &geocentric));
}

/// Appends the scales of row `i`. `probe` is in map units.
void add_row(OGRCoordinateTransformation& to_earth, const Transform& t, double probe, const Grid& grid,
             Index i, North north, std::vector<GroundScale>& scales) {
  // Each window takes three points: its centre, a step along x, and a step along y.
  const Index count = 3 * grid.count.cols;
  std::vector<double> x(count);
  std::vector<double> y(count);
  std::vector<double> z(count);
  std::vector<int> placed(count);
  for (Index k = 0; k < count; ++k) {
    const Point centre = grid.centre(i, k / 3);
    const auto [map_x, map_y] = map_position(t, centre.row + 0.5, centre.col + 0.5);
    x[k] = map_x + (k % 3 == 1 ? probe : 0);
    y[k] = map_y + (k % 3 == 2 ? probe : 0);
  }
  to_earth.Transform(count, x.data(), y.data(), z.data(), placed.data());
  const auto at = [&](Index k) { return Vector3d(placed[k] != 0 ? x[k] : std::nan(""), y[k], z[k]); };
  for (Index k = 0; k < count; k += 3)
    scales.push_back(scale_at(t, at(k), (at(k + 1) - at(k)) / probe, (at(k + 2) - at(k)) / probe, north));
}

/// Returns how far to each side of a window's centre its scale is probed. Lookup rasters hold the terrain and
/// their own rounding, so they are taken across the window. A fit is smooth, but may break between bursts.
Offset probe_reach(const Placement& placement, const Grid& grid) {
  constexpr double kFitProbe = 0.2;
  if (placement.kind() != Placement::Kind::lookup) return {kFitProbe, kFitProbe};
  return {std::max(grid.window.rows - 1.0, 1.0) / 2, std::max(grid.window.cols - 1.0, 1.0) / 2};
}

/// Appends the scales of row `i` of an image that is not on a map. Each is the plane that best fits 3 x 3
/// places. Without `to_earth`, the coordinates are flat, and one unit of them is so many `metres`.
void add_placed_row(const Placement& placement, OGRCoordinateTransformation* to_earth, double metres,
                    const Grid& grid, Index i, std::vector<GroundScale>& scales) {
  const Offset reach = probe_reach(placement, grid);
  for (Index j = 0; j < grid.count.cols; ++j) {
    const Point centre = grid.centre(i, j);
    Vector3d middle = Vector3d::Zero();
    Vector3d per_row = Vector3d::Zero();
    Vector3d per_col = Vector3d::Zero();
    for (const double down : {-1, 0, 1}) {
      for (const double across : {-1, 0, 1}) {
        const Coordinates found =
            placement.to_ground({centre.row + down * reach.down, centre.col + across * reach.across});
        Vector3d place(metres * found.x, metres * found.y, 0);
        if (to_earth != nullptr &&
            (!place.allFinite() || to_earth->Transform(1, &place.x(), &place.y(), &place.z()) == 0))
          place.fill(NAN);
        middle += place / 9;
        per_row += down * place / (6 * reach.down);
        per_col += across * place / (6 * reach.across);
      }
    }
    constexpr Transform kPixels = {0, 1, 0, 0, 0, 1};
    scales.push_back(to_earth != nullptr
                         ? scale_at(kPixels, middle, per_col, per_row, North::geodetic)
                         : scale_of(kPixels, per_col, per_row, Vector3d::UnitX(), Vector3d::UnitY()));
  }
}

/// In layover the image shows the ground mirrored, and an offset there says nothing of its motion.
void blank_layover(std::vector<GroundScale>& scales) {
  const auto area = [](const GroundScale& s) {
    return s.east_per_col * s.north_per_row - s.east_per_row * s.north_per_col;
  };
  const auto positive = std::ranges::count_if(scales, [&](const GroundScale& s) { return area(s) > 0; });
  const auto negative = std::ranges::count_if(scales, [&](const GroundScale& s) { return area(s) < 0; });
  for (GroundScale& scale : scales) {
    if (!(positive > negative ? area(scale) > 0 : area(scale) < 0)) scale = {NAN, NAN, NAN, NAN};
  }
}

void require_place(const Frame& frame) {
  if (!frame.has_place())
    refuse(frame, "has no georeferencing, and velocities need a map, control points or lookup rasters");
}

}  // namespace

void require_ground(const Frame& reference, const Frame& secondary) {
  require_place(reference);
  if (reference.on_map()) require_place(secondary);
}

North north_of(const Frame& reference, North wanted) {
  if (reference.on_map() || !reference.has_place()) return wanted;
  const GdalErrors ignored;
  return from_wkt(placement_of(reference)->projection()).IsLocal() != 0 ? wanted : North::geodetic;
}

std::vector<GroundScale> ground_scales(const Frame& reference, const Grid& grid, North north) {
  require_place(reference);
  const std::unique_ptr<Placement> placement = placement_of(reference);
  const GdalErrors errors;
  OGRSpatialReference system = from_wkt(placement->projection());
  if (system.IsEmpty())
    refuse(reference,
           "has no coordinate system, so the unit of its map is unknown, and velocities need metres");
  system.DemoteTo2D(nullptr);
  std::vector<GroundScale> scales;
  if (system.IsLocal() != 0) {
    const double metres = local_metres(reference, system, north);
    if (reference.on_map()) {
      scales.assign(grid.count.area(),
                    scale_of(*reference.georeference.transform, metres * Vector3d::UnitX(),
                             metres * Vector3d::UnitY(), Vector3d::UnitX(), Vector3d::UnitY()));
    } else {
      for (Index i = 0; i < grid.count.rows; ++i)
        add_placed_row(*placement, nullptr, metres, grid, i, scales);
    }
    return scales;
  }

  const bool geographic = system.IsGeographic() != 0;
  const auto to_earth = geographic || system.IsProjected() != 0 ? to_geocentric(system) : nullptr;
  if (!to_earth)
    errors.check(reference.name, "its coordinate system cannot be related to the ground", CE_Failure);
  const double probe =
      geographic ? kProbeRadians / system.GetAngularUnits() : kProbeMetres / system.GetLinearUnits();
  scales.reserve(grid.count.area());
  for (Index i = 0; i < grid.count.rows; ++i) {
    if (reference.on_map()) {
      add_row(*to_earth, *reference.georeference.transform, probe, grid, i, north, scales);
    } else {
      add_placed_row(*placement, to_earth.get(), 1, grid, i, scales);
    }
  }
  if (!reference.on_map()) blank_layover(scales);
  if (std::ranges::none_of(scales,
                           [](const GroundScale& scale) { return std::isfinite(scale.east_per_col); }))
    refuse(reference, "its map coordinates lie outside what its coordinate system covers");
  return scales;
}

}  // namespace subpix::io
