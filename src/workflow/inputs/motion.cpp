#include "workflow/inputs/motion.h"

#include "subpix/io/dates.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

std::optional<VelocityOptions> velocity_options(const MotionRequest& request, const Schema& schema,
                                                const OpenedPair& pair) {
  if (!request.dates && !request.interval) {
    for (const char* name : {"true-north", "velocity-unit"})
      refuse_option(schema, name, "velocities need `dates` or `interval`");
    return std::nullopt;
  }
  if (request.dates && request.interval) throw InputError("give either `dates` or `interval`, not both");
  double seconds = request.interval.value_or(0);
  if (const auto& dates = request.dates) {
    seconds = std::chrono::duration<double>(*io::parse_date(dates->back()) - *io::parse_date(dates->front()))
                  .count();
    if (seconds == 0)
      throw OptionError("dates", "the two are the same, so the interval is zero; add the times of day");
  }
  with_option_context(request.dates ? "dates" : "interval", [&] {
    io::require_map(pair.reference->frame());
    io::require_map(pair.secondary->frame());
  });
  return VelocityOptions{seconds, request.velocity_unit};
}

}  // namespace

MotionInputs::MotionInputs(const MotionRequest& request, const Schema& schema, MatchingInputs& inputs)
    : schema_(schema),
      options_{.velocity = velocity_options(request, schema, inputs.pair),
               .north = request.true_north ? io::North::geodetic : io::North::map} {
  if (request.strain) {
    options_.strain = request.strain_options;
  } else {
    refuse_option(schema, "strain-reach", "has no effect without `strain`");
  }
  if (!request.stable.empty())
    stable_ = inputs.open_on_grid("stable", request.stable, inputs.pair.reference->frame());
  options_.stable = stable_.get();
}

void MotionInputs::record(io::FieldHeader& header) const {
  for (const Option& option : schema_) {
    // A reader needs these two to understand the bands, so they are recorded even at their defaults.
    const bool needed = (option.name == "velocity-unit" && options_.velocity) ||
                        (option.name == "strain-reach" && options_.strain);
    if (option.group == kMotionGroup && (needed || !option.given().empty()))
      header.settings.emplace_back(option.name, to_string(option.value()));
  }
}

}  // namespace subpix::workflow
