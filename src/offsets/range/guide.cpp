#include "offsets/range/guide.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/median.h"
#include "dsp/nearest_fill.h"
#include "field/collector.h"
#include "field/neighbours.h"
#include "offsets/options.h"
#include "offsets/range/binning.h"
#include "offsets/range/turn.h"
#include "offsets/schedule/solver.h"

namespace subpix::offsets {
namespace {

/// This many pixels are searched beyond the range that the coarser windows span, for their error, and for
/// rounding.
constexpr double kSlack = 3;
/// The most that a window is searched to either side of the nearest coarser one, in pixels.
constexpr double kMostSpread = 96;
/// This many pixels are added to the reach of a window that is lost. That finds streams too narrow for the
/// coarser windows to see.
constexpr Index kWidening = 20;

/// The position in an image binned by `to` of one in an image binned by `from`.
double rebinned(double position, Index from, Index to) {
  return (position + 0.5) * static_cast<double>(from) / static_cast<double>(to) - 0.5;
}

Offset scaled(Offset offset, double factor) {
  return {offset.down * factor, offset.across * factor};
}

/// The caller's prior, for binned images.
class BinnedPrior final : public OffsetSource {
 public:
  BinnedPrior(const OffsetSource* prior, Index factor) : prior_(prior), factor_(factor) {}

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    prior_->sample({rebinned(first.row, factor_, 1), rebinned(first.col, factor_, 1)},
                   spacing * static_cast<double>(factor_), out);
    for (Offset& offset : out) offset = scaled(offset, 1 / static_cast<double>(factor_));
  }

 private:
  const OffsetSource* prior_;
  Index factor_;
};

class TrendPrior final : public OffsetSource {
 public:
  explicit TrendPrior(const Trend& trend) : trend_(trend) {}

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    for (Index k = 0; k < std::ssize(out); ++k)
      out[k] = trend_.at({first.row, first.col + spacing * static_cast<double>(k)});
  }

 private:
  Trend trend_;
};

struct Level {
  Index factor;
  Binned reference;
  Binned secondary;
};

/// The finest factor and the coarsest. They depend on the images' size alone, and so the result does not
/// depend on memory.
std::pair<Index, Index> factors(Size first, Size second) {
  // So many pixels leave room for windows that stay in view after a large motion.
  constexpr Index kCoarsestSide = 160;
  constexpr Index kCoarsestFactor = 32;
  constexpr Index kLargestLevel = Index{4} << 20;  // pixels

  const Index side = std::min({first.rows, first.cols, second.rows, second.cols});
  Index coarsest = side >= 96 ? 2 : 1;
  while (coarsest < kCoarsestFactor && side / (2 * coarsest) >= kCoarsestSide) coarsest *= 2;
  Index factor = std::min<Index>(4, coarsest);
  while (factor < coarsest && std::max(first.area(), second.area()) / (factor * factor) > kLargestLevel)
    factor *= 2;
  return {factor, coarsest};
}

/// The binned pairs, the finest first.
std::vector<Level> pyramid(const Scene& scene, Backend& backend, Index memory, const Progress& progress) {
  const Size first = scene.reference.info().size;
  const Size second = scene.secondary.info().size;
  Index factor = factors(first, second).first;
  const Index coarsest = factors(first, second).second;
  Watch watch(progress, first.area() + second.area());
  // Of the prefilters, only the one for spikes matters: no binning would subdue them.
  Matching matching = scene.matching;
  matching.prefilters = {};
  if (scene.matching.prefilters.has(Prefilter::despike)) matching.prefilters.add(Prefilter::despike);
  std::vector<Level> levels;
  levels.push_back({factor, backend.bin(matching.input(scene.reference, scene.mask), factor, memory, watch),
                    backend.bin(matching.input(scene.secondary), factor, memory, watch)});
  const Progress none;
  Watch idle(none, 1);
  const auto halved = [&](const Binned& image) {
    const ImageView view = image.view();
    return binned({&view, {}}, 2, idle);
  };
  while ((factor *= 2) <= coarsest)
    levels.push_back({factor, halved(levels.back().reference), halved(levels.back().secondary)});
  return levels;
}

/// The reach of a first search of binned images.
Size widest_search(const Level& level) {
  const Size size = overlap(whole(level.reference.size), whole(level.secondary.size)).size();
  const auto reach = [&](Index side) {
    return std::clamp<Index>(side / 3, 1, std::max<Index>(96, 512 / level.factor));
  };
  return {reach(size.rows), reach(size.cols)};
}

