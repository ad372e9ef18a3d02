// The commands: each is a workflow, with the words that its help shows. A command line chooses one.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "output.h"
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

/// Fills in the chosen command's request and the style, and returns that command. Returns null if the line
/// asked only for help or the like, which it prints. Throws InputError.
[[nodiscard]] const Command* parse_command_line(int argc, const char* const* argv,
                                                std::span<Command> commands, OutputStyle& style);

}  // namespace subpix::cli
