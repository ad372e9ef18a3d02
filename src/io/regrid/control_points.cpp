// A smooth fit through control points.
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "io/regrid/placement.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;
using Eigen::VectorXd;

constexpr int kHighestDegree = 5;

/// A stereographic projection about one place, in which neither a pole nor the date line breaks the fit.
/// Coordinates that are not geographic are only moved to that origin.
class TangentPlane {
 public:
  TangentPlane(Coordinates origin, double turn)
      : origin_(origin), radians_(turn > 0 ? 2 * std::numbers::pi / turn : 0) {}

  [[nodiscard]] Vector2d flattened(Coordinates place) const {
    if (radians_ == 0) return {place.x - origin_.x, place.y - origin_.y};
    const double longitude = (place.x - origin_.x) * radians_;
    const double latitude = place.y * radians_;
    const Vector3d local = turned({std::cos(latitude) * std::cos(longitude),
                                   std::cos(latitude) * std::sin(longitude), std::sin(latitude)},
                                  -origin_.y * radians_);
    return Vector2d(local.y(), local.z()) / (1 + local.x());
  }

  [[nodiscard]] Coordinates restored(const Vector2d& flat) const {
    if (radians_ == 0) return {origin_.x + flat.x(), origin_.y + flat.y()};
    const Vector3d ray = turned({1 - flat.squaredNorm(), 2 * flat.x(), 2 * flat.y()}, origin_.y * radians_);
    return {origin_.x + std::atan2(ray.y(), ray.x()) / radians_,
            std::atan2(ray.z(), std::hypot(ray.x(), ray.y())) / radians_};
  }

 private:
  /// Turns a vector northward along the origin's meridian.
  static Vector3d turned(const Vector3d& v, double angle) {
    return {std::cos(angle) * v.x() - std::sin(angle) * v.z(), v.y(),
            std::sin(angle) * v.x() + std::cos(angle) * v.z()};
  }

  Coordinates origin_;
  double radians_;
};

struct Tie {
  Point position;
  double height;
  Vector2d ground;
};

/// A Sentinel-1 SLC has a row of points at the start of each burst, and one at the end of the last. Bursts
/// overlap on the ground, so only that last interval shows how far apart the image's rows are.
class StackedBursts {
 public:
  StackedBursts() = default;

  explicit StackedBursts(const std::vector<Tie>& ties) {
    std::map<double, std::map<double, Vector2d>> rows;
    for (const Tie& tie : ties) rows[tie.position.row][tie.position.col] = tie.ground;
    if (rows.size() < 3 || std::ranges::any_of(rows, [](const auto& row) { return row.second.size() < 2; }))
      return;
    // Height moves a point across the track, so only the distance along it is compared.
    std::vector<double> starts;
    std::vector<double> distances;
    for (auto row = rows.begin(), next = std::next(row); next != rows.end(); ++row, ++next) {
      const Vector2d across = (row->second.rbegin()->second - row->second.begin()->second).normalized();
      const Vector2d step = next->second.begin()->second - row->second.begin()->second;
      starts.push_back(row->first);
      distances.push_back(std::abs(across.x() * step.y() - across.y() * step.x()));
    }
    const double length = starts[1] - starts[0];
    const double per_row = distances.back() / (rows.rbegin()->first - starts.back());
    if (std::abs(rows.rbegin()->first - starts.back() - length) > 1.5) return;
    std::vector<double> hidden{0};
    for (std::size_t k = 0; k + 1 < starts.size(); ++k) {
      const double overlap = 1 - distances[k] / per_row / length;
      if (std::abs(starts[k + 1] - starts[k] - length) > 0.01 || !(overlap > 0.04 && overlap < 0.25) ||
          std::abs(distances[k] / distances[0] - 1) > 0.02)
        return;
      hidden.push_back(hidden.back() + overlap * length);
    }
    starts_ = std::move(starts);
    repeated_ = std::move(hidden);
  }

