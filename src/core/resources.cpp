#include "core/resources.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/gpu.h"
#include "subpix/error.h"

namespace subpix {
namespace {

// A GPU run costs this many seconds before its first pixel. A cold one starts the driver and the context, and
// a warm one only allocates buffers.
constexpr double kColdGpuSeconds = 0.4;
constexpr double kWarmGpuSeconds = 0.02;

/// The GPU in whose memory the images lie, or nothing if all are on the host.
std::optional<int> gpu_holding(std::initializer_list<const ImageSource*> images) {
  std::optional<int> index;
  for (const ImageSource* image : images) {
    if (image == nullptr || !gpu::holds(*image)) continue;
    const int owner = gpu::owner(image->view()->at({0, 0}));
    if (index && *index != owner) throw InputError("the images lie on different GPUs");
    index = owner;
  }
  return index;
}

}  // namespace

void check_image_size(const char* which, Size size) {
  if (std::min(size.rows, size.cols) >= 1 && std::max(size.rows, size.cols) <= kMaxImageSide) return;
  throw InputError(fmt::format("the {} is {}x{}; each side must be from 1 to {} pixels", which, size.rows,
                               size.cols, kMaxImageSide));
}

void check_reach(const char* option, Offset offset) {
  if (std::abs(offset.down) <= kMaxImageSide && std::abs(offset.across) <= kMaxImageSide) return;
  throw OptionError(option, fmt::format("{},{} is not within {} pixels of zero", offset.down, offset.across,
                                        kMaxImageSide));
}

void check_companion(const char* option, const ImageSource& raster, const char* which, Size size) {
  if (const Size own = raster.info().size; own != size) {
    throw OptionError(option, fmt::format("it is {}x{}, but the {} is {}x{}", own.rows, own.cols, which,
                                          size.rows, size.cols));
  }
  if (is_complex(raster.info().type)) throw OptionError(option, "its samples are complex");
}

Execution checked(Execution execution) {
  if (execution.threads < 0) throw OptionError("threads", fmt::format("{} is negative", execution.threads));
  if (execution.memory < 0) throw OptionError("memory", fmt::format("{} is negative", execution.memory));
  const int cores = cpu_info().threads;
  execution.threads = execution.threads == 0 ? cores : std::min(execution.threads, cores);
  if (execution.device.kind == Device::Kind::cuda) gpu::require(execution.device.index);
  return execution;
}

Device choose_device(const Execution& execution, double core_seconds,
                     std::initializer_list<const ImageSource*> images) {
  const bool automatic = execution.device.kind == Device::Kind::automatic;
  if (const std::optional<int> index = gpu_holding(images)) {
    const Device device{Device::Kind::cuda, *index};
    if (automatic || device == execution.device) return device;
    throw OptionError("device", fmt::format("{} cannot read an image in the memory of {}",
                                            to_string(execution.device), to_string(device)));
  }
  if (!automatic) return execution.device;

  // Even listing the GPUs starts the driver, so a short job does not ask.
  if (core_seconds / execution.threads > (gpu::started() ? kWarmGpuSeconds : kColdGpuSeconds)) {
    std::vector<GpuInfo> gpus = list_gpus().found;
    std::ranges::stable_sort(gpus, std::greater{}, &GpuInfo::multiprocessors);
    for (const GpuInfo& candidate : gpus) {
      if (gpu::usable(candidate.index)) return {Device::Kind::cuda, candidate.index};
    }
  }
  return {Device::Kind::cpu};
}

}  // namespace subpix
