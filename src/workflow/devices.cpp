#include "subpix/workflow/devices.h"

#include <fmt/format.h>

#include "workflow/summaries/draft.h"

namespace subpix::workflow {

SummaryOf<Devices> run(const DevicesRequest& /*request*/, const Observer& /*observer*/) {
  const CpuInfo cpu = cpu_info();
  const Gpus gpus = list_gpus();

  SummaryDraft summary(fmt::format("subpix {}", version()));
  summary.add_line(
      "cpu", fmt::format("{} thread{}, {}", cpu.threads, cpu.threads == 1 ? "" : "s", cpu.instruction_set));
  summary.json = {{"version", version()},
                  {"cpu", {{"threads", cpu.threads}, {"instruction_set", cpu.instruction_set}}},
                  {"gpus", Json::array()}};
  for (const GpuInfo& gpu : gpus.found) {
    const std::string device = to_string(Device{Device::Kind::cuda, gpu.index});
    const std::string capability =
        fmt::format("{}.{}", gpu.compute_capability / 10, gpu.compute_capability % 10);
    summary.add_line(
        device, fmt::format("{}, {:.1f} GiB, {} multiprocessors, compute capability {}", gpu.name,
                            static_cast<double>(gpu.memory) / (1 << 30), gpu.multiprocessors, capability));
    summary.json["gpus"].push_back({{"device", device},
                                    {"name", gpu.name},
                                    {"memory_bytes", gpu.memory},
                                    {"multiprocessors", gpu.multiprocessors},
                                    {"compute_capability", capability}});
  }
  if (gpus.found.empty()) {
    summary.add_line("cuda", "none: " + gpus.why_none);
    summary.json["why_no_gpu"] = gpus.why_none;
  }
  return summary.finished(Devices{cpu, gpus});
}

}  // namespace subpix::workflow
