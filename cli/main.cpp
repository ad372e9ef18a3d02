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

int fail(int status, std::string_view message) {
  complain("error", message);
  return status;
}

int run(int argc, const char* const* argv) try {
  const auto commands = all_commands();
  Common common;
  if (Command* command = parse_command_line(argc, argv, commands, common)) command->run(common).print(common);
  return 0;
} catch (const OptionError& error) {
  return fail(kBadInput, std::string("--") + error.what());
} catch (const InputError& error) {
  return fail(kBadInput, error.what());
} catch (const Cancelled&) {
  return fail(kFailure, "cancelled; nothing was written");
} catch (const std::bad_alloc&) {
  return fail(kFailure, "out of memory; --memory sets a limit to aim for");
} catch (const std::exception& error) {
  return fail(kFailure, error.what());
}

}  // namespace
}  // namespace subpix::cli

int main(int argc, char** argv) {
  const int status = subpix::cli::run(argc, argv);
  subpix::cli::raise_caught_signal();
  return status;
}
