#include "flags.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "suggest.h"

namespace subpix::cli {

std::string long_name(const std::string& name) {
  return name.substr(name.find(',') + 1);
}

std::vector<std::string> Flag::words() const {
  std::vector<std::string> all = choices;
  const std::vector<std::string_view> forms = split(value_name, '|');
  for (std::string_view form : forms) {
    form = form.substr(0, form.find('['));
    if (forms.size() > 1 && std::islower(static_cast<unsigned char>(form.front())) != 0)
      all.emplace_back(form);
  }
  return all;
}

bool Flag::takes_file() const {
  constexpr std::string_view kForms[] = {"FILE", "FOLDER", "RASTER", "FIELD", "PSFS", "MAP", "REF"};
  return !name.starts_with('-') || std::ranges::any_of(split(value_name, '|'), [&](std::string_view form) {
    return std::ranges::count(kForms, form) > 0;
  });
}

void Flag::give(const Value& value) const {
  const std::string text(value.text);
  const auto meant = [&] {
    for (const std::string_view part : split(text, ',')) {
      if (std::string word = nearest(part.substr(0, part.find(':')), words()); !word.empty()) return word;
    }
    return std::string();
  };
  try {
    // A slip in a word would otherwise pass for the name of a file.
    if (std::error_code absent; takes_file() && !meant().empty() && !std::filesystem::exists(text, absent))
      throw BadValue("a file");
    read(value);
  } catch (const BadValue& expected) {
    throw InputError(name + ": '" + text + "' is not " + expected.what() + did_you_mean(meant()));
  }
  given->in_memory = given->in_memory || value.array || value.field;
  given->texts[name] = text;
  if (value.keeper != nullptr || (!default_text.empty() && text == default_text)) given->texts.erase(name);
  if (!many) std::erase_if(given->words, [&](const auto& word) { return word.first == name; });
  given->words.emplace_back(name, is_switch() ? std::nullopt : std::optional(text));
}

}  // namespace subpix::cli
