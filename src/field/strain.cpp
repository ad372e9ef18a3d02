#include "subpix/strain.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/option_ranges.h"
#include "core/rect.h"
#include "field/neighbours.h"
#include "field/seams.h"
#include "subpix/error.h"

namespace subpix {
namespace {

constexpr Gradient kUnknown = {Match::kNone, Match::kNone, Match::kNone, Match::kNone};

/// A 2x2 matrix, row by row, or weights on the four elements of one.
using Four = std::array<double, 4>;

Four elements_of(const Gradient& gradient) {
  return {gradient.down_per_row, gradient.down_per_col, gradient.across_per_row, gradient.across_per_col};
}

Four product(const Four& a, const Four& b) {
  return {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], a[2] * b[0] + a[3] * b[2],
          a[2] * b[1] + a[3] * b[3]};
}

Four transposed(const Four& a) {
  return {a[0], a[2], a[1], a[3]};
}

/// Returns the symmetric square root of the matrix [a b; b d], which has no negative eigenvalue.
Four symmetric_root(double a, double b, double d) {
  const double root = std::sqrt(std::max(a * d - b * b, 0.0));
  const double norm = std::sqrt(a + d + 2 * root);
  if (norm == 0) return {};
  return {(a + root) / norm, b / norm, b / norm, (d + root) / norm};
}

/// Axes on the ground, in which a gradient G in pixels becomes M G inverse(M).
class GroundAxes {
 public:
  /// `from_pixels` is M. If it is singular, every result is NaN.
  explicit GroundAxes(const Four& from_pixels) : from_pixels_(from_pixels) {
    const auto [a, b, c, d] = from_pixels;
    const double determinant = a * d == b * c ? Match::kNone : a * d - b * c;
    to_pixels_ = {d / determinant, -b / determinant, -c / determinant, a / determinant};
  }

  /// Returns the perpendicular axes that lie nearest to the image's own.
  static GroundAxes of_image(const GroundScale& scale) {
    const Four map{scale.east_per_row, scale.east_per_col, scale.north_per_row, scale.north_per_col};
    const Four metric = product(transposed(map), map);
    return GroundAxes(symmetric_root(metric[0], metric[1], metric[3]));
  }

  [[nodiscard]] Four gradient(const Gradient& in_pixels) const {
    return product(product(from_pixels_, elements_of(in_pixels)), to_pixels_);
  }

  /// Returns the standard error of a weighted sum of the elements of gradient().
  [[nodiscard]] float sigma(const GradientFit& fit, const Four& weights) const {
    const Four in_pixels = product(product(transposed(from_pixels_), weights), transposed(to_pixels_));
    double variance = 0;
    for (int p = 0; p < 4; ++p) {
      for (int q = 0; q < 4; ++q) variance += in_pixels[p] * fit.covariance[p][q] * in_pixels[q];
    }
    // Rounding can take the variance just below zero. NaN must stay NaN.
    return static_cast<float>(std::sqrt(variance < 0 ? 0 : variance));
  }

 private:
  Four from_pixels_;
  Four to_pixels_{};
};

/// The size of the window that measured a match.
Size window_of(const Match& match, const Grid& grid, std::span<const Size> merged_windows) {
  return match.window < merged_windows.size() ? merged_windows[match.window] : grid.window;
}

/// The distance, in windows of the grid, between the neighbours of one of this size.
Size spacing_for(Size window, Grid grid) {
  grid.window = {std::max<Index>(window.rows, 2), std::max<Index>(window.cols, 2)};
  return neighbour_spacing(grid);
}

/// The measured windows around one, through whose offsets a plane is fitted.
class Stencil {
 public:
  Stencil(const Field& field, Index i, Index j, Index reach, std::span<const Size> merged_windows) {
    const Grid& grid = field.grid;
    if (field.at(i, j).status != Status::measured) return;
    // Windows that share most of their pixels share their errors, and differ by little else.
    const Size spacing = spacing_for(window_of(field.at(i, j), grid, merged_windows), grid);
    apart_ = {spacing.rows * grid.step.rows, spacing.cols * grid.step.cols};
    members_.reserve((2 * reach + 1) * (2 * reach + 1));
    for (Index y = -reach; y <= reach; ++y) {
      for (Index x = -reach; x <= reach; ++x) {
        const Index row = i + y * spacing.rows;
        const Index col = j + x * spacing.cols;
        if (row < 0 || row >= grid.count.rows || col < 0 || col >= grid.count.cols) continue;
        const Match& match = field.at(row, col);
        if (match.status == Status::measured)
          members_.push_back({y, x, &match, window_of(match, grid, merged_windows)});
      }
    }
    weigh();
  }

