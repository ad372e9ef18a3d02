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

  /// Throws InputError if it is damaged, or another version wrote it.
  [[nodiscard]] static RunManifest read(const std::string& path, const std::string& output);
  void write(const std::string& path, const std::string& output) const;

  /// The first way in which this differs from an earlier run, in words; empty if there is none.
  [[nodiscard]] std::string change_since(const RunManifest& earlier) const;
  [[nodiscard]] std::vector<std::string> changed_inputs() const;

  std::map<std::string, std::string> options;
  std::map<std::string, std::string> inputs;  ///< Each one's size and time.
  unsigned token;                             ///< Begins the names of the run's files.
};

}  // namespace subpix::io
