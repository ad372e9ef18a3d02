#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <new>

#include "commands.h"
#include "output.h"
#include "progress.h"

namespace subpix::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

int fail(const workflow::Leftovers& left, int status, const std::string& message) {
  if (!left.complete_outputs.empty())
    complain("warning", fmt::format("stopped early; these outputs are complete: {}",
                                    fmt::join(left.complete_outputs, ", ")));
  complain("error", message + (left.resumable ? "; the work so far is kept for --resume" : ""));
  return status;
}

workflow::Summary run_with_progress(const Command& command, bool quiet, workflow::Leftovers& left) {
  ProgressMeter meter(quiet);
  return command.run(
      {[&](double done) { return meter.update(done); }, [&](const workflow::Leftovers& now) { left = now; }});
}

int run(int argc, const char* const* argv, workflow::Leftovers& left) try {
  std::vector<Command> commands = all_commands();
  OutputStyle style;
  if (const Command* command = parse_command_line(argc, argv, commands, style))
    print(run_with_progress(*command, style.quiet, left), style);
  return 0;
} catch (const Cancelled&) {
  const bool nothing_left = !left.resumable && left.complete_outputs.empty();
  return fail(left, kFailure, nothing_left ? "cancelled; nothing was written" : "cancelled");
} catch (const InputError& error) {
  return fail(left, kBadInput, workflow::respelt(error.diagnostic(), workflow::as_flag));
} catch (const Error& error) {
  return fail(left, kFailure, workflow::respelt(error.diagnostic(), workflow::as_flag));
} catch (const std::bad_alloc&) {
  return fail(left, kFailure, "out of memory; give a smaller --memory");
} catch (const std::exception& error) {
  return fail(left, kFailure, error.what());
}

}  // namespace
}  // namespace subpix::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on a file's size is then an error like a full disk.
  subpix::workflow::Leftovers left;
  const int status = subpix::cli::run(argc, argv, left);
  subpix::cli::raise_caught_signal();
  return status;
}
