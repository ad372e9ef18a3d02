// LAYOUT, and the flags that say how to read it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "flags.h"
#include "subpix/io/scan_files.h"

namespace subpix::cli {

struct LayoutFlags {
  void declare(Flags& flags);

  /// The slices to stitch, each a value for ScanOptions::time: those that --time asks for, or else all.
  /// Empty if the layout has no time axis. Throws InputError if one that was asked for does not exist.
  [[nodiscard]] std::vector<int> time_slices() const;

  std::string layout;
  io::ScanOptions options;
  std::vector<std::pair<int, int>> time_ranges;  ///< From --time: the first and last of each.
};

}  // namespace subpix::cli
