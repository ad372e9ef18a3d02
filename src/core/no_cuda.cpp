#include "core/gpu.h"
#include "subpix/error.h"
#include "subpix/stream_order.h"

namespace subpix {
namespace {
constexpr const char* kReason = "this subpix was built without CUDA";
}

Gpus list_gpus() {
  return {{}, kReason};
}

void wait_for_default_stream(const void* array) {
  static_cast<void>(gpu::owner(array));
}

namespace gpu {

void require(int /*index*/) {
  throw OptionError("device", std::string("no GPU can be used: ") + kReason);
}

bool usable(int /*index*/) {
  return false;
}

bool started() {
  return false;
}

int owner(const void* /*pointer*/) {
  throw InputError(std::string("an image is in device memory, but ") + kReason);
}

void download(void* /*out*/, Index /*out_row_bytes*/, const void* in, Index /*in_row_bytes*/, Index /*rows*/,
              Index /*bytes*/) {
  static_cast<void>(owner(in));
}

}  // namespace gpu
}  // namespace subpix
