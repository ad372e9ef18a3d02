#include "disparity/survey/rectification.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/parallel.h"
#include "subpix/error.h"

namespace subpix {

Point Lens::pixel_of(Point ray) const {
  const auto& [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4] = distortion;
  const auto [y, x] = ray;
  const double r2 = x * x + y * y;
  const double radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
  return {principal_point.row +
              focal_length.down * (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4)),
          principal_point.col + focal_length.across * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) +
                                                       r2 * (s1 + r2 * s2))};
}

Point Lens::ray_of(Point pixel) const {
  constexpr int kMostSteps = 20;
  constexpr double kNear = 1e-4;   // In pixels.
  constexpr double kNudge = 1e-7;  // Newton's method takes its derivatives over this much.
  Point ray{(pixel.row - principal_point.row) / focal_length.down,
            (pixel.col - principal_point.col) / focal_length.across};
  for (int step = 0; step < kMostSteps; ++step) {
    const Point own = pixel_of(ray);
    const Offset miss{pixel.row - own.row, pixel.col - own.col};
    if (std::abs(miss.down) + std::abs(miss.across) < kNear) return ray;
    const Point lower = pixel_of({ray.row + kNudge, ray.col});
    const Point further = pixel_of({ray.row, ray.col + kNudge});
    const Offset y{lower.row - own.row, lower.col - own.col};
    const Offset x{further.row - own.row, further.col - own.col};
    const double area = y.down * x.across - y.across * x.down;
    if (!(area > 0)) break;  // The polynomial has folded back.
    ray = {ray.row + kNudge * (miss.down * x.across - miss.across * x.down) / area,
           ray.col + kNudge * (y.down * miss.across - y.across * miss.down) / area};
  }
  return {kNan, kNan};
}

