// Questions about local paths. A path that cannot be looked at counts as absent.
#pragma once

#include <filesystem>
#include <string>
#include <system_error>

namespace subpix::io {

[[nodiscard]] inline bool is_present(const std::string& path) {
  std::error_code absent;
  return std::filesystem::exists(path, absent);
}

[[nodiscard]] inline bool is_local_file(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

[[nodiscard]] inline bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return std::filesystem::equivalent(a, b, absent);
}

}  // namespace subpix::io
