#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/backend_holder.h"
#include "core/resources.h"
#include "core/watch.h"
#include "offsets/collector.h"
#include "offsets/delivery.h"
#include "offsets/guide.h"
#include "offsets/options.h"
#include "offsets/passes.h"
#include "offsets/shares.h"
#include "offsets/strategy.h"
#include "subpix/error.h"
#include "subpix/memory.h"
#include "subpix/offsets.h"

namespace subpix {

class OffsetsPlan::Impl {
 public:
  Impl(Size reference, const OffsetsOptions& options, const Execution& execution)
      : reference_(reference), options_(options), grids_{offsets::lay_grid(reference, options)} {
    for (const Size window : options.larger_windows) grids_.push_back(offsets::with_window(grid(), window));
    const Clock::time_point start = Clock::now();
    execution_ = checked(execution);
    unreported_start_up_ = seconds_since(start);
  }

  [[nodiscard]] const Grid& grid() const { return grids_.front(); }
  [[nodiscard]] std::span<const Grid> grids() const { return grids_; }

  OffsetsSummary run(const ImageSource& reference, const ImageSource& secondary, FieldSink& sink,
                     const OffsetsExtras& extras) {
    check_inputs(reference, secondary, extras);
    const Clock::time_point start = Clock::now();
    const bool all_sizes = !extras.unmerged.empty();
    offsets::Sweep sweep{reference,   secondary,    options_,     grids_, all_sizes ? grids_.size() : 1,
                         extras.mask, extras.prior, extras.search};
    sweep.cluster = extras.cluster;
    sweep.journal = extras.journal;
    const Execution execution = besides(execution_, held_bytes(), "this grid, with these options,");
    const double seconds = extras.cluster != nullptr ? 0 : options_.passes * core_seconds(sweep);
    use(choose_device(execution_, seconds, {&reference, &secondary}));
    const double start_up = seconds_since(start);

    offsets::Delivery delivery(grids_, options_, sink, extras.unmerged);
    const Correlator correlator = backend_.run([&](offsets::Backend& backend) {
      return measure(sweep, backend, execution, delivery.inputs(), extras.progress);
    });

    OffsetsSummary summary = delivery.summary();
    summary.device = backend_.device();
    summary.threads = execution_.threads;
    summary.correlator = correlator;
    summary.seconds = unreported_start_up_ + seconds_since(start);
    if (summary.device.kind == Device::Kind::cuda) summary.start_up_seconds = unreported_start_up_ + start_up;
    unreported_start_up_ = 0;
    return summary;
  }

  std::string answer(std::string_view request, const ImageSource& reference, const ImageSource& secondary,
                     const OffsetsExtras& extras) {
    check_inputs(reference, secondary, extras);
    const offsets::Share share({reference, secondary, options_, grids_, 1, extras.mask}, request);
    use(choose_device(execution_, core_seconds(share.sweep()), {&reference, &secondary}));
    return backend_.run(
        [&](offsets::Backend& backend) { return share.answer(backend, execution_, extras.progress); });
  }

 private:
  void check_inputs(const ImageSource& reference, const ImageSource& secondary,
                    const OffsetsExtras& extras) const {
    if (const Size size = reference.info().size; size != reference_) {
      throw InputError(fmt::format("the reference is {}x{}, but the plan was made for {}x{}", size.rows,
                                   size.cols, reference_.rows, reference_.cols));
    }
    const Size size = secondary.info().size;
    check_image_size("secondary", size);
    if (const Size window = grid().window; window.rows > size.rows || window.cols > size.cols) {
      throw OptionError("window", fmt::format("{}x{} is larger than the secondary, which is {}x{}",
                                              window.rows, window.cols, size.rows, size.cols));
    }
    offsets::check_types(options_, reference.info().type, secondary.info().type);
    if (extras.mask != nullptr) check_companion("mask", *extras.mask, "reference", reference_);
    if (extras.search != nullptr && options_.auto_search)
      throw OptionError("search", "it is automatic, so it takes no raster of reaches");
    if (!extras.unmerged.empty() &&
        (extras.unmerged.size() != grids_.size() || std::ranges::count(extras.unmerged, nullptr) > 0)) {
      throw InputError(fmt::format("unmerged fields need a sink for each of the {} sizes", grids_.size()));
    }
  }

