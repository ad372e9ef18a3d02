#include "subpix/io/rig_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "io/scan/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

using Json = nlohmann::json;

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {}

  RigFile read(const Json& root) {
    check_object(root, "the rig", {"cameras", "focal_length", "baseline"});
    if (!root.contains("cameras") || !root["cameras"].is_array())
      refuse("the rig has no list called \"cameras\"");
    for (const Json& camera : root["cameras"]) add(camera, fmt::format("camera {}", rig_.cameras.size() + 1));
    if (root.contains("focal_length") || root.contains("baseline")) {
      rig_.focal_length = number(root, "focal_length", "depth");
      rig_.baseline = number(root, "baseline", "depth");
      if (!(*rig_.focal_length > 0 && *rig_.baseline > 0))
        refuse("\"focal_length\" and \"baseline\" must be above 0");
    }
    return rig_;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(path_ + ": " + cause); }

  /// A misspelt key would otherwise change the result in silence.
  void check_object(const Json& value, const std::string& what,
                    std::initializer_list<std::string_view> keys) {
    if (!value.is_object())
      refuse(fmt::format("{} must be an object, with the keys {}", what, fmt::join(keys, ", ")));
    for (const auto& item : value.items()) {
      if (std::ranges::find(keys, item.key()) == keys.end() && item.key() != "name")
        rig_.warnings.push_back(fmt::format("{}: the key {} of {} is ignored; known are {}", path_,
                                            Json(item.key()).dump(), what, fmt::join(keys, ", ")));
    }
  }

  [[nodiscard]] double number(const Json& object, const char* key, const std::string& what) const {
    if (!object.contains(key) || !object[key].is_number())
      refuse(fmt::format("{} needs a number called \"{}\"", what, key));
    return object[key].get<double>();
  }

  void add(const Json& camera, const std::string& name) {
    check_object(camera, name, {"offset", "psf"});
    const std::string what = "the offset of " + name;
    if (!camera.contains("offset")) refuse(name + " has no \"offset\"");
    const Json& offset = camera["offset"];
    check_object(offset, what, {"down", "across"});
    rig_.cameras.push_back({{number(offset, "down", what), number(offset, "across", what)}});
    if (!camera.contains("psf") || camera["psf"].is_null()) return;
    if (!camera["psf"].is_string()) refuse("the \"psf\" of " + name + " must be a file's name");
    rig_.cameras.back().psf = std::filesystem::path(path_).parent_path() / camera["psf"].get<std::string>();
  }

  const std::string& path_;
  RigFile rig_;
};

}  // namespace

RigFile read_rig(const std::string& path) try {
  return Reader(path).read(Json::parse(read_bytes(path), nullptr, true, /*ignore_comments=*/true));
} catch (const Json::exception& error) {
  // The library's message begins with its own number in brackets.
  const std::string_view message = error.what();
  throw InputError(fmt::format("{}: is not JSON in UTF-8: {}", path, message.substr(message.find(' ') + 1)));
}

}  // namespace subpix::io
