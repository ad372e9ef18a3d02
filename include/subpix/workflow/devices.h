// Describes the CPU and the GPUs. Link subpix::workflow.
#pragma once

#include "subpix/workflow/schema.h"

namespace subpix::workflow {

struct DevicesRequest : Request {};

struct Devices {
  CpuInfo cpu;
  Gpus gpus;
};

[[nodiscard]] Schema declare(DevicesRequest& request);

[[nodiscard]] SummaryOf<Devices> run(const DevicesRequest& request, const Observer& observer = {});

}  // namespace subpix::workflow
