#include "offsets/preparation.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "offsets/options.h"
#include "offsets/survey/survey.h"

namespace subpix::offsets {
namespace {

/// Whether a few windows spread over the grid mostly match within the search areas. They are matched on the
/// CPU, so that the answer is the same for every device.
bool is_within_reach(const Scene& scene, const Grid& grid, const SearchAreas& areas,
                     const Execution& execution) {
  constexpr Index kProbesPerSide = 4;

  const Size count{std::min(grid.count.rows, kProbesPerSide), std::min(grid.count.cols, kProbesPerSide)};
  const Size stride{grid.count.rows / count.rows, grid.count.cols / count.cols};
  const Grid probes{count,
                    grid.corner(stride.rows / 2, stride.cols / 2),
                    {stride.rows * grid.step.rows, stride.cols * grid.step.cols},
                    grid.window};
  Scene local{scene.reference, scene.secondary, scene.mask, scene.matching};
  local.matching.with.coherent = local.matching.with.shapes = false;
  local.matching.correlator = Correlator::automatic;

  Index tried = 0;
  Index measured = 0;
  const auto place = [&](Index row, std::vector<Site>& out) { areas.place(local, probes, row, out); };
  const auto count_found = [&](std::span<const Spot> /*spots*/, std::span<const Outcome> outcomes) {
    for (const Outcome& outcome : outcomes) {
      tried += outcome.blank ? 0 : 1;
      // A pattern that repeats within the reach would only have more rivals beyond it.
      measured +=
          outcome.match.status == Status::measured || outcome.match.status == Status::ambiguous ? 1 : 0;
    }
  };
  run({local, probes, areas.common(), place}, *cpu_backend(execution.threads), execution, {count_found}, {});
  return 2 * measured >= tried;
}

}  // namespace

Matching matching_of(const OffsetsOptions& options, const ImageInfo& reference, const ImageInfo& secondary) {
  constexpr Index kUsualRun = 32;

  Matching matching{options.origin_shift, options.correlator, options.thresholds, options.second_search};
  matching.with.coherent =
      options.method != Method::amplitude && is_complex(reference.type) && is_complex(secondary.type);
  matching.with.shapes = options.passes != 1;
  matching.with.reversible = options.reversed_contrast;
  matching.fill.run = static_cast<int>(options.constant_run == kAutomatic ? kUsualRun : options.constant_run);
  if (const auto named = named_prefilters(options)) {
    for (const Prefilter step : *named) matching.prefilters.add(step);
    matching.prefilters.reach = static_cast<int>(options.prefilter_width / 2);
    matching.prefilters.smoothing = static_cast<int>(options.smoothing_width / 2);
  }
  return matching;
}

double prepare(Scene& scene, SearchRange& range, const Grid& grid, const OffsetsOptions& options,
               const Execution& execution, const Progress& progress) {
  constexpr double kWideShare = 0.3;  // The search of binned images takes about this share of a run.

  const Matching asked = scene.matching;
  const auto look = [&] {
    const survey::OpenChoices open{!named_prefilters(options), options.constant_run == kAutomatic,
                                   options.static_layer};
    const Scene as_asked{scene.reference, scene.secondary, scene.mask, asked};
    return tbb::task_arena(execution.threads).execute([&] {
      return survey::survey(as_asked, grid, range.first(), open);
    });
  };
  survey::Findings near{asked};
  if (scene.is_real()) near = look();
  scene.matching = near.matching;
  if (!range.is_open()) return 0;

  // A sensor's pattern matches near the prior wherever the ground has gone, so it proves nothing of the
  // range.
  if (!options.auto_search && !near.may_hide_ground && is_within_reach(scene, grid, range.first(), execution))
    return 0;
  const bool guided = range.begin_wide(part_of(progress, 0, kWideShare));
  // No shift aligns a turned pair. If a patch matched in part, the rest of its detail has passed for noise.
  const bool turned = range.first().gradient != Gradient{};
  if (guided && scene.is_real() && ((turned ? near.aligned : !near.aligned) || near.may_hide_ground)) {
    const survey::Findings wide = look();
    if (wide.aligned || turned) scene.matching = wide.matching;
    scene.matching.with.static_layer |= near.may_hide_ground && wide.moved;
  }
  return kWideShare;
}

OffsetsChoices choices_of(const Matching& matching, bool coarse_to_fine) {
  const Prefilters& filters = matching.prefilters;
  const dsp::FillRule& fill = matching.fill;
  const bool local_means =
      filters.has(Prefilter::log) || filters.has(Prefilter::highpass) || filters.has(Prefilter::wallis);
  return {matching.with.coherent ? Method::coherent : Method::amplitude,
          {filters.steps, filters.steps + filters.count},
          local_means ? 2 * filters.reach + 1 : 0,
          filters.has(Prefilter::smooth) ? 2 * filters.smoothing + 1 : 0,
          fill.run,
          fill.least_data <= fill.most_data
              ? std::optional<std::pair<double, double>>({fill.least_data, fill.most_data})
              : std::nullopt,
          matching.with.static_layer,
          coarse_to_fine};
}

}  // namespace subpix::offsets
