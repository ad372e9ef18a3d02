// Anything that Python calls with the command line's flags as its keywords.
#pragma once

#include <atomic>

#include "arrays.h"
#include "command.h"
#include "summary.h"

namespace subpix::python {

/// It is set up, and then run once, with the GIL released. Other threads may watch and cancel it.
class Job {
 public:
  Job() {
    common.progress = [this](double share) {
      done = share;
      return !cancelled;
    };
  }
  virtual ~Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  cli::Flags flags;
  cli::Common common;
  std::atomic<double> done = 0;
  std::atomic<bool> cancelled = false;
};

/// File names need not be UTF-8, but JSON must be.
[[nodiscard]] inline std::string dumped(const cli::Json& json) {
  return json.dump(-1, ' ', false, cli::Json::error_handler_t::replace);
}

/// `read` and `write`: an image, with all its bands, from a file to memory or back.
[[nodiscard]] std::unique_ptr<cli::Command> copy_command();

void bind_commands(nb::module_& module);
void bind_blocks(nb::module_& module);
void bind_fields(nb::module_& module);
void bind_file_lists(nb::module_& module);

}  // namespace subpix::python
