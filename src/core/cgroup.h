// The limit that a container sets on memory.
#pragma once

#include <filesystem>
#include <optional>

#include "subpix/geometry.h"

namespace subpix {

/// The tightest limit on the process's control group or one above it, in version 1 or 2, as containers and
/// SLURM set them. `root` holds proc and sys.
[[nodiscard]] std::optional<Index> cgroup_limit(const std::filesystem::path& root);

}  // namespace subpix
