#include <fmt/format.h>

#include <map>

#include "help.h"

namespace subpix::cli {
namespace {

/// Returns a line of text for roff. It begins with a mark of no width, so that it is never taken for a
/// request.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  const std::map<char, const char*> escapes = {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'^', "\\(ha"}};
  for (const char letter : text) escapes.contains(letter) ? line += escapes.at(letter) : line += letter;
  return line + '\n';
}

std::string entries(const std::vector<const Option*>& options) {
  std::string text;
  for (const Option* option : options)
    text += fmt::format(".TP\n.B {}{}", roff(heading(*option)), roff(meaning(*option)));
  return text;
}

}  // namespace

std::string man_page(std::span<const Command> commands) {
  std::string text = fmt::format(
      ".TH SUBPIX 1 \"\" \"subpix {}\"\n.nh\n.ad l\n.SH NAME\nsubpix \\- sub-pixel displacement between "
      "images\n"
      ".SH SYNOPSIS\n.nf\n",
      version());
  for (const Command& command : commands) text += roff(synopsis(command));
  text += fmt::format(
      ".fi\n.SH DESCRIPTION\n{}Pairs are (down, across), which is (row, column). Defaults are in brackets.\n",
      roff(kPurpose));
  // Every command has the same last group, so it is listed once.
  text +=
      ".SH OPTIONS\nEvery command takes these.\n" + entries(groups_of(commands.front().schema).back().second);
  for (const Command& command : commands) {
    text += fmt::format(".SH \"subpix {}\"\n{}.PP\n{}", command.name, roff(command.purpose + '.'),
                        roff(command.notes));
    auto groups = groups_of(command.schema);
    groups.pop_back();
    for (const auto& [group, options] : groups)
      text += fmt::format(".SS {}{}", roff(group), entries(options));
    text += ".SS Example\n.nf\n";
    for (const std::string& example : command.examples) text += roff(example);
    text += ".fi\n";
  }
  return text + ".SH \"EXIT STATUS\"\n" + roff(kExitStatus);
}

}  // namespace subpix::cli
