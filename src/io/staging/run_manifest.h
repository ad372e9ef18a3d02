// What a work folder records of the run that began it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "subpix/io/work_folder.h"

namespace subpix::io {

struct RunManifest {
  /// Looks at the inputs as they are now.
  RunManifest(const RunDescription& run, unsigned run_token);

  /// Throws InputError if the manifest is damaged, or another version wrote it.
  [[nodiscard]] static RunManifest read(const std::string& path, const std::string& output);
  void write(const std::string& path, const std::string& output) const;

  /// Says in words the first way in which this run differs from an earlier one, or nothing if they agree.
  [[nodiscard]] std::string change_since(const RunManifest& earlier) const;
  [[nodiscard]] std::vector<std::string> changed_inputs() const;

  std::map<std::string, std::string> options;
  std::map<std::string, std::string> inputs;  ///< Each input's size and time of change, as text.
  unsigned token;                             ///< This number begins the names of the run's files.
};

}  // namespace subpix::io
