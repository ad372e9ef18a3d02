// Lines such as --grid=2x3, handed to the options' own parsers.
#pragma once

#include "workflow/schema/values.h"

namespace subpix::fuzz {

[[nodiscard]] inline std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (const workflow::Value& line : workflow::items_of(workflow::word(text), "\n"))
    lines.push_back(to_string(line));
  return lines;
}

/// Passes over a line that names none of the options.
inline void give_flags(const workflow::Schema& schema, std::string_view lines) {
  for (const std::string& line : lines_of(lines)) {
    const std::size_t equals = line.find('=');
    const workflow::Option* option =
        line.starts_with("--") ? find_option(schema, line.substr(2, equals - 2)) : nullptr;
    if (option == nullptr) continue;
    option->set(option->takes(workflow::Option::Type::on_off) ? workflow::Value{true}
                                                              : workflow::word(line.substr(equals + 1)));
  }
}

}  // namespace subpix::fuzz