  /// Returns the row that this one would be if no ground were shown twice.
  [[nodiscard]] double unstacked(double row) const {
    // A seam lies a little before its points, where no centre of a pixel or of a window does.
    constexpr double kLead = 0.25;
    const auto burst = std::ranges::upper_bound(starts_, row + kLead) - starts_.begin();
    return burst == 0 ? row : row - repeated_[burst - 1];
  }

 private:
  std::vector<double> starts_;
  std::vector<double> repeated_;  ///< The rows above each burst that repeat ground.
};

/// The polynomial's degree, and how many terms of height it has: none, one, or also its slopes.
struct FitShape {
  int degree = 1;
  int height_terms = 0;
};

/// `u` and `v` run from -1 to 1 over the points.
VectorXd fit_terms(FitShape shape, double u, double v, double height) {
  VectorXd terms((shape.degree + 1) * (shape.degree + 2) / 2 + shape.height_terms);
  Eigen::Index count = 0;
  double power = 1;
  for (int i = 0; i <= shape.degree; ++i, power *= u) {
    double term = power;
    for (int j = 0; i + j <= shape.degree; ++j, term *= v) terms[count++] = term;
  }
  const std::array factors = {1.0, v, u};
  for (int k = 0; k < shape.height_terms; ++k) terms[count++] = height * factors.at(k);
  return terms;
}

struct PolynomialFit {
  FitShape shape;
  std::vector<Vector2d> coefficients;
  double error = INFINITY;  ///< The sum of the squared errors, with each point left out in turn.
};

/// Solves by Gram-Schmidt, which passes over a term that the points cannot tell from earlier ones. Returns no
/// coefficients if they do not even fix a plane.
PolynomialFit least_squares(FitShape shape, const std::vector<VectorXd>& terms,
                            const std::vector<Tie>& ties) {
  constexpr double kIndependent = 1e-4;
  const auto count = static_cast<Eigen::Index>(ties.size());
  const Eigen::Index unknowns = terms.front().size();
  std::vector<VectorXd> basis;
  std::vector<VectorXd> recipes;  // Each gives a vector of the basis as a sum of terms.
  PolynomialFit fit{shape, std::vector<Vector2d>(unknowns, Vector2d::Zero()), 0};
  std::vector<Vector2d> left(count);
  std::ranges::transform(ties, left.begin(), &Tie::ground);
  VectorXd leverage = VectorXd::Zero(count);
  for (Eigen::Index term = 0; term < unknowns; ++term) {
    VectorXd column(count);
    for (Eigen::Index k = 0; k < count; ++k) column[k] = terms[k][term];
    VectorXd recipe = VectorXd::Unit(unknowns, term);
    const double before = column.norm();
    for (std::size_t k = 0; k < basis.size(); ++k) {
      const double share = basis[k].dot(column);
      column -= share * basis[k];
      recipe -= share * recipes[k];
    }
    const double after = column.norm();
    if (!(after > kIndependent * before)) {
      if (shape.degree == 1 && term < 3) return {};
      continue;
    }
    const VectorXd& unit = basis.emplace_back(column / after);
    recipes.emplace_back(recipe / after);
    Vector2d amount = Vector2d::Zero();
    for (Eigen::Index k = 0; k < count; ++k) amount += unit[k] * left[k];
    for (Eigen::Index k = 0; k < count; ++k) left[k] -= unit[k] * amount;
    for (Eigen::Index k = 0; k < unknowns; ++k) fit.coefficients[k] += recipes.back()[k] * amount;
    leverage += unit.cwiseAbs2();
  }
  for (Eigen::Index k = 0; k < count; ++k)
    fit.error += leverage[k] < 1 - 1e-9 ? left[k].squaredNorm() / std::pow(1 - leverage[k], 2) : INFINITY;
  return fit;
}

