#include "coregister/pieces.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/median.h"

namespace subpix::models {
namespace {

constexpr Index kNone = -1;

// Slopes are pixels of offset for each pixel of distance. No window matches where the slope differs from the
// scene's by more than this, so a steeper one is a flight of jumps.
constexpr double kSteepest = 0.2;
// A slope may differ from those around it by three times their own scatter, up to this much. Among false
// matches the scatter is large, and would otherwise excuse any jump.
constexpr double kRoughest = 0.05;
// Fewer slopes than this have no trustworthy median.
constexpr std::size_t kQuorum = 5;

Vector median_of(std::span<Vector> values) {
  Vector middle;
  const auto half = values.begin() + std::ssize(values) / 2;
  for (int axis = 0; axis < 2; ++axis) {
    const auto along = [axis](const Vector& value) { return value[axis]; };
    std::ranges::nth_element(values, half, {}, along);
    const Vector& lower =
        values.size() % 2 == 1 ? *half : *std::ranges::max_element(values.begin(), half, {}, along);
    middle[axis] = ((*half)[axis] + lower[axis]) / 2;
  }
  return middle;
}

/// The measured windows, each with the one before and after it on both axes, however many failed between.
class Mesh {
 public:
  Mesh(const Observations& all, const Grid& grid) : kept_(all.kept), grid_(grid) {
    for (int axis = 0; axis < 2; ++axis) {
      before_[axis].assign(kept_.size(), kNone);
      after_[axis].assign(kept_.size(), kNone);
      std::vector<Index> last(axis == 0 ? grid.count.cols : grid.count.rows, kNone);
      std::vector<Vector> slopes;
      for (Index k = 0; k < std::ssize(kept_); ++k) {
        Index& previous = last[axis == 0 ? kept_[k].window % grid.count.cols : kept_[k].window / grid.count.cols];
        if (previous != kNone) {
          before_[axis][k] = previous;
          after_[axis][previous] = k;
          slopes.push_back(slope(previous, axis));
        }
        previous = k;
      }
      if (slopes.size() >= kQuorum) usual_slope_[axis] = median_of(slopes);
    }
  }

  /// The window after this one if the motion is continuous between them, or else kNone.
  [[nodiscard]] Index joined(Index k, int axis) const {
    const Index next = after_[axis][k];
    if (next == kNone) return kNone;
    const double length = kept_[next].at[axis] - kept_[k].at[axis];
    const double noise = agreement((kept_[k].covariance + kept_[next].covariance).diagonal().maxCoeff());
    const Vector own = slope(k, axis);
    if (length * own.norm() <= noise) return next;

    std::array<Vector, 8> buffer;
    std::size_t count = 0;
    for (const Index beside : {before_[1 - axis][k], k, after_[1 - axis][k]}) {
      if (beside == kNone) continue;
      for (const Index other : {before_[axis][beside], beside, after_[axis][beside]}) {
        if (other != k && other != kNone && after_[axis][other] != kNone) buffer[count++] = slope(other, axis);
      }
    }
    if (count == 0) return kNone;
    const std::span around(buffer.data(), count);
    const Vector local = median_of(around);
    if (local.norm() > kSteepest) return kNone;
    std::array<double, 8> distances{};
    std::ranges::transform(around, distances.begin(), [&](const Vector& one) { return (one - local).norm(); });
    const double roughness = std::min(3 * median(std::span(distances).first(count)), kRoughest);
    // A wide hole must not excuse a jump either.
    const auto reach = static_cast<double>(axis == 0 ? std::max(grid_.window.rows, grid_.step.rows)
                                                     : std::max(grid_.window.cols, grid_.step.cols));
    return length * (own - local).norm() <= noise + roughness * std::min(length, reach) ? next : kNone;
  }

 private:
  /// The slope from this window to the next, less the scene's usual one.
  [[nodiscard]] Vector slope(Index k, int axis) const {
    const Observation& next = kept_[after_[axis][k]];
    return (next.offset - kept_[k].offset) / (next.at[axis] - kept_[k].at[axis]) - usual_slope_[axis];
  }

  std::span<const Observation> kept_;
  Grid grid_;
  std::array<std::vector<Index>, 2> before_;
  std::array<std::vector<Index>, 2> after_;
  std::array<Vector, 2> usual_slope_{Vector::Zero(), Vector::Zero()};
};

}  // namespace

double agreement(double variance) {
  // The lower limit allows for bias that error bars leave out. The upper one keeps a vague window from
  // bridging a jump.
  return std::clamp(4 * std::sqrt(std::max(variance, 0.0)), 0.5, 1.5);
}

std::vector<Piece> pieces_of(const Observations& all, const Grid& grid) {
  const Mesh mesh(all, grid);
  const Index count = std::ssize(all.kept);
  // Each piece is a tree whose root is its first window.
  std::vector<Index> parents(count);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](Index k) {
    while (parents[k] != k) k = parents[k] = parents[parents[k]];
    return k;
  };
  for (Index k = 0; k < count; ++k) {
    for (int axis = 0; axis < 2; ++axis) {
      const Index next = mesh.joined(k, axis);
      if (next == kNone) continue;
      const Index a = root(k);
      const Index b = root(next);
      parents[std::max(a, b)] = std::min(a, b);
    }
  }
  std::vector<Piece> pieces;
  std::vector<std::size_t> places(count);
  for (Index k = 0; k < count; ++k) {
    if (root(k) == k) {
      places[k] = pieces.size();
      pieces.emplace_back();
    }
    pieces[places[root(k)]].push_back(k);
  }
  std::ranges::stable_sort(pieces, std::greater{}, &Piece::size);
  return pieces;
}

}  // namespace subpix::models
