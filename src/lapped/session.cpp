#include "lapped/session.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "core/gpu.h"
#include "core/resources.h"
#include "lapped/kernel_grid.h"
#include "subpix/memory.h"

namespace subpix::lapped {

KernelTable Workspace::kernels(int shot, const std::optional<KernelGrid>& grid) {
  if (!grid) return {};
  auto& [held, table] = kernels_[shot];
  if (held != grid->data()) {
    held = grid->data();
    table = {upload(Purpose::kernels, held->spectra, shot), upload(Purpose::shifts, held->shifts, shot),
             static_cast<int>(held->nodes.rows), static_cast<int>(held->nodes.cols), held->colours};
  }
  return table;
}

std::vector<TileSpectrum> Workspace::spectra(const ShotView& view, const Point* centres, Index count,
                                             bool luminance) {
  std::vector<TileSpectrum> all(count * (luminance ? 1 : view.colours));
  auto* out = reserve<TileSpectrum>(Purpose::spectra, std::ssize(all));
  backend->run(Forward{view, centres, luminance, out}, count);
  copy(all.data(), out, std::ssize(all));
  return all;
}

struct Session::Arena : tbb::task_arena {
  using tbb::task_arena::task_arena;
};

Session::Session(const Execution& execution)
    : execution_(checked(execution)), arena_(std::make_unique<Arena>(execution_.threads)) {}

Session::~Session() = default;

void Session::choose(double transforms, std::span<const ImageSource* const> images, Index held) {
  // A core with AVX-512 takes this long for a transform and its use.
  constexpr double kCoreSeconds = 0.4e-6;
  constexpr Index kUsualMemory = Index{2} << 30;  // Larger strips than this gain nothing.
  const Index allowed = MemoryBudget(execution_).reserve(held, "a map of this size").remaining().memory;
  Execution wanted = execution_;
  for (const ImageSource* image : images) {
    if (gpu::holds(*image)) wanted.device = choose_device(wanted, 0, {image});
  }
  const Device device = choose_device(wanted, kCoreSeconds * transforms, {});
  workspace_.use(device, [&] {
    return std::make_unique<Workspace>(
        device.kind == Device::Kind::cuda ? cuda_backend(device.index, threads()) : cpu_backend());
  });
  workspace_->memory = std::min({kUsualMemory, allowed > 0 ? allowed : kUsualMemory,
                                 workspace_->backend->spare_bytes().value_or(kUsualMemory)});
}

void Session::run(const std::function<void(Workspace&)>& work, Watch* watch) {
  workspace_.run([&](Workspace& workspace) {
    workspace.backend->watch = watch;
    arena_->execute([&] { work(workspace); });
    workspace.backend->finish();
  });
}

}  // namespace subpix::lapped
