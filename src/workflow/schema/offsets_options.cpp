// The options of dense offsets, and of what is derived from a field.
#include <algorithm>
#include <array>
#include <cmath>

#include "subpix/io/dates.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

constexpr std::array kNamedPrefilters = {Prefilter::despike,  Prefilter::log,    Prefilter::destripe,
                                         Prefilter::highpass, Prefilter::wallis, Prefilter::smooth,
                                         Prefilter::gradient};

/// The units of a duration with their seconds, longest first.
constexpr std::array<std::pair<std::string_view, double>, 5> kTimeUnits = {
    {{"yr", kSecondsPerYear}, {"d", kSecondsPerDay}, {"h", 3600}, {"min", 60}, {"s", 1}}};

/// An empty size stands for "auto" in the options, so it is refused when it is spelt out.
Size size_or_auto(const Value& value, const OptionRange& range) {
  if (is_word(value, "auto")) return {};
  const auto size = as<Size>(value);
  require(size != Size{}, range.words());
  return size;
}

Value value_or_auto(Size size) {
  return size == Size{} ? word("auto") : value_of(size);
}

void add_window(SchemaBuilder& schema, OffsetsOptions& options) {
  const auto assign = [&options](const Value& value) {
    std::vector<Size> sizes;
    for (const Value& item : items_of(value)) sizes.push_back(size_or_auto(item, ranges::kWindow));
    // Their ranges are not checked yet, so a product of integers could overflow.
    std::ranges::sort(sizes, {}, [](Size size) { return static_cast<double>(size.rows) * size.cols; });
    options.window = sizes.front();
    options.larger_windows.assign(sizes.begin() + 1, sizes.end());
  };
  const auto value = [&options] {
    if (options.window == Size{} && options.larger_windows.empty()) return word("auto");
    std::vector<Value> sizes{value_or_auto(options.window)};
    for (const Size size : options.larger_windows) sizes.push_back(value_of(size));
    return list_of(sizes);
  };
  schema
      .add_custom(
          "window", "SIZE[,SIZE...]|auto", {Option::Type::sizes},
          "Larger windows match weaker signal, and blur the motion. Of several, the smallest that succeeds "
          "wins. auto is 64, or 32 or 128 where that fails",
          assign, value)
      .words = {"auto"};
}

void add_search(SchemaBuilder& schema, MatchingRequest& matching) {
  const auto assign = [&matching](const Value& value) {
    const auto* text = std::get_if<std::string>(&value.content);
    const bool raster =
        text != nullptr ? *text != "auto" && text->find_first_not_of("0123456789x,.-") != std::string::npos
                        : std::holds_alternative<io::Input>(value.content);
    matching.search = raster ? as<io::Input>(value) : io::Input();
    if (!raster) matching.options.search = size_or_auto(value, ranges::kSearch);
  };
  const auto value = [&matching] {
    return matching.search.empty() ? value_or_auto(matching.options.search) : value_of(matching.search);
  };
  schema
      .add_custom("search", "SIZE|auto|RASTER", {Option::Type::size, Option::Type::raster},
                  "The reach to either side of the prior; auto looks near it, and much further if that fails",
                  assign, value)
      .words = {"auto"};
}

void add_prior(SchemaBuilder& schema, MatchingRequest& matching) {
  const auto assign = [&matching](const Value& value) {
    matching.prior = {};
    try {
      matching.options.prior = as<Offset>(value);
    } catch (const BadValue&) {
      reword_error("DOWN,ACROSS, a field or a raster", [&] { read(value, matching.prior); });
    }
  };
  schema.add_custom("prior", "DOWN,ACROSS|FIELD", {Option::Type::numbers, Option::Type::raster},
                    "The expected offset: one pair, a field or a two-band raster", assign, [&matching] {
                      return matching.prior.empty() ? value_of(matching.options.prior)
                                                    : value_of(matching.prior);
                    });
}

