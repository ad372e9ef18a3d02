#include "parser.h"

#include <CLI/CLI.hpp>

#include "help.h"
#include "subpix/error.h"
#include "suggest.h"
#include "summary.h"

namespace subpix::cli {
namespace {

void declare_common(Flags& flags, Common& common) {
  common.declare(flags);
  flags.add_switch("--json", common.json, "Print the summary as JSON");
  flags.add_switch("--quiet", common.quiet, "Print only warnings, errors and any JSON");
}

void add(CLI::App& app, const Flag& flag) {
  if (flag.is_switch()) {
    app.add_flag_callback(flag.name, [flag] { flag.give({}); });
    return;
  }
  const CLI::callback_t read = [flag](const CLI::results_t& texts) {
    for (const std::string& text : std::span(texts).last(flag.many ? texts.size() : 1)) flag.give({text});
    return true;
  };
  CLI::Option* option = app.add_option(flag.name, read)->type_name(flag.value_name)->required(flag.required);
  if (flag.many) option->expected(1, -1)->allow_extra_args();
  // The last use wins, so that a script can override its own defaults.
  if (option->nonpositional()) option->take_last();
}

/// `command` is null if the word stands before any.
[[noreturn]] void refuse_unknown(const std::string& word, const Usage* command,
                                 std::span<const Usage> commands) {
  std::vector<std::string> known{"--help"};
  if (command == nullptr) {
    known.insert(known.end(), {"--version", "--man", "--completion"});
    for (const Usage& each : commands) known.push_back(each.about.name);
  } else {
    for (const Flag& flag : command->flags.all()) {
      if (flag.name.starts_with('-')) known.push_back(long_name(flag.name));
    }
  }
  const std::string meant = nearest(word.substr(0, word.find('=')), known);
  throw InputError(word + ": not a known command, flag or argument" +
                   (meant.empty() ? "; see --help" : did_you_mean(meant)));
}

}  // namespace

Command* parse_command_line(int argc, const char* const* argv,
                            std::span<const std::unique_ptr<Command>> commands, Common& common) {
  CLI::App app("", "subpix");
  app.set_version_flag("--version", "subpix " + std::string(version()));
  const CLI::Option* man = app.add_flag("--man");
  const CLI::Option* completion = app.add_flag("--completion");
  app.require_subcommand(0, 1);

  std::vector<Usage> usages;
  usages.reserve(commands.size());
  for (const auto& command : commands) {
    auto& [about, flags] = usages.emplace_back(Usage{command->about(), {}});
    flags.name_command(about.name);
    command->declare(flags);
    declare_common(flags, common);
    CLI::App* parser = app.add_subcommand(about.name);
    for (const Flag& flag : flags.all()) add(*parser, flag);
  }
  const auto chosen = [&]() -> const Usage* {
    const auto found =
        std::ranges::find_if(usages, [&](const Usage& one) { return app.got_subcommand(one.about.name); });
    return found == usages.end() ? nullptr : &*found;
  };

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    print(chosen() != nullptr ? command_help(*chosen()) : program_help(usages));
    return nullptr;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    // A mistyped flag comes first, since it may be why another is missing, and its value is left over too.
    const std::vector<std::string> left = app.remaining(true);
    if (left.empty()) throw InputError(error.what());
    const auto flag =
        std::ranges::find_if(left, [](const std::string& word) { return word.starts_with('-'); });
    refuse_unknown(chosen() == nullptr || flag == left.end() ? left.front() : *flag, chosen(), usages);
  }
  if (*man || *completion) {
    print(*man ? man_page(usages) : bash_completion(usages));
    return nullptr;
  }
  if (chosen() == nullptr) throw InputError("a command is required; see --help");
  common.given = chosen()->flags.given();
  return commands[chosen() - usages.data()].get();
}

}  // namespace subpix::cli
