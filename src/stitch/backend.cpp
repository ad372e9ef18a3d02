#include "stitch/backend.h"

#include <fmt/format.h>

#include "core/resources.h"
#include "subpix/stitch.h"

namespace subpix::stitch {

void check_tile_size(std::string_view which, Size size) {
  if (std::min(size.rows, size.cols) >= 1 && std::max(size.rows, size.cols) <= kMaxTileSide) return;
  throw InputError(fmt::format("{} is {}x{}; each side must be from 1 to {} pixels", which, size.rows,
                               size.cols, kMaxTileSide));
}

Device choose_device(const Execution& execution, double core_seconds,
                     std::initializer_list<const ImageSource*> images) {
  const Device device = subpix::choose_device(execution, core_seconds, images);
  if (device.kind == Device::Kind::cpu || cuda_has_fft()) return device;
  if (execution.device.kind == Device::Kind::automatic) return {Device::Kind::cpu};
  throw OptionError("device", "stitching on the GPU needs cuFFT, which is not installed");
}

std::unique_ptr<Backend> make_backend(Device device, const Execution& execution) {
  // Tiles take the other half.
  const Index scratch = execution.memory / 2;
  return device.kind == Device::Kind::cuda ? cuda_backend(device.index, execution.threads, scratch)
                                           : cpu_backend(scratch);
}

}  // namespace subpix::stitch
