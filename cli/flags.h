// A command's flags as plain data, so that only parser.cpp has to compile CLI11.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "subpix/error.h"
#include "values.h"

namespace subpix::cli {

/// What a command's flags were given.
struct Given {
  std::string command;
  std::map<std::string, std::string> texts;  ///< Less those that equal the default.
  /// All of them, in order. A switch has no text.
  std::vector<std::pair<std::string, std::optional<std::string>>> words;
  std::map<std::string, std::string> defaults;
  bool in_memory = false;  ///< Whether an input is.
};

/// "--output" for "-o,--output".
[[nodiscard]] std::string long_name(const std::string& name);

struct Flag {
  /// Throws InputError, which says what was expected, and what may have been meant.
  void give(const Value& value) const;

  [[nodiscard]] bool is_switch() const { return value_name.empty() && name.starts_with('-'); }
  [[nodiscard]] bool takes_file() const;
  /// The values that are words, such as "auto".
  [[nodiscard]] std::vector<std::string> words() const;

  std::string name;        ///< "--window", "-o,--output", or "REF" for a positional argument.
  std::string value_name;  ///< Empty for a switch or a positional argument.
  std::string help;
  std::string default_text;                ///< Empty if there is none to show.
  std::string group;                       ///< The heading in the help; empty hides the flag.
  std::function<void(const Value&)> read;  ///< Throws BadValue.
  std::shared_ptr<Given> given;
  bool required = false;
  bool many = false;                   ///< A positional argument that takes the rest, each through `read`.
  std::vector<std::string> choices{};  ///< Words that `value_name` does not list in lower case.
};

/// "a|b|c", for an enumeration that has a to_string.
template <class T>
std::string names_of(const std::vector<T>& choices) {
  std::string names;
  for (const T choice : choices) names.append(names.empty() ? "" : "|").append(to_string(choice));
  return names;
}

template <class T>
T parse_choice(std::string_view text, const std::vector<T>& choices) {
  for (const T choice : choices) {
    if (to_string(choice) == text) return choice;
  }
  throw BadValue("one of " + names_of(choices));
}

/// Binds flags to variables. What a variable holds when it is bound is the default that the help shows.
class Flags {
 public:
  void name_command(const std::string& name) { given_->command = name; }

  /// Sets the heading of the flags that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  void add_custom(std::string name, std::string value_name, std::string help, std::string default_text,
                  std::function<void(const Value&)> read) {
    if (!default_text.empty()) given_->defaults[name] = default_text;
    flags_.push_back({std::move(name), std::move(value_name), std::move(help), std::move(default_text),
                      group_, std::move(read), given_});
  }

  /// Of the last flag, for suggestions and completion.
  void offer(std::vector<std::string> choices) { flags_.back().choices = std::move(choices); }

  template <class T>
  void add(const std::string& name, const std::string& value_name, T& target, const std::string& help) {
    add_custom(name, value_name, help, show(target), [&target](const Value& value) { parse(value, target); });
  }

  void add_switch(std::string name, bool& target, std::string help) {
    add_custom(std::move(name), "", std::move(help), "", [&target](std::string_view) { target = true; });
  }

  template <class T>
  void add_choice(const std::string& name, const std::vector<T>& choices, T& target,
                  const std::string& help) {
    add_custom(name, names_of(choices), help, std::string(to_string(target)),
               [&target, choices](std::string_view text) { target = parse_choice(text, choices); });
  }

  template <class T>
  void add_positional(const std::string& name, T& target, const std::string& help) {
    add(name, "", target, help);
    flags_.back().required = true;
  }

  void add_positionals(const std::string& name, std::vector<io::Input>& target, const std::string& help) {
    add_custom(name, "", help, "", [&target](const Value& value) { parse(value, target.emplace_back()); });
    flags_.back().required = flags_.back().many = true;
  }

  void add_output(io::Output& target, const std::string& help) {
    add("-o,--output", "FILE", target, help);
    flags_.back().required = true;
  }

  [[nodiscard]] const std::vector<Flag>& all() const { return flags_; }
  [[nodiscard]] std::shared_ptr<const Given> given() const { return given_; }

 private:
  std::string group_ = "Outputs";
  std::vector<Flag> flags_;
  std::shared_ptr<Given> given_ = std::make_shared<Given>();
};

}  // namespace subpix::cli
