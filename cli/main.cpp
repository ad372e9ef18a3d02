#include <csignal>
#include <new>

#include "command.h"
#include "parser.h"
#include "progress.h"
#include "subpix/error.h"
#include "summary.h"

namespace subpix::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

int fail(const Common& common, int status, const std::string& message) {
  complain("error", message + (common.left_work ? "; the work so far is kept for --resume" : ""));
  return status;
}

int run(int argc, const char* const* argv, Common& common) try {
  const auto commands = all_commands();
  if (Command* command = parse_command_line(argc, argv, commands, common))
    run_within_memory(*command, common).print(common);
  return 0;
} catch (const OptionError& error) {
  return fail(common, kBadInput, std::string("--") + error.what());
} catch (const InputError& error) {
  return fail(common, kBadInput, error.what());
} catch (const Cancelled&) {
  return fail(common, kFailure, common.left_work ? "cancelled" : "cancelled; nothing was written");
} catch (const std::bad_alloc&) {
  return fail(common, kFailure, "out of memory; give a smaller --memory");
} catch (const std::exception& error) {
  return fail(common, kFailure, error.what());
}

}  // namespace
}  // namespace subpix::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on a file's size is then an error like a full disk.
  subpix::cli::Common common;
  const int status = subpix::cli::run(argc, argv, common);
  subpix::cli::raise_caught_signal();
  return status;
}
