#include "offsets/sweep.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <deque>

#include "core/pipeline.h"
#include "offsets/batches.h"
#include "offsets/collector.h"
#include "offsets/shares.h"
#include "offsets/strategy.h"
#include "offsets/strips.h"

namespace subpix::offsets {
namespace {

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
  const Choice choice =
      choose_strategy(backend, grid, options.search, options.correlator, sweep.one_shift(), sweep.resident());
  Setup setup = set_up(options, sweep.reference.info(), sweep.secondary.info(), choice.strategy);
  setup.window = grid.window;
  const Job job = describe(sweep, setup);
  BlockCutter cutter(sweep, job, setup, backend.traits(options.search), execution.memory);
  const Batcher batcher(sweep, setup, backend, cutter.batch_bytes());

  Strips strips(sweep, sinks);
  cutter.skip_rows(strips.done());
  Watch watch(progress, grid.count.area());
  watch.advance(strips.done() * grid.count.cols);
  std::vector<Slot> slots(backend.begin(job, cutter.concurrency()));

  // Each block is cut while the one before is read.
  Block coming;
  bool more = tbb::task_arena(execution.threads).execute([&] { return cutter.next(coming); });
  const auto begin = [&](int index) {
    if (!more) return false;
    Block& block = slots[index].block;
    std::swap(block, coming);
    const auto submit = [&] {
      if (!block.idle()) backend.submit(index, block.images);
    };
    tbb::parallel_invoke(submit, [&] { more = cutter.next(coming); });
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
    const Slot& slot = slots[index];
    strips.add(slot.block.place, slot.block.strip_rows, slot.matches);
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
