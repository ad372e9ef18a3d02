#include "field/model/pieces.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/median.h"
#include "core/parallel.h"
#include "field/model/median_of_many.h"

namespace subpix::models {
namespace {

constexpr Index kNone = -1;

// Slopes are pixels of offset for each pixel of distance. No window matches where the slope differs from the
// scene's by more than this, so a steeper one is a flight of jumps.
constexpr double kSteepest = 0.2;
// A slope may differ from those around it by three times their own scatter, up to this much. Among false
// matches the scatter is large, and would otherwise excuse any jump.
constexpr double kRoughest = 0.05;
// A steep slope is real only if the one before or after it is at least this share as steep, the same way.
constexpr double kGoesOn = 0.25;
// Fewer slopes than this have no trustworthy median.
constexpr std::size_t kQuorum = 5;

/// The measured windows, each with the one before and after it on both axes, however many failed between.
class Mesh {
 public:
  Mesh(const Observations& all, const Grid& grid) : kept_(all.kept), grid_(grid) {
    parallel_each(2, [&](int axis) {
      before_[axis].assign(kept_.size(), kNone);
      after_[axis].assign(kept_.size(), kNone);
      std::vector<Index> last(axis == 0 ? grid.count.cols : grid.count.rows, kNone);
      std::vector<Vector> slopes;
      slopes.reserve(kept_.size());
      for (Index k = 0; k < std::ssize(kept_); ++k) {
        Index& previous =
            last[axis == 0 ? kept_[k].window % grid.count.cols : kept_[k].window / grid.count.cols];
        if (previous != kNone) {
          before_[axis][k] = previous;
          after_[axis][previous] = k;
          slopes.push_back(slope(previous, axis));
        }
        previous = k;
      }
      if (slopes.size() >= kQuorum) usual_slope_[axis] = median_of(slopes);
    });
  }

  /// The next measured window on this axis, or kNone.
  [[nodiscard]] Index after(Index k, int axis) const { return after_[axis][k]; }

  /// Whether this window and the next, which must exist, have the same offset but for the scene's usual
  /// slope.
  [[nodiscard]] bool level(Index k, int axis) const {
    return length_of(k, axis) * slope(k, axis).norm() <= noise_of(k, axis);
  }

  /// Whether the motion is continuous from this window to the next, which must exist.
  [[nodiscard]] bool continues(Index k, int axis) const {
    const Index next = after_[axis][k];
    const double length = length_of(k, axis);
    const Vector own = slope(k, axis);
    std::array<Vector, 8> buffer;
    std::size_t count = 0;
    for (const Index beside : {before_[1 - axis][k], k, after_[1 - axis][k]}) {
      if (beside == kNone) continue;
      for (const Index other : {before_[axis][beside], beside, after_[axis][beside]}) {
        if (other != k && other != kNone && after_[axis][other] != kNone)
          buffer[count++] = slope(other, axis);
      }
    }
    if (count == 0) return false;
    const std::span around(buffer.data(), count);
    const Vector local = median_of(around);
    if (local.norm() > kSteepest) return false;
    std::array<double, 8> distances{};
    std::ranges::transform(around, distances.begin(),
                           [&](const Vector& one) { return (one - local).norm(); });
    const double roughness = std::min(3 * median(std::span(distances).first(count)), kRoughest);
    // A wide hole must not excuse a jump either.
    const auto reach = static_cast<double>(axis == 0 ? std::max(grid_.window.rows, grid_.step.rows)
                                                     : std::max(grid_.window.cols, grid_.step.cols));
    const double allowed = noise_of(k, axis) + roughness * std::min(length, reach);
    if (length * (own - local).norm() > allowed) return false;
    if (length * own.norm() <= allowed) return true;
    // The slopes beside this one may all cross the same jump, but a real slope also goes on before or after.
    return std::ranges::any_of(std::array{before_[axis][k], next}, [&](Index other) {
      return other != kNone && after_[axis][other] != kNone &&
             slope(other, axis).dot(own) > kGoesOn * own.squaredNorm();
    });
  }

 private:
  /// The distance from this window to the next, in pixels.
  [[nodiscard]] double length_of(Index k, int axis) const {
    return kept_[after_[axis][k]].at[axis] - kept_[k].at[axis];
  }