  [[nodiscard]] Gradient gradient() const {
    if (members_.empty()) return kUnknown;
    Four sum{};
    for (const Member& one : members_) {
      const std::array<double, 2> offset{one.match->down, one.match->across};
      for (int p = 0; p < 4; ++p) sum[p] += offset[p / 2] * one.slope[p % 2];
    }
    return {static_cast<float>(sum[0]), static_cast<float>(sum[1]), static_cast<float>(sum[2]),
            static_cast<float>(sum[3])};
  }

  /// A window's error is the root of its covariance times two unit noises, each of which is the mean of white
  /// noise over its area. Two windows' noises then correlate as the share of area that they have in common.
  [[nodiscard]] std::array<Four, 4> covariance() const {
    std::array<Four, 4> sum{};
    if (members_.empty()) {
      for (Four& row : sum) row.fill(Match::kNone);
      return sum;
    }
    // Entry 2 p + n is the effect of noise n on element p of the gradient.
    using Effects = std::array<double, 8>;
    std::vector<Effects> effects(members_.size());
    Index tallest = 0;
    for (std::size_t k = 0; k < members_.size(); ++k) {
      const Member& one = members_[k];
      const Four root = symmetric_root(one.match->var_down, one.match->covariance, one.match->var_across);
      const double per_pixel = 1 / std::sqrt(static_cast<double>(one.size.area()));
      for (int e = 0; e < 8; ++e) effects[k][e] = one.slope[e / 2 % 2] * root[e / 4 * 2 + e % 2] * per_pixel;
      tallest = std::max(tallest, one.size.rows);
    }
    for (std::size_t k = 0; k < members_.size(); ++k) {
      // Each pair is taken once, and its transpose is added at the end. So a window's own term is halved.
      Effects shared{};
      for (std::size_t m = k; m < members_.size(); ++m) {
        if ((members_[m].y - members_[k].y) * apart_.rows >= tallest) break;
        const double area = common_area(members_[k], members_[m]) * (m == k ? 0.5 : 1);
        for (int e = 0; area > 0 && e < 8; ++e) shared[e] += area * effects[m][e];
      }
      for (std::size_t p = 0; p < 4; ++p) {
        for (std::size_t q = 0; q < 4; ++q)
          sum[p][q] += effects[k][2 * p] * shared[2 * q] + effects[k][2 * p + 1] * shared[2 * q + 1];
      }
    }
    for (int p = 0; p < 4; ++p) {
      for (int q = 0; q <= p; ++q) sum[p][q] = sum[q][p] = sum[p][q] + sum[q][p];
    }
    return sum;
  }

 private:
  struct Member {
    Index y, x;  ///< The place, in neighbours from the central window.
    const Match* match;
    Size size;
    std::array<double, 2> slope{};  ///< The offset's weights in the slopes per row and per column.
  };

  /// Sets the least-squares weights, or leaves no members if they all lie on one line.
  void weigh() {
    const Index count = std::ssize(members_);
    Index y = 0, x = 0, yy = 0, yx = 0, xx = 0;
    for (const Member& one : members_) {
      y += one.y;
      x += one.x;
      yy += count * one.y * one.y;
      yx += count * one.y * one.x;
      xx += count * one.x * one.x;
    }
    // These are the moments about the centroid, times the count. They are integers, so the test for a line is
    // exact.
    yy -= y * y;
    yx -= y * x;
    xx -= x * x;
    const auto determinant = static_cast<double>(yy * xx - yx * yx);
    if (determinant == 0) members_.clear();
    for (Member& one : members_) {
      const Index down = count * one.y - y;
      const Index across = count * one.x - x;
      one.slope = {(xx * down - yx * across) / (determinant * apart_.rows),
                   (yy * across - yx * down) / (determinant * apart_.cols)};
    }
  }

  [[nodiscard]] double common_area(const Member& a, const Member& b) const {
    const auto twice_common = [](Index first, Index second, Index distance) {
      return static_cast<double>(
          std::clamp<Index>(first + second - 2 * std::abs(distance), 0, 2 * std::min(first, second)));
    };
    return twice_common(a.size.rows, b.size.rows, (a.y - b.y) * apart_.rows) *
           twice_common(a.size.cols, b.size.cols, (a.x - b.x) * apart_.cols) / 4;
  }

