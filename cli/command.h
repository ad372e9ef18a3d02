// What a command is. Each lives in a file of its name. The command line and the Python package both run them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "flags.h"
#include "subpix/execution.h"

namespace subpix::cli {

class Summary;
struct Host;

void declare_execution(Flags& flags, Execution& execution);

/// The flags that every command takes.
struct Common {
  /// All but --json and --quiet, which are the command line's own.
  void declare(Flags& flags);

  Execution execution;
  bool json = false;
  bool quiet = false;
  bool overwrite = false;

  std::shared_ptr<const Given> given;
  mutable bool left_work = false;  ///< Whether a run that failed can be resumed.

  Host* host = nullptr;  ///< Null on the command line.
  Progress progress;     ///< The host's.
};

class Command {
 public:
  struct About {
    std::string name;
    std::string purpose;  ///< One line.
    std::string notes;    ///< One paragraph.
    std::vector<std::string> examples{};
  };

  virtual ~Command() = default;

  [[nodiscard]] virtual About about() const = 0;
  virtual void declare(Flags& flags) = 0;
  [[nodiscard]] virtual Summary run(const Common& common) = 0;
};

/// Runs a command within --memory, which it divides between the job, the decoders and the program.
[[nodiscard]] Summary run_within_memory(Command& command, Common& common);

[[nodiscard]] std::unique_ptr<Command> offsets_command();
[[nodiscard]] std::unique_ptr<Command> resample_command();
[[nodiscard]] std::unique_ptr<Command> coregister_command();
[[nodiscard]] std::unique_ptr<Command> stitch_command();
[[nodiscard]] std::unique_ptr<Command> disparity_command();
[[nodiscard]] std::unique_ptr<Command> correct_command();
[[nodiscard]] std::unique_ptr<Command> report_command();
[[nodiscard]] std::unique_ptr<Command> simulate_command();
[[nodiscard]] std::unique_ptr<Command> compare_command();
[[nodiscard]] std::unique_ptr<Command> devices_command();

[[nodiscard]] std::vector<std::unique_ptr<Command>> all_commands();

}  // namespace subpix::cli