void add_prefilter(SchemaBuilder& schema, std::vector<Prefilter>& filters) {
  const auto assign = [&filters](const Value& value) {
    const std::string whole = to_string(value);
    filters.assign(whole == "auto" ? 1 : 0, Prefilter::automatic);
    if (whole == "auto" || whole == "none") return;
    for (const Value& name : items_of(value)) {
      const auto* found = std::ranges::find_if(
          kNamedPrefilters, [&](Prefilter filter) { return is_word(name, to_string(filter)); });
      require(found != kNamedPrefilters.end(), "one of despike|log|destripe|highpass|wallis|smooth|gradient");
      filters.push_back(*found);
    }
  };
  const auto value = [&filters] {
    std::vector<Value> names;
    for (const Prefilter filter : filters) {
      if (filter != Prefilter::automatic) names.push_back(word(to_string(filter)));
    }
    return names.empty() ? word(filters.empty() ? "none" : "auto") : list_of(names);
  };
  Option& option = schema.add_custom(
      "prefilter", "NAME[,NAME...]", {Option::Type::names},
      "For real images, in order: despike, log, destripe, highpass, wallis, smooth, gradient; or none",
      assign, value);
  option.words = {"auto", "none"};
  for (const Prefilter filter : kNamedPrefilters) option.words.emplace_back(to_string(filter));
}

void add_dates(SchemaBuilder& schema, std::optional<std::array<std::string, 2>>& dates) {
  const auto assign = [&dates](const Value& value) {
    const std::vector<Value> both = items_of(value);
    dates = {to_string(both.front()), to_string(both.back())};
    require(both.size() == 2 && io::parse_date(dates->front()) && io::parse_date(dates->back()),
            "two ISO 8601 dates that exist, such as 2016-07-18,2016-08-03T20:31:05Z");
  };
  schema.add_custom("dates", "FIRST,SECOND", {Option::Type::dates},
                    "When REF and SEC were taken, in ISO 8601; adds velocity bands", assign, [&dates] {
                      return dates ? list_of({word(dates->front()), word(dates->back())}) : Value{};
                    });
}

void add_interval(SchemaBuilder& schema, std::optional<double>& seconds) {
  const auto assign = [&seconds](const Value& value) {
    reword_error("a number with a unit of s, min, h, d or yr, such as 16d", [&] {
      const std::string text = to_string(value);
      const auto* unit =
          std::ranges::find_if(kTimeUnits, [&](const auto& one) { return text.ends_with(one.first); });
      require(unit != kTimeUnits.end(), "a unit");
      seconds = unit->second * as<double>(word(text.substr(0, text.size() - unit->first.size())));
    });
  };
  const auto value = [&seconds] {
    if (!seconds) return Value{};
    // The longest unit that gives a whole count loses no digit.
    const auto* unit = std::ranges::find_if(kTimeUnits.begin(), kTimeUnits.end() - 1, [&](const auto& one) {
      return std::fmod(*seconds, one.second) == 0;
    });
    return word(to_string(value_of(*seconds / unit->second)).append(unit->first));
  };
  schema.add_custom("interval", "TIME", {Option::Type::duration},
                    "Or the time from REF to SEC, such as 16d (s, min, h, d, yr)", assign, value);
}

}  // namespace

