// Reads the command line.
#pragma once

#include <span>

#include "commands.h"
#include "output.h"

namespace subpix::cli {

/// Fills in the chosen command's request and the style, and returns that command. Returns null if the line
/// asked only for help or the like, which it prints. Throws InputError.
[[nodiscard]] const Command* parse_command_line(int argc, const char* const* argv,
                                                std::span<Command> commands, OutputStyle& style);

}  // namespace subpix::cli
