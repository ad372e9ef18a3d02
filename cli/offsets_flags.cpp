#include "offsets_flags.h"

namespace subpix::cli {

void OffsetsFlags::declare(Flags& flags) {
  flags.group("Grid and search, in pixels (a size is N or ROWSxCOLS)");
  flags.add("--window", "SIZE", options.window, "Larger windows match weaker signal, and blur the motion");
  flags.add("--search", "SIZE", options.search, "The reach to either side of the prior");
  flags.add("--step", "SIZE", options.step, "The distance between windows");
  flags.add("--start", "ROW,COL", options.start, "The top-left pixel of the first window [the reach]");
  flags.add_custom("--prior", "DOWN,ACROSS|FIELD",
                   "The expected offset: one pair, a field or a two-band raster", show(options.prior),
                   [this](std::string_view text) {
                     try {
                       Offset pair;
                       parse(text, pair);
                       options.prior = pair;
                     } catch (const BadValue&) {
                       parse(text, prior_file);
                     }
                   });
  flags.add("--mask", "RASTER", mask_file, "On the reference's grid; non-zero means use");
  flags.add_choice("--correlator", {Correlator::automatic, Correlator::direct, Correlator::fft},
                   options.correlator, "Changes the speed, not the result");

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
  return inputs;
}

io::FieldHeader OffsetsFlags::header(const Grid& grid, const PairFlags& images, const Pair& pair) const {
  auto used = settings(options);
  used.emplace_back("reference", images.reference);
  used.emplace_back("secondary", images.secondary);
  images.reference_only.over(images.both).record("reference-", used);
  images.secondary_only.over(images.both).record("secondary-", used);
  if (!mask_file.empty()) used.emplace_back("mask", mask_file);
  if (!prior_file.empty()) used.emplace_back("prior-field", prior_file);
  return {
      grid, pair.reference->info().size, pair.reference->georeference(), options.origin_shift, options.fill,
      used, pair.secondary->info().size};
}

}  // namespace subpix::cli
