#include "subpix/correct.h"

#include <fmt/format.h>

#include "core/watch.h"
#include "lapped/demosaic.h"
#include "lapped/kernel_grid.h"
#include "lapped/levels.h"
#include "lapped/overlap_adder.h"

namespace subpix {

CorrectPlan::CorrectPlan(CorrectOptions options, const Execution& execution)
    : options_(std::move(options)), session_(std::make_unique<lapped::Session>(execution)) {
  if (options_.noise) lapped::check_noise(*options_.noise);
}
CorrectPlan::~CorrectPlan() = default;
CorrectPlan::CorrectPlan(CorrectPlan&&) noexcept = default;
CorrectPlan& CorrectPlan::operator=(CorrectPlan&&) noexcept = default;

CorrectSummary CorrectPlan::run(const Shot& shot, std::span<ImageSink* const> out, const Progress& progress) {
  const Clock::time_point start = Clock::now();
  const Size size = lapped::check_shots({&shot, 1});
  const Size tiles = tile_grid(size);
  const int colours = shot.colours();
  if (std::ssize(out) != colours)
    throw InputError(fmt::format("there are {} sinks for {} colours", out.size(), colours));

  session_->choose(2.0 * colours * static_cast<double>(tiles.area()), shot.bands);
  CorrectSummary summary{
      .noise = kNan, .nodes = {}, .device = session_->device(), .threads = session_->threads()};
  Watch watch(progress, tiles.rows);
  const auto correct = [&](lapped::Workspace& workspace) {
    const Shot plain{shot.bands, shot.bayer};
    lapped::LoadedShots loaded(workspace, {&plain, 1});
    lapped::balance_mosaics(loaded);
    std::optional<KernelGrid> kernels = shot.kernels;
    if (!options_.psfs.empty()) {
      summary.noise = options_.noise ? *options_.noise : lapped::measure_noise_ratio(loaded, 0, shot);
      kernels = lapped::invert_psfs(options_.psfs, summary.noise, &watch);
    }
    if (kernels) summary.nodes = kernels->nodes();
    loaded.set_kernels(0, kernels);

    // Point-spread functions move the colours, which must then be sharpened before they are compared.
    summary.missing = shot.bayer && !kernels ? lapped::demosaic(loaded, out, watch)
                                             : lapped::render_shot(loaded, 0, out, &watch);
    watch.report();
  };
  session_->run(correct, &watch);
  summary.seconds = seconds_since(start);
  return summary;
}

}  // namespace subpix
