#include "offsets/passes.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <array>
#include <cmath>

#include "core/median.h"
#include "offsets/delivery.h"
#include "offsets/options.h"

namespace subpix::offsets {
namespace {

using Slope = std::optional<dsp::Vector>;

/// Van Leer's monotonised central limiter: the mean of two slopes, unless one of them crosses a step.
float limited(float before, float after) {
  if (before * after <= 0) return 0;
  return std::copysign(std::min({2 * std::fabs(before), 2 * std::fabs(after), std::fabs(before + after) / 2}),
                       before);
}

/// The change of both offsets along one axis, from neighbours that are about half a window apart.
class AxisSlopes {
 public:
  AxisSlopes(const Field& field, bool down)
      : field_(field),
        down_(down),
        spacing_{ceil_div(field.grid.window.rows / 2, field.grid.step.rows),
                 ceil_div(field.grid.window.cols / 2, field.grid.step.cols)} {}

  [[nodiscard]] dsp::Vector at(Pixel place) const {
    // Neighbours to either side over which a hole is bridged. Holes are often the shear margin itself.
    constexpr int kFarthest = 3;

    const Slope before = between(place, -1, 0);
    const Slope after = between(place, 0, 1);
    if (before && after) return {limited(before->down, after->down), limited(before->across, after->across)};
    if (before || after) return before ? *before : *after;
    for (int span = 2; span <= 2 * kFarthest; ++span) {
      for (int from = std::max(-kFarthest, 1 - span); from < 0 && from + span <= kFarthest; ++from) {
        if (const Slope bridge = between(place, from, from + span)) return *bridge;
      }
    }
    for (const int from : {-2, 1}) {
      if (const Slope beside = between(place, from, from + 1)) return *beside;
    }
    return {};
  }

 private:
  [[nodiscard]] const Match* neighbour(Pixel place, int along, int aside) const {
    const Index i = place.row + (down_ ? along : aside) * spacing_.rows;
    const Index j = place.col + (down_ ? aside : along) * spacing_.cols;
    if (i < 0 || i >= field_.grid.count.rows || j < 0 || j >= field_.grid.count.cols) return nullptr;
    return field_.at(i, j).status == Status::measured ? &field_.at(i, j) : nullptr;
  }

  /// The median over three parallel lines, which outvotes a wrong match.
  [[nodiscard]] Slope between(Pixel place, int from, int to) const {
    std::array<float, 3> down{};
    std::array<float, 3> across{};
    std::size_t count = 0;
    for (int aside = -1; aside <= 1; ++aside) {
      const Match* first = neighbour(place, from, aside);
      const Match* last = neighbour(place, to, aside);
      if (first == nullptr || last == nullptr) continue;
      down[count] = last->down - first->down;
      across[count++] = last->across - first->across;
    }
    if (count == 0) return {};
    const Size step = field_.grid.step;
    const Index pixels = (to - from) * (down_ ? spacing_.rows * step.rows : spacing_.cols * step.cols);
    return 1 / static_cast<float>(pixels) *
           dsp::Vector{median(std::span(down).first(count)), median(std::span(across).first(count))};
  }

  const Field& field_;
  bool down_;
  Size spacing_;
};

/// How far the change from one gradient to another moves a window's corners, in pixels.
float corner_motion(const Gradient& a, const Gradient& b, Size window) {
  const auto sum = [&](float per_row, float per_col) {
    return (std::fabs(per_row) * static_cast<float>(window.rows) +
            std::fabs(per_col) * static_cast<float>(window.cols)) /
           2;
  };
  return greater(sum(a.down_per_row - b.down_per_row, a.down_per_col - b.down_per_col),
                 sum(a.across_per_row - b.across_per_row, a.across_per_col - b.across_per_col));
}

void keep_better(Field& best, const Field& found) {
  for (std::size_t k = 0; k < best.matches.size(); ++k) {
    Match& old = best.matches[k];
    const Match& match = found.matches[k];
    if (match.status == Status::measured && (old.status != Status::measured || match.peak > old.peak))
      old = match;
  }
}

}  // namespace

std::vector<Gradient> window_gradients(const Field& field) {
  const AxisSlopes down(field, true);
  const AxisSlopes across(field, false);
  const auto within = [](float slope) { return clamped(slope, -kMaxGradient, kMaxGradient); };
  std::vector<Gradient> gradients(field.matches.size());
  tbb::parallel_for(Index{0}, Index{std::ssize(gradients)}, [&](Index k) {
    const Pixel place{k / field.grid.count.cols, k % field.grid.count.cols};
    const dsp::Vector per_row = down.at(place);
    const dsp::Vector per_col = across.at(place);
    gradients[k] = {within(per_row.down), within(per_col.down), within(per_row.across),
                    within(per_col.across)};
  });
  return gradients;
}

Correlator run_passes(Sweep sweep, Backend& backend, const Execution& execution,
                      std::span<FieldSink* const> sinks, const Progress& progress) {
  // Pixels at the corners. Less than this changes an offset by under 0.001 px, so the window is left alone.
  constexpr float kNegligible = 0.05F;
  constexpr Index kSmallestScout = 16;

  const int passes = sweep.options.passes;
  const Size largest = sweep.grids.back().window;
  // Where shear defeats every size, a window half as large may still match, and show the gradient.
  const Size window = sweep.grids.front().window;
  const auto halved = [](Index side) { return side < 2 * kSmallestScout ? side : side - side / 4 * 2; };
  if (const Size scout{halved(window.rows), halved(window.cols)}; scout != window)
    sweep.grids.push_back(with_window(sweep.grids.front(), scout));

  const auto share = [&](int pass) { return part_of(progress, 1.0 * pass / passes, (pass + 1.0) / passes); };
  Correlator correlator{};
  std::vector<Field> best = collect(sweep, backend, execution, share(0), &correlator);
  std::vector<Gradient> tried(best.front().matches.size());
  std::vector<std::optional<Gradient>> wanted(tried.size());
  sweep.gradients = wanted;
  for (int pass = 1; pass < passes; ++pass) {
    const std::vector<Gradient> gradients =
        tbb::task_arena(execution.threads).execute([&] { return window_gradients(merged(best)); });
    for (std::size_t k = 0; k < tried.size(); ++k) {
      wanted[k].reset();
      if (corner_motion(gradients[k], tried[k], largest) > kNegligible) wanted[k] = tried[k] = gradients[k];
    }
    if (pass + 1 == passes) sweep.grids.resize(sinks.size());
    const std::vector<Field> found = collect(sweep, backend, execution, share(pass));
    for (std::size_t size = 0; size < found.size(); ++size) keep_better(best[size], found[size]);
  }
  for (std::size_t size = 0; size < sinks.size(); ++size) sinks[size]->write(0, best[size].matches);
  return correlator;
}

}  // namespace subpix::offsets