/// Height is a term of the fit, since it moves a point of a radar image by kilometres. A fit that passed
/// through the points would take that for a change of scale.
class ControlPointPlacement final : public Placement {
 public:
  ControlPointPlacement(const Frame& frame, std::optional<double> height)
      : Placement(Kind::control_points, frame.size, frame.georeference.projection),
        plane_({frame.georeference.control_points.front().x, frame.georeference.control_points.front().y},
               turn()) {
    std::vector<Tie> ties = centred_ties(frame.georeference.control_points);
    bursts_ = StackedBursts(ties);
    height_ = height.value_or(height_near(ties, {frame.size.rows / 2.0, frame.size.cols / 2.0}));
    for (Tie& tie : ties) tie.position.row = bursts_.unstacked(tie.position.row);
    const auto [top, bottom] = std::ranges::minmax(ties, {}, [](const Tie& tie) { return tie.position.row; });
    const auto [left, right] = std::ranges::minmax(ties, {}, [](const Tie& tie) { return tie.position.col; });
    middle_ = {(top.position.row + bottom.position.row) / 2, (left.position.col + right.position.col) / 2};
    reach_ = {bottom.position.row - middle_.row, right.position.col - middle_.col};
    choose_fit(ties);
    if (fit_.coefficients.empty() || !fit_.coefficients.front().allFinite())
      throw InputError(frame.name + ": needs three control points that do not lie on one line");
  }

  [[nodiscard]] std::optional<double> height() const override {
    return fit_.shape.height_terms > 0 ? std::optional(height_) : std::nullopt;
  }

  [[nodiscard]] Coordinates to_ground(Point position) const override {
    const VectorXd terms = terms_at(fit_.shape, {bursts_.unstacked(position.row), position.col}, height_);
    Vector2d sum = Vector2d::Zero();
    for (Eigen::Index k = 0; k < terms.size(); ++k) sum += terms[k] * fit_.coefficients[k];
    return plane_.restored(sum);
  }

 private:
  /// Moves the plane to the middle of the points, and returns them on it.
  [[nodiscard]] std::vector<Tie> centred_ties(const std::vector<Georeference::ControlPoint>& points) {
    Vector2d sum = Vector2d::Zero();
    for (const auto& point : points) sum += plane_.flattened({point.x, point.y});
    plane_ = TangentPlane(plane_.restored(sum / static_cast<double>(points.size())), turn());
    std::vector<Tie> ties;
    ties.reserve(points.size());
    for (const auto& point : points)
      ties.push_back({{point.line - 0.5, point.pixel - 0.5}, point.z, plane_.flattened({point.x, point.y})});
    return ties;
  }

  [[nodiscard]] static double height_near(const std::vector<Tie>& ties, Point position) {
    double sum = 0;
    double weights = 0;
    for (const Tie& tie : ties) {
      const double weight =
          std::pow(1 + std::hypot(tie.position.row - position.row, tie.position.col - position.col), -3);
      sum += weight * tie.height;
      weights += weight;
    }
    return sum / weights;
  }

  [[nodiscard]] VectorXd terms_at(FitShape shape, Point position, double height) const {
    return fit_terms(shape, (position.row - middle_.row) / reach_.down,
                     (position.col - middle_.col) / reach_.across, height);
  }

  /// Takes the fit that best predicts points that were left out. More terms must earn their place.
  void choose_fit(const std::vector<Tie>& ties) {
    constexpr double kWorthwhile = 0.7;
    for (int degree = 1; degree <= kHighestDegree; ++degree) {
      for (const int height_terms : {0, 1, 3}) {
        const FitShape shape{degree, height_terms};
        std::vector<VectorXd> terms;
        terms.reserve(ties.size());
        for (const Tie& tie : ties) terms.push_back(terms_at(shape, tie.position, tie.height));
        PolynomialFit fit = least_squares(shape, terms, ties);
        if (fit.coefficients.empty()) return;
        if (fit_.coefficients.empty() || fit.error < kWorthwhile * fit_.error) fit_ = std::move(fit);
      }
    }
  }

  TangentPlane plane_;
  StackedBursts bursts_;
  double height_ = 0;
  Point middle_;
  Offset reach_;
  PolynomialFit fit_;
};

}  // namespace

std::unique_ptr<Placement> fit_control_points(const Frame& frame, std::optional<double> height) {
  return std::make_unique<ControlPointPlacement>(frame, height);
}

}  // namespace subpix::io
