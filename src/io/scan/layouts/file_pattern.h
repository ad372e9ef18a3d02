// File names with numbers in braces, such as "scan/img_r{rr}_c{cc}.tif".
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::io {

/// The numbers in one file's path. Those that the pattern lacks are unset.
struct PatternMatch {
  std::string path;
  std::optional<Index> sequence{};
  std::optional<Index> row{};
  std::optional<Index> col{};
  std::optional<Index> time{};
};

/// Returns the files that match, in no order. A run of letters in braces stands for a number padded with
/// zeros to that width, in a file's name or a folder's. Throws InputError for an unknown letter.
[[nodiscard]] std::vector<PatternMatch> match_files(const std::string& pattern);

}  // namespace subpix::io
