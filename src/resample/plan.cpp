#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "bursts/swath.h"
#include "bursts/view.h"
#include "core/backend_holder.h"
#include "core/median.h"
#include "core/normalised.h"
#include "core/option_ranges.h"
#include "core/pipeline.h"
#include "core/resources.h"
#include "core/samples.h"
#include "dsp/cpu/tile.h"
#include "resample/backend.h"
#include "resample/estimates.h"

namespace subpix {
namespace resample {
namespace {

bool is_positive(double value) {
  return value > 0 && std::isfinite(value);
}

Polynomial polynomial(const CarrierPolynomial& given) {
  if (!is_positive(std::abs(given.scale.down)) || !is_positive(std::abs(given.scale.across)))
    throw OptionError("carrier-scale", "it must be finite and not zero");
  if (!std::isfinite(given.origin.row + given.origin.col))
    throw OptionError("carrier-origin", "it must be finite");
  Polynomial out{{}, 0, 0, given.origin, {1 / given.scale.down, 1 / given.scale.across}};
  for (const std::vector<double>& row : given.coefficients) {
    if (out.rows == Polynomial::kMaxTerms || std::ssize(row) > Polynomial::kMaxTerms)
      throw OptionError("carrier", fmt::format("powers go up to {}", Polynomial::kMaxTerms - 1));
    if (!std::ranges::all_of(row, [](double value) { return std::isfinite(value); }))
      throw OptionError("carrier", "a coefficient is not finite");
    std::ranges::transform(row, out.coefficient[out.rows++],
                           [](double radians) { return radians / (2 * std::numbers::pi); });
    out.cols = std::max(out.cols, static_cast<int>(row.size()));
  }
  return out;
}

void check_range_axis(const char* option, const RangeAxis& axis) {
  if (std::isfinite(axis.near) && is_positive(axis.spacing) && is_positive(axis.wavelength)) return;
  throw OptionError(option,
                    fmt::format("{},{},{} is not a near range, a positive spacing and a positive wavelength",
                                axis.near, axis.spacing, axis.wavelength));
}

Offsets kind_of(const Warp& warp, Size output) {
  if (warp.down == nullptr && warp.across == nullptr) return Offsets::none;
  if (warp.down == nullptr || warp.across == nullptr || warp.down->info().size != warp.across->info().size)
    throw OptionError("offsets", "down and across must both be given, and have one size");
  if (is_complex(warp.down->info().type) || is_complex(warp.across->info().type))
    throw OptionError("offsets", "they cannot be complex");
  const Size size = warp.down->info().size;
  check_image_size("offsets' raster", size);
  if (std::min(warp.step.rows, warp.step.cols) < 1 || !std::isfinite(warp.first.row + warp.first.col))
    throw OptionError("offsets", "their step must be at least 1, and their first position finite");
  if (warp.step != Size{1, 1} || warp.first != Point{}) return Offsets::lattice;
  if (size == output) return Offsets::per_pixel;
  throw OptionError("offsets", fmt::format("they are {}x{}, but the output is {}x{}", size.rows, size.cols,
                                           output.rows, output.cols));
}

void check(const ResampleOptions& options) {
  if (options.doppler && !std::isfinite(*options.doppler))
    throw OptionError("doppler", fmt::format("{} is not a finite number", *options.doppler));
  ranges::kLineRate.check(options.line_rate);
  if (options.flattening) {
    check_range_axis("flatten-reference", options.flattening->reference);
    check_range_axis("flatten-secondary", options.flattening->secondary);
  }
}

Fringe fringe(const ResampleOptions& options) {
  if (!options.flattening) return {};
  const auto& [first, second] = *options.flattening;
  return {true, std::remainder(2 * (second.near / second.wavelength - first.near / first.wavelength), 1),
          -2 * first.spacing / first.wavelength, 2 * second.spacing / second.wavelength};
}

Geometry geometry(const Warp& warp, Size output, Size secondary, int taps) {
  check_reach("shift", warp.shift);
  const Offsets kind = kind_of(warp, output);
  const Size samples = kind == Offsets::none ? Size{1, 1} : warp.down->info().size;
  const auto axis = [&](double shift, double first, Index step, Index count, Index length) {
    const double whole = std::round(shift);
    return Axis{static_cast<int>(whole),       shift - whole,           first,
                1 / static_cast<double>(step), static_cast<int>(count), taps,
                static_cast<int>(length)};
  };
  return {kind, axis(warp.shift.down, warp.first.row, warp.step.rows, samples.rows, secondary.rows),
          axis(warp.shift.across, warp.first.col, warp.step.cols, samples.cols, secondary.cols)};
}

}  // namespace
}  // namespace resample

namespace {

using resample::Setup;

/// Whether the swath gives the Doppler centroid, whole cycles and all.
bool states_carrier(const std::shared_ptr<const Swath>& swath) {
  return swath && swath->annotated && !(swath->bursts.empty() && swath->table.values.empty());
}

/// Returns the carrier of an image, and sets `swath` to its bursts if that is null.
std::vector<resample::CarrierCell> carrier_cells(const ImageSource& image,
                                                 std::shared_ptr<const Swath>& swath) {
  const Size size = image.info().size;
  if (states_carrier(swath) && !swath->bursts.empty()) return resample::swath_carriers(*swath, size, {});
  const Normalised scaled(image, nullptr, tbb::this_task_arena::max_concurrency());
  std::vector<resample::CarrierCell> cells = resample::map_carriers(scaled.image());
  // A table says nothing of the carrier across.
  if (states_carrier(swath)) return resample::swath_carriers(*swath, size, cells);
  std::vector<float> rates;
  for (const resample::CarrierCell& cell : cells) {
    if (cell.rate != 0) rates.push_back(cell.rate);
  }
  if (!swath && !rates.empty()) swath = bursts::find(scaled.image(), median(rates));
  // One sweep that is not a whole burst need not be TOPS, and the cells follow a carrier of any shape.
  if (!swath || swath->bursts.empty() || (swath->bursts.size() == 1 && swath->bursts[0].ambiguous))
    return cells;
  return resample::swath_carriers(*swath, size, cells);
}

/// `cells` must outlive the setup.
void use_cells(const std::vector<resample::CarrierCell>& cells, Setup& setup) {
  setup.carriers.cells = cells.empty() ? nullptr : cells.data();
  setup.carriers.cells_across =
      static_cast<int>(ceil_div(setup.secondary->info().size.cols, dsp::kCarrierCols));
  setup.cell_count = std::ssize(cells);
}

LocalCarrier<double> carrier_at(const Setup& setup, Pixel pixel) {
  resample::Carriers carriers = setup.carriers;
  dsp::cpu::Tile tile;
  if (setup.doppler != nullptr) {
    tile.load(*setup.doppler, {pixel.row, pixel.col, 1, 1});
    carriers.raster = {tile.real().data, 1, tile.real().area};
  }
  const auto t = whole_t<double>(setup.geometry.down.taps);
  return carriers.at<double>(setup.geometry, {static_cast<int>(pixel.row), t},
                             {static_cast<int>(pixel.col), t});
}

Index count_missing(const ImageSource& image, Watch& watch) {
  const Size size = image.info().size;
  dsp::cpu::Tile tile;
  Index missing = 0;
  for (Index row = 0; row < size.rows; ++row) {
    tile.load(image, {row, 0, 1, size.cols});
    missing +=
        std::count_if(tile.real().data, tile.real().data + size.cols, [](float x) { return std::isnan(x); });
    watch.advance(size.cols);
  }
  return missing;
}

Offset bandwidth_of(const Setup& setup) {
  return resample::best_bandwidth(Normalised(*setup.secondary).image(), setup.geometry.down.taps,
                                  [&](Pixel pixel) { return carrier_at(setup, pixel); });
}

}  // namespace

SampleType resampled_type(SampleType input) {
  if (is_double(input)) return input;
  return is_complex(input) ? SampleType::complex64 : SampleType::float32;
}

Offset estimate_bandwidth(const ImageSource& image, int taps, const Execution& execution) {
  const Size size = image.info().size;
  check_image_size("image", size);
  Setup setup{};
  setup.secondary = &image;
  setup.geometry = resample::geometry({}, size, size, Kernel({.taps = taps}).taps());
  return tbb::task_arena(checked(execution).threads).execute([&] {
    std::vector<resample::CarrierCell> cells;
    std::shared_ptr<const Swath> swath;
    if (is_complex(image.info().type)) cells = carrier_cells(image, swath);
    use_cells(cells, setup);
    return bandwidth_of(setup);
  });
}

class ResamplePlan::Impl {
 public:
  Impl(Size output, const ResampleOptions& options, const Execution& execution)
      : output_(output), options_(options) {
    for (const CarrierPolynomial& given : options.carriers)
      polynomials_.push_back(resample::polynomial(given));
    check_image_size("output", output);
    resample::check(options);
    if (options.bandwidth) {
      design(*options.bandwidth);
    } else {
      down_ = across_ = Kernel(options.kernel);
    }
    execution_ = checked(execution);
  }

