// Lines such as --grid=2x3, handed to the flags' own parsers.
#pragma once

#include <algorithm>

#include "flags.h"

namespace subpix::fuzz {

/// Passes over a line that names none of the flags.
inline void give_flags(const cli::Flags& flags, std::string_view lines) {
  for (const std::string_view line : cli::split(lines, '\n')) {
    const std::size_t equals = line.find('=');
    const auto flag = std::ranges::find(flags.all(), line.substr(0, equals), &cli::Flag::name);
    if (line.starts_with("--") && flag != flags.all().end()) flag->give({line.substr(equals + 1)});
  }
}

}  // namespace subpix::fuzz
