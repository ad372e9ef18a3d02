// Where an image's pixels lie on the ground: by a geotransform, by control points or by lookup rasters.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "subpix/io/raster.h"

class OGRCoordinateTransformation;

namespace subpix::io {

/// A place in a coordinate system, on the axes of a geotransform. NaN stands for no place.
struct Coordinates {
  double x = 0;
  double y = 0;
};

/// One thread at a time may use a placement.
class Placement {
 public:
  enum class Kind : std::uint8_t { map, control_points, lookup };

  Placement(Kind kind, Size size, std::string projection);
  virtual ~Placement() = default;

  [[nodiscard]] Kind kind() const { return kind_; }
  /// Returns the WKT of the coordinates, or an empty string if it is unknown.
  [[nodiscard]] const std::string& projection() const { return projection_; }
  /// Returns the units of longitude in a whole turn, or 0 unless the coordinates are geographic.
  [[nodiscard]] double turn() const { return turn_; }
  /// Returns the height at which control points place the image, if they give heights.
  [[nodiscard]] virtual std::optional<double> height() const { return std::nullopt; }

  [[nodiscard]] virtual Coordinates to_ground(Point position) const = 0;
  /// Returns NaN if the image has no such place. Unless it is overridden, it inverts to_ground() by Newton's
  /// method.
  [[nodiscard]] virtual Point to_pixels(Coordinates place) const;

 protected:
  /// Returns the longitude that is `x` but for whole turns, and lies nearest to `near`.
  [[nodiscard]] double unwrapped(double x, double near) const;
  [[nodiscard]] Size size() const { return size_; }

 private:
  Kind kind_;
  Size size_;
  std::string projection_;
  double turn_ = 0;
  /// Newton's method starts from the nearest of these, which are found on first use.
  mutable std::vector<std::pair<Point, Coordinates>> starts_;
};

/// Returns null if the frame has no georeferencing, and throws InputError if it cannot be used. Control
/// points place the image on level ground at `height`, or else at the height around the image's middle.
[[nodiscard]] std::unique_ptr<Placement> placement_of(const Frame& frame, std::optional<double> height = {});

[[nodiscard]] std::unique_ptr<Placement> fit_control_points(const Frame& frame, std::optional<double> height);
[[nodiscard]] std::unique_ptr<Placement> open_lookup(const Frame& frame);

/// Returns `count` by `count` positions from one outer corner of an image to the other. Each side is first
/// moved outward by the share `margin` of the image.
[[nodiscard]] std::vector<Point> spread_over(Size size, int count, double margin = 0);

/// Converts between two coordinate systems. One that is unknown is taken to be the other.
class Conversion {
 public:
  Conversion(const std::string& from, const std::string& to);
  ~Conversion();
  Conversion(const Conversion&) = delete;
  Conversion& operator=(const Conversion&) = delete;

  /// Whether PROJ knows a way from one system to the other.
  [[nodiscard]] bool exists() const { return same_ || transformation_; }
  [[nodiscard]] bool is_identity() const { return same_; }
  [[nodiscard]] bool changes_datum() const { return changes_datum_; }
  void apply(std::span<Coordinates> places) const;

 private:
  bool same_ = true;
  bool changes_datum_ = false;
  std::unique_ptr<OGRCoordinateTransformation> transformation_;
};

/// Returns where the positions of one image lie in another.
[[nodiscard]] std::vector<Point> carried(std::span<const Point> positions, const Placement& from,
                                         const Conversion& conversion, const Placement& to);

}  // namespace subpix::io
