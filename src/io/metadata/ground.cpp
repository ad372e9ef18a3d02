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

/// Returns the scale of a flat system that is not tied to the Earth, such as a site's or a laboratory's.
GroundScale local_scale(const Frame& frame, const OGRSpatialReference& system, North north) {
  const char* unit = nullptr;
  const double metres = system.GetLinearUnits(&unit);  // GDAL gives 1 if the unit is unknown.
  if (unit == nullptr || EQUAL(unit, "unknown") || !(metres > 0))
    refuse(frame, "the unit of its coordinate system is unknown, and velocities need metres");
  if (north == North::geodetic)
    refuse(frame, "its coordinate system is a local one, which has no true north");
  return scale_of(*frame.georeference.transform, metres * Vector3d::UnitX(), metres * Vector3d::UnitY(),
                  Vector3d::UnitX(), Vector3d::UnitY());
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

}  // namespace

void require_map(const Frame& frame) {
  if (frame.on_map()) return;
  refuse(frame,
         frame.georeference.control_points.empty()
             ? "has no georeferencing, and velocities need both images on a map"
             : "has only control points, and velocities need both images on a map; warp them to one first");
}

std::vector<GroundScale> ground_scales(const Frame& reference, const Grid& grid, North north) {
  require_map(reference);
  const GdalErrors errors;
  OGRSpatialReference system = from_wkt(reference.georeference.projection);
  if (system.IsEmpty())
    refuse(reference,
           "has no coordinate system, so the unit of its map is unknown, and velocities need metres");
  system.DemoteTo2D(nullptr);
  std::vector<GroundScale> scales;
  if (system.IsLocal() != 0) {
    scales.assign(grid.count.area(), local_scale(reference, system, north));
    return scales;
  }

  const bool geographic = system.IsGeographic() != 0;
  const auto to_earth = geographic || system.IsProjected() != 0 ? to_geocentric(system) : nullptr;
  if (!to_earth)
    errors.check(reference.name, "its coordinate system cannot be related to the ground", CE_Failure);
  const double probe =
      geographic ? kProbeRadians / system.GetAngularUnits() : kProbeMetres / system.GetLinearUnits();
  scales.reserve(grid.count.area());
  for (Index i = 0; i < grid.count.rows; ++i)
    add_row(*to_earth, *reference.georeference.transform, probe, grid, i, north, scales);
  if (std::ranges::none_of(scales,
                           [](const GroundScale& scale) { return std::isfinite(scale.east_per_col); }))
    refuse(reference, "its map coordinates lie outside what its coordinate system covers");
  return scales;
}

}  // namespace subpix::io
