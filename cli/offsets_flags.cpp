#include "offsets_flags.h"

#include <algorithm>

namespace subpix::cli {
namespace {

/// Reads "auto" as `automatic`, which stands for it in the options and so is refused when it is spelt out.
template <class T>
void parse_or_auto(std::string_view text, T& value, std::type_identity_t<T> automatic, const char* expected) {
  value = automatic;
  if (text == "auto") return;
  parse(text, value);
  if (value == automatic) throw BadValue(expected);
}

template <class T>
void add_or_auto(Flags& flags, const std::string& name, const std::string& value_name, T& target,
                 const char* expected, const std::string& help) {
  flags.add_custom(name, value_name + "|auto", help, "auto",
                   [&target, automatic = target, expected](std::string_view text) {
                     parse_or_auto(text, target, automatic, expected);
                   });
}

void parse_windows(std::string_view text, OffsetsOptions& options) {
  std::vector<Size> sizes;
  for (const std::string_view part : split(text, ','))
    parse_or_auto(part, sizes.emplace_back(), {}, "a size from 8 to 1024");
  // Their ranges are not checked yet, so a whole product could overflow.
  std::ranges::sort(sizes, {}, [](Size size) { return static_cast<double>(size.rows) * size.cols; });
  options.window = sizes.front();
  options.larger_windows.assign(sizes.begin() + 1, sizes.end());
}

std::vector<Prefilter> parse_prefilters(std::string_view text) {
  std::vector<Prefilter> filters;
  if (text == "none") return filters;
  if (text == "auto") return {Prefilter::automatic};
  for (const std::string_view name : split(text, ',')) {
    filters.push_back(parse_choice<Prefilter>(
        name, {Prefilter::despike, Prefilter::log, Prefilter::destripe, Prefilter::highpass,
               Prefilter::wallis, Prefilter::smooth, Prefilter::gradient}));
  }
  return filters;
}

}  // namespace

void OffsetsFlags::declare(Flags& flags) {
  flags.group("Grid and search, in pixels (a size is N or ROWSxCOLS)");
  flags.add_custom(
      "--window", "SIZE[,SIZE...]|auto",
      "Larger windows match weaker signal, and blur the motion. Of several, the smallest that succeeds wins. "
      "auto is 64, or 32 or 128 where that fails",
      "auto", [this](std::string_view text) { parse_windows(text, options); });
  flags.add_custom(
      "--search", "SIZE|auto|RASTER",
      "The reach to either side of the prior; auto looks near it, and much further if that fails", "auto",
      [this](const Value& value) {
        const std::string_view text = value;
        options.search = {};
        search_file = {};
        if (text == "auto" || text.find_first_not_of("0123456789x,.-") == std::string_view::npos) {
          parse_or_auto(text, options.search, {}, "a size from 1 to 512");
        } else {
          parse(value, search_file);
        }
      });
  flags.add("--step", "SIZE", options.step, "The distance between windows");
  flags.add("--start", "ROW,COL", options.start,
            "The top-left pixel of the first window [the size of --search, or 0,0]");
  flags.add("--count", "SIZE", options.count,
            "Windows down and across [all whose search fits the reference]");
  flags.add_custom("--prior", "DOWN,ACROSS|FIELD",
                   "The expected offset: one pair, a field or a two-band raster", show(options.prior),
                   [this](const Value& value) {
                     try {
                       Offset pair;
                       parse(value, pair);
                       options.prior = pair;
                     } catch (const BadValue&) {
                       parse(value, prior_file);
                     }
                   });
  flags.add("--mask", "RASTER", mask_file, "On the reference's grid; pixels where it is zero take no part");
  flags.add_choice("--correlator", {Correlator::automatic, Correlator::direct, Correlator::fft},
                   options.correlator, "Changes the speed, not the result");

  flags.group("Pinning what is otherwise chosen from the data");
  add_or_auto(flags, "--passes", "N", options.passes, "a number from 1 to 10",
              "1 keeps windows rigid. Each further pass starts lost or deformed ones from their neighbours");
  flags.add_choice("--method", {Method::automatic, Method::amplitude, Method::coherent}, options.method,
                   "coherent also uses the phase of complex images, where it agrees");
  flags.add_custom(
      "--prefilter", "NAME[,NAME...]",
      "For real images, in order: despike, log, destripe, highpass, wallis, smooth, gradient; or none",
      "auto", [this](std::string_view text) { options.prefilters = parse_prefilters(text); });
  flags.offer({"auto", "none", "despike", "log", "destripe", "highpass", "wallis", "smooth", "gradient"});
  flags.add("--prefilter-width", "PIXELS", options.prefilter_width, "The side of their local mean; odd");
  flags.add("--smoothing-width", "PIXELS", options.smoothing_width, "The side of the weights of smooth; odd");
  flags.add_custom("--same-contrast", "", "Do not match windows whose contrast is reversed", "",
                   [this](std::string_view) { options.reversed_contrast = false; });
  flags.add_custom("--no-static-layer", "", "Do not look for a pattern that stays put while the ground moves",
                   "", [this](std::string_view) { options.static_layer = false; });
  flags.add_custom("--no-second-search", "", "Do not search between whole pixels where no peak was found", "",
                   [this](std::string_view) { options.second_search = false; });

  Thresholds& thresholds = options.thresholds;
  flags.group("Tests that a match must pass (0 turns one off)");
  flags.add("--min-significance", "SIGMAS", thresholds.min_significance,
            "The peak's height above chance; else no_peak");
  flags.add("--min-margin", "SIGMAS", thresholds.min_margin,
            "Its height above the next peak; else ambiguous");
  flags.add("--min-peak", "VALUE", thresholds.min_peak, "The correlation, up to 1; else weak");
  flags.add("--min-snr", "RATIO", thresholds.min_snr, "Ampcor's SNR; else weak");
  flags.add("--max-sigma", "PIXELS", thresholds.max_sigma, "The standard error on each axis; else uncertain");
  add_or_auto(flags, "--constant-run", "PIXELS", options.constant_run, "0, or a number from 8 to 1024",
              "This many equal samples in a line are fill; auto is 32, unless such areas are the scene");

  flags.group("Cleaning the field");
  add_or_auto(flags, "--outlier-threshold", "RATIO", options.outlier_threshold, "zero or a positive number",
              "Distance from the neighbours over their scatter; 0 keeps all, and auto rejects windows that "
              "stand alone");
  flags.add_switch("--fill", options.fill, "Give failed windows their neighbours' median, flagged in a band");
}

OffsetsInputs OffsetsFlags::open(const PairFlags& images) {
  const OffsetsOptions defaults;
  if ((options.prefilters.empty() || options.prefilters == defaults.prefilters) &&
      options.prefilter_width != defaults.prefilter_width)
    throw OptionError("prefilter-width", "has no effect without --prefilter");
  if (std::ranges::count(options.prefilters, Prefilter::smooth) == 0 &&
      options.smoothing_width != defaults.smoothing_width)
    throw OptionError("smoothing-width", "has no effect without --prefilter smooth");
  OffsetsInputs inputs;
  inputs.pair = images.open();
  const io::Frame& reference = inputs.pair.reference->frame();
  const io::Frame& secondary = inputs.pair.secondary->frame();
  inputs.frames = {reference, secondary};
  options.origin_shift = inputs.origin_shift(reference, secondary);
  if (!mask_file.empty()) {
    blame("mask", [&] {
      // Its stored values, not the colours of any palette.
      inputs.mask = io::open_raster(mask_file, {.band = 1});
      io::require_same_grid(reference, inputs.frames.emplace_back(inputs.mask->frame()));
    });
  }
  if (!prior_file.empty()) {
    blame("prior", [&] {
      inputs.prior = io::open_offsets(prior_file, reference.size);
      io::require_same_grid(reference, inputs.frames.emplace_back(io::offsets_frame(prior_file)));
    });
  }
  if (!search_file.empty()) {
    blame("search", [&] {
      inputs.search = io::open_search(search_file, reference.size);
      io::require_same_grid(reference, inputs.frames.emplace_back(io::offsets_frame(search_file)));
    });
  }
  return inputs;
}

io::FieldHeader OffsetsFlags::header(const OffsetsPlan& plan, const PairFlags& images,
                                     const Pair& pair) const {
  auto used = settings(options);
  used.emplace_back("reference", images.reference.name);
  used.emplace_back("secondary", images.secondary.name);
  images.reference_only.over(images.both).record("reference-", used);
  images.secondary_only.over(images.both).record("secondary-", used);
  if (!mask_file.empty()) used.emplace_back("mask", mask_file.name);
  if (!prior_file.empty()) used.emplace_back("prior-field", prior_file.name);
  if (!search_file.empty()) used.emplace_back("search-raster", search_file.name);
  const bool complex = is_complex(pair.reference->info().type) && is_complex(pair.secondary->info().type);
  return {plan.grid(),
          pair.reference->info().size,
          pair.reference->georeference(),
          options.origin_shift,
          options.fill,
          used,
          pair.secondary->info().size,
          complex && options.method != Method::amplitude,
          {plan.windows().begin(), plan.windows().end()}};
}

}  // namespace subpix::cli
