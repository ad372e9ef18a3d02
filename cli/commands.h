// The commands: each is a workflow, with the words that its help shows.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "subpix/workflow/schema.h"

namespace subpix::cli {

using workflow::Option;

struct Command {
  std::string name;
  std::string purpose;  ///< One line for the list of commands.
  std::string notes;    ///< One paragraph for the command's own help.
  std::vector<std::string> examples;
  /// The schema fills in a request, which `run` owns.
  workflow::Schema schema{};
  std::function<workflow::Summary(const workflow::Observer&)> run{};
};

[[nodiscard]] std::vector<Command> all_commands();

/// Gives the command `simulate` its schema and its run. It stands for two workflows, and --tiles chooses.
[[nodiscard]] Command with_simulations(Command command);

}  // namespace subpix::cli
