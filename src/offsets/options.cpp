#include "offsets/options.h"

#include <fmt/format.h>

#include <cmath>

#include "core/rect.h"
#include "core/resources.h"
#include "dsp/fill.h"
#include "subpix/error.h"

namespace subpix {
namespace {

constexpr Index kMinWindow = 8;
constexpr Index kMaxWindow = 1024;
constexpr Index kMaxSearch =
    512;  // with the largest window, a row of a chip still fits a GPU's shared memory
constexpr Index kMaxConstantRun = 1024;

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

Pixel start_of(const OffsetsOptions& options) {
  return options.start.value_or(Pixel{options.search.rows, options.search.cols});
}

std::vector<std::pair<std::string, double>> thresholds(const OffsetsOptions& options) {
  const Thresholds& t = options.thresholds;
  return {{"min-significance", t.min_significance},
          {"min-margin", t.min_margin},
          {"min-peak", t.min_peak},
          {"min-snr", t.min_snr},
          {"max-sigma", t.max_sigma},
          {"outlier-threshold", options.outlier_threshold}};
}

void check_range(const char* option, Size size, Index low, Index high) {
  if (lesser(size.rows, size.cols) < low || greater(size.rows, size.cols) > high) {
    throw OptionError(option, fmt::format("{} is not from {} to {} on each axis", text(size), low, high));
  }
}

void check(const OffsetsOptions& options) {
  check_range("window", options.window, kMinWindow, kMaxWindow);
  check_range("search", options.search, 1, kMaxSearch);
  check_range("step", options.step, 1, kMaxImageSide);
  check_reach("prior", options.prior);
  check_reach("origin-shift", options.origin_shift);
  const Pixel start = start_of(options);
  if (lesser(start.row, start.col) < 0 || greater(start.row, start.col) > kMaxImageSide) {
    throw OptionError("start", fmt::format("{} is not a pixel of the reference", text(start)));
  }
  for (const auto& [option, value] : thresholds(options)) {
    if (!(value >= 0 && std::isfinite(value)))
      throw OptionError(option, fmt::format("{} is not zero or a positive number", value));
  }
  if (options.thresholds.min_peak > 1) {
    throw OptionError("min-peak",
                      fmt::format("{} is above 1, which no peak is", options.thresholds.min_peak));
  }
  if (const Index run = options.constant_run; run != 0 && (run < dsp::kMinFillRun || run > kMaxConstantRun)) {
    throw OptionError("constant-run",
                      fmt::format("{} is not 0, nor from {} to {}", run, dsp::kMinFillRun, kMaxConstantRun));
  }
}

}  // namespace

std::string_view to_string(Correlator correlator) {
  if (correlator == Correlator::automatic) return "auto";
  return correlator == Correlator::direct ? "direct" : "fft";
}

std::vector<std::pair<std::string, std::string>> settings(const OffsetsOptions& options) {
  std::vector<std::pair<std::string, std::string>> all = {
      {"window", text(options.window)},
      {"search", text(options.search)},
      {"step", text(options.step)},
      {"start", text(start_of(options))},
      {"prior", text(options.prior)},
      {"correlator", std::string(to_string(options.correlator))},
      {"constant-run", std::to_string(options.constant_run)}};
  for (const auto& [option, value] : thresholds(options)) all.emplace_back(option, text(value));
  all.emplace_back("fill", options.fill ? "true" : "false");
  return all;
}

Grid offsets::lay_grid(Size reference, const OffsetsOptions& options) {
  check_image_size("reference", reference);
  check(options);
  const Size window = options.window;
  if (window.rows > reference.rows || window.cols > reference.cols) {
    throw OptionError(
        "window", fmt::format("{} is larger than the reference, which is {}", text(window), text(reference)));
  }
  const Pixel start = start_of(options);
  const Size room{reference.rows - start.row - window.rows - options.search.rows,
                  reference.cols - start.col - window.cols - options.search.cols};
  if (room.rows < 0 || room.cols < 0) {
    throw OptionError(
        options.start ? "start" : "search",
        fmt::format("no window of {} with a search of {} fits the reference, which is {}, from pixel {}",
                    text(window), text(options.search), text(reference), text(start)));
  }
  return {
      {room.rows / options.step.rows + 1, room.cols / options.step.cols + 1}, start, options.step, window};
}

}  // namespace subpix