  Size apart_;  ///< The distance in pixels from one neighbour to the next.
  std::vector<Member> members_;
};

/// What the seams around a window say of motion that is too fine for windows to follow.
struct Roughness {
  Four gaps{};           ///< The squared gaps, over the squared half side along each element's slope.
  Four unresolved{};     ///< The variance that such motion adds to each element of any gradient.
  bool stepped = false;  ///< A step in the motion passes between the window and a neighbour.
};

/// `plane` is the gradient of the window's stencil.
Roughness roughness_around(const Field& field, Index i, Index j, const Gradient& plane, bool own_shapes,
                           std::span<const Size> merged_windows) {
  // This was fitted to particle images of turbulence and to photographs under waves; see docs/mathematics.md.
  constexpr double kUnresolved = 22;
  constexpr float kStep = 0.5F;          // pixels
  constexpr double kStepOverGaps = 100;  // A step is ten times as wide as the usual gap.
  constexpr std::array<Pixel, 8> kRing{
      {{-1, -1}, {-1, 0}, {-1, 1}, {0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}}};

  const Match& own = field.at(i, j);
  const Size window = window_of(own, field.grid, merged_windows);
  const Size spacing = spacing_for(window, field.grid);
  const auto place_of = [&](std::size_t k) {
    return Pixel{i + kRing.at(k).row * spacing.rows, j + kRing.at(k).col * spacing.cols};
  };
  std::array<Facet, kRing.size()> ring{};
  bool shaped = own.gradient != Gradient{};
  for (std::size_t k = 0; k < ring.size(); ++k) {
    const auto [row, col] = place_of(k);
    if (!contains(whole(field.grid.count), {row, col, 1, 1}) || field.at(row, col).status != Status::measured)
      continue;
    ring[k] = {&field.at(row, col), field.at(row, col).gradient, field.grid.centre(row, col)};
    shaped = shaped || ring[k].gradient != Gradient{};
  }
  const Facet central{&own, own_shapes && has_own_gradient(own) ? own.gradient : plane,
                      field.grid.centre(i, j)};
  // Motion that left every window rigid is not rough.
  if (!shaped || std::isnan(central.gradient.down_per_row)) return {};
  for (std::size_t k = 0; k < ring.size(); ++k) {
    if (ring[k].match == nullptr || (own_shapes && has_own_gradient(*ring[k].match))) continue;
    ring[k].gradient = Stencil(field, place_of(k).row, place_of(k).col, 1, merged_windows).gradient();
    if (std::isnan(ring[k].gradient.down_per_row)) ring[k].match = nullptr;
  }

  float widest = 0;
  Seams seams(own, window);
  for (std::size_t k = 0; k < ring.size(); ++k) {
    if (ring[k].match == nullptr) continue;
    widest = std::max(widest, widest_gap(central, ring[k]));
    seams.add(central, ring[k]);
    // The seams to the centre all share its error, so those along the ring steady the estimate.
    const Facet& next = ring[(k + 1) % ring.size()];
    if (next.match != nullptr) seams.add(ring[k], next);
  }
  const std::array gaps{seams.gap(0), seams.gap(1)};
  const std::array unresolved{seams.unresolved(0), seams.unresolved(1)};
  Roughness out{.stepped = widest > kStep && widest * widest > kStepOverGaps * (gaps[0] + gaps[1])};
  for (int p = 0; p < 4; ++p) {
    const double half = static_cast<double>(p % 2 == 0 ? window.rows : window.cols) / 2;
    out.gaps[p] = gaps[p / 2] / (half * half);
    out.unresolved[p] = kUnresolved * unresolved[p / 2] / (half * half);
  }
  return out;
}

/// Whether a window's own shape is nearer the truth than the plane through its neighbours. The plane is
/// usually the less noisy, but it blurs whatever changes within its reach.
bool prefers_own_shape(const Match& match, const GradientFit& plane, const Roughness& roughness) {
  constexpr double kChance = 18;     // Four differences reach this score by chance in 1 window of 800.
  constexpr double kMoreBlur = 0.5;  // The plane's squared blur exceeds a shape's by this share of the gaps.
  if (!has_own_gradient(match)) return false;
  const Four own = elements_of(match.gradient);
  const Four own_variance = elements_of(match.gradient_variance);
  const Four blurred = elements_of(plane.gradient);
  double score = 0;
  double error_ratio = 0;
  for (int p = 0; p < 4; ++p) {
    score += std::pow(own[p] - blurred[p], 2) / (own_variance[p] + plane.covariance[p][p]);
    error_ratio += (plane.covariance[p][p] + kMoreBlur * roughness.gaps[p]) / own_variance[p] / 4;
  }
  return std::isnan(score) || score > kChance || error_ratio > 1;
}

/// Adds the square of what a fit blurs to its covariance.
GradientFit with_blur(GradientFit fit, Four blur) {
  for (int p = 0; p < 4; ++p) {
    // Noise alone seldom makes it as large as the fit's own standard error.
    blur[p] = std::copysign(std::sqrt(std::max(blur[p] * blur[p] - fit.covariance[p][p], 0.0)), blur[p]);
  }
  for (int p = 0; p < 4; ++p) {
    for (int q = 0; q < 4; ++q) fit.covariance[p][q] += blur[p] * blur[q];
  }
  return fit;
}

/// A plane of twice the reach blurs about three times as much.
Four blur_of_plane(const Gradient& plane, const Gradient& wider) {
  Four blur = elements_of(wider);
  for (int p = 0; p < 4; ++p) blur[p] = (blur[p] - elements_of(plane)[p]) / 2;
  return blur;
}

/// How far a window's own gradient lies from that at its centre, as judged from how its neighbours' curve.
Four blur_of_shape(const Field& field, Index i, Index j, Size window) {
  const Size spacing = neighbour_spacing(field.grid);
  const Four own = elements_of(field.at(i, j).gradient);
  Four blur{};
  for (const bool down : {true, false}) {
    const Size gap = down ? Size{spacing.rows, 0} : Size{0, spacing.cols};
    if (!contains(whole(field.grid.count), grown({i, j, 1, 1}, gap.rows, gap.cols))) continue;
    const Match& before = field.at(i - gap.rows, j - gap.cols);
    const Match& after = field.at(i + gap.rows, j + gap.cols);
    if (!(before.gradient_variance.down_per_row > 0 && after.gradient_variance.down_per_row > 0)) continue;
    const double sides =
        static_cast<double>(down ? window.rows : window.cols) /
        static_cast<double>(gap.rows * field.grid.step.rows + gap.cols * field.grid.step.cols);
    for (int p = 0; p < 4; ++p) {
      // Over a side W, a fitted slope exceeds the centre's by W^2 / 40 times its second derivative along the
      // slope, and by W^2 / 24 times that across it.
      const bool along = (p % 2 == 0) == down;
      blur[p] += sides * sides / (along ? 40 : 24) *
                 (elements_of(before.gradient)[p] + elements_of(after.gradient)[p] - 2 * own[p]);
    }
  }
  return blur;
}

/// A window's own gradient, with its errors.
GradientFit own_gradient(const Field& field, Index i, Index j, Size window, const GradientFit& plane,
                         bool stepped) {
  // Sparse texture gives the gradient of where it lies, and not the centre's. This share of the squared
  // difference from a plane over the same ground is then the window's error.
  constexpr double kOwnShare = 0.4;

  const Match& match = field.at(i, j);
  GradientFit own{match.gradient};
  const Four variance = elements_of(match.gradient_variance);
  for (int p = 0; p < 4; ++p) own.covariance[p][p] = variance[p];
  own = with_blur(own, blur_of_shape(field, i, j, window));
  if (stepped || std::isnan(plane.gradient.down_per_row)) return own;
  const Size spacing = spacing_for(window, field.grid);
  // A plane's blur grows as the square of its reach, and so a wider plane says less of the window.
  const double nearness = std::min(
      static_cast<double>(window.area()) / static_cast<double>(4 * spacing.area() * field.grid.step.area()),
      1.0);
  for (int p = 0; p < 4; ++p) {
    const double difference = elements_of(match.gradient)[p] - elements_of(plane.gradient)[p];
    const double excess = difference * difference - variance[p] - plane.covariance[p][p];
    own.covariance[p][p] =
        std::max(own.covariance[p][p], variance[p] + kOwnShare * nearness * nearness * excess);
  }
  return own;
}

GradientFit best_gradient(const Field& field, Index i, Index j, const StrainOptions& options,
                          std::span<const Size> merged_windows) {
  const Stencil stencil(field, i, j, options.reach, merged_windows);
  const GradientFit plane{stencil.gradient(), stencil.covariance()};
  const Match& match = field.at(i, j);
  // A caller who widens the reach asks for the blur.
  if (options.reach > 1 || match.status != Status::measured) return plane;
  const Roughness roughness =
      roughness_around(field, i, j, plane.gradient, options.own_shapes, merged_windows);
  GradientFit fit =
      options.own_shapes && prefers_own_shape(match, plane, roughness)
          ? own_gradient(field, i, j, window_of(match, field.grid, merged_windows), plane, roughness.stepped)
          : with_blur(plane,
                      blur_of_plane(plane.gradient, Stencil(field, i, j, 2, merged_windows).gradient()));
  for (int p = 0; p < 4; ++p) fit.covariance[p][p] += roughness.unresolved[p];
  return fit;
}

void check_for_gradients(const Field& field, const StrainOptions& options) {
  validate(options);
  const Grid& grid = field.grid;
  if (std::min(grid.step.rows, grid.step.cols) <= 0 || std::ssize(field.matches) != grid.count.area())
    throw InputError("a field needs a positive step, and a match for each window");
}

}  // namespace

