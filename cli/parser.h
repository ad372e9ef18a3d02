// Reads the command line.
#pragma once

#include <memory>
#include <span>

#include "command.h"

namespace subpix::cli {

/// Sets the flags of the command named, and returns it; or prints the help or the version, and returns null.
/// Throws InputError on bad usage.
[[nodiscard]] Command* parse_command_line(int argc, const char* const* argv,
                                          std::span<const std::unique_ptr<Command>> commands, Common& common);

}  // namespace subpix::cli
