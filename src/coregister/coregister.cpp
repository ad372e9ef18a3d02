#include "subpix/coregister.h"

#include <malloc.h>
#include <tbb/task_arena.h>

#include "bursts/pairing.h"
#include "core/resources.h"
#include "core/watch.h"
#include "coregister/burst_models.h"
#include "coregister/coherence.h"
#include "coregister/spectral_diversity.h"
#include "field/model/model.h"
#include "subpix/memory.h"

namespace subpix {
namespace {

// Measuring takes about this share of the time, with the default grid and one band.
constexpr double kMeasuringShare = 0.8;
// Fitting takes up to this many bytes for each window, for several sets of observations, with their
// residuals.
constexpr Index kModelBytes = 520;

}  // namespace

CoregisterResult coregister(const ImageSource& reference, const ImageSource& secondary,
                            std::span<const Transfer> transfers, const CoregisterOptions& options,
                            const Execution& execution, const CoregisterExtras& extras) {
  // Whatever can be refused is refused before the long work.
  const Size size = reference.info().size;
  models::check(options.model);
  const Index windows = OffsetsPlan(size, options.offsets).grid().count.area();
  MemoryBudget(execution).reserve(windows * kModelBytes, "a model of this many windows");
  const Execution rest =
      MemoryBudget(execution).reserve(windows * Index{2 * sizeof(Match)}, "the field").remaining();
  OffsetsPlan measuring(size, options.offsets, rest);
  ResamplePlan resampling(size, options.resample, rest);
  for (const Transfer& transfer : transfers) {
    if (transfer.source == nullptr || transfer.sink == nullptr ||
        transfer.source->info().size != secondary.info().size)
      throw InputError("each transfer needs a sink, and a source of the secondary's size");
  }
  if (extras.doppler != nullptr)
    check_companion("doppler", *extras.doppler, "secondary", secondary.info().size);

  const std::vector<Size> sizes(measuring.windows().begin(), measuring.windows().end());
  const bursts::SwathPair swaths =
      bursts::completed({extras.reference_swath, extras.secondary_swath}, reference, secondary, rest);

  ResampleExtras interpolation{extras.doppler};
  if (is_complex(secondary.info().type)) {
    interpolation.carrier_from = &secondary;
    interpolation.swath = swaths.secondary;
  }
  // This comes before matching, since a GPU may still be starting.
  if (!transfers.empty()) resampling.prepare(*transfers.front().source, interpolation);

  // A temporary takes the plan, so that its buffers are gone before resampling needs its own.
  const OffsetsResult measured = OffsetsPlan(std::move(measuring))
                                     .run(reference, secondary,
                                          {extras.mask,
                                           extras.prior,
                                           part_of(extras.progress, 0, kMeasuringShare),
                                           extras.search,
                                           {},
                                           nullptr,
                                           extras.journal,
                                           swaths.reference,
                                           swaths.secondary});
  if (extras.field != nullptr) {
    extras.field->write(0, measured.field.matches);
    extras.field->record_choices(settings(measured.summary.choices));
  }
  CoregisterResult result{measured.field.grid, measured.summary, {}, {}, {}};
  const Offset origins = options.offsets.origin_shift;
  const std::vector<Index> seams = swaths.reference->seams();
  const Progress fitting = part_of(extras.progress, kMeasuringShare, kMeasuringShare);
  tbb::task_arena(measured.summary.threads).execute([&] {
    if (swaths.reference->bursts.empty()) {
      result.model = models::fit(measured.field, size, options.model, sizes, fitting);
      return;
    }
    const double down = bursts::expected_down(options.offsets.prior, extras.prior, size) + origins.down;
    BurstModels models(measured.field, size, swaths, down, options.model, sizes, fitting);
    if (!seams.empty() && swaths.reference->annotated) {
      const FieldWarp matched(models.lattice(), origins, seams);
      result.overlaps = measure_overlaps({reference, secondary, extras.mask, swaths, matched.warp()},
                                         models.bursts(), rest, fitting);
      models.correct(result.overlaps);
    }
    result.model = models.combined();
    result.bursts = models.bursts();
  });

  // Otherwise the allocator keeps what matching freed, on top of resampling's buffers.
  malloc_trim(0);

  const FieldWarp warp(result.model.field, origins, seams);
  const auto share = [&](std::size_t done) {
    return std::lerp(kMeasuringShare, 1, static_cast<double>(done) / static_cast<double>(transfers.size()));
  };
  for (const auto& [source, sink] : transfers) {
    std::optional<CoherenceMeter> meter;
    if (source == &secondary && is_complex(reference.info().type) && is_complex(secondary.info().type))
      meter.emplace(reference, secondary, origins, *sink);
    const std::size_t done = result.resampled.size();
    interpolation.progress = part_of(extras.progress, share(done), share(done + 1));
    result.resampled.push_back(resampling.run(*source, warp.warp(), meter ? *meter : *sink, interpolation));
    if (meter) result.coherence = meter->result();
  }
  return result;
}

}  // namespace subpix
