#include "offsets/schedule/sweep.h"

#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include "core/pipeline.h"
#include "offsets/schedule/batches.h"
#include "offsets/schedule/cluster.h"
#include "offsets/schedule/strategy.h"
#include "offsets/schedule/strips.h"

namespace subpix::offsets {
namespace {

/// The kernels for one kind of fine plane. Designing them takes longer than a small sweep does.
struct FineKernels {
  dsp::PeakKernel peak;
  DeformKernel deform;
  ShapeKernel shape;
};

const FineKernels& fine_kernels(bool moduli) {
  const auto design = [](const dsp::SignalModel& model) {
    return FineKernels{dsp::peak_kernel(model), deform_kernel(model), shape_kernel(model)};
  };
  static const FineKernels kKernels[]{design(fine_model(false)), design(fine_model(true))};
  return kKernels[moduli ? 1 : 0];
}

Setup set_up(const Sweep& sweep, const Backend& backend) {
  const Matching& matching = sweep.scene.matching;
  const Strategy strategy = choose_strategy(backend, sweep.grid, sweep.common.search, matching.correlator,
                                            sweep.common.one_shift, sweep.scene.resident())
                                .strategy;
  const bool moduli = sweep.scene.matches_moduli();
  MatchFeatures with = matching.with;
  with.reversible = with.reversible && !moduli;
  return {sweep.grid.window,
          sweep.common.search,
          sweep.scene.secondary.info().size,
          matching.origin_shift,
          strategy,
          matching.thresholds,
          fine_kernels(moduli).peak,
          moduli,
          with,
          moduli ? kModulusGrain : matching.prefilters.noise_grain()};
}

SweepInputs describe(const Scene& scene, const Setup& setup) {
  const FineKernels& kernels = fine_kernels(setup.moduli);
  return {scene.matching.input(scene.reference, scene.mask),
          scene.matching.input(scene.secondary),
          half_sample_filter(),
          kernels.deform,
          kernels.shape,
          setup.with.coherent ? coherent_kernels() : CoherentKernels{}};
}

}  // namespace

void require_memory(const Sweep& sweep, const Backend& backend, const Execution& execution) {
  if (execution.memory == 0 || sweep.scene.cluster != nullptr) return;
  const Setup setup = set_up(sweep, backend);
  const BlockCutter cutter(sweep, describe(sweep.scene, setup), setup, backend.traits(setup.search),
                           execution.memory);
}

Correlator run(const Sweep& sweep, Backend& backend, const Execution& execution, const OutcomeSink& sink,
               const Progress& progress) {
  if (sweep.scene.cluster != nullptr) return run_on_cluster(sweep, sink, progress);
  struct BlockInFlight {
    Block block;
    std::vector<Spot> spots;
    std::vector<Outcome> outcomes;
    BatchMemory memory;
  };
  const Grid& grid = sweep.grid;
  const Setup setup = set_up(sweep, backend);
  const SweepInputs inputs = describe(sweep.scene, setup);
  BlockCutter cutter(sweep, inputs, setup, backend.traits(setup.search), execution.memory);
  const Index batch_bytes = cutter.batch_bytes();

  StripRecorder strips(sweep, sink);
  cutter.skip_rows(strips.done());
  Watch watch(progress, grid.count.area());
  watch.advance(strips.done() * grid.count.cols);
  const Index expected = cutter.expected_bytes();
  const bool roomy = execution.memory == 0 || 4 * expected <= execution.memory;
  std::vector<BlockInFlight> slots(backend.begin(inputs, cutter.concurrency(), roomy ? expected : 0));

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
    BlockInFlight& slot = slots[index];
    const Block& block = slot.block;
    slot.spots.resize(block.sites.size());
    slot.outcomes.resize(block.sites.size());
    for (std::size_t k = 0; k < block.sites.size(); ++k) {
      slot.spots[k] = block.sites[k].spot;
      slot.outcomes[k] = {{.status = block.windows[k].status}};
    }
    if (!block.idle()) {
      backend.lend(index, block.images, [&](Matcher& matcher) {
        match_block({sweep, setup, backend, batch_bytes, block, matcher, slot.memory, slot.outcomes, watch});
      });
    }
    watch.advance(block.place.area());
  };
  const auto end = [&](int index) {
    const BlockInFlight& slot = slots[index];
    strips.add(slot.spots, slot.outcomes, slot.block.strip_end);
    watch.report();
  };
  run_pipeline(execution.threads, static_cast<int>(slots.size()), begin, work, end);
  return setup.strategy.correlator;
}

}  // namespace subpix::offsets
