#include "motion_flags.h"

#include <array>
#include <utility>

#include "subpix/io/dates.h"

namespace subpix::cli {
namespace {

double seconds_between(std::string_view text) {
  const std::vector<std::string_view> dates = split(text, ',');
  const auto first = io::parse_date(std::string(dates.front()));
  const auto second = io::parse_date(std::string(dates.back()));
  if (dates.size() != 2 || !first || !second)
    throw BadValue("two ISO 8601 dates that exist, such as 2016-07-18,2016-08-03T20:31:05Z");
  return std::chrono::duration<double>(*second - *first).count();
}

double seconds_in(std::string_view text) try {
  constexpr std::array<std::pair<std::string_view, double>, 5> kUnits = {
      {{"s", 1}, {"min", 60}, {"h", 3600}, {"d", kSecondsPerDay}, {"yr", kSecondsPerYear}}};
  for (const auto& [unit, seconds] : kUnits) {
    if (!text.ends_with(unit)) continue;
    double count = 0;
    parse(text.substr(0, text.size() - unit.size()), count);
    return count * seconds;
  }
  throw BadValue("a unit");
} catch (const BadValue&) {
  throw BadValue("a number with a unit of s, min, h, d or yr, such as 16d");
}

}  // namespace

void MotionFlags::declare(Flags& flags) {
  flags.group("Velocities, stable ground and strain");
  flags.add_custom("--dates", "FIRST,SECOND", "When REF and SEC were taken, in ISO 8601; adds velocity bands",
                   "", [this](std::string_view text) {
                     dates_ = Time{std::string(text), seconds_between(text)};
                   });
  flags.add_custom("--interval", "TIME", "Or the time from REF to SEC, such as 16d (s, min, h, d, yr)", "",
                   [this](std::string_view text) {
                     interval_ = Time{std::string(text), seconds_in(text)};
                   });
  Flags velocity;
  velocity.add_choice(
      "--velocity-unit",
      {VelocityUnit::metres_per_year, VelocityUnit::metres_per_day, VelocityUnit::metres_per_second}, unit_,
      "A year is 365.25 days");
  velocity.add_switch("--true-north", true_north_, "Geodetic east and north, in place of the map's axes");
  need_time_.watch(velocity, flags);

  flags.add("--stable", "RASTER", stable_file_, "Non-zero on ground at rest, whose median offset is removed");
  flags.add_switch("--strain", strain_, "Add bands of displacement gradients, strain and rotation");
  Flags strain;
  strain.add("--strain-reach", "N", strain_options_.reach, "Neighbours fitted to each side; 1 is 3x3");
  need_strain_.watch(strain, flags);
}

std::optional<VelocityOptions> MotionFlags::velocity(const Pair& pair) const {
  if (!dates_ && !interval_) {
    need_time_.refuse_all("velocities need --dates or --interval");
    return std::nullopt;
  }
  if (dates_ && interval_) throw InputError("give either --dates or --interval, not both");
  if (dates_ && dates_->seconds == 0)
    throw OptionError("dates", "the two are the same, so the interval is zero; add the times of day");
  blame(dates_ ? "dates" : "interval", [&] {
    io::require_map(pair.reference->frame());
    io::require_map(pair.secondary->frame());
  });
  return VelocityOptions{(dates_ ? dates_ : interval_)->seconds, unit_};
}

io::MotionOptions MotionFlags::open(OffsetsInputs& inputs) {
  io::MotionOptions options{.velocity = velocity(inputs.pair),
                            .north = true_north_ ? io::North::geodetic : io::North::map};
  if (strain_) {
    options.strain = strain_options_;
  } else {
    need_strain_.refuse_all("has no effect without --strain");
  }
  if (!stable_file_.empty()) {
    blame("stable", [&] {
      // Its stored values, not the colours of any palette.
      stable_ = io::open_raster(stable_file_, {.band = 1});
      io::require_same_grid(inputs.pair.reference->frame(), inputs.frames.emplace_back(stable_->frame()));
    });
    options.stable = stable_.get();
  }
  return options;
}

void MotionFlags::record(io::FieldHeader& header) const {
  if (dates_) header.settings.emplace_back("dates", dates_->text);
  if (interval_) header.settings.emplace_back("interval", interval_->text);
  if (!stable_file_.empty()) header.settings.emplace_back("stable", stable_file_.name);
  if (dates_ || interval_) header.settings.emplace_back("velocity-unit", to_string(unit_));
  if (true_north_) header.settings.emplace_back("true-north", "true");
  if (strain_)
    header.settings.insert(header.settings.end(),
                           {{"strain", "true"}, {"strain-reach", show(strain_options_.reach)}});
}

}  // namespace subpix::cli
