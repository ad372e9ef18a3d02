#include "provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "command.h"

namespace subpix::cli {
namespace {

namespace fs = std::filesystem;

std::string quoted(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("+,-./:=@_%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string text = "'";
  for (const char letter : word) letter == '\'' ? text += "'\\''" : text += letter;
  return text + "'";
}

/// The setting for a flag, or for the `count`th value of a positional argument, from 1.
std::string setting_name(const std::string& flag, Index count) {
  if (flag == "REF") return "reference";
  if (flag == "SEC") return "secondary";
  if (flag == "IMAGE") return count > 1 ? "image-" + show(count) : "image";
  return long_name(flag).substr(2);
}

}  // namespace

std::string command_line(const Given& given) {
  std::string arguments;
  std::string flags;
  for (const auto& [flag, text] : given.words) {
    if (!flag.starts_with('-')) {
      arguments += ' ' + quoted(text.value_or("").starts_with('-') ? "./" + *text : text.value_or(""));
    } else if (flag.find(',') != std::string::npos && !text.value_or("").starts_with('-')) {
      flags += fmt::format(" {} {}", flag.substr(0, flag.find(',')), quoted(text.value_or("")));
    } else {
      flags += ' ' + long_name(flag);
      if (text) flags += (text->starts_with('-') ? '=' : ' ') + quoted(*text);
    }
  }
  return fmt::format("subpix {}{}{}", given.command, arguments, flags);
}

report::Facts all_options(const Given& given) {
  std::map<std::string, std::string> values;
  for (const auto& [flag, text] : given.defaults) values[long_name(flag)] = text + " (default)";
  for (const auto& [flag, text] : given.words) {
    if (flag.starts_with('-')) values[long_name(flag)] = text.value_or("on");
  }
  return {values.begin(), values.end()};
}

bool is_incidental(const std::string& flag) {
  constexpr std::string_view kFlags[] = {"--output", "--resume", "--overwrite", "--threads", "--memory",
                                         "--json",   "--quiet",  "--report",    "--preview"};
  return std::ranges::count(kFlags, long_name(flag)) > 0;
}

Settings settings_of(const Given& given) {
  Settings settings{{"job", given.command}, {"software", fmt::format("subpix {}", version())}};
  std::map<std::string, Index> uses;
  for (const auto& [flag, text] : given.words) {
    const Index count = ++uses[flag];
    if (!is_incidental(flag) && flag != "--device" && given.texts.contains(flag))
      settings.emplace_back(setting_name(flag, count), text.value_or("true"));
  }
  return settings;
}

std::string Recorded::value(const std::string& name) const {
  const auto found = std::ranges::find(settings_, name, &Settings::value_type::first);
  return found == settings_.end() ? "" : found->second;
}

std::string Recorded::file(const std::string& name) const {
  const fs::path given = value(name);
  if (given.empty()) return "";
  const fs::path folder = fs::path(result_).parent_path();
  for (const fs::path& path : {folder / given, given, folder / given.filename()}) {
    if (std::error_code absent; fs::exists(path, absent)) return path;
  }
  return "";
}

std::vector<std::string> Recorded::files() const {
  std::vector<std::string> all{result_};
  for (const auto& [name, text] : settings_) all.insert(all.end(), {text, file(name)});
  return all;
}

ImageFlags Recorded::image_flags(const std::string& name) const try {
  ImageFlags image;
  Flags flags;
  // --like has only its own. For the others, the image's own come last and win.
  if (name != "like") image.declare(flags, "--");
  image.declare(flags, fmt::format("--{}-", name));
  for (const Flag& flag : flags.all()) {
    if (const std::string text = value(flag.name.substr(2)); !text.empty()) flag.give({text});
  }
  return image;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: has a damaged setting: {}", result_, error.what()));
}

Given Recorded::given(const std::string& job) const {
  const auto commands = all_commands();
  const auto found =
      std::ranges::find(commands, job, [](const auto& command) { return command->about().name; });
  if (found == commands.end()) throw InputError(fmt::format("{}: names the unknown job {}", result_, job));
  Flags flags;
  (*found)->declare(flags);
  Given given = *flags.given();
  given.command = job;
  fs::path output = result_;
  // Each of those files has its window's size added to the name given.
  if (const std::string stem = output.stem(); value("unmerged") == "true")
    output.replace_filename(stem.substr(0, stem.rfind('-')) + output.extension().string());
  for (const Flag& flag : flags.all()) {
    for (Index count = 1; count == 1 || flag.many; ++count) {
      const std::string name = setting_name(flag.name, count);
      std::string text = name == "output" ? output.string() : value(name);
      // A field keeps the names of these files apart from the numbers.
      if (const std::string other = value(name == "prior" ? "prior-field" : name + "-raster"); !other.empty())
        text = other;
      if (text.empty() || text == flag.default_text || (flag.is_switch() && text != "true")) break;
      given.words.emplace_back(flag.name, flag.is_switch() ? std::nullopt : std::optional(text));
    }
  }
  return given;
}

}  // namespace subpix::cli
