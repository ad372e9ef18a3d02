#include "io/regrid/placement.h"

#include <ogr_spatialref.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/metadata/georeference.h"

namespace subpix::io {
namespace {

class MapPlacement final : public Placement {
 public:
  explicit MapPlacement(const Frame& frame)
      : Placement(Kind::map, frame.size, frame.georeference.projection),
        transform_(*frame.georeference.transform),
        middle_(map_position(transform_, frame.size.rows / 2.0, frame.size.cols / 2.0)[0]) {}

  [[nodiscard]] Coordinates to_ground(Point position) const override {
    const auto [x, y] = map_position(transform_, position.row + 0.5, position.col + 0.5);
    return {x, y};
  }

  [[nodiscard]] Point to_pixels(Coordinates place) const override {
    const Offset from_corner =
        io::to_pixels(transform_, unwrapped(place.x, middle_) - transform_[0], place.y - transform_[3]);
    return {from_corner.down - 0.5, from_corner.across - 0.5};
  }

 private:
  Transform transform_;
  double middle_;
};

}  // namespace

Placement::Placement(Kind kind, Size size, std::string projection)
    : kind_(kind), size_(size), projection_(std::move(projection)) {
  const GdalErrors ignored;
  if (const OGRSpatialReference system = from_wkt(projection_);
      !system.IsEmpty() && system.IsGeographic() != 0)
    turn_ = 2 * std::numbers::pi / system.GetAngularUnits();
}

double Placement::unwrapped(double x, double near) const {
  return turn_ > 0 ? x - turn_ * std::round((x - near) / turn_) : x;
}

Point Placement::to_pixels(Coordinates place) const {
  constexpr int kStartsPerSide = 9;
  constexpr int kMostSteps = 30;
  constexpr double kConverged = 1e-6;  // This is in pixels, as are the next three.
  constexpr double kNearEnough = 1e-4;
  constexpr double kLeastProbe = 1e-5;
  constexpr double kMostProbe = 64;
  if (starts_.empty()) {
    for (const Point position : spread_over(size_, kStartsPerSide, -0.5 / kStartsPerSide))
      starts_.emplace_back(position, to_ground(position));
  }
  const auto miss = [&](Coordinates other) {
    return Coordinates{place.x - unwrapped(other.x, place.x), place.y - other.y};
  };
  const double x_scale = turn_ > 0 ? std::cos(2 * std::numbers::pi * place.y / turn_) : 1;
  Point at{NAN, NAN};
  double least = INFINITY;
  for (const auto& [position, ground] : starts_) {
    const Coordinates apart = miss(ground);
    if (const double distance = std::hypot(x_scale * apart.x, apart.y); distance < least) {
      least = distance;
      at = position;
    }
  }

  double length = kMostProbe;
  for (int count = 0; count < kMostSteps && length > kConverged; ++count) {
    // The slope is taken over the distance still to go, which smooths the terrain, and toward the middle,
    // where there is ground to probe.
    const double probe = std::clamp(length, kLeastProbe, kMostProbe);
    const double down = std::copysign(std::min(probe, size_.rows / 2.0), size_.rows / 2.0 - at.row);
    const double across = std::copysign(std::min(probe, size_.cols / 2.0), size_.cols / 2.0 - at.col);
    const Coordinates here = miss(to_ground(at));
    const Coordinates below = miss(to_ground({at.row + down, at.col}));
    const Coordinates beside = miss(to_ground({at.row, at.col + across}));
    const Offset step = io::to_pixels({0, (here.x - beside.x) / across, (here.x - below.x) / down, 0,
                                       (here.y - beside.y) / across, (here.y - below.y) / down},
                                      here.x, here.y);
    at = {at.row + step.down, at.col + step.across};
    length = std::hypot(step.down, step.across);
  }
  return length < kNearEnough ? at : Point{NAN, NAN};
}

std::unique_ptr<Placement> placement_of(const Frame& frame, std::optional<double> height) {
  if (frame.on_map()) return std::make_unique<MapPlacement>(frame);
  if (!frame.georeference.lookup.empty()) return open_lookup(frame);
  return frame.georeference.control_points.empty() ? nullptr : fit_control_points(frame, height);
}

std::vector<Point> spread_over(Size size, int count, double margin) {
  const auto along = [&](int k, Index length) {
    return std::lerp(-margin, 1 + margin, k / (count - 1.0)) * static_cast<double>(length) - 0.5;
  };
  std::vector<Point> positions;
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < count; ++j) positions.push_back({along(i, size.rows), along(j, size.cols)});
  }
  return positions;
}

Conversion::Conversion(const std::string& from, const std::string& to) {
  if (from.empty() || to.empty() || from == to) return;
  const GdalErrors ignored;
  OGRSpatialReference first = from_wkt(from);
  OGRSpatialReference second = from_wkt(to);
  // A vertical datum moves no pixel.
  first.DemoteTo2D(nullptr);
  second.DemoteTo2D(nullptr);
  same_ = is_same(first, second);
  if (same_) return;
  changes_datum_ = !share_datum(first, second);
  transformation_.reset(OGRCreateCoordinateTransformation(&first, &second));
}

Conversion::~Conversion() = default;

void Conversion::apply(std::span<Coordinates> places) const {
  if (same_) return;
  const GdalErrors ignored;
  for (Coordinates& place : places) {
    int done = 0;
    if (transformation_ && std::isfinite(place.x + place.y))
      transformation_->Transform(1, &place.x, &place.y, nullptr, &done);
    if (done == 0 || !std::isfinite(place.x + place.y)) place = {NAN, NAN};
  }
}

std::vector<Point> carried(std::span<const Point> positions, const Placement& from,
                           const Conversion& conversion, const Placement& to) {
  std::vector<Coordinates> places(positions.size());
  std::ranges::transform(positions, places.begin(), [&](Point position) { return from.to_ground(position); });
  conversion.apply(places);
  std::vector<Point> found(places.size());
  std::ranges::transform(places, found.begin(), [&](Coordinates place) { return to.to_pixels(place); });
  return found;
}

}  // namespace subpix::io
