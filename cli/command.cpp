#include "command.h"

namespace subpix::cli {

void declare_execution(Flags& flags, Execution& execution) {
  flags.add_custom("--device", "auto|cpu|cuda[:N]", "auto takes the GPU for jobs long enough to repay it",
                   to_string(execution.device),
                   [&](std::string_view text) { execution.device = parse_device(text); });
  flags.add_custom("--threads", "N", "CPU threads; 0 uses every core", show(execution.threads),
                   [&](std::string_view text) {
                     parse(text, execution.threads);
                     if (execution.threads < 0) throw BadValue("a whole number from 0 up");
                   });
  flags.add_custom("--memory", "BYTES", "Working memory to aim for, such as 512M; 0 sets no limit",
                   show(execution.memory),
                   [&](std::string_view text) { execution.memory = parse_bytes(text); });
}

void Common::declare(Flags& flags) {
  flags.group("Common to all commands");
  declare_execution(flags, execution);
  flags.add_switch("--overwrite", overwrite, "Replace outputs that exist");
}

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {offsets_command, resample_command, coregister_command, stitch_command, disparity_command,
        correct_command, simulate_command, compare_command, devices_command})
    commands.push_back(make());
  return commands;
}

}  // namespace subpix::cli
