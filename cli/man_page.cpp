#include <fmt/format.h>

#include "help.h"

namespace subpix::cli {
namespace {

/// A line of text. It begins with a mark of no width, so that it is never taken for a request.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      case '^':
        line += "\\(ha";
        break;
      default:
        line += letter;
    }
  }
  return line + '\n';
}

std::string entries(const std::vector<const Flag*>& flags) {
  std::string text;
  for (const Flag* flag : flags)
    text += fmt::format(".TP\n.B {}{}", roff(heading(*flag)), roff(meaning(*flag)));
  return text;
}

}  // namespace

std::string man_page(std::span<const Usage> commands) {
  std::string text = fmt::format(
      ".TH SUBPIX 1 \"\" \"subpix {}\"\n.nh\n.ad l\n.SH NAME\nsubpix \\- sub-pixel displacement between "
      "images\n"
      ".SH SYNOPSIS\n.nf\n",
      version());
  for (const Usage& command : commands) text += roff(synopsis(command));
  text += fmt::format(
      ".fi\n.SH DESCRIPTION\n{}Pairs are (down, across), which is (row, column). Defaults are in brackets.\n",
      roff(kPurpose));
  // Every command's last group.
  text +=
      ".SH OPTIONS\nEvery command takes these.\n" + entries(groups_of(commands.front().flags).back().second);
  for (const Usage& command : commands) {
    text += fmt::format(".SH \"subpix {}\"\n{}.PP\n{}", command.about.name, roff(command.about.purpose + '.'),
                        roff(command.about.notes));
    auto groups = groups_of(command.flags);
    groups.pop_back();
    for (const auto& [group, flags] : groups) text += fmt::format(".SS {}{}", roff(group), entries(flags));
    text += ".SS Example\n.nf\n";
    for (const std::string& example : command.about.examples) text += roff(example);
    text += ".fi\n";
  }
  return text + ".SH \"EXIT STATUS\"\n" + roff(kExitStatus);
}

}  // namespace subpix::cli
