// How a result was made: as settings that its file keeps, and as a command that repeats it.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "workflow/run/run.h"

namespace subpix::workflow {

using Settings = std::vector<std::pair<std::string, std::string>>;

/// Returns what an image records: the job, the software, and each given option that bears on the result.
[[nodiscard]] Settings settings_of(const Run& run);

/// Adds the value of an option, unless it has none or the settings already have one of that name.
void record_once(const Option& option, Settings& settings);

/// What a report says of how its result was made.
struct Recipe {
  std::string command;    ///< A command that repeats the run, quoted for a shell.
  report::Facts options;  ///< Every option that has a value, given or by default.
};

[[nodiscard]] Recipe recipe_of(const Run& run);

/// The settings of a saved result.
class RecordedSettings {
 public:
  RecordedSettings(std::string result, Settings settings)
      : result_(std::move(result)), settings_(std::move(settings)) {}

  /// Returns a setting's value, or nothing if there is none.
  [[nodiscard]] std::string value(const std::string& name) const;
  /// Returns the file that a setting names, from the result's folder or else from the working one. It is
  /// empty if the file is in neither place, so that a result from elsewhere never leads to a network.
  [[nodiscard]] std::string file(const std::string& name) const;
  /// Returns the result, and every file that its settings may name.
  [[nodiscard]] std::vector<std::string> files() const;
  /// Returns the options by which the image of this setting was read.
  [[nodiscard]] ImageOptions image_options(const std::string& name) const;
  /// Returns how the workflow `job` made the result.
  [[nodiscard]] Recipe recipe(const std::string& job) const;

 private:
  std::string result_;
  Settings settings_;
};

}  // namespace subpix::workflow