  /// What lasts longer than a strip.
  [[nodiscard]] Index held_bytes() const {
    constexpr Index kMatch = sizeof(Match);
    const Index sizes = std::ssize(grids_);
    // Each filter keeps the rows of five neighbours, for every size and for their merger.
    const Index filters = Index{options_.fill} + Index{options_.outlier_threshold > 0};
    const Index rows =
        std::min(5 * ceil_div(grids_.back().window.rows / 2, grid().step.rows), grid().count.rows);
    Index bytes = filters * (sizes + 1) * rows * grid().count.cols * kMatch;
    // The best and the latest field of every size and the scout's, their merger, and three of gradients.
    if (options_.passes > 1) bytes += grid().count.area() * (2 * sizes + 5) * kMatch;
    return bytes;
  }

  /// Roughly what the sweep would take on one CPU core.
  [[nodiscard]] double core_seconds(const offsets::Sweep& sweep) const {
    // Nanoseconds on an EPYC core: to read and condition a pixel of the pair, and to refine one of a window.
    constexpr double kCondition = 27;
    const double refine = options_.method == Method::coherent ? 35 : 11;
    const auto cpu = offsets::cpu_backend(1);
    double pixels = 0;
    double search = 0;
    for (const Grid& grid : std::span(sweep.grids).first(sweep.everywhere)) {
      pixels += static_cast<double>(grid.count.area()) * static_cast<double>(grid.window.area());
      search +=
          offsets::choose_strategy(*cpu, grid, options_.search, options_.correlator, sweep.one_shift(), true)
              .nanoseconds;
    }
    return 1e-9 * (search + refine * pixels +
                   kCondition * std::min(4 * pixels, static_cast<double>(reference_.area())));
  }

  void use(Device device) {
    backend_.use(device, [&] {
      return device.kind == Device::Kind::cuda ? offsets::cuda_backend(device.index, execution_.threads)
                                               : offsets::cpu_backend(execution_.threads);
    });
  }

  Correlator measure(offsets::Sweep sweep, offsets::Backend& backend, const Execution& execution,
                     std::span<FieldSink* const> sinks, const Progress& progress) const {
    const double guiding = options_.auto_search ? 0.3 / options_.passes : 0;  // about its share of the time
    std::optional<offsets::Guide> guide;
    if (options_.auto_search) {
      guide = offsets::find_guide(sweep, backend, execution, part_of(progress, 0, guiding));
      if (guide) guide->lead(sweep, 1);
    }
    const Progress rest = part_of(progress, guiding, 1);
    return options_.passes == 1 ? offsets::run(sweep, backend, execution, sinks, rest)
                                : offsets::run_passes(sweep, backend, execution, sinks, rest);
  }

  Size reference_;
  OffsetsOptions options_;
  std::vector<Grid> grids_;
  Execution execution_;
  double unreported_start_up_ = 0;  ///< Seconds spent on finding the GPU, which the first run reports.
  BackendHolder<offsets::Backend> backend_;
};

OffsetsPlan::OffsetsPlan(Size reference, const OffsetsOptions& options, const Execution& execution)
    : impl_(std::make_unique<Impl>(reference, options, execution)) {}
OffsetsPlan::~OffsetsPlan() = default;
OffsetsPlan::OffsetsPlan(OffsetsPlan&&) noexcept = default;
OffsetsPlan& OffsetsPlan::operator=(OffsetsPlan&&) noexcept = default;

const Grid& OffsetsPlan::grid() const {
  return impl_->grid();
}

std::span<const Grid> OffsetsPlan::grids() const {
  return impl_->grids();
}

OffsetsSummary OffsetsPlan::run(const ImageSource& reference, const ImageSource& secondary, FieldSink& sink,
                                const OffsetsExtras& extras) {
  return impl_->run(reference, secondary, sink, extras);
}

OffsetsResult OffsetsPlan::run(const ImageSource& reference, const ImageSource& secondary,
                               const OffsetsExtras& extras) {
  OffsetsResult result{{grid(), {}}, {}};
  offsets::Collector collector(result.field);
  result.summary = run(reference, secondary, collector, extras);
  return result;
}

std::string OffsetsPlan::answer(std::string_view request, const ImageSource& reference,
                                const ImageSource& secondary, const OffsetsExtras& extras) {
  return impl_->answer(request, reference, secondary, extras);
}

}  // namespace subpix