void validate(const StrainOptions& options) {
  ranges::kStrainReach.check(options.reach);
}

std::vector<Gradient> fit_gradients(const Field& field, const StrainOptions& options,
                                    std::span<const Size> merged_windows) {
  check_for_gradients(field, options);
  std::vector<Gradient> gradients;
  gradients.reserve(field.matches.size());
  for (Index i = 0; i < field.grid.count.rows; ++i) {
    for (Index j = 0; j < field.grid.count.cols; ++j) {
      // The errors cost far more than the plane, and only the choice of a window's own shape needs them.
      gradients.push_back(options.own_shapes
                              ? best_gradient(field, i, j, options, merged_windows).gradient
                              : Stencil(field, i, j, options.reach, merged_windows).gradient());
    }
  }
  return gradients;
}

GradientFit fit_gradient(const Field& field, Index i, Index j, const StrainOptions& options,
                         std::span<const Size> merged_windows) {
  check_for_gradients(field, options);
  if (i < 0 || i >= field.grid.count.rows || j < 0 || j >= field.grid.count.cols)
    throw InputError("the window lies outside the field");
  return best_gradient(field, i, j, options, merged_windows);
}

Gradient GradientFit::sigma() const {
  const auto of = [this](int p) { return static_cast<float>(std::sqrt(covariance[p][p])); };
  return {of(0), of(1), of(2), of(3)};
}