/// The side of a window of binned images.
constexpr Index kLevelWindow = 32;

/// How closely a level's windows lie.
enum class Density : std::uint8_t {
  overlapping,  ///< The windows overlap by half.
  apart,
  sample  ///< Nine windows are spread over the level, and none is enlarged.
};

Field measure_level(const Scene& full, const Level& level, const SearchAreas& areas, Density density,
                    Backend& backend, const Execution& execution, const Progress& progress) {
  const ImageView reference = level.reference.view();
  const ImageView secondary = level.secondary.view();
  Scene scene{.reference = reference, .secondary = secondary, .journal = full.journal};
  scene.matching.origin_shift = scaled(full.matching.origin_shift, 1 / static_cast<double>(level.factor));
  scene.matching.with.reversible = full.matching.with.reversible && full.is_real();
  // At these scales clouds and illumination outweigh all that moves.
  scene.matching.prefilters = {.steps = {Prefilter::wallis}, .count = 1, .reach = 3};

  const Size size = overlap(whole(level.reference.size), whole(level.secondary.size)).size();
  OffsetsOptions layout;
  layout.window = {std::min(kLevelWindow, size.rows), std::min(kLevelWindow, size.cols)};
  const Index step = density == Density::apart ? kLevelWindow : kLevelWindow / 2;
  layout.step = {step, step};
  Field field{lay_grid(level.reference.size, layout), {}};
  Escalation escalation{.larger = {{layout.window.rows + kLevelWindow, layout.window.cols + kLevelWindow}}};
  if (density == Density::sample) {
    const Size quarter{(size.rows - layout.window.rows) / 4, (size.cols - layout.window.cols) / 4};
    field.grid = {{3, 3}, {quarter.rows, quarter.cols}, quarter, layout.window};
    escalation = {};
  }
  FieldCollector collector(field);
  SearchRange range(areas);
  solve(scene, field.grid, range, escalation, backend, execution, collector, progress);
  return field;
}

/// Adds to a field's offsets `times` what a gradient makes of each window's centre.
Field with_gradient(Field field, const Gradient& gradient, float times) {
  const Index cols = field.grid.count.cols;
  for (Index k = 0; k < std::ssize(field.matches); ++k) {
    const Offset made = Trend{{}, gradient}.at(field.grid.centre(k / cols, k % cols));
    field.matches[k].down += times * static_cast<float>(made.down);
    field.matches[k].across += times * static_cast<float>(made.across);
  }
  return field;
}

/// Drops the matches that no two neighbours come near. A stream one window wide stays, as it would not
/// under a median test. The windows were deformed by `gradient`.
Field corroborated(const Field& field, const Gradient& gradient) {
  constexpr float kNear = 3;  // pixels

  const auto rule = [](Match& match, std::span<float> down, std::span<float> across) {
    int near = 0;
    for (std::size_t k = 0; k < down.size(); ++k)
      near += std::hypot(down[k] - match.down, across[k] - match.across) <= kNear ? 1 : 0;
    if (near < 2) match = {.status = Status::outlier};
  };
  return with_gradient(filtered_by_neighbours(with_gradient(field, gradient, -1), rule), gradient, 1);
}

/// See find_turn(). Offsets here leave out the shift between the images' origins, as a field's do.
std::optional<Trend> turn_of_level(const Scene& scene, const Level& level, Offset prior,
                                   const Execution& execution, const Progress& progress) {
  // Each thread's transforms take about a megabyte, and together they get an eighth of the memory.
  const Index affordable =
      execution.memory > 0 ? std::max<Index>(execution.memory >> 23, 1) : execution.threads;
  const Offset origin = scaled(scene.matching.origin_shift, 1 / static_cast<double>(level.factor));
  std::optional<Trend> trend =
      tbb::task_arena(static_cast<int>(std::min<Index>(execution.threads, affordable))).execute([&] {
        return find_turn(level.reference, level.secondary,
                         {prior.down + origin.down, prior.across + origin.across},
                         scene.matching.with.reversible && scene.is_real(), progress);
      });
  if (trend)
    trend->at_origin = {trend->at_origin.down - origin.down, trend->at_origin.across - origin.across};
  return trend;
}

Index measured_count(const Field& field) {
  return std::ranges::count(field.matches, Status::measured, &Match::status);
}

/// A level as it is measured under a turn.
struct TurnedField {
  Field field;
  Gradient gradient;

