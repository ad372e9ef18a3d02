#include "help.h"

#include <fmt/format.h>

#include <algorithm>

namespace subpix::cli {
namespace {

constexpr std::size_t kWidth = 100;  // columns
constexpr std::size_t kFlagWidth = 32;

/// `line` is what the first line begins with. The text stands at least `indent` from the left.
std::string wrapped(std::string line, std::string_view text, std::size_t indent) {
  std::string lines;
  const auto next_line = [&] { lines += std::exchange(line, "") + '\n'; };
  if (indent > 0 && line.size() + 2 > indent) next_line();
  for (const std::string_view word : split(text, ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > kWidth) next_line();
    line.resize(line.size() > indent ? line.size() + 1 : indent, ' ');
    line += word;
  }
  next_line();
  return lines;
}

}  // namespace

std::string heading(const Flag& flag) {
  std::string name = flag.name;
  if (const std::size_t comma = name.find(','); comma != std::string::npos) name.insert(comma + 1, " ");
  if (flag.many) name += "...";
  return flag.value_name.empty() ? name : name + ' ' + flag.value_name;
}

std::string meaning(const Flag& flag) {
  return flag.default_text.empty() ? flag.help : fmt::format("{} [{}]", flag.help, flag.default_text);
}

std::vector<std::pair<std::string, std::vector<const Flag*>>> groups_of(const Flags& flags) {
  std::vector<std::pair<std::string, std::vector<const Flag*>>> groups{{"Arguments", {}}};
  for (const Flag& flag : flags.all()) {
    if (!flag.name.starts_with('-')) {
      groups.front().second.push_back(&flag);
    } else if (!flag.group.empty()) {
      if (groups.back().first != flag.group) groups.push_back({flag.group, {}});
      groups.back().second.push_back(&flag);
    }
  }
  if (groups.front().second.empty()) groups.erase(groups.begin());
  return groups;
}

std::string synopsis(const Usage& command) {
  std::string arguments;
  std::string needed;
  for (const Flag& flag : command.flags.all()) {
    if (!flag.name.starts_with('-')) {
      arguments += flag.required ? ' ' + heading(flag) : fmt::format(" [{}]", heading(flag));
    } else if (flag.required) {
      needed += fmt::format(" {} {}", flag.name.substr(0, flag.name.find(',')), flag.value_name);
    }
  }
  return fmt::format("subpix {}{}{} [FLAGS]", command.about.name, arguments, needed);
}

std::string program_help(std::span<const Usage> commands) {
  std::string text = fmt::format("{}\n\nUsage: subpix COMMAND ...\n\nCommands:\n", kPurpose);
  for (const Usage& command : commands)
    text += fmt::format("  {:<14}{}\n", command.about.name, command.about.purpose);
  return text + fmt::format(
                    "\nFlags:\n"
                    "  -h, --help    After a command, list its flags, with their defaults in brackets\n"
                    "  --version     Print the version\n"
                    "  --man         Print the man page\n"
                    "  --completion  Print the completion script for bash\n"
                    "\nExit status: {}\n\nExample:\n  {}\n",
                    kExitStatus, commands.front().about.examples.front());
}

std::string command_help(const Usage& command) {
  const Command::About& about = command.about;
  std::string text =
      fmt::format("{}\n\nUsage: {}\n\n{}", about.purpose, synopsis(command), wrapped("", about.notes, 0));
  for (const auto& [group, flags] : groups_of(command.flags)) {
    text += fmt::format("\n{}:\n", group);
    for (const Flag* flag : flags) text += wrapped("  " + heading(*flag), meaning(*flag), kFlagWidth);
  }
  text += about.examples.size() > 1 ? "\nExamples:\n" : "\nExample:\n";
  for (const std::string& example : about.examples) text += fmt::format("  {}\n", example);
  return text;
}

}  // namespace subpix::cli
