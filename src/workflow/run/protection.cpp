#include "workflow/run/protection.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "io/paths.h"
#include "io/staging/staged_file.h"
#include "subpix/error.h"
#include "subpix/io/output.h"

namespace subpix::workflow {
namespace {

namespace fs = std::filesystem;

/// Names are compared through links, whether or not the files exist yet.
bool same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  if (io::is_same_file(a, b)) return true;
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(a), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(b), error);
}

}  // namespace

void protect_inputs(const std::vector<std::string>& outputs, const std::vector<io::Frame>& inputs) {
  const auto is_input = [&](const std::string& path) {
    return std::ranges::any_of(inputs, [&](const io::Frame& input) {
      return std::ranges::any_of(input.files, [&](const std::string& file) { return same_file(path, file); });
    });
  };
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    if (is_input(output)) throw InputError(output + ": the output is also an input");
    for (const std::string& sidecar : io::stale_sidecars(output)) {
      if (is_input(sidecar))
        throw InputError(
            fmt::format("{}: the output would remove {}, which is also an input", output, sidecar));
    }
  }
}

void check_outputs(const std::vector<std::string>& outputs, bool overwrite) {
  for (const std::string& output : outputs) {
    for (const std::string& other : outputs) {
      if (&other != &output && same_file(output, other)) throw InputError(output + ": named for two outputs");
    }
    if (io::is_local_file(output))
      io::StagedFile::require_replaceable(output, overwrite, io::StagedFile::Kind::file);
  }
}

}  // namespace subpix::workflow
