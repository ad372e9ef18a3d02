// What a command is. Each lives in a file of its name, and main.cpp lists them.
#pragma once

#include <memory>
#include <string>

#include "flags.h"
#include "subpix/execution.h"

namespace subpix::cli {

class Summary;

/// The flags that every command takes.
struct Common {
  Execution execution;
  bool json = false;
  bool quiet = false;
  bool overwrite = false;
};

class Command {
 public:
  struct About {
    std::string name;
    std::string purpose;  ///< One line.
    std::string notes;    ///< Ends the command's help.
  };

  virtual ~Command() = default;

  [[nodiscard]] virtual About about() const = 0;
  virtual void declare(Flags& flags) = 0;
  [[nodiscard]] virtual Summary run(const Common& common) = 0;
};

[[nodiscard]] std::unique_ptr<Command> offsets_command();
[[nodiscard]] std::unique_ptr<Command> resample_command();
[[nodiscard]] std::unique_ptr<Command> coregister_command();
[[nodiscard]] std::unique_ptr<Command> stitch_command();
[[nodiscard]] std::unique_ptr<Command> disparity_command();
[[nodiscard]] std::unique_ptr<Command> correct_command();
[[nodiscard]] std::unique_ptr<Command> simulate_command();
[[nodiscard]] std::unique_ptr<Command> compare_command();
[[nodiscard]] std::unique_ptr<Command> devices_command();

}  // namespace subpix::cli
