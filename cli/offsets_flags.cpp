#include "offsets_flags.h"

#include <algorithm>

namespace subpix::cli {
namespace {

void parse_windows(std::string_view text, OffsetsOptions& options) {
  std::vector<Size> sizes;
  for (const std::string_view part : split(text, ',')) parse(part, sizes.emplace_back());
  // Their ranges are not checked yet, so a whole product could overflow.
  std::ranges::sort(sizes, {}, [](Size size) { return static_cast<double>(size.rows) * size.cols; });
  options.window = sizes.front();
  options.larger_windows.assign(sizes.begin() + 1, sizes.end());
}

std::vector<Prefilter> parse_prefilters(std::string_view text) {
  std::vector<Prefilter> filters;
  if (text == "none") return filters;
  for (const std::string_view name : split(text, ',')) {
    filters.push_back(parse_choice<Prefilter>(name, {Prefilter::log, Prefilter::destripe, Prefilter::highpass,
                                                     Prefilter::wallis, Prefilter::gradient}));
  }
  return filters;
}

}  // namespace

void OffsetsFlags::declare(Flags& flags) {
  flags.group("Grid and search, in pixels (a size is N or ROWSxCOLS)");
  flags.add_custom(
      "--window", "SIZE[,SIZE...]",
      "Larger windows match weaker signal, and blur the motion. Of several, the smallest that succeeds wins",
      show(options.window), [this](std::string_view text) { parse_windows(text, options); });
  flags.add_custom("--search", "SIZE|auto|RASTER",
                   "The reach to either side of the prior; auto finds both, from coarse to fine",
                   show(options.search), [this](const Value& value) {
                     const std::string_view text = value;
                     options.auto_search = text == "auto";
                     search_file = {};
                     if (options.auto_search) return;
                     if (text.find_first_not_of("0123456789x,.-") == std::string_view::npos) {
                       parse(text, options.search);
                     } else {
                       parse(value, search_file);
                     }
                   });
  flags.add("--step", "SIZE", options.step, "The distance between windows");
  flags.add("--start", "ROW,COL", options.start, "The top-left pixel of the first window [the reach]");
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
  flags.add("--mask", "RASTER", mask_file, "On the reference's grid; non-zero means use");
  flags.add_choice("--correlator", {Correlator::automatic, Correlator::direct, Correlator::fft},
                   options.correlator, "Changes the speed, not the result");

  flags.group("Hard motion");
  flags.add("--passes", "N", options.passes,
            "Later passes undo shear and rotation within each window; 3 is usual");
  flags.add_choice("--method", {Method::amplitude, Method::coherent}, options.method,
                   "coherent also uses the phase of complex images, where it agrees");
  flags.add_custom("--prefilter", "NAME[,NAME...]",
                   "For real images, in order: log, destripe, highpass, wallis, gradient", "none",
                   [this](std::string_view text) { options.prefilters = parse_prefilters(text); });
  flags.offer({"none", "log", "destripe", "highpass", "wallis", "gradient"});
  flags.add("--prefilter-width", "PIXELS", options.prefilter_width, "The side of their local mean; odd");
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
  flags.add("--constant-run", "PIXELS", options.constant_run,
            "This many equal samples in a line are no_data");

  flags.group("Cleaning the field");
  flags.add("--outlier-threshold", "RATIO", options.outlier_threshold,
            "Distance from the neighbours over their scatter; 3 is usual");
  flags.add_switch("--fill", options.fill, "Give failed windows their neighbours' median, flagged in a band");
}

OffsetsInputs OffsetsFlags::open(const PairFlags& images) {
  if (options.prefilters.empty() && options.prefilter_width != OffsetsOptions().prefilter_width)
    throw OptionError("prefilter-width", "has no effect without --prefilter");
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

io::FieldHeader OffsetsFlags::header(const Grid& grid, const PairFlags& images, const Pair& pair) const {
  auto used = settings(options);
  used.emplace_back("reference", images.reference.name);
  used.emplace_back("secondary", images.secondary.name);
  images.reference_only.over(images.both).record("reference-", used);
  images.secondary_only.over(images.both).record("secondary-", used);
  if (!mask_file.empty()) used.emplace_back("mask", mask_file.name);
  if (!prior_file.empty()) used.emplace_back("prior-field", prior_file.name);
  if (!search_file.empty()) used.emplace_back("search-raster", search_file.name);
  std::vector<Size> windows{options.window};
  windows.insert(windows.end(), options.larger_windows.begin(), options.larger_windows.end());
  return {grid,
          pair.reference->info().size,
          pair.reference->georeference(),
          options.origin_shift,
          options.fill,
          used,
          pair.secondary->info().size,
          options.method == Method::coherent,
          windows};
}

}  // namespace subpix::cli