  /// Exactly one of `sink` and `array` is not null.
  ResampleSummary run(const ImageSource& secondary, const Warp& warp, ImageSink* sink,
                      const OutputView* array, const ResampleExtras& extras) {
    const Clock::time_point start = Clock::now();
    Setup setup = describe(secondary, warp, extras);
    if (array != nullptr) check_array(array->image().info(), setup.type);
    const Device device = choose_device(
        execution_, core_seconds(setup),
        {&secondary, warp.down, warp.across, setup.doppler, array != nullptr ? &array->image() : nullptr});
    // This comes before the back end is made, since a GPU may still be starting.
    if (std::exchange(prepared_, nullptr) != &secondary) estimate(secondary, extras);
    ResampleSummary summary = estimates_;
    if (summary.carrier_annotated || summary.carrier_estimated) use_cells(cells_, setup);
    std::optional<bursts::BurstView> valid;
    hide_invalid_samples(extras, valid, setup);

    use(device);
    summary.missing = backend_.run(
        [&](resample::Backend& /*backend*/) { return stream(setup, sink, array, extras.progress); });
    summary.taps = down_.taps();
    summary.device = backend_.device();
    summary.threads = execution_.threads;
    summary.seconds = seconds_since(start);
    return summary;
  }

  void prepare(const ImageSource& secondary, const ResampleExtras& extras) {
    prepared_ = nullptr;
    estimate(secondary, extras);
    prepared_ = &secondary;
  }

