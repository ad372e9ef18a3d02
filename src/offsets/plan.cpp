#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <tuple>

#include "core/backend_holder.h"
#include "core/normalised.h"
#include "core/resources.h"
#include "core/watch.h"
#include "field/collector.h"
#include "field/neighbours.h"
#include "offsets/bursts/by_burst.h"
#include "offsets/options.h"
#include "offsets/preparation.h"
#include "offsets/schedule/cluster.h"
#include "offsets/schedule/delivery.h"
#include "offsets/schedule/solver.h"
#include "offsets/schedule/strategy.h"
#include "subpix/error.h"
#include "subpix/memory.h"
#include "subpix/offsets.h"

namespace subpix {

class OffsetsPlan::Impl {
 public:
  Impl(Size reference, const OffsetsOptions& options, const Execution& execution)
      : reference_(reference), options_(options), grids_{offsets::lay_grid(reference, options)} {
    for (const Size window : options.larger_windows) grids_.push_back(offsets::with_window(grid(), window));
    windows_ = offsets::window_sizes(grid().window, escalation());
    const Clock::time_point start = Clock::now();
    execution_ = checked(execution);
    unreported_start_up_ = seconds_since(start);
  }

  [[nodiscard]] const Grid& grid() const { return grids_.front(); }
  [[nodiscard]] std::span<const Grid> grids() const { return grids_; }
  [[nodiscard]] std::span<const Size> windows() const { return windows_; }

  OffsetsSummary run(const ImageSource& reference, const ImageSource& secondary, FieldSink& sink,
                     const OffsetsExtras& extras) {
    check_inputs(reference, secondary, extras);
    const Clock::time_point start = Clock::now();
    const std::span<const Grid> grids = std::span(grids_).first(extras.unmerged.empty() ? 1 : grids_.size());
    const offsets::SearchAreas near{
        options_.prior,
        options_.search == Size{} || options_.auto_search ? offsets::kNearSearch : options_.search,
        extras.prior, extras.search};
    const bool open = offsets::has_open_search(options_) && extras.search == nullptr;
    offsets::Escalation escalation = this->escalation();
    if (grids.size() > 1) escalation.larger.clear();
    const Execution execution =
        MemoryBudget(execution_)
            .reserve(held_bytes(grids, escalation, open) +
                         (open ? offsets::guide_bytes(reference_, secondary.info().size) : 0),
                     "this grid, with these options,")
            .remaining();
    const offsets::Matching matching = offsets::matching_of(options_, reference.info(), secondary.info());
    double seconds = 0;
    for (const Grid& grid : grids)
      seconds += extras.cluster != nullptr ? 0 : core_seconds(matching, grid, near.common());
    // A GPU takes tenths of a second to start, in which the host looks at the pair.
    const std::shared_future<double> starting = std::async(std::launch::async, [&] {
      use(choose_device(execution_, seconds, {&reference, &secondary}));
      return seconds_since(start);
    });
    const Normalised first(reference, nullptr, execution_.threads);
    const Normalised second(secondary, &first, execution_.threads);
    const bursts::SwathPair swaths =
        bursts::completed({extras.reference_swath, extras.secondary_swath}, reference, secondary, execution_);
    if (offsets::has_seams_or_margins(swaths)) {
      const double start_up = starting.get();
      const Execution on_device{backend_.device(), execution_.threads, execution_.memory};
      return timed(
          offsets::measure_by_burst(
              {reference, secondary, options_, extras, grid(), windows_.size(), on_device}, swaths, sink),
          start, start_up);
    }

    offsets::Scene scene{first.image(), second.image(), extras.mask,
                         matching,      extras.cluster, extras.journal};
    offsets::Delivery delivery(grids, windows_.size(), options_, sink, extras.unmerged);
    offsets::SolverCounts counts;
    const auto guides = [&](const Progress& progress) {
      std::ignore = starting.get();
      return backend_.run([&](offsets::Backend& backend) {
        return offsets::find_guide(scene, near, backend, execution, progress);
      });
    };
    offsets::SearchRange range = open ? offsets::SearchRange(near, guides) : offsets::SearchRange(near);
    const double begun = offsets::prepare(scene, range, grid(), options_, execution, extras.progress);
    const double start_up = starting.get();
    backend_.run([&](offsets::Backend& backend) {
      const auto done = [&](std::size_t k) {
        return std::lerp(begun, 1, static_cast<double>(k) / static_cast<double>(grids.size()));
      };
      for (std::size_t k = 0; k < grids.size(); ++k) {
        const offsets::SolverCounts own =
            offsets::solve(scene, grids[k], range, escalation, backend, execution, *delivery.inputs()[k],
                           part_of(extras.progress, done(k), done(k + 1)));
        if (k == 0) counts = own;
      }
    });

    OffsetsSummary summary = delivery.summary();
    summary.deformed = counts.deformed;
    summary.grown = counts.grown;
    summary.choices = offsets::choices_of(scene.matching, range.was_sought());
    if (auto& values = summary.choices.constant_data)
      values = {first.original(values->first), first.original(values->second)};
    const auto chosen = settings(summary.choices);
    sink.record_choices(chosen);
    for (FieldSink* other : extras.unmerged) other->record_choices(chosen);
    summary.device = backend_.device();
    summary.threads = execution_.threads;
    summary.correlator = counts.correlator;
    return timed(std::move(summary), start, start_up);
  }

