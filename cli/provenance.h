// How a result was made: as a command that repeats it, and as settings that its file keeps.
#pragma once

#include <optional>
#include <string>

#include "files.h"
#include "flags.h"
#include "report/verdict.h"

namespace subpix::cli {

using Settings = std::vector<std::pair<std::string, std::string>>;

/// Quoted for a shell.
[[nodiscard]] std::string command_line(const Given& given);
/// Every flag that has a value, given or by default.
[[nodiscard]] report::Facts all_options(const Given& given);

/// Whether a flag leaves the result as it is.
[[nodiscard]] bool is_incidental(const std::string& flag);

/// For an image's metadata: the job, and what it was given that bears on the result.
[[nodiscard]] Settings settings_of(const Given& given);

/// A saved result's settings.
class Recorded {
 public:
  Recorded(std::string result, Settings settings)
      : result_(std::move(result)), settings_(std::move(settings)) {}

  /// Empty if there is none.
  [[nodiscard]] std::string value(const std::string& name) const;
  /// The file that a setting names, from the result's folder or else from this one. Empty if it is in neither
  /// place, so a file from elsewhere never leads to a network.
  [[nodiscard]] std::string file(const std::string& name) const;
  /// The result, and whatever its settings may name.
  [[nodiscard]] std::vector<std::string> files() const;
  /// How that image was read.
  [[nodiscard]] ImageFlags image_flags(const std::string& name) const;
  /// What the command `job` was given.
  [[nodiscard]] Given given(const std::string& job) const;

 private:
  std::string result_;
  Settings settings_;
};

}  // namespace subpix::cli