namespace disparity {
namespace {

using Vector = std::array<double, 3>;
using Matrix = std::array<Vector, 3>;

double dot(const Vector& a, const Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
Vector scaled(const Vector& a, double factor) {
  return {a[0] * factor, a[1] * factor, a[2] * factor};
}
Vector times(const Matrix& m, const Vector& a) {
  return {dot(m[0], a), dot(m[1], a), dot(m[2], a)};
}
Matrix transposed(const Matrix& m) {
  return {{{m[0][0], m[1][0], m[2][0]}, {m[0][1], m[1][1], m[2][1]}, {m[0][2], m[1][2], m[2][2]}}};
}

/// Returns a ray in a frame that is turned, or NaN if it points backward there.
Point turned(const Matrix& turn, Point ray) {
  const Vector own = times(turn, {ray.col, ray.row, 1});
  return own[2] > 0 ? Point{own[1] / own[2], own[0] / own[2]} : Point{kNan, kNan};
}

/// The rays of a camera's image, as a turned frame has them.
struct Coverage {
  Coverage(const Lens& lens, const Matrix& turn, Size image) {
    constexpr int kSteps = 32;
    for (int i = 0; i <= kSteps; ++i) {
      for (int j = 0; j <= kSteps; ++j) {
        const Point ray = lens.ray_of({static_cast<double>((image.rows - 1) * i) / kSteps,
                                       static_cast<double>((image.cols - 1) * j) / kSteps});
        const Point own = turned(turn, ray);
        widest = std::fmax(widest, std::hypot(ray.row, ray.col));
        least = {std::fmin(least.row, own.row), std::fmin(least.col, own.col)};
        most = {std::fmax(most.row, own.row), std::fmax(most.col, own.col)};
      }
    }
  }

  Point least{kInfinity, kInfinity};
  Point most{-kInfinity, -kInfinity};
  double widest = 0;  ///< The furthest ray from the camera's own axis.
};

bool is_rectified(const StereoCalibration& rig) {
  return rig.rotation == StereoCalibration{}.rotation && rig.translation[0] < 0 && rig.translation[1] == 0 &&
         rig.translation[2] == 0 && rig.left.distortion == Lens{}.distortion &&
         rig.right.distortion == Lens{}.distortion && rig.left.focal_length == rig.right.focal_length &&
         rig.left.principal_point.row == rig.right.principal_point.row;
}

void check_calibration(const StereoCalibration& rig, const Matrix& rotation) {
  constexpr double kRounding = 1e-3;
  for (const Lens& lens : {rig.left, rig.right}) {
    if (!(lens.focal_length.down > 0 && lens.focal_length.across > 0))
      throw OptionError("calibration", "a focal length is not above 0");
  }
  if (!std::isnormal(dot(rig.translation, rig.translation)))
    throw OptionError("calibration", "the cameras are at one place");
  for (const double error :
       {dot(rotation[0], rotation[0]) - 1, dot(rotation[1], rotation[1]) - 1, dot(rotation[0], rotation[1]),
        dot(rotation[2], rotation[2]) - 1, dot(cross(rotation[0], rotation[1]), rotation[2]) - 1}) {
    if (!(std::abs(error) < kRounding)) throw OptionError("calibration", "its matrix R is not a rotation");
  }
}

/// Turns both cameras until x lies along the baseline (Fusiello, Trucco and Verri, 2000).
Rectification from_calibration(const StereoCalibration& rig, Size image) {
  const auto& r = rig.rotation;
  const Matrix rotation{{{r[0], r[1], r[2]}, {r[3], r[4], r[5]}, {r[6], r[7], r[8]}}};
  check_calibration(rig, rotation);
  const double baseline = std::sqrt(dot(rig.translation, rig.translation));
  Rectification frame{image, {{0, 0}, {0, 1}}, {{}, {}}};
  if (is_rectified(rig)) {
    frame.depth = [product = baseline * rig.left.focal_length.across,
                   shift = rig.right.principal_point.col - rig.left.principal_point.col](Point /*place*/,
                                                                                         double disparity) {
      return disparity + shift > 0 ? product / (disparity + shift) : kNan;
    };
    return frame;
  }

  const Vector x = scaled(times(transposed(rotation), rig.translation), -1 / baseline);
  const Vector down = cross({0, 0, 1}, x);
  const Vector y = scaled(down, 1 / std::sqrt(dot(down, down)));
  const Matrix left_turn{x, y, cross(x, y)};
  const Matrix right_turn{times(rotation, x), times(rotation, y), times(rotation, left_turn[2])};
  const Coverage left(rig.left, left_turn, image);
  const Coverage right(rig.right, right_turn, image);
  // Both get the left camera's focal length and one principal point, so that infinity has a disparity of 0.
  // A near point that the left camera sees lies further left in the right image.
  const double focal = (rig.left.focal_length.down + rig.left.focal_length.across) / 2;
  const Point corner{left.least.row,
                     std::max(std::min(left.least.col, right.least.col), 2 * left.least.col - left.most.col)};
  const Offset extent{focal * (left.most.row - corner.row) + 1, focal * (left.most.col - corner.col) + 1};
  constexpr double kMostGrowth = 8;
  if (!(extent.down >= 1 && extent.across >= 1 &&
        extent.down * extent.across < kMostGrowth * static_cast<double>(image.area())))
    throw OptionError(
        "calibration",
        "the images cannot be rectified: one camera looks nearly at the other, or the view is too wide");
  frame.size = {static_cast<Index>(std::ceil(extent.down)), static_cast<Index>(std::ceil(extent.across))};
  frame.baseline = {x[1], x[0]};

  const auto ray_at = [=](Point place) {
    return Point{corner.row + place.row / focal, corner.col + place.col / focal};
  };
  const auto to_image = [&](const Lens& lens, const Matrix& turn, const Coverage& coverage) -> Mapping {
    // Beyond the image, the polynomial may fold back into it.
    return [=, back = transposed(turn), limit = std::pow(1.05 * coverage.widest, 2)](Point place) {
      const Point ray = turned(back, ray_at(place));
      return ray.row * ray.row + ray.col * ray.col <= limit ? lens.pixel_of(ray) : Point{kNan, kNan};
    };
  };
  frame.to_image = {to_image(rig.left, left_turn, left), to_image(rig.right, right_turn, right)};
  frame.from_result = [=, lens = rig.left](Point pixel) {
    const Point ray = turned(left_turn, lens.ray_of(pixel));
    return Point{focal * (ray.row - corner.row), focal * (ray.col - corner.col)};
  };
  frame.depth = [=, z = transposed(left_turn)[2]](Point place, double disparity) {
    const Point ray = ray_at(place);
    return disparity > 0 ? focal * baseline / disparity * dot(z, {ray.col, ray.row, 1}) : kNan;
  };
  return frame;
}

/// Turns a pair's images about their middle, until the baseline points to the right.
void turn_pair(Rectification& frame, int reference) {
  const Offset own = frame.offsets[reference];
  const Offset other = frame.offsets[1 - reference];
  const double length = std::hypot(other.down - own.down, other.across - own.across);
  const Offset way{(other.down - own.down) / length, (other.across - own.across) / length};
  if (way == Offset{0, 1}) return;
  const auto on_axes = [way](Offset offset) {
    return Offset{offset.down * way.across - offset.across * way.down,
                  offset.down * way.down + offset.across * way.across};
  };
  const Point middle{static_cast<double>(frame.size.rows - 1) / 2,
                     static_cast<double>(frame.size.cols - 1) / 2};
  const Point half{std::ceil(2 * (middle.row * std::abs(way.across) + middle.col * std::abs(way.down))) / 2,
                   std::ceil(2 * (middle.row * std::abs(way.down) + middle.col * std::abs(way.across))) / 2};
  frame.size = {std::lrint(2 * half.row) + 1, std::lrint(2 * half.col) + 1};
  frame.baseline = way;
  frame.offsets[reference] = on_axes(own);
  frame.offsets[1 - reference] = {on_axes(own).down, on_axes(own).across + length};
  frame.to_image.assign(2, [=](Point place) {
    const Offset from{place.row - half.row, place.col - half.col};
    return Point{middle.row + from.down * way.across + from.across * way.down,
                 middle.col - from.down * way.down + from.across * way.across};
  });
  frame.from_result = [=](Point pixel) {
    const Offset from = on_axes({pixel.row - middle.row, pixel.col - middle.col});
    return Point{half.row + from.down, half.col + from.across};
  };
}

/// Adds a camera's own centres to a mapping. Between the tiles' centres they are interpolated.
Mapping through_centres(Mapping first, std::span<const Point> centres, Size tiles) {
  return [=, first = std::move(first)](Point place) {
    Point moved = mapped(first, place);
    const auto along = [](double pixel, Index count) {
      return std::clamp((pixel - (kTileStride - 1) / 2.0) / kTileStride, 0.0, static_cast<double>(count - 1));
    };
    const Point at{along(moved.row, tiles.rows), along(moved.col, tiles.cols)};
    for (int k = 0; k < 4; ++k) {
      const Pixel tile{std::min(static_cast<Index>(at.row) + k / 2, tiles.rows - 1),
                       std::min(static_cast<Index>(at.col) + k % 2, tiles.cols - 1)};
      const Point past{at.row - std::floor(at.row), at.col - std::floor(at.col)};
      const double weight = (k / 2 == 0 ? 1 - past.row : past.row) * (k % 2 == 0 ? 1 - past.col : past.col);
      const Point given = centres[tile.row * tiles.cols + tile.col];
      moved.row +=
          weight * (given.row - static_cast<double>(kTileStride * tile.row) - (kTileStride - 1) / 2.0);
      moved.col +=
          weight * (given.col - static_cast<double>(kTileStride * tile.col) - (kTileStride - 1) / 2.0);
    }
    return moved;
  };
}

/// Lagrange's polynomial through 6 pixels, whose shift is exact for all but the finest detail.
class Quintic {
 public:
  static constexpr int kTaps = 6;
  static constexpr int kPhases = 512;

  struct Place {
    Index first;  ///< The first tap's pixel.
    const float* weights;
  };

  Quintic() {
    for (int phase = 0; phase < kPhases; ++phase) {
      for (int tap = 0; tap < kTaps; ++tap) {
        double weight = 1;
        for (int other = 0; other < kTaps; ++other)
          weight *= other == tap ? 1 : (2 + static_cast<double>(phase) / kPhases - other) / (tap - other);
        weights_[phase][tap] = static_cast<float>(weight);
      }
    }
  }

  /// `place` is above -1.
  [[nodiscard]] Place at(double place) const {
    const Index steps = std::lrint((place + 1) * kPhases);
    return {steps / kPhases - 3, weights_[steps % kPhases]};
  }

  [[nodiscard]] float sample(const dense::Picture& picture, Point place) const {
    const Place y = at(place.row);
    const Place x = at(place.col);
    // A whole shift must not spread missing pixels.
    if (y.weights == weights_[0] && x.weights == weights_[0]) return picture.row(y.first + 2)[x.first + 2];
    float columns[kTaps + 2]{};  // Eight make whole vectors.
    for (int i = 0; i < kTaps; ++i) {
      for (int j = 0; j < kTaps + 2; ++j) columns[j] += y.weights[i] * picture.row(y.first + i)[x.first + j];
    }
    float sum = 0;
    for (int j = 0; j < kTaps; ++j) sum += x.weights[j] * columns[j];
    return sum;
  }

 private:
  float weights_[kPhases][kTaps]{};
};

}  // namespace

Rectification rectify(std::span<const Camera> cameras, int reference, Size image,
                      const std::optional<StereoCalibration>& calibration) {
  if (calibration) return from_calibration(*calibration, image);
  Rectification frame{image, {}, std::vector<Mapping>(cameras.size())};
  for (const Camera& camera : cameras) frame.offsets.push_back(camera.offset);
  if (cameras.size() == 2) turn_pair(frame, reference);
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    if (!cameras[i].centres.empty())
      frame.to_image[i] = through_centres(frame.to_image[i], cameras[i].centres, tile_grid(image));
  }
  return frame;
}

dense::Picture resampled(const dense::Picture& picture, Size size, const Mapping& to_picture) {
  constexpr int kRun = 8;          // No lens bends a run of this many pixels by more than 0.01 of one.
  constexpr double kLevel = 0.04;  // A run that falls by fewer pixels than this is taken as level.
  static const Quintic kQuintic;
  const auto inside = [own = picture.size()](Point place) {
    return place.row >= -0.5 && place.row <= static_cast<double>(own.rows) - 0.5 && place.col >= -0.5 &&
           place.col <= static_cast<double>(own.cols) - 0.5;
  };
  dense::Picture result(size);
  parallel_for(size.rows, [&](Index row) {
    Point to = to_picture({static_cast<double>(row), 0});
    for (Index col = 0; col < size.cols; col += kRun) {
      const Point from =
          std::exchange(to, to_picture({static_cast<double>(row), static_cast<double>(col + kRun)}));
      const auto place = [&](double k) {
        return Point{from.row + k / kRun * (to.row - from.row), from.col + k / kRun * (to.col - from.col)};
      };
      float* out = result.row(row) + col;
      if (const Point middle = place((kRun - 1) / 2.0);
          from.col == static_cast<double>(col) && to.col - from.col == kRun &&
          std::abs(to.row - from.row) < kLevel && inside(middle)) {
        const Quintic::Place y = kQuintic.at(middle.row);
        std::array<float, kRun> sums{};
        for (int i = 0; i < Quintic::kTaps; ++i) {
          for (int k = 0; k < kRun; ++k) sums[k] += y.weights[i] * picture.row(y.first + i)[col + k];
        }
        std::ranges::copy(sums, out);
        continue;
      }
      for (int k = 0; k < kRun; ++k) out[k] = inside(place(k)) ? kQuintic.sample(picture, place(k)) : kNan;
    }
  });
  result.extend();
  return result;
}

}  // namespace disparity
}  // namespace subpix