 private:
  /// Makes the setup read the secondary through `valid`, if its bursts say which samples are.
  static void hide_invalid_samples(const ResampleExtras& extras, std::optional<bursts::BurstView>& valid,
                                   Setup& setup) {
    if (!extras.swath || !is_complex(setup.type)) return;
    const ImageSource& secondary = *setup.secondary;
    bursts::check(*extras.swath, secondary.info().size);
    const std::vector<Burst>& all = extras.swath->bursts;
    if (std::ranges::any_of(all, [](const Burst& burst) { return !burst.valid.empty(); }))
      setup.secondary = &valid.emplace(secondary, 0, secondary.info().size.rows, all);
  }

  /// Sets the estimates, the cells and the kernels, none of which depends on the warp.
  void estimate(const ImageSource& secondary, const ResampleExtras& extras) {
    Setup setup = describe(secondary, {}, extras);
    std::optional<bursts::BurstView> valid;
    hide_invalid_samples(extras, valid, setup);
    estimates_ = {};
    if (is_complex(setup.type)) estimates_.swath = extras.swath;
    tbb::task_arena(execution_.threads).execute([&] { estimate_from_data(setup, extras, estimates_); });
  }

  void design(Offset bandwidth) {
    down_ = Kernel(options_.kernel, bandwidth.down);
    across_ = bandwidth.across == bandwidth.down ? down_ : Kernel(options_.kernel, bandwidth.across);
  }

  void check_array(const ImageInfo& info, SampleType type) const {
    if (info.size != output_) {
      throw InputError(fmt::format("the output array is {}x{}, but the plan was made for {}x{}",
                                   info.size.rows, info.size.cols, output_.rows, output_.cols));
    }
    if (info.type != type) throw InputError("the output array's type is not resampled_type() of the image's");
  }

  [[nodiscard]] Setup describe(const ImageSource& secondary, const Warp& warp,
                               const ResampleExtras& extras) const {
    const Size size = secondary.info().size;
    check_image_size("secondary", size);
    Setup setup{};
    setup.secondary = &secondary;
    setup.offsets_down = warp.down;
    setup.offsets_across = warp.across;
    setup.output = output_;
    setup.type = resampled_type(secondary.info().type);
    setup.geometry = resample::geometry(warp, output_, size, down_.taps());
    setup.kernel_down = &down_;
    setup.kernel_across = &across_;
    if (!is_complex(setup.type)) return setup;

    setup.doppler = extras.doppler;
    if (setup.doppler != nullptr) check_companion("doppler", *setup.doppler, "secondary", size);
    if (const ImageSource* other = extras.carrier_from;
        other != nullptr && (other->info().size != size || !is_complex(other->info().type)))
      throw InputError("the image that gives the carrier must be complex, and of the secondary's size");
    setup.carriers.doppler = options_.doppler.value_or(0) / options_.line_rate;
    setup.carriers.raster_scale = 1 / options_.line_rate;
    setup.carriers.polynomials = polynomials_.data();
    setup.carriers.polynomial_count = static_cast<int>(polynomials_.size());
    setup.fringe = resample::fringe(options_);
    return setup;
  }