  /// Whether so many windows match, and so deformed, that under a quarter could match as rigid ones.
  [[nodiscard]] bool is_decisive() const {
    constexpr float kTooDeformed = 1.5F;  // pixels at a window's corners
    return 4 * measured_count(field) > 3 * field.grid.count.area() &&
           longer(corner_motion(gradient, field.grid.window)) > kTooDeformed;
  }
};

/// The median change of offset between neighbouring windows. Where none are measured, `expected` stands.
Gradient usual_gradient(const Field& field, Gradient expected) {
  const Size count = field.grid.count;
  const auto fit = [&](Pixel next, Index step, float Match::*axis, float& slope) {
    std::vector<float> changes;
    for (Index i = 0; i + next.row < count.rows; ++i) {
      for (Index j = 0; j + next.col < count.cols; ++j) {
        const float change = field.at(i + next.row, j + next.col).*axis - field.at(i, j).*axis;
        if (!std::isnan(change)) changes.push_back(change / static_cast<float>(step));
      }
    }
    if (!changes.empty()) slope = median(changes);
  };
  fit({1, 0}, field.grid.step.rows, &Match::down, expected.down_per_row);
  fit({0, 1}, field.grid.step.cols, &Match::down, expected.down_per_col);
  fit({1, 0}, field.grid.step.rows, &Match::across, expected.across_per_row);
  fit({0, 1}, field.grid.step.cols, &Match::across, expected.across_per_col);
  return expected;
}

}  // namespace

class Guide::Source final : public OffsetSource {
 public:
  Source(const Guide& guide, Index factor, bool reach) : guide_(guide), factor_(factor), reach_(reach) {}

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    const Grid& grid = guide_.grid_;
    const auto nearest = [&](double position, double origin, Index step, Index count) {
      const double cells = (rebinned(position, factor_, guide_.factor_) - origin) / static_cast<double>(step);
      return std::clamp<Index>(std::llround(cells), 0, count - 1);
    };
    const double scale = static_cast<double>(guide_.factor_) / static_cast<double>(factor_);
    const Trend trend{{}, guide_.turned_.value_or(Gradient{})};
    const Index row = nearest(first.row, grid.centre(0, 0).row, grid.step.rows, grid.count.rows);
    for (Index k = 0; k < std::ssize(out); ++k) {
      const Index cell =
          row * grid.count.cols + nearest(first.col + spacing * static_cast<double>(k), grid.centre(0, 0).col,
                                          grid.step.cols, grid.count.cols);
      const Offset low = scaled(guide_.low_[cell], scale);
      const Offset high = scaled(guide_.high_[cell], scale);
      // Few distinct reaches make for large batches.
      const auto reach = [](double range) {
        return 3 * std::exp2(std::ceil(std::log2((range / 2 + kSlack) / 3)));
      };
      const Offset turn =
          scaled(trend.at({rebinned(first.row, factor_, guide_.factor_),
                           rebinned(first.col + spacing * static_cast<double>(k), factor_, guide_.factor_)}),
                 scale);
      out[k] = reach_ ? Offset{reach(high.down - low.down), reach(high.across - low.across)}
                      : Offset{turn.down + std::midpoint(low.down, high.down),
                               turn.across + std::midpoint(low.across, high.across)};
    }
  }

 private:
  const Guide& guide_;
  Index factor_;
  bool reach_;
};

Guide::Guide(const Field& field, Index factor, const std::optional<Gradient>& turned)
    : grid_(field.grid), factor_(factor) {
  if (turned) turned_ = usual_gradient(field, *turned);
  std::vector<Offset> cells(field.matches.size());
  std::ranges::transform(with_gradient(field, turned_.value_or(Gradient{}), -1).matches, cells.begin(),
                         [](const Match& m) {
                           return Offset{m.down, m.across};
                         });
  dsp::fill_from_nearest(cells, grid_.count, grid_.step);
  low_ = high_ = cells;
  // A window takes the whole range around it, and not an average, which beside a step is nowhere true.
  const double most = (kMostSpread - kSlack) / static_cast<double>(factor);
  for (Index k = 0; k < grid_.count.area(); ++k) {
    const Rect around =
        overlap(grown({k / grid_.count.cols, k % grid_.count.cols, 1, 1}, 1, 1), whole(grid_.count));
    for (Index n = 0; n < around.area(); ++n) {
      const Offset& other =
          cells[(around.row + n / around.cols) * grid_.count.cols + around.col + n % around.cols];
      for (const auto axis : {&Offset::down, &Offset::across}) {
        const double value = std::clamp(other.*axis, cells[k].*axis - most, cells[k].*axis + most);
        low_[k].*axis = std::min(low_[k].*axis, value);
        high_[k].*axis = std::max(high_[k].*axis, value);
      }
    }
  }
}

