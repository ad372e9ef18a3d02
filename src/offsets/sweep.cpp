#include "offsets/sweep.h"

#include <algorithm>
#include <deque>

#include "core/pipeline.h"
#include "offsets/batches.h"
#include "offsets/collector.h"
#include "offsets/shares.h"
#include "offsets/strategy.h"

namespace subpix::offsets {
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

Job describe(const Sweep& sweep, const Setup& setup) {
  const OffsetsOptions& options = sweep.options;
  Prefilters filters{.count = static_cast<int>(options.prefilters.size()),
                     .reach = static_cast<int>(options.prefilter_width / 2)};
  std::ranges::copy(options.prefilters, filters.steps);
  const auto input = [&](const ImageSource& image) {
    return Input{&image, dsp::fill_rule(image.info().type, options.constant_run), filters};
  };
  return {input(sweep.reference), input(sweep.secondary), half_sample_filter(),
          sweep.gradients.empty() ? DeformKernel{} : deform_kernel(fine_model(setup.moduli)),
          setup.coherent ? coherent_kernels() : CoherentKernels{}};
}

}  // namespace

Correlator run(const Sweep& sweep, Backend& backend, const Execution& execution,
               std::span<FieldSink* const> sinks, const Progress& progress) {
  if (sweep.cluster != nullptr) return run_on_cluster(sweep, sinks, progress);
  struct Slot {
    Block block;
    std::vector<std::vector<Match>> matches;  ///< For each grid.
  };
  const Grid& grid = sweep.grids.front();
  const OffsetsOptions& options = sweep.options;
  Setup setup = set_up(
      options, sweep.reference.info(), sweep.secondary.info(),
      choose_strategy(backend, grid, options.search, options.correlator, sweep.one_shift(), false).strategy);
  setup.window = grid.window;
  const Job job = describe(sweep, setup);
  BlockCutter cutter(sweep, job, setup, backend.traits(options.search), execution.memory);
  const Batcher batcher(sweep, setup, backend, cutter.batch_bytes());

  std::vector<StripWriter> writers;
  writers.reserve(sinks.size());
  for (FieldSink* sink : sinks) writers.emplace_back(grid.count, cutter.strip_rows(), *sink);
  Watch watch(progress, grid.count.area());
  std::vector<Slot> slots(backend.begin(job, cutter.concurrency()));

  const auto begin = [&](int index) {
    Block& block = slots[index].block;
    if (!cutter.next(block)) return false;
    if (!block.idle()) backend.submit(index, block.images);
    return true;
  };
  const auto work = [&](int index) {
    Slot& slot = slots[index];
    slot.matches = batcher.skipped(slot.block);
    if (!slot.block.idle()) {
      backend.lend(index, slot.block.images,
                   [&](Matcher& matcher) { batcher.match(slot.block, matcher, slot.matches, watch); });
    }
    watch.advance(slot.block.place.area());
  };
  const auto end = [&](int index) {
    for (std::size_t k = 0; k < writers.size(); ++k)
      writers[k].add(slots[index].block.place, slots[index].matches[k]);
    watch.report();
  };
  run_pipeline(execution.threads, static_cast<int>(slots.size()), begin, work, end);
  return setup.strategy.correlator;
}

std::vector<Field> collect(const Sweep& sweep, Backend& backend, const Execution& execution,
                           const Progress& progress, Correlator* used) {
  std::vector<Field> fields(sweep.grids.size());
  std::deque<Collector> collectors;
  std::vector<FieldSink*> sinks(fields.size());
  for (std::size_t k = 0; k < fields.size(); ++k) {
    fields[k].grid = sweep.grids[k];
    sinks[k] = &collectors.emplace_back(fields[k]);
  }
  const Correlator correlator = run(sweep, backend, execution, sinks, progress);
  if (used != nullptr) *used = correlator;
  return fields;
}

}  // namespace subpix::offsets
