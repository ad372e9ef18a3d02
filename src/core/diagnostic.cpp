#include <array>

#include "subpix/error.h"

namespace subpix {

std::string Diagnostic::spelt(const Spelling& spelling) const {
  constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz0123456789-";
  std::string text;
  std::string_view rest = message;
  for (std::size_t open = rest.find('`'); open != std::string_view::npos; open = rest.find('`')) {
    text += rest.substr(0, open);
    rest.remove_prefix(open + 1);
    const std::size_t close = rest.find('`');
    const std::string_view mention = rest.substr(0, close);
    const std::string_view name = mention.substr(0, mention.find('='));
    // A backtick may also be part of a file's name.
    if (close == std::string_view::npos || name.empty() ||
        name.find_first_not_of(kNameLetters) != std::string_view::npos) {
      text += '`';
      continue;
    }
    text += spelling(name, mention.substr(std::min(name.size() + 1, mention.size())));
    rest.remove_prefix(close + 1);
  }
  return text.append(rest);
}

std::vector<std::string> Diagnostic::options() const {
  std::vector<std::string> names;
  static_cast<void>(spelt([&](std::string_view name, std::string_view) { return names.emplace_back(name); }));
  return names;
}

std::string_view to_string(Diagnostic::Code code) {
  static constexpr std::array kNames = {"failure",   "bad_input",  "bad_option", "too_little_memory",
                                        "cancelled", "assumption", "left_out",   "doubtful_result"};
  return kNames.at(static_cast<std::size_t>(code));
}

Diagnostic OptionError::diagnostic() const {
  std::string message = what();
  message.insert(message.find(':'), 1, '`').insert(0, 1, '`');
  return {Diagnostic::Code::bad_option, message};
}

}  // namespace subpix
