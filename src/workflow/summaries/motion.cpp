#include "workflow/summaries/jobs.h"

#include <fmt/format.h>

#include <cmath>

namespace subpix::workflow {
namespace {

Json add_surface(SummaryDraft& summary, std::string_view axis, const SurfaceShape& shape) {
  const std::string size =
      shape.is_shift() ? "" : fmt::format(", of {:.4f} px RMS about the shift", shape.rms);
  summary.add_line(fmt::format("  fit {}", axis),
                   fmt::format("{}{}; good to {:.4f} px", to_string(shape), size, shape.error));
  return {{"degree", shape.degree}, {"stripes", shape.stripes}, {"rms", shape.rms}, {"error", shape.error}};
}

void add_stable_ground(SummaryDraft& summary, const io::MotionOptions& options,
                       const io::MotionSummary& result) {
  const StableGround& ground = *result.stable;
  summary.add_line("stable ground",
                   fmt::format("{} of {} windows measured{}", grouped(ground.measured),
                               grouped(ground.windows), ground.corrected ? "" : "; too few to use"));
  Json& json = summary.json["stable"];
  json = {{"windows", ground.windows}, {"measured", ground.measured}, {"corrected", ground.corrected}};
  if (!ground.corrected) {
    summary.warn(
        fmt::format("the field is not corrected: {}",
                    ground.windows == 0
                        ? "the `stable` mask is zero at the centre of every window"
                        : fmt::format("{} of the {} windows on stable ground were measured, and it takes {}",
                                      grouped(ground.measured), grouped(ground.windows), kMinStableWindows)));
    return;
  }

  const Offset scatter{ground.down.observed, ground.across.observed};
  const Offset predicted{ground.down.predicted, ground.across.predicted};
  summary.add_line("  shift", in_words(ground.shift(), 3) + "; taken out of the offsets");
  json["surface"] = {{"down", add_surface(summary, "down", ground.down_surface)},
                     {"across", add_surface(summary, "across", ground.across_surface)}};
  const bool confined = ground.down_surface.confined || ground.across_surface.confined;
  json["confined"] = confined;
  if (confined) summary.add_line("  extent", "too small a part of the field to rule out a tilt");
  summary.add_line("  scatter", fmt::format("{}; the error bars predict {:.4f} and {:.4f}",
                                            in_words(scatter, 4), predicted.down, predicted.across));
  json.update({{"shift", to_json(ground.shift())},
               {"scatter", to_json(scatter)},
               {"predicted", to_json(predicted)},
               {"excess", to_json(ground.excess())}});
  if (!result.stable_velocity) return;

  const auto& [east, north] = *result.stable_velocity;
  summary.add_line(
      "  as velocity",
      fmt::format("{1:.4g} {0} east, {2:.4g} {0} north; the error bars predict {3:.4g} and {4:.4g}",
                  to_string(options.velocity->unit), east.observed, north.observed, east.predicted,
                  north.predicted));
  if (ground.excess() != Offset{})
    summary.add_line("  excess", in_words(ground.excess(), 4) + "; added to the velocities' errors");
  json["velocity_scatter"] = {{"east", east.observed}, {"north", north.observed}};
  json["velocity_predicted"] = {{"east", east.predicted}, {"north", north.predicted}};
}

void add_velocity(SummaryDraft& summary, const io::MotionOptions& options, double median_speed) {
  const std::string_view unit = to_string(options.velocity->unit);
  const double seconds = options.velocity->interval;
  const bool map = options.north == io::North::map;
  const std::string interval = std::abs(seconds) < kSecondsPerDay
                                   ? fmt::format("{:.6g} s", seconds)
                                   : fmt::format("{:.6g} d", seconds / kSecondsPerDay);
  summary.add_line("velocities", fmt::format("in {} over {}, {}", unit, interval,
                                             map ? "on the map's axes" : "toward true east and north"));
  if (!std::isnan(median_speed)) {
    summary.add_line("median speed", fmt::format("{:.5g} {}", median_speed, unit));
    summary.verdict.measured.push_back(fmt::format("The median speed is {:.4g} {}.", median_speed, unit));
  }
  summary.json["velocity"] = {{"unit", unit},
                              {"interval_seconds", seconds},
                              {"north", map ? "map" : "true"},
                              {"median_speed", median_speed}};
}

}  // namespace

void add_motion(SummaryDraft& summary, const Grid& grid, const io::MotionOptions& options,
                const io::MotionSummary& result) {
  summary.json["origin_shift"] = to_json(result.origin_shift);
  if (options.velocity) add_velocity(summary, options, result.median_speed);
  if (result.stable) add_stable_ground(summary, options, result);
  if (options.velocity && !result.stable) {
    summary.warn(
        "the velocities are tied to no ground at rest, so any misregistration of the images counts as "
        "motion, "
        "and is not in their errors; mark such ground with `stable`",
        Diagnostic::Code::assumption);
  }
  if (options.strain) {
    const int side = 2 * options.strain->reach + 1;
    summary.add_line("strain", fmt::format("{}, from planes over {}x{} windows",
                                           with_share(result.with_strain, grid.count.area()), side, side));
    summary.json["strain"] = {{"windows", result.with_strain}, {"reach", options.strain->reach}};
    if (result.with_strain == 0 && result.field.count(Status::measured) > 0)
      summary.warn("no window has enough measured neighbours for a strain");
  }
}

}  // namespace subpix::workflow
