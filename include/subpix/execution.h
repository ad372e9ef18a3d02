// Where a job runs, with what resources, and how its caller watches it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/geometry.h"

namespace subpix {

struct Device {
  /// `automatic` takes the GPU when there is one and the job is long enough to repay starting it.
  enum class Kind : std::uint8_t { automatic, cpu, cuda };

  Kind kind = Kind::automatic;
  int index = 0;  ///< Which GPU.

  friend bool operator==(const Device&, const Device&) = default;
};

/// Reads "auto", "cpu", "cuda" or "cuda:N".
[[nodiscard]] Device parse_device(std::string_view text);
[[nodiscard]] std::string to_string(Device device);

struct Execution {
  Device device;
  int threads = 0;   ///< 0 uses every core that the process may run on.
  Index memory = 0;  ///< The most bytes of a job's buffers, on the host and on a GPU each; 0 sets no limit.
};

/// Receives the share of the work done, from 0 to 1, and returns false to cancel: the job then throws
/// Cancelled. Calls never overlap, but may come from any of the job's threads.
using Progress = std::function<bool(double done)>;

struct CpuInfo {
  int threads = 0;
  std::string instruction_set;  ///< The one chosen at run time, such as "AVX2".
};

struct GpuInfo {
  int index = 0;
  std::string name;
  int compute_capability = 0;  ///< 90 for 9.0.
  int multiprocessors = 0;
  Index memory = 0;  ///< Bytes.
};

struct Gpus {
  std::vector<GpuInfo> found;
  std::string why_none;  ///< Set when none was found.
};

[[nodiscard]] CpuInfo cpu_info();
[[nodiscard]] Gpus list_gpus();

/// The library's version, such as "0.1.0".
[[nodiscard]] std::string_view version();

}  // namespace subpix
