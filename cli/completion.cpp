#include <fmt/format.h>
#include <fmt/ranges.h>

#include "help.h"

namespace subpix::cli {
namespace {

constexpr const char* kScript = R"(# Completion for subpix, written by `subpix --completion`.
_subpix() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flag=${{COMP_WORDS[COMP_CWORD - 1]}} words='' files=1
  # Bash makes three words of --flag=value.
  if [[ $word == = ]]; then word=''; elif [[ $flag == = ]]; then flag=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  if ((COMP_CWORD == 1)); then
    words='{} --help --version --man --completion' files=0
  else
    case "${{COMP_WORDS[1]}} $flag" in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  if ((files && ${{#COMPREPLY[@]}} == 0)); then compopt -o default 2>/dev/null; fi
  return 0
}}
complete -F _subpix subpix
)";

}  // namespace

std::string bash_completion(std::span<const Command> commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    std::string all = "--help";
    for (const Option& option : command.schema) {
      if (option.positional) continue;
      const std::string flag = workflow::as_flag(option.name);
      all += ' ' + flag;
      if (option.takes(Option::Type::on_off)) continue;
      cases += fmt::format("      '{} {}') words='{}' files={:d} ;;\n", command.name, flag,
                           fmt::join(option.words, " "), option.takes_file());
    }
    cases += fmt::format("      '{} '*) [[ $word == -* ]] && words='{}' ;;\n", command.name, all);
  }
  return fmt::format(kScript, fmt::join(names, " "), cases);
}

}  // namespace subpix::cli
