// Which of a group's flags were given, so that one that can have no effect is refused.
#pragma once

#include <set>
#include <string>

#include "flags.h"
#include "subpix/error.h"

namespace subpix::cli {

class GivenFlags {
 public:
  /// Adds the flags of `group`, which have only long names, to `flags`.
  void watch(const Flags& group, Flags& flags) {
    for (const Flag& flag : group.all()) {
      flags.add_custom(flag.name, flag.value_name, flag.help, flag.default_text,
                       [this, flag](const Value& value) {
                         flag.read(value);
                         names_.insert(flag.name.substr(2));
                       });
    }
  }

  /// These throw OptionError if the flag, named without its dashes, or any flag was given.
  void refuse(const std::string& name, const std::string& reason) const {
    if (names_.contains(name)) throw OptionError(name, reason);
  }
  void refuse_all(const std::string& reason, const std::string& except = "") const {
    for (const std::string& name : names_) {
      if (name != except) throw OptionError(name, reason);
    }
  }

 private:
  std::set<std::string> names_;
};

}  // namespace subpix::cli