void add_matching(SchemaBuilder& schema, MatchingRequest& matching) {
  OffsetsOptions& options = matching.options;
  schema.group("Grid and search, in pixels (a size is N or ROWSxCOLS)");
  add_window(schema, options);
  add_search(schema, matching);
  schema.add("step", "SIZE", options.step, "The distance between windows");
  schema.add("start", "ROW,COL", options.start,
             "The top-left pixel of the first window [the size of `search`, or 0,0]");
  schema.add("count", "SIZE", options.count, "Windows down and across [all whose search fits the reference]");
  add_prior(schema, matching);
  schema.add("mask", "RASTER", matching.mask,
             "On any grid, or polygons; pixels where it is zero take no part");
  schema.add_choice<Correlator>("correlator", {Correlator::automatic, Correlator::direct, Correlator::fft},
                                options.correlator, "Changes the speed, not the result");

  schema.group("Pinning what is otherwise chosen from the data");
  schema.add_or_auto(
      "passes", "N", options.passes, 0,
      "1 keeps windows rigid. Each further pass starts lost or deformed ones from their neighbours");
  schema.add_choice<Method>("method", {Method::automatic, Method::amplitude, Method::coherent},
                            options.method,
                            "coherent also uses the phase of complex images, where it agrees");
  add_prefilter(schema, options.prefilters);
  schema.add("prefilter-width", "PIXELS", options.prefilter_width, "The side of their local mean; odd");
  schema.add("smoothing-width", "PIXELS", options.smoothing_width, "The side of the weights of smooth; odd");
  schema.add_switch("same-contrast", options.reversed_contrast,
                    "Do not match windows whose contrast is reversed", false);
  schema.add_switch("no-static-layer", options.static_layer,
                    "Do not look for a pattern that stays put while the ground moves", false);
  schema.add_switch("no-second-search", options.second_search,
                    "Do not search between whole pixels where no peak was found", false);

  Thresholds& thresholds = options.thresholds;
  schema.group("Tests that a match must pass (0 turns one off)");
  schema.add("min-significance", "SIGMAS", thresholds.min_significance,
             "The peak's height above chance; else no_peak");
  schema.add("min-margin", "SIGMAS", thresholds.min_margin, "Its height above the next peak; else ambiguous");
  schema.add("min-peak", "VALUE", thresholds.min_peak, "The correlation; else weak");
  schema.add("min-snr", "RATIO", thresholds.min_snr, "Ampcor's SNR; else weak");
  schema.add("max-sigma", "PIXELS", thresholds.max_sigma, "The standard error on each axis; else uncertain");
  schema.add_or_auto(
      "constant-run", "PIXELS", options.constant_run, kAutomatic,
      "This many equal samples in a line are fill; auto is 32, unless such areas are the scene");

  schema.group("Cleaning the field");
  schema.add_or_auto(
      "outlier-threshold", "RATIO", options.outlier_threshold, kAutomatic,
      "Distance from the neighbours over their scatter; 0 keeps all, and auto rejects windows that "
      "stand alone");
  schema.add_switch("fill", options.fill, "Give failed windows their neighbours' median, flagged in a band");
  schema.add_ranges({ranges::kWindow, ranges::kSearch, ranges::kStep, ranges::kCount, ranges::kPasses,
                     ranges::kPrefilterWidth, ranges::kSmoothingWidth, ranges::kMinSignificance,
                     ranges::kMinMargin, ranges::kMinPeak, ranges::kMinSnr, ranges::kMaxSigma,
                     ranges::kConstantRun, ranges::kOutlierThreshold});
}

void add_motion(SchemaBuilder& schema, MotionRequest& motion) {
  using enum VelocityUnit;
  schema.group(kMotionGroup);
  add_dates(schema, motion.dates);
  add_interval(schema, motion.interval);
  schema.add_choice<VelocityUnit>("velocity-unit", {metres_per_year, metres_per_day, metres_per_second},
                                  motion.velocity_unit, "A year is 365.25 days");
  schema.add_switch("true-north", motion.true_north, "Geodetic east and north, in place of the map's axes");
  schema.add("stable", "RASTER", motion.stable,
             "Non-zero on ground at rest, to fit and remove misregistration");
  schema.add_switch("strain", motion.strain, "Add gradients, strain, rotation, rates and their errors");
  schema.add("strain-reach", "N", motion.strain_options.reach, "Neighbours fitted to each side; 1 is 3x3");
  schema.add_ranges({ranges::kStrainReach});
}

Schema declare(OffsetsRequest& request) {
  SchemaBuilder schema;
  schema.add_output(request.output, "The field: a GeoTIFF with one cell for each window");
  schema.add_switch("unmerged", request.unmerged,
                    "A file for each window size, such as field-32.tif, in its place");
  add_report(schema, request.report, "the motion, with arrows");
  add_resume(schema, request.resume);
  add_matching(schema, request.matching);
  add_motion(schema, request.motion);
  add_pair(schema, request.pair);
  add_common(schema, request);
  return schema.finish();
}

}  // namespace subpix::workflow
