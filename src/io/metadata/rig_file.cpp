#include "subpix/io/rig_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

using Json = nlohmann::json;

class RigReader {
 public:
  explicit RigReader(const std::string& path) : path_(path) {}

  RigFile read() {
    const Json root = read_object(parse(), "the rig", {"cameras", "focal_length", "baseline"});
    if (!root.contains("cameras") || !root["cameras"].is_array())
      refuse("the rig has no list called \"cameras\"");
    for (const Json& camera : root["cameras"]) add(camera, fmt::format("camera {}", rig_.cameras.size() + 1));
    if (root.contains("focal_length") || root.contains("baseline")) {
      rig_.focal_length = number(root, "focal_length", "depth");
      rig_.baseline = number(root, "baseline", "depth");
      if (*rig_.focal_length <= 0 || *rig_.baseline <= 0)
        refuse("\"focal_length\" and \"baseline\" must be above 0");
    }
    return rig_;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(path_ + ": " + cause); }

  /// The JSON library alone would keep the last of two equal keys in silence.
  [[nodiscard]] Json parse() const {
    std::vector<std::set<std::string>> keys;  // These are the keys of each object that is open.
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
      using Event = Json::parse_event_t;
      if (event == Event::object_start || event == Event::array_start) kNestingLimit.check(depth + 1, path_);
      if (event == Event::object_start) keys.emplace_back();
      if (event == Event::object_end) keys.pop_back();
      if (event == Event::key && !keys.back().insert(lower_case(value.get<std::string>())).second)
        refuse("the key " + value.dump() + " is there twice in one object");
      return true;
    };
    return Json::parse(read_text(path_, kRigSizeLimit), watch, true, /*ignore_comments=*/true);
  }

  /// Returns the object with its keys in lower case. A misspelt one gets a warning, since it may change the
  /// result.
  Json read_object(const Json& value, const std::string& what, std::initializer_list<std::string_view> keys) {
    if (!value.is_object())
      refuse(fmt::format("{} must be an object, with the keys {}", what,
                         fmt::join(keys.begin(), keys.end(), ", ")));
    Json known = Json::object();
    for (const auto& item : value.items()) {
      if (const std::string key = lower_case(item.key()); std::ranges::find(keys, key) != keys.end()) {
        known[key] = item.value();
      } else if (key != "name") {
        rig_.warnings.push_back(fmt::format("{}: the key {} of {} is ignored; known are {}", path_,
                                            Json(item.key()).dump(), what,
                                            fmt::join(keys.begin(), keys.end(), ", ")));
      }
    }
    return known;
  }

  [[nodiscard]] double number(const Json& object, const char* key, const std::string& what) const {
    if (!object.contains(key) || !object[key].is_number())
      refuse(fmt::format("{} needs a number called \"{}\"", what, key));
    return object[key].get<double>();
  }

  void add(const Json& given, const std::string& name) {
    const Json camera = read_object(given, name, {"offset", "psf"});
    const std::string what = "the offset of " + name;
    if (!camera.contains("offset")) refuse(name + " has no \"offset\"");
    const Json offset = read_object(camera["offset"], what, {"down", "across"});
    rig_.cameras.push_back({{number(offset, "down", what), number(offset, "across", what)}});
    if (!camera.contains("psf") || camera["psf"].is_null()) return;
    if (!camera["psf"].is_string() || camera["psf"].get<std::string>().find('\0') != std::string::npos)
      refuse("the \"psf\" of " + name + " must be a file's name");
    rig_.cameras.back().psf = std::filesystem::path(path_).parent_path() / camera["psf"].get<std::string>();
  }

  const std::string& path_;
  RigFile rig_;
};

}  // namespace

RigFile read_rig(const std::string& path) try {
  return RigReader(path).read();
} catch (const Json::exception& error) {
  // The library's message begins with its own number in brackets.
  const std::string_view message = error.what();
  throw InputError(fmt::format("{}: is not JSON in UTF-8: {}", path, message.substr(message.find(' ') + 1)));
}

}  // namespace subpix::io
