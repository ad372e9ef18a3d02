#include "subpix/workflow/simulate.h"

#include <algorithm>
#include <memory>

#include "commands.h"

namespace subpix::cli {
namespace {

struct Simulations {
  [[nodiscard]] workflow::Summary run(const workflow::Observer& observer) {
    if (std::ranges::count(scan_flags, "--tiles") == 0) {
      if (!scan_flags.empty()) throw InputError(scan_flags.front() + ": is for a scan, which needs --tiles");
      if (pair.secondary.empty()) throw InputError("SEC is required, or --tiles to make a scan");
      return workflow::run(pair, observer);
    }
    if (!pair_flags.empty()) throw InputError(pair_flags.front() + ": is for a pair, not for --tiles");
    if (!pair.secondary.empty())
      throw InputError(pair.secondary.name + ": --tiles takes one name, that of a folder");
    scan.folder = pair.reference.name;
    return workflow::run(scan, observer);
  }

  workflow::SimulatePairRequest pair;
  workflow::SimulateScanRequest scan;
  /// These list the flags that were given and that only one of the two requests has.
  std::vector<std::string> pair_flags;
  std::vector<std::string> scan_flags;
};

/// Makes the option do something more whenever it is set.
void also(Option& option, const std::function<void(const workflow::Value&)>& more) {
  option.assign = [own = option.assign, more](const workflow::Value& value) {
    own(value);
    more(value);
  };
}

void note_use(Option& option, std::vector<std::string>& flags) {
  also(option,
       [&flags, flag = workflow::as_flag(option.name)](const workflow::Value&) { flags.push_back(flag); });
}

}  // namespace

Command with_simulations(Command command) {
  const auto both = std::make_shared<Simulations>();
  workflow::Schema& schema = command.schema = workflow::declare(both->pair);
  workflow::Schema scan = workflow::declare(both->scan);
  for (Option& option : schema) {
    if (const Option* shared = workflow::find_option(scan, option.name)) {
      also(option, shared->assign);
      if (shared->shown_default != option.shown_default)
        option.shown_default += "; a tile " + shared->shown_default;
    } else if (!option.positional) {
      note_use(option, both->pair_flags);
    }
  }
  schema[0].help += ", or with --tiles the folder";
  schema[1].required = false;

  std::erase_if(scan, [&](const Option& option) {
    return option.positional || workflow::find_option(schema, option.name);
  });
  for (Option& option : scan) note_use(option, both->scan_flags);
  // The flags that are common to all commands stay last.
  schema.insert(std::ranges::find(schema, schema.back().group, &Option::group), scan.begin(), scan.end());
  command.run = [both](const workflow::Observer& observer) { return both->run(observer); };
  return command;
}

}  // namespace subpix::cli
