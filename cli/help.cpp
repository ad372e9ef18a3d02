#include "help.h"

#include <fmt/format.h>

#include <sstream>

namespace subpix::cli {
namespace {

constexpr std::size_t kWidth = 100;  // Help fits a terminal of this many columns.
constexpr std::size_t kFlagWidth = 32;

/// `line` is what the first line begins with. The text stands at least `indent` from the left.
std::string wrapped(std::string line, std::string_view text, std::size_t indent) {
  std::string lines;
  const auto next_line = [&] { lines += std::exchange(line, "") + '\n'; };
  if (indent > 0 && line.size() + 2 > indent) next_line();
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    if (line.size() > indent && line.size() + 1 + word.size() > kWidth) next_line();
    line.resize(line.size() > indent ? line.size() + 1 : indent, ' ');
    line += word;
  }
  next_line();
  return lines;
}

}  // namespace

std::string heading(const Option& option) {
  if (option.positional) return option.placeholder + (option.repeats ? "..." : "");
  return (option.letter != 0 ? fmt::format("-{}, ", option.letter) : "") +
         workflow::as_flag(option.name, option.placeholder);
}

std::string meaning(const Option& option) {
  return workflow::respelt(option.shown_default.empty()
                               ? option.meaning()
                               : fmt::format("{} [{}]", option.meaning(), option.shown_default),
                           workflow::as_flag);
}

std::vector<std::pair<std::string, std::vector<const Option*>>> groups_of(const workflow::Schema& schema) {
  std::vector<std::pair<std::string, std::vector<const Option*>>> groups{{"Arguments", {}}};
  for (const Option& option : schema) {
    if (option.positional) {
      groups.front().second.push_back(&option);
    } else if (const std::string group = workflow::respelt(option.group, workflow::as_flag); !group.empty()) {
      if (groups.back().first != group) groups.push_back({group, {}});
      groups.back().second.push_back(&option);
    }
  }
  if (groups.front().second.empty()) groups.erase(groups.begin());
  return groups;
}

std::string synopsis(const Command& command) {
  std::string arguments;
  std::string needed;
  for (const Option& option : command.schema) {
    if (option.positional) {
      arguments += option.required ? ' ' + heading(option) : fmt::format(" [{}]", heading(option));
    } else if (option.required) {
      needed += fmt::format(" -{} {}", option.letter, option.placeholder);
    }
  }
  return fmt::format("subpix {}{}{} [FLAGS]", command.name, arguments, needed);
}

std::string program_help(std::span<const Command> commands) {
  std::string text = fmt::format("{}\n\nUsage: subpix COMMAND ...\n\nCommands:\n", kPurpose);
  for (const Command& command : commands) text += fmt::format("  {:<14}{}\n", command.name, command.purpose);
  return text + fmt::format(
                    "\nFlags:\n"
                    "  -h, --help    After a command, list its flags, with their defaults in brackets\n"
                    "  --version     Print the version\n"
                    "  --man         Print the man page\n"
                    "  --completion  Print the completion script for bash\n"
                    "\nExit status: {}\n\nExample:\n  {}\n",
                    kExitStatus, commands.front().examples.front());
}

std::string command_help(const Command& command) {
  std::string text =
      fmt::format("{}\n\nUsage: {}\n\n{}", command.purpose, synopsis(command), wrapped("", command.notes, 0));
  for (const auto& [group, options] : groups_of(command.schema)) {
    text += fmt::format("\n{}:\n", group);
    for (const Option* option : options)
      text += wrapped("  " + heading(*option), meaning(*option), kFlagWidth);
  }
  text += command.examples.size() > 1 ? "\nExamples:\n" : "\nExample:\n";
  for (const std::string& example : command.examples) text += fmt::format("  {}\n", example);
  return text;
}

}  // namespace subpix::cli