  /// The difference in pixels that noise may put between this window's offset and the next one's.
  [[nodiscard]] double noise_of(Index k, int axis) const {
    return agreement((kept_[k].covariance + kept_[after_[axis][k]].covariance).diagonal().maxCoeff());
  }

  /// The slope from this window to the next, less the scene's usual one.
  [[nodiscard]] Vector slope(Index k, int axis) const {
    return (kept_[after_[axis][k]].offset - kept_[k].offset) / length_of(k, axis) - usual_slope_[axis];
  }

  std::span<const Observation> kept_;
  Grid grid_;
  std::array<std::vector<Index>, 2> before_;
  std::array<std::vector<Index>, 2> after_;
  std::array<Vector, 2> usual_slope_{Vector::Zero(), Vector::Zero()};
};

/// Sets of windows that can be merged. Each is a tree whose root is its first window.
class Sets {
 public:
  explicit Sets(Index count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  [[nodiscard]] Index root(Index k) {
    while (parents_[k] != k) k = parents_[k] = parents_[parents_[k]];
    return k;
  }

  void merge(Index a, Index b) {
    a = root(a);
    b = root(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<Index> parents_;
};

/// Two neighbouring windows whose offsets differ by more than noise.
struct Step {
  Index from;
  Index to;
  bool continuous;
};

/// Marks as jumps all the steps off a level patch that mostly ends in jumps. Otherwise one step that passed
/// by luck would tie a false cluster to the scene.
void cut_off_plateaus(std::vector<Step>& steps, Sets& patches, Index count) {
  std::vector<Index> sizes(count);
  std::vector<Index> votes(count);
  for (Index k = 0; k < count; ++k) ++sizes[patches.root(k)];
  for (const Step& step : steps) {
    for (const Index end : {step.from, step.to}) votes[patches.root(end)] += step.continuous ? 1 : -1;
  }
  for (Step& step : steps) {
    const Index a = patches.root(step.from);
    const Index b = patches.root(step.to);
    if (a != b && votes[sizes[a] < sizes[b] ? a : b] < 0) step.continuous = false;
  }
}

/// Calls visit(k, axis, next) for each window that has a next one on that axis.
template <class Visit>
void each_pair(const Mesh& mesh, Index count, Visit visit) {
  for (Index k = 0; k < count; ++k) {
    for (int axis = 0; axis < 2; ++axis) {
      if (const Index next = mesh.after(k, axis); next != kNone) visit(k, axis, next);
    }
  }
}

}  // namespace

Vector median_of(std::span<const Vector> values) {
  Vector middle;
  for (int axis = 0; axis < 2; ++axis)
    middle[axis] = median_of_many(std::ssize(values), [&](Index k) { return values[k][axis]; });
  return middle;
}

double agreement(double variance) {
  // The lower limit allows for bias that error bars leave out. The upper one keeps a vague window from
  // bridging a jump.
  return std::clamp(4 * std::sqrt(std::max(variance, 0.0)), 0.5, 1.5);
}

Division divide(const Observations& all, const Grid& grid) {
  const Mesh mesh(all, grid);
  const Index count = std::ssize(all.kept);
  Sets sets(count);
  std::vector<Step> steps;
  each_pair(mesh, count, [&](Index k, int axis, Index next) {
    if (mesh.level(k, axis))
      sets.merge(k, next);
    else
      steps.push_back({k, next, mesh.continues(k, axis)});
  });
  cut_off_plateaus(steps, sets, count);
  std::vector<bool> clear(count, true);
  for (const auto& [from, to, continuous] : steps) {
    if (continuous)
      sets.merge(from, to);
    else
      clear[from] = clear[to] = false;
  }

  Division division{{}, clear};
  each_pair(mesh, count, [&](Index k, int /*axis*/, Index next) {
    if (!clear[k] || !clear[next]) division.smooth[k] = division.smooth[next] = false;
  });
  std::vector<std::size_t> places(count);
  for (Index k = 0; k < count; ++k) {
    if (sets.root(k) == k) {
      places[k] = division.pieces.size();
      division.pieces.emplace_back();
    }
    division.pieces[places[sets.root(k)]].push_back(k);
  }
  std::ranges::stable_sort(division.pieces, std::greater{}, &Piece::size);
  return division;
}

}  // namespace subpix::models
