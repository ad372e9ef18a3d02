#include "workflow/run/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

namespace fs = std::filesystem;

std::string shell_quoted(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("+,-./:=@_%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string text = "'";
  for (const char letter : word) letter == '\'' ? text += "'\\''" : text += letter;
  return text + "'";
}

/// Returns the name of the setting that holds an option's value of this index, such as "image" or "image-2".
std::string setting_name(const Option& option, std::size_t index) {
  return index == 0 ? option.name : fmt::format("{}-{}", option.name, index + 1);
}

/// Returns the values that an option was given, as text. There are none if it was left at its default.
using GivenTexts = std::function<std::vector<std::string>(const Option&)>;

Recipe recipe_from(const std::string& job, const Schema& schema, const GivenTexts& given) {
  std::string arguments;
  std::string flags;
  std::map<std::string, std::string> values;
  for (const Option& option : schema) {
    const std::string flag = as_flag(option.name);
    if (!option.shown_default.empty()) values[flag] = respelt(option.shown_default, as_flag) + " (default)";
    for (const std::string& text : given(option)) {
      // A value that begins with a dash must not pass for a flag.
      const bool dashed = text.starts_with('-');
      if (option.positional) {
        arguments += ' ' + shell_quoted(dashed ? "./" + text : text);
        continue;
      }
      const bool on_off = option.takes(Option::Type::on_off);
      flags += ' ' + (option.letter != 0 && !dashed ? std::string{'-', option.letter} : flag);
      if (!on_off) flags += (dashed ? '=' : ' ') + shell_quoted(text);
      values[flag] = on_off ? "on" : text;
    }
  }
  return {fmt::format("subpix {}{}{}", job, arguments, flags), {values.begin(), values.end()}};
}

}  // namespace

Settings settings_of(const Run& run) {
  Settings settings{{"job", run.job()}, {"software", fmt::format("subpix {}", version())}};
  std::map<const Option*, std::size_t> uses;
  for (const auto& [option, value] : run.given()) {
    if (option->effect == Option::Effect::result)
      settings.emplace_back(setting_name(*option, uses[option]++), to_string(value));
  }
  return settings;
}

void record_once(const Option& option, Settings& settings) {
  const std::string text = to_string(option.value());
  if (!text.empty() && std::ranges::count(settings, option.name, &Settings::value_type::first) == 0)
    settings.emplace_back(option.name, text);
}

Recipe recipe_of(const Run& run) {
  return recipe_from(run.job(), run.schema(), [&](const Option& wanted) {
    std::vector<std::string> texts;
    for (const auto& [option, value] : run.given()) {
      if (option == &wanted) texts.push_back(to_string(value));
    }
    return texts;
  });
}

std::string RecordedSettings::value(const std::string& name) const {
  const auto found = std::ranges::find(settings_, name, &Settings::value_type::first);
  return found == settings_.end() ? "" : found->second;
}

std::string RecordedSettings::file(const std::string& name) const {
  const fs::path given = value(name);
  if (given.empty()) return "";
  const fs::path folder = fs::path(result_).parent_path();
  for (const fs::path& path : {folder / given, given, folder / given.filename()}) {
    if (std::error_code absent; fs::exists(path, absent)) return path;
  }
  return "";
}

std::vector<std::string> RecordedSettings::files() const {
  std::vector<std::string> all{result_};
  for (const auto& [name, text] : settings_) all.insert(all.end(), {text, file(name)});
  return all;
}

ImageOptions RecordedSettings::image_options(const std::string& name) const try {
  ImageOptions image;
  SchemaBuilder builder;
  // The image named by `like` has only options of its own. For any other, its own come last and so prevail.
  if (name != "like") add_image(builder, image);
  add_image(builder, image, name + "-");
  for (const Option& option : builder.finish()) {
    if (const std::string text = value(option.name); !text.empty()) option.set({text});
  }
  return image;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: has a damaged setting: {}", result_, error.diagnostic().message));
}

Recipe RecordedSettings::recipe(const std::string& job) const {
  const Schema* schema = schema_of_job(job);
  if (schema == nullptr) throw InputError(fmt::format("{}: names the unknown job {}", result_, job));
  fs::path output = result_;
  // Each unmerged file has its window's size added to the name that was given.
  if (const std::string stem = output.stem(); value("unmerged") == "true")
    output.replace_filename(stem.substr(0, stem.rfind('-')) + output.extension().string());
  return recipe_from(job, *schema, [&](const Option& option) {
    std::vector<std::string> texts;
    while (texts.empty() || option.repeats) {
      const std::string name = setting_name(option, texts.size());
      std::string text = name == "output" ? output.string() : value(name);
      // A field records the names of these files apart from the numbers.
      if (const std::string other = value(name == "prior" ? "prior-field" : name + "-raster"); !other.empty())
        text = other;
      if (text.empty() || text == to_string(option.default_value)) break;
      texts.push_back(text);
    }
    return texts;
  });
}

}  // namespace subpix::workflow
