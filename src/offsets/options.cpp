#include "offsets/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/option_ranges.h"
#include "core/rect.h"
#include "core/resources.h"
#include "dsp/fill.h"
#include "subpix/error.h"

namespace subpix {
namespace {

constexpr Index kUsualWindow = 64;
constexpr std::size_t kMaxWindowSizes = 8;
constexpr Index kMaxWindows = Index{1} << 32;  // Such a field takes 128 GiB.

std::string text(Size size) {
  return fmt::format("{}x{}", size.rows, size.cols);
}
std::string text(Pixel pixel) {
  return fmt::format("{},{}", pixel.row, pixel.col);
}
std::string text(Offset offset) {
  return fmt::format("{},{}", offset.down, offset.across);
}
std::string text(double number) {
  return fmt::format("{}", number);
}

std::string text(const std::vector<Prefilter>& filters) {
  std::string names = filters.empty() ? "none" : "";
  for (const Prefilter filter : filters) names.append(names.empty() ? "" : ",").append(to_string(filter));
  return names;
}

/// The window's size. If the caller set none, it takes at most half of a side that is too short for the usual
/// one.
Size window_of(const OffsetsOptions& options, Size reference) {
  if (options.window != Size{}) return options.window;
  if (!options.larger_windows.empty()) return {kUsualWindow, kUsualWindow};
  const auto side = [](Index length) {
    return length >= kUsualWindow ? kUsualWindow
                                  : std::max(length / 8 * 4, static_cast<Index>(ranges::kWindow.least));
  };
  return {side(reference.rows), side(reference.cols)};
}

/// What the grid leaves free along the reference's edges.
Size margin_of(const OffsetsOptions& options) {
  return options.auto_search ? Size{} : options.search;
}

Pixel start_of(const OffsetsOptions& options) {
  return options.start.value_or(Pixel{margin_of(options).rows, margin_of(options).cols});
}

std::vector<std::pair<OptionRange, double>> thresholds(const OffsetsOptions& options) {
  const Thresholds& t = options.thresholds;
  return {{ranges::kMinSignificance, t.min_significance},
          {ranges::kMinMargin, t.min_margin},
          {ranges::kMinPeak, t.min_peak},
          {ranges::kMinSnr, t.min_snr},
          {ranges::kMaxSigma, t.max_sigma}};
}

void check_windows(const OffsetsOptions& options) {
  Size last = options.window == Size{} ? Size{kUsualWindow, kUsualWindow} : options.window;
  ranges::kWindow.check(last);
  if (options.larger_windows.size() >= kMaxWindowSizes)
    throw OptionError("window", fmt::format("more than {} sizes are given", kMaxWindowSizes));
  for (const Size size : options.larger_windows) {
    ranges::kWindow.check(size);
    if (size == last || size.rows < last.rows || size.cols < last.cols)
      throw OptionError("window",
                        fmt::format("{} follows {}, but the sizes must rise", text(size), text(last)));
    if ((size.rows - last.rows) % 2 != 0 || (size.cols - last.cols) % 2 != 0) {
      throw OptionError("window",
                        fmt::format("{} and {} cannot share a centre: an odd side has it on a pixel, "
                                    "and an even one between two",
                                    text(last), text(size)));
    }
    last = size;
  }
}

void check_prefilters(const OffsetsOptions& options) {
  const auto filters = offsets::named_prefilters(options).value_or(std::vector<Prefilter>());
  for (const Prefilter& filter : filters) {
    if (std::ranges::count(filters, filter) > 1)
      throw OptionError("prefilter", fmt::format("{} is given twice", to_string(filter)));
    if (filter == Prefilter::log && &filter != &filters[filters.front() == Prefilter::despike ? 1 : 0])
      throw OptionError("prefilter", "log must come first, while the brightness is still positive");
    if (filter == Prefilter::gradient && &filter != &filters.back())
      throw OptionError("prefilter", "gradient must come last, since it is completed after oversampling");
  }
  for (const auto& [range, width] : {std::pair{ranges::kPrefilterWidth, options.prefilter_width},
                                     {ranges::kSmoothingWidth, options.smoothing_width}}) {
    range.check(static_cast<double>(width));
    if (width % 2 == 0) throw OptionError(range.option, fmt::format("{} is not an odd number", width));
  }
}

void check(const OffsetsOptions& options) {
  check_windows(options);
  check_prefilters(options);
  if (options.passes != 0) ranges::kPasses.check(options.passes);
  if (options.search != Size{}) ranges::kSearch.check(options.search);
  ranges::kStep.check(options.step);
  check_reach("prior", options.prior);
  check_reach("origin-shift", options.origin_shift);
  const Pixel start = start_of(options);
  if (lesser(start.row, start.col) < 0 || greater(start.row, start.col) > kMaxImageSide) {
    throw OptionError("start", fmt::format("{} is not a pixel of the reference", text(start)));
  }
  for (const auto& [range, value] : thresholds(options)) range.check(value);
  if (options.outlier_threshold != kAutomatic) ranges::kOutlierThreshold.check(options.outlier_threshold);
  static_assert(ranges::kConstantRun.least >= dsp::kMinFillRun);
  if (options.constant_run != 0 && options.constant_run != kAutomatic)
    ranges::kConstantRun.check(static_cast<double>(options.constant_run));
}

}  // namespace

std::string_view to_string(Correlator correlator) {
  if (correlator == Correlator::automatic) return "auto";
  return correlator == Correlator::direct ? "direct" : "fft";
}

std::string_view to_string(Method method) {
  if (method == Method::automatic) return "auto";
  return method == Method::coherent ? "coherent" : "amplitude";
}

std::string_view to_string(Prefilter prefilter) {
  constexpr std::array kNames{"log",      "destripe", "highpass", "wallis",
                              "gradient", "despike",  "smooth",   "auto"};
  return kNames.at(static_cast<std::size_t>(prefilter));
}

std::vector<std::pair<std::string, std::string>> settings(const OffsetsOptions& options) {
  const auto or_auto = [](bool automatic, const std::string& value) { return automatic ? "auto" : value; };
  std::string windows = or_auto(options.window == Size{}, text(options.window));
  for (const Size size : options.larger_windows) windows.append(",").append(text(size));
  const auto filters = offsets::named_prefilters(options);
  std::vector<std::pair<std::string, std::string>> all = {
      {"window", windows},
      {"search", or_auto(offsets::has_open_search(options), text(options.search))},
      {"step", text(options.step)},
      {"start", text(start_of(options))},
      {"prior", text(options.prior)},
      {"correlator", std::string(to_string(options.correlator))},
      {"method", std::string(to_string(options.method))},
      {"passes", or_auto(options.passes == 0, std::to_string(options.passes))},
      {"prefilter", filters ? text(*filters) : "auto"},
      {"prefilter-width", std::to_string(options.prefilter_width)},
      {"smoothing-width", std::to_string(options.smoothing_width)},
      {"same-contrast", options.reversed_contrast ? "false" : "true"},
      {"no-static-layer", options.static_layer ? "false" : "true"},
      {"no-second-search", options.second_search ? "false" : "true"},
      {"constant-run", or_auto(options.constant_run == kAutomatic, std::to_string(options.constant_run))},
      {"outlier-threshold",
       or_auto(options.outlier_threshold == kAutomatic, text(options.outlier_threshold))}};
  for (const auto& [range, value] : thresholds(options)) all.emplace_back(range.option, text(value));
  all.emplace_back("fill", options.fill ? "true" : "false");
  if (options.count) all.emplace_back("count", text(*options.count));
  return all;
}

std::vector<std::pair<std::string, std::string>> settings(const OffsetsChoices& choices) {
  std::vector<std::pair<std::string, std::string>> all = {{"method", std::string(to_string(choices.method))},
                                                          {"prefilter", text(choices.prefilters)}};
  if (choices.prefilter_width > 0)
    all.emplace_back("prefilter-width", std::to_string(choices.prefilter_width));
  if (choices.smoothing_width > 0)
    all.emplace_back("smoothing-width", std::to_string(choices.smoothing_width));
  all.emplace_back("constant-run", std::to_string(choices.constant_run));
  if (const auto& range = choices.constant_data)
    all.emplace_back("constant-data", fmt::format("{:g},{:g}", range->first, range->second));
  all.emplace_back("static-layer", choices.static_layer ? "true" : "false");
  all.emplace_back("coarse-to-fine", choices.coarse_to_fine ? "true" : "false");
  if (!choices.seams.empty()) all.emplace_back("seams", fmt::to_string(fmt::join(choices.seams, ",")));
  return all;
}

std::optional<std::vector<Prefilter>> offsets::named_prefilters(const OffsetsOptions& options) {
  std::vector<Prefilter> named = options.prefilters;
  if (std::erase(named, Prefilter::automatic) > 0 && named.empty()) return {};
  return named;
}

void offsets::check_types(const OffsetsOptions& options, SampleType reference, SampleType secondary) {
  if (options.method == Method::coherent && !(is_complex(reference) && is_complex(secondary))) {
    throw OptionError("method",
                      fmt::format("coherent needs the phase of two complex images, but the {} is real",
                                  is_complex(reference) ? "secondary" : "reference"));
  }
  const auto filters = named_prefilters(options);
  if (filters && !filters->empty() && (is_complex(reference) || is_complex(secondary))) {
    throw OptionError("prefilter",
                      fmt::format("it is for real images, but the {} is complex, and filtering its modulus "
                                  "would draw offsets toward whole pixels",
                                  is_complex(reference) ? "reference" : "secondary"));
  }
}

static Grid grid_within(Size reference, const OffsetsOptions& options) {
  check_image_size("reference", reference);
  check(options);
  const Size window = window_of(options, reference);
  if (window.rows > reference.rows || window.cols > reference.cols) {
    throw OptionError(
        "window", fmt::format("{} is larger than the reference, which is {}", text(window), text(reference)));
  }
  const Pixel start = start_of(options);
  if (options.count) {
    ranges::kCount.check(*options.count);
    const Grid grid{*options.count, start, options.step, window};
    const Pixel last = grid.corner(grid.count.rows - 1, grid.count.cols - 1);
    if (contains(whole(reference), {last.row, last.col, window.rows, window.cols})) return grid;
    throw OptionError(
        "count", fmt::format("the last window, from pixel {}, leaves the reference, which is {}", text(last),
                             text(reference)));
  }
  const Size room{reference.rows - start.row - window.rows - margin_of(options).rows,
                  reference.cols - start.col - window.cols - margin_of(options).cols};
  if (room.rows < 0 || room.cols < 0) {
    throw OptionError(
        options.start ? "start" : "search",
        fmt::format("no window of {} with a search of {} fits the reference, which is {}, from pixel {}",
                    text(window), text(margin_of(options)), text(reference), text(start)));
  }
  return {
      {room.rows / options.step.rows + 1, room.cols / options.step.cols + 1}, start, options.step, window};
}

Grid offsets::lay_grid(Size reference, const OffsetsOptions& options) {
  const Grid grid = grid_within(reference, options);
  if (grid.count.area() <= kMaxWindows) return grid;
  throw OptionError("step", fmt::format("{} gives a grid of {} windows, and the limit is 2^32",
                                        text(options.step), text(grid.count)));
}

}  // namespace subpix
