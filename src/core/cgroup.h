// The limit that a container sets on memory.
#pragma once

#include <filesystem>
#include <optional>

#include "subpix/geometry.h"

namespace subpix {

/// The tightest limit, in bytes, on the process's control group or one above it, as containers and SLURM set
/// them. Versions 1 and 2 of cgroups are read. `root` is the folder that holds proc and sys.
[[nodiscard]] std::optional<Index> cgroup_limit(const std::filesystem::path& root);

}  // namespace subpix