  /// Finds in the data what was not given.
  void estimate_from_data(Setup& setup, const ResampleExtras& extras, ResampleSummary& summary) {
    if (is_complex(setup.type)) {
      // The nearest sample is expected to come back unchanged.
      if (!options_.doppler && setup.doppler == nullptr && polynomials_.empty() &&
          options_.kernel.type != KernelType::nearest) {
        summary.carrier_annotated = states_carrier(summary.swath);
        summary.carrier_estimated = !summary.carrier_annotated;
        cells_ = carrier_cells(extras.carrier_from != nullptr ? *extras.carrier_from : *setup.secondary,
                               summary.swath);
        use_cells(cells_, setup);
      }
      const Size size = setup.secondary->info().size;
      summary.carrier = carrier_at(setup, {size.rows / 2, size.cols / 2});
    }
    if (options_.kernel.type != KernelType::optimal) return;
    summary.bandwidth = options_.bandwidth ? *options_.bandwidth : bandwidth_of(setup);
    if (!options_.bandwidth) design(*summary.bandwidth);
  }

  /// Roughly what a GPU would save one CPU core, which must still read and write the images.
  [[nodiscard]] double core_seconds(const Setup& setup) const {
    constexpr double kNanosecondsPerTapByte = 0.02;
    return 1e-9 * kNanosecondsPerTapByte * static_cast<double>(output_.area()) * down_.taps() * down_.taps() *
           static_cast<double>(sample_bytes(setup.type));
  }

  void use(Device device) {
    backend_.use(device, [&] {
      return device.kind == Device::Kind::cuda ? resample::cuda_backend(device.index, execution_.threads)
                                               : resample::cpu_backend(execution_.threads);
    });
  }

  Index stream(const Setup& setup, ImageSink* sink, const OutputView* array, const Progress& progress) {
    const resample::Backend::Layout layout = backend_->begin(setup, execution_.memory);
    std::vector<Rect> strips(layout.slots);
    Watch watch(progress, output_.area());
    const ImageSource* kept = sink != nullptr ? sink->kept() : nullptr;
    std::atomic<Index> missing = kept != nullptr ? count_missing(*kept, watch) : 0;
    Index next_row = kept != nullptr ? kept->info().size.rows : 0;

    const auto begin = [&](int slot) {
      strips[slot] = overlap({next_row, 0, layout.strip_rows, output_.cols}, whole(output_));
      next_row += layout.strip_rows;
      return !strips[slot].empty();
    };
    const auto work = [&](int slot) {
      const Rect& strip = strips[slot];
      const resample::Target out =
          array != nullptr ? resample::Target{static_cast<std::byte*>(array->at({strip.row, 0})),
                                              array->image().row_bytes(), array->image().memory()}
                           : resample::Target{backend_->staging(slot), strip.cols * sample_bytes(setup.type),
                                              Memory::host};
      missing += backend_->compute(slot, strip, out, watch);
    };
    const auto end = [&](int slot) {
      if (sink != nullptr) sink->write(strips[slot].row, strips[slot].rows, backend_->staging(slot));
      watch.report();
    };
    run_pipeline(execution_.threads, layout.slots, begin, work, end);
    return missing;
  }

  Size output_;
  ResampleOptions options_;
  std::vector<resample::Polynomial> polynomials_;
  Kernel down_{{.type = KernelType::nearest}};
  Kernel across_ = down_;
  std::vector<resample::CarrierCell> cells_;
  ResampleSummary estimates_;
  const ImageSource* prepared_ = nullptr;  ///< The image of the estimates, if no run has used them yet.
  Execution execution_;
  BackendHolder<resample::Backend> backend_;
};

ResamplePlan::ResamplePlan(Size output, const ResampleOptions& options, const Execution& execution)
    : impl_(std::make_unique<Impl>(output, options, execution)) {}
ResamplePlan::~ResamplePlan() = default;
ResamplePlan::ResamplePlan(ResamplePlan&&) noexcept = default;
ResamplePlan& ResamplePlan::operator=(ResamplePlan&&) noexcept = default;

void ResamplePlan::prepare(const ImageSource& secondary, const ResampleExtras& extras) {
  impl_->prepare(secondary, extras);
}

ResampleSummary ResamplePlan::run(const ImageSource& secondary, const Warp& warp, ImageSink& sink,
                                  const ResampleExtras& extras) {
  return impl_->run(secondary, warp, &sink, nullptr, extras);
}

ResampleSummary ResamplePlan::run(const ImageSource& secondary, const Warp& warp, const OutputView& out,
                                  const ResampleExtras& extras) {
  return impl_->run(secondary, warp, nullptr, &out, extras);
}

}  // namespace subpix
