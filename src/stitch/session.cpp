#include "stitch/session.h"

#include <tbb/task_arena.h>

#include "core/resources.h"

namespace subpix::stitch {

Session::Session(const Execution& execution) : execution_(checked(execution)) {}

Device Session::choose(double core_seconds, std::initializer_list<const ImageSource*> images) {
  Device device = choose_device(execution_, core_seconds, images);
  if (device.kind != Device::Kind::cpu && !cuda_has_fft()) {
    if (execution_.device.kind != Device::Kind::automatic)
      throw OptionError("device", "stitching on the GPU needs cuFFT, which is not installed");
    device = {Device::Kind::cpu};
  }
  // Tiles take the other half of the memory.
  const Index scratch = execution_.memory / 2;
  backend_.use(device, [&] {
    return device.kind == Device::Kind::cuda ? cuda_backend(device.index, execution_.threads, scratch)
                                             : cpu_backend(scratch);
  });
  return device;
}

void Session::run(const std::function<void(Backend&)>& work) {
  backend_.run(
      [&](Backend& backend) { tbb::task_arena(execution_.threads).execute([&] { work(backend); }); });
}

}  // namespace subpix::stitch
