#include "subpix/execution.h"

#include <fmt/format.h>
#include <tbb/info.h>

#include <charconv>

#include "core/cpu/simd.h"
#include "subpix/error.h"

namespace subpix {

Device parse_device(std::string_view text) {
  if (text == "auto") return {Device::Kind::automatic};
  if (text == "cpu") return {Device::Kind::cpu};
  if (text == "cuda") return {Device::Kind::cuda};
  if (constexpr std::string_view kPrefix = "cuda:"; text.starts_with(kPrefix)) {
    int index = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + kPrefix.size(), end, index).ptr == end && index >= 0) {
      return {Device::Kind::cuda, index};
    }
  }
  throw OptionError("device", fmt::format("'{}' is not auto, cpu, cuda or cuda:N", text));
}

std::string to_string(Device device) {
  if (device.kind == Device::Kind::cuda) return fmt::format("cuda:{}", device.index);
  return device.kind == Device::Kind::cpu ? "cpu" : "auto";
}

CpuInfo cpu_info() {
  return {tbb::info::default_concurrency(), simd_target()};
}

std::string_view version() {
  return SUBPIX_VERSION;
}

}  // namespace subpix
