#include "offsets_flags.h"

#include <fmt/format.h>

#include <cmath>

#include "subpix/error.h"
#include "subpix/io/field_file.h"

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

std::unique_ptr<io::Raster> OffsetsFlags::open_mask(const io::Raster& reference) const try {
  if (mask_file.empty()) return nullptr;
  auto mask = io::open_raster(mask_file);
  const Size size = mask->info().size;
  if (const Size wanted = reference.info().size; size != wanted) {
    throw InputError(fmt::format("{} is {}x{}, but the reference is {}x{}", mask_file, size.rows, size.cols,
                                 wanted.rows, wanted.cols));
  }
  if (const Offset apart = io::origin_shift(reference, *mask);
      std::abs(apart.down) > 0.5 || std::abs(apart.across) > 0.5) {
    throw InputError(fmt::format("{} does not have the reference's origin", mask_file));
  }
  return mask;
} catch (const InputError& error) {
  throw OptionError("mask", error.what());
}

std::unique_ptr<OffsetSource> OffsetsFlags::open_prior(const io::Raster& reference) const try {
  return prior_file.empty() ? nullptr : io::open_offsets(prior_file, reference.info().size);
} catch (const InputError& error) {
  throw OptionError("prior", error.what());
}

}  // namespace subpix::cli
