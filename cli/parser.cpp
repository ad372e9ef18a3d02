#include "parser.h"

#include <CLI/CLI.hpp>

#include "subpix/error.h"

namespace subpix::cli {
namespace {

void declare_common(Flags& flags, Common& common) {
  common.declare(flags);
  flags.add_switch("--json", common.json, "Print the summary as JSON");
  flags.add_switch("--quiet", common.quiet, "Print only warnings, errors and any JSON");
}

void add(CLI::App& app, const Flag& flag) {
  if (flag.value_name.empty() && flag.name.starts_with('-')) {
    app.add_flag_callback(
           flag.name, [flag] { flag.give({}); }, flag.help)
        ->group(flag.group);
    return;
  }
  const CLI::callback_t read = [flag](const CLI::results_t& texts) {
    for (const std::string& text : std::span(texts).last(flag.many ? texts.size() : 1)) flag.give({text});
    return true;
  };
  const std::string help = flag.default_text.empty() ? flag.help : flag.help + " [" + flag.default_text + "]";
  CLI::Option* option =
      app.add_option(flag.name, read, help)->type_name(flag.value_name)->required(flag.required);
  if (flag.many) option->expected(1, -1)->allow_extra_args();
  // The last use wins, so that a script can override its own defaults.
  if (option->nonpositional()) option->group(flag.group)->take_last();
}

}  // namespace

Command* parse_command_line(int argc, const char* const* argv,
                            std::span<const std::unique_ptr<Command>> commands, Common& common) {
  CLI::App app("Measures how images are displaced from each other, to a hundredth of a pixel.", "subpix");
  app.set_version_flag("--version", "subpix " + std::string(version()), "Print the version and exit");
  app.footer(
      "'subpix COMMAND --help' lists a command's flags, with their defaults in brackets.\n"
      "Exit status: 0 done, 2 bad usage or input, 1 any other failure.");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);

  Command* chosen = nullptr;
  for (const auto& command : commands) {
    const Command::About about = command->about();
    CLI::App* parser = app.add_subcommand(about.name, about.purpose);
    parser->footer(about.notes);
    Flags flags;
    parser->callback([&, given = flags.given(), own = command.get()] {
      chosen = own;
      common.given = given;
    });
    command->declare(flags);
    declare_common(flags, common);
    for (const Flag& flag : flags.all()) add(*parser, flag);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ExtrasError&) {
    throw InputError(app.remaining(true).front() + ": not a known command, flag or argument; see --help");
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  if (chosen == nullptr) throw InputError("a command is required; see --help");
  return chosen;
}

}  // namespace subpix::cli
