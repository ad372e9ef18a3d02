#include <fmt/format.h>

#include <algorithm>

#include <optional>

#include "core/backend_holder.h"
#include "core/pipeline.h"
#include "core/resources.h"
#include "core/watch.h"
#include "offsets/blocks.h"
#include "offsets/collector.h"
#include "offsets/neighbours.h"
#include "offsets/options.h"
#include "offsets/strategy.h"
#include "offsets/tally.h"
#include "subpix/error.h"
#include "subpix/offsets.h"

namespace subpix {
namespace {

/// Joins blocks into whole rows for a sink.
class StripWriter {
 public:
  StripWriter(Size grid, Index strip_rows, FieldSink& sink)
      : grid_(grid), strip_rows_(strip_rows), sink_(sink) {}

  void add(const Rect& place, const std::vector<Match>& matches) {
    const Index top = round_down(place.row, strip_rows_);
    strip_.resize(std::min(strip_rows_, grid_.rows - top) * grid_.cols);
    for (Index i = 0; i < place.rows; ++i) {
      std::copy_n(&matches[i * place.cols], place.cols,
                  &strip_[(place.row - top + i) * grid_.cols + place.col]);
    }
    done_ += place.area();
    if (done_ == top * grid_.cols + std::ssize(strip_)) sink_.write(top, strip_);
  }

 private:
  Size grid_;
  Index strip_rows_;
  FieldSink& sink_;
  std::vector<Match> strip_;
  Index done_ = 0;
};

}  // namespace

class OffsetsPlan::Impl {
 public:
  Impl(Size reference, const OffsetsOptions& options, const Execution& execution)
      : reference_(reference), options_(options), grid_(offsets::lay_grid(reference, options)) {
    const Clock::time_point start = Clock::now();
    execution_ = checked(execution);
    unreported_start_up_ = seconds_since(start);
  }

  [[nodiscard]] const Grid& grid() const { return grid_; }

  OffsetsSummary run(const ImageSource& reference, const ImageSource& secondary, FieldSink& sink,
                     const OffsetsExtras& extras) {
    check_inputs(reference, secondary, extras);
    const Clock::time_point start = Clock::now();
    const bool one_shift = extras.prior == nullptr;
    use(choose_device(execution_, core_seconds(one_shift), {&reference, &secondary}));
    const double start_up = seconds_since(start);

    const offsets::Traits traits = backend_->traits(options_.search);
    const offsets::Job job = describe(reference, secondary, strategy(*backend_, one_shift).strategy);
    Tally tally(sink);
    FieldSink* first = &tally;
    std::optional<offsets::NeighbourFilter> fill;
    std::optional<offsets::NeighbourFilter> cull;
    if (options_.fill) first = &fill.emplace(grid_, offsets::fill_holes(), *first);
    if (options_.outlier_threshold > 0)
      first = &cull.emplace(grid_, offsets::reject_outliers(options_.outlier_threshold), *first);
    measure(job, traits, extras, *first);

    OffsetsSummary summary = tally.summary();
    summary.device = backend_.device();
    summary.threads = execution_.threads;
    summary.correlator = job.setup.strategy.correlator;
    summary.seconds = unreported_start_up_ + seconds_since(start);
    if (summary.device.kind == Device::Kind::cuda) summary.start_up_seconds = unreported_start_up_ + start_up;
    unreported_start_up_ = 0;
    return summary;
  }

 private:
  using Tally = offsets::Tally;

  void check_inputs(const ImageSource& reference, const ImageSource& secondary,
                    const OffsetsExtras& extras) const {
    if (const Size size = reference.info().size; size != reference_) {
      throw InputError(fmt::format("the reference is {}x{}, but the plan was made for {}x{}", size.rows,
                                   size.cols, reference_.rows, reference_.cols));
    }
    const Size size = secondary.info().size;
    check_image_size("secondary", size);
    if (grid_.window.rows > size.rows || grid_.window.cols > size.cols) {
      throw OptionError("window", fmt::format("{}x{} is larger than the secondary, which is {}x{}",
                                              grid_.window.rows, grid_.window.cols, size.rows, size.cols));
    }
    if (extras.mask != nullptr) check_companion("mask", *extras.mask, "reference", reference_);
  }

  [[nodiscard]] offsets::Choice strategy(const offsets::Backend& backend, bool one_shift) const {
    const auto choose = [&](Correlator wanted) {
      return offsets::choose_strategy(grid_, options_.search, wanted, one_shift,
                                      backend.traits(options_.search).costs);
    };
    const offsets::Choice best = choose(options_.correlator);
    if (best.strategy.correlator == Correlator::direct || backend.has_fft()) return best;
    if (options_.correlator == Correlator::fft)
      throw OptionError("correlator", "fft on the GPU needs cuFFT, which is not installed");
    return choose(Correlator::direct);
  }

  /// Roughly what the run would take on one CPU core.
  [[nodiscard]] double core_seconds(bool one_shift) const {
    // Nanoseconds on an EPYC core: to read and condition a pixel of the pair, and to refine one of a window.
    constexpr double kCondition = 27;
    constexpr double kRefine = 11;
    const double pixels = static_cast<double>(grid_.count.area()) * static_cast<double>(grid_.window.area());
    const double search = strategy(*offsets::cpu_backend(1), one_shift).nanoseconds;
    return 1e-9 * (search + kRefine * pixels +
                   kCondition * std::min(4 * pixels, static_cast<double>(reference_.area())));
  }

  void use(Device device) {
    backend_.use(device, [&] {
      return device.kind == Device::Kind::cuda ? offsets::cuda_backend(device.index, execution_.threads)
                                               : offsets::cpu_backend(execution_.threads);
    });
  }

  [[nodiscard]] offsets::Job describe(const ImageSource& reference, const ImageSource& secondary,
                                      const offsets::Strategy& strategy) const {
    const auto input = [&](const ImageSource& image) {
      return offsets::Input{&image, dsp::fill_rule(image.info().type, options_.constant_run)};
    };
    return {offsets::set_up(options_, reference.info(), secondary.info(), strategy), input(reference),
            input(secondary)};
  }

  void measure(const offsets::Job& job, const offsets::Traits& traits, const OffsetsExtras& extras,
               FieldSink& sink) {
    struct Slot {
      offsets::Block block;
      std::vector<Match> matches;
    };
    offsets::BlockCutter cutter(job, grid_, options_.prior, extras, traits, execution_.memory);
    StripWriter writer(grid_.count, cutter.strip_rows(), sink);
    Watch watch(extras.progress, grid_.count.area());
    std::vector<Slot> slots(backend_->begin(job, cutter.concurrency()));

    const auto begin = [&](int index) {
      offsets::Block& block = slots[index].block;
      if (!cutter.next(block)) return false;
      if (!block.cells.empty()) backend_->submit(index, block);
      return true;
    };
    const auto work = [&](int index) {
      auto& [block, matches] = slots[index];
      matches.resize(block.windows.size());
      if (!block.cells.empty()) return backend_->collect(index, block, matches, watch);
      watch.advance(block.place.area());
      std::ranges::transform(block.windows, matches.begin(),
                             [](const offsets::Window& w) { return Match{.status = w.status}; });
    };
    const auto end = [&](int index) {
      writer.add(slots[index].block.place, slots[index].matches);
      watch.report();
    };
    backend_.run([&](offsets::Backend& /*backend*/) {
      run_pipeline(execution_.threads, static_cast<int>(slots.size()), begin, work, end);
    });
  }

  Size reference_;
  OffsetsOptions options_;
  Grid grid_;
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
  return {&impl_->grid(), 1};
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

}  // namespace subpix