Strain strain_of(const Gradient& gradient, const GroundScale& scale) {
  const auto [a, b, c, d] = GroundAxes::of_image(scale).gradient(gradient);
  // With G = [a b; c d], the strain is (G + G' + G'G) / 2, and the rotation that of I + G's polar form.
  return {.down = static_cast<float>(a + (a * a + c * c) / 2),
          .across = static_cast<float>(d + (b * b + d * d) / 2),
          .shear = static_cast<float>((b + c + a * b + c * d) / 2),
          .rotation = static_cast<float>(std::atan2(c - b, 2 + a + d))};
}

Strain strain_of(const Gradient& gradient) {
  return strain_of(gradient, kSquarePixels);
}

Strain strain_sigma(const GradientFit& fit, const GroundScale& scale) {
  const GroundAxes axes = GroundAxes::of_image(scale);
  const auto [a, b, c, d] = axes.gradient(fit.gradient);
  // The weights are the derivatives of strain_of()'s formulas by a, b, c and d.
  const double norm = (c - b) * (c - b) + (2 + a + d) * (2 + a + d);
  const double sine = (c - b) / norm;
  const double cosine = (2 + a + d) / norm;
  return {.down = axes.sigma(fit, {1 + a, 0, c, 0}),
          .across = axes.sigma(fit, {0, b, 0, 1 + d}),
          .shear = axes.sigma(fit, {b / 2, (1 + a) / 2, (1 + d) / 2, c / 2}),
          .rotation = axes.sigma(fit, {-sine, -cosine, cosine, -sine})};
}

StrainRate strain_rate_of(const GradientFit& fit, const GroundScale& scale, double interval) {
  validate(VelocityOptions{interval});
  const double rate = kSecondsPerYear / interval;
  const GroundAxes axes({scale.east_per_row, scale.east_per_col, scale.north_per_row, scale.north_per_col});
  const auto [a, b, c, d] = axes.gradient(fit.gradient);
  return {.east = static_cast<float>(rate * a),
          .north = static_cast<float>(rate * d),
          .shear = static_cast<float>(rate * (b + c) / 2),
          .sigma_east = axes.sigma(fit, {rate, 0, 0, 0}),
          .sigma_north = axes.sigma(fit, {0, 0, 0, rate}),
          .sigma_shear = axes.sigma(fit, {0, rate / 2, rate / 2, 0})};
}

}  // namespace subpix