SearchAreas Guide::search_areas(Index factor) {
  constexpr Size kUsualReach{6, 6};
  prior_ = std::make_unique<Source>(*this, factor, false);
  search_ = std::make_unique<Source>(*this, factor, true);
  return {{}, kUsualReach, prior_.get(), search_.get(), kWidening, turned_.value_or(Gradient{})};
}

Index guide_bytes(Size reference, Size secondary) {
  // A bin takes a float, a third more for the coarser levels, and some for their fields.
  constexpr Index kBytesPerBin = 6;
  const Index finest = factors(reference, secondary).first;
  return kBytesPerBin * (reference.area() + secondary.area()) / (finest * finest);
}

std::optional<Guide> find_guide(const Scene& scene, const SearchAreas& areas, Backend& backend,
                                const Execution& execution, const Progress& progress) {
  constexpr Index kSmallestSide = 16;
  const Size size = overlap(whole(scene.reference.info().size), whole(scene.secondary.info().size)).size();
  if (std::min(size.rows, size.cols) < kSmallestSide) return {};
  tbb::task_arena arena(execution.threads);
  const std::vector<Level> levels =
      arena.execute([&] { return pyramid(scene, backend, execution.memory, part_of(progress, 0, 0.5)); });
  std::optional<Guide> guide;
  for (Index k = std::ssize(levels) - 1; k >= 0; --k) {
    const Level& level = levels[k];
    const BinnedPrior priors(areas.priors, level.factor);
    const SearchAreas coarse =
        guide ? guide->search_areas(level.factor)
              : SearchAreas{scaled(areas.prior, 1 / static_cast<double>(level.factor)), widest_search(level),
                            areas.priors != nullptr ? &priors : nullptr};

    const auto done = [&](Index finer) {
      return 0.5 + (finer == std::ssize(levels) ? 0 : std::exp2(-1 - 2 * finer));
    };
    // Where a coarser level found nothing, this one has four times as many windows to search as widely.
    const Density density = !guide && k + 1 < std::ssize(levels) ? Density::apart : Density::overlapping;
    const auto measure = [&](const SearchAreas& where, const Progress& part) {
      const Field found = measure_level(scene, level, where, density, backend, execution, part);
      return arena.execute([&] { return corroborated(found, where.gradient); });
    };
    const auto measure_turned = [&](const Progress& pause) -> std::optional<TurnedField> {
      constexpr Size kTurnedReach{12, 12};  // This covers the error of the turn at the level's edges.
      const std::optional<Trend> trend = turn_of_level(scene, level, coarse.prior, execution, pause);
      if (!trend) return {};
      const TrendPrior along(*trend);
      return TurnedField{measure({{}, kTurnedReach, &along, nullptr, kWidening, trend->gradient}, pause),
                         trend->gradient};
    };
    // A caller's field of priors already says how the images lie.
    const bool may_turn =
        k + 1 == std::ssize(levels) && scene.matching.with.shapes && areas.priors == nullptr;
    // A rigid search that fails everywhere costs several times what the search for a turn does.
    const Progress before = part_of(progress, done(k + 1), done(k + 1));
    const Size sides = overlap(whole(level.reference.size), whole(level.secondary.size)).size();
    const bool turn_first =
        may_turn && std::min(sides.rows, sides.cols) >= 4 * kLevelWindow &&
        measured_count(measure_level(scene, level, coarse, Density::sample, backend, execution, before)) == 0;
    std::optional<TurnedField> again = turn_first ? measure_turned(before) : std::nullopt;

    Field field{};
    if (!(again && again->is_decisive())) {
      field = measure(coarse, part_of(progress, done(k + 1), done(k)));
      if (!may_turn || 4 * measured_count(field) >= field.grid.count.area()) {
        again.reset();
      } else if (!turn_first) {
        again = measure_turned(part_of(progress, done(k), done(k)));
      }
    }
    std::optional<Gradient> turned = guide ? guide->turned() : std::nullopt;
    if (again && measured_count(again->field) > 2 * measured_count(field) + 2) {
      field = std::move(again->field);
      turned = again->gradient;
    }
    if (measured_count(field) > 0) guide.emplace(field, level.factor, turned);
  }
  return guide;
}

}  // namespace subpix::offsets
