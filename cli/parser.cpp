// Reads the command line.
#include <CLI/CLI.hpp>

#include "commands.h"
#include "help.h"

namespace subpix::cli {
namespace {

/// Adds one of the command line's own switches to the command's last group.
void add_own_switch(Command& command, const std::string& name, bool& target, const std::string& help) {
  Option option{name, "", help, command.schema.back().group, {Option::Type::on_off}};
  option.assign = [&target](const workflow::Value&) { target = true; };
  command.schema.push_back(std::move(option));
}

void add_to_parser(CLI::App& app, const Option& option) {
  std::string name = option.positional ? option.placeholder : workflow::as_flag(option.name);
  if (option.letter != 0) name.insert(0, {'-', option.letter, ','});
  if (option.takes(Option::Type::on_off)) {
    app.add_flag_callback(name, [&option] { option.set({true}); });
    return;
  }
  const CLI::callback_t read = [&option](const CLI::results_t& texts) {
    for (const std::string& text : std::span(texts).last(option.repeats ? texts.size() : 1))
      option.set({text});
    return true;
  };
  CLI::Option* added = app.add_option(name, read)->type_name(option.placeholder)->required(option.required);
  if (option.repeats) added->expected(1, -1)->allow_extra_args();
  // The last use wins, so that a script can override its own defaults.
  if (!option.positional) added->take_last();
}

/// `command` is null if the word stands before any.
[[noreturn]] void refuse_unknown(const std::string& word, const Command* command,
                                 std::span<const Command> commands) {
  std::vector<std::string> known{"--help"};
  if (command == nullptr) {
    known.insert(known.end(), {"--version", "--man", "--completion"});
    for (const Command& each : commands) known.push_back(each.name);
  } else {
    for (const Option& option : command->schema) {
      if (!option.positional) known.push_back(workflow::as_flag(option.name));
    }
  }
  const std::string typed = word.substr(0, word.find('='));
  // Other commands name their page by --report, but it is the main output of `report`.
  const bool page = command != nullptr && command->name == "report" && typed == "--report";
  const std::string meant = page ? "--output" : workflow::nearest_word(typed, known);
  throw InputError(word + ": not a known command, flag or argument; " +
                   (meant.empty() ? "see --help" : "did you mean " + meant + "?"));
}

}  // namespace

const Command* parse_command_line(int argc, const char* const* argv, std::span<Command> commands,
                                  OutputStyle& style) {
  CLI::App app("", "subpix");
  app.set_version_flag("--version", "subpix " + std::string(version()));
  const CLI::Option* man = app.add_flag("--man");
  const CLI::Option* completion = app.add_flag("--completion");
  app.require_subcommand(0, 1);

  for (Command& command : commands) {
    add_own_switch(command, "json", style.json, "Print the summary as JSON");
    add_own_switch(command, "quiet", style.quiet, "Print only warnings, errors and any JSON");
    CLI::App* parser = app.add_subcommand(command.name);
    // Adding every command's flags would take longer than a small job does.
    if (std::find(argv, argv + argc, command.name) == argv + argc) continue;
    for (const Option& option : command.schema) add_to_parser(*parser, option);
  }
  const auto chosen = [&]() -> const Command* {
    const auto found =
        std::ranges::find_if(commands, [&](const Command& one) { return app.got_subcommand(one.name); });
    return found == commands.end() ? nullptr : &*found;
  };

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    print(chosen() != nullptr ? command_help(*chosen()) : program_help(commands));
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
    refuse_unknown(chosen() == nullptr || flag == left.end() ? left.front() : *flag, chosen(), commands);
  }
  if (*man || *completion) {
    print(*man ? man_page(commands) : bash_completion(commands));
    return nullptr;
  }
  if (chosen() == nullptr) throw InputError("a command is required; see --help");
  return chosen();
}

}  // namespace subpix::cli
