#include "command.h"

#include "subpix/io/decoder_limit.h"
#include "subpix/memory.h"
#include "summary.h"

namespace subpix::cli {

void declare_execution(Flags& flags, Execution& execution) {
  flags.add_custom("--device", "auto|cpu|cuda[:N]", "auto takes the GPU for jobs long enough to repay it",
                   to_string(execution.device), [&](std::string_view text) {
                     try {
                       execution.device = parse_device(text);
                     } catch (const OptionError&) {
                       throw BadValue("auto, cpu, cuda or cuda:N");
                     }
                   });
  flags.add_custom("--threads", "N", "CPU threads; 0 uses every core", show(execution.threads),
                   [&](std::string_view text) {
                     parse(text, execution.threads);
                     if (execution.threads < 0) throw BadValue("a whole number from 0 up");
                   });
  flags.add_custom(
      "--memory", "BYTES", "The most to use, such as 2G; 0 is 3/4 of what the machine or container has",
      show(execution.memory), [&](std::string_view text) { execution.memory = parse_bytes(text); });
}

Summary run_within_memory(Command& command, Common& common) {
  // The job's buffers get half. The last quarter is for the program, and for what the allocator holds back.
  constexpr Index kJobParts = 2;
  const Index total = common.execution.memory > 0 ? common.execution.memory : usable_memory() / 4 * 3;
  const io::DecoderLimit decoders(total / 4);
  common.execution.memory = std::max<Index>(total / kJobParts, 1);
  try {
    return command.run(common);
  } catch (const TooLittleMemory& lack) {
    throw TooLittleMemory(lack.purpose(), kJobParts * (common.execution.memory + lack.shortfall()), total);
  }
}

void Common::declare(Flags& flags) {
  given = flags.given();
  flags.group("Common to all commands");
  declare_execution(flags, execution);
  flags.add_switch("--overwrite", overwrite, "Replace outputs that exist");
}

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {offsets_command, resample_command, coregister_command, stitch_command, disparity_command,
        correct_command, report_command, simulate_command, compare_command, devices_command})
    commands.push_back(make());
  return commands;
}

}  // namespace subpix::cli