  std::string answer(std::string_view request, const ImageSource& reference, const ImageSource& secondary,
                     const OffsetsExtras& extras) {
    check_inputs(reference, secondary, extras);
    const offsets::RequestedImages images(request, reference, secondary, extras.mask);
    const Normalised first(images.reference(), nullptr, execution_.threads);
    const Normalised second(images.secondary(), &first, execution_.threads);
    const offsets::ClusterRequest request_part({first.image(), second.image(), images.mask()},
                                               images.request());
    const offsets::Sweep& sweep = request_part.sweep();
    use(choose_device(execution_, core_seconds(sweep.scene.matching, sweep.grid, sweep.common),
                      {&reference, &secondary}));
    return backend_.run(
        [&](offsets::Backend& backend) { return request_part.answer(backend, execution_, extras.progress); });
  }

 private:
  /// `start_up` is the number of seconds after `start` at which the device was ready.
  [[nodiscard]] OffsetsSummary timed(OffsetsSummary summary, Clock::time_point start, double start_up) {
    summary.seconds = unreported_start_up_ + seconds_since(start);
    if (summary.device.kind == Device::Kind::cuda) summary.start_up_seconds = unreported_start_up_ + start_up;
    unreported_start_up_ = 0;
    return summary;
  }

  void check_inputs(const ImageSource& reference, const ImageSource& secondary,
                    const OffsetsExtras& extras) const {
    if (const Size size = reference.info().size; size != reference_) {
      throw InputError(fmt::format("the reference is {}x{}, but the plan was made for {}x{}", size.rows,
                                   size.cols, reference_.rows, reference_.cols));
    }
    const Size size = secondary.info().size;
    check_image_size("secondary", size);
    if (const Size window = grid().window;
        options_.window != Size{} && (window.rows > size.rows || window.cols > size.cols)) {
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

  [[nodiscard]] offsets::Escalation escalation() const {
    // Each wave advances by half a window, so this crosses some thousands of pixels from a single seed.
    constexpr int kMostWaves = 100;
    const bool free_size = options_.window == Size{} && options_.larger_windows.empty();
    const Size window = grid().window;
    return {free_size ? std::vector<Size>{{2 * window.rows, 2 * window.cols}} : options_.larger_windows,
            free_size, options_.passes == 0 ? kMostWaves : options_.passes - 1,
            options_.outlier_threshold == kAutomatic};
  }

  /// The bytes of memory that stay in use for longer than one strip.
  [[nodiscard]] Index held_bytes(std::span<const Grid> grids, const offsets::Escalation& escalation,
                                 bool open) const {
    constexpr Index kMatch = sizeof(Match);
    const Index sizes = std::ssize(grids);
    // Each filter keeps the rows of five neighbours, for every size and for their merger.
    const Index filters = Index{options_.fill} + Index{options_.outlier_threshold > 0};
    const Index rows = std::min(5 * neighbour_spacing(grids.back()).rows, grid().count.rows);
    // Sizes are measured one after another, so all but the last wait whole to be merged.
    return (filters * (sizes + 1) * rows * grid().count.cols + (sizes - 1) * grid().count.area()) * kMatch +
           offsets::solver_bytes(grids.back(), escalation, open);
  }

  /// Roughly what a sweep would take on one CPU core.
  [[nodiscard]] double core_seconds(const offsets::Matching& matching, const Grid& grid,
                                    const offsets::CommonSearch& common) const {
    // An EPYC core takes these nanoseconds to read and condition a pixel of the pair, and to refine a pixel
    // of a window.
    constexpr double kCondition = 27;
    const double refine = matching.with.coherent ? 35 : 11;
    const double pixels = static_cast<double>(grid.count.area()) * static_cast<double>(grid.window.area());
    const double search = offsets::choose_strategy(*offsets::cpu_backend(1), grid, common.search,
                                                   matching.correlator, common.one_shift, true)
                              .nanoseconds;
    return 1e-9 * (search + refine * pixels +
                   kCondition * std::min(4 * pixels, static_cast<double>(reference_.area())));
  }

  void use(Device device) {
    backend_.use(device, [&] {
      return device.kind == Device::Kind::cuda ? offsets::cuda_backend(device.index, execution_.threads)
                                               : offsets::cpu_backend(execution_.threads);
    });
  }

  Size reference_;
  OffsetsOptions options_;
  std::vector<Grid> grids_;
  std::vector<Size> windows_;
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

std::span<const Size> OffsetsPlan::windows() const {
  return impl_->windows();
}

OffsetsSummary OffsetsPlan::run(const ImageSource& reference, const ImageSource& secondary, FieldSink& sink,
                                const OffsetsExtras& extras) {
  return impl_->run(reference, secondary, sink, extras);
}

OffsetsResult OffsetsPlan::run(const ImageSource& reference, const ImageSource& secondary,
                               const OffsetsExtras& extras) {
  OffsetsResult result{{grid(), {}}, {}};
  FieldCollector collector(result.field);
  result.summary = run(reference, secondary, collector, extras);
  return result;
}

std::string OffsetsPlan::answer(std::string_view request, const ImageSource& reference,
                                const ImageSource& secondary, const OffsetsExtras& extras) {
  return impl_->answer(request, reference, secondary, extras);
}

}  // namespace subpix
