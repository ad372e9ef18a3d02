#include "subpix/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "core/buffer.h"
#include "core/cgroup.h"

namespace subpix {

std::optional<Index> cgroup_limit(const std::filesystem::path& root) {
  std::optional<Index> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "number:controllers:path". Version 2 names no controller.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    // A container may see only its own group, at the top, so folders that are absent are passed over.
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    for (const std::filesystem::path& part : "." / std::filesystem::path(path).relative_path()) {
      folder /= part;
      if (Index bytes = 0;
          std::ifstream(folder / (controllers.empty() ? "memory.max" : "memory.limit_in_bytes")) >> bytes)
        least = std::min(least.value_or(bytes), bytes);
    }
  }
  return least;
}

void prefer_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr)
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

Index usable_memory() {
  static const Index kSystem = [] {
    const Index machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return std::min(machine, cgroup_limit("/").value_or(machine));
  }();
  auto bytes = static_cast<rlim_t>(kSystem);
  for (const auto kind : {RLIMIT_DATA, RLIMIT_AS}) {
    if (rlimit limit{}; getrlimit(kind, &limit) == 0) bytes = std::min(bytes, limit.rlim_cur);
  }
  return static_cast<Index>(bytes);
}

MemoryBudget& MemoryBudget::reserve(Index bytes, const std::string& purpose) {
  if (remaining_.memory == 0) return *this;  // There is no limit.
  if (const Index needed = bytes + bytes / 4 + 1; needed > remaining_.memory)
    throw TooLittleMemory(purpose, needed, remaining_.memory);
  remaining_.memory -= bytes;
  return *this;
}

}  // namespace subpix
