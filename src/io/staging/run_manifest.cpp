#include "io/staging/run_manifest.h"

#include <cpl_vsi.h>
#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "io/gdal_support.h"
#include "io/staging/journal_file.h"
#include "io/staging/output_names.h"
#include "subpix/execution.h"

namespace subpix::io {
namespace {

using Json = nlohmann::json;
using Items = std::map<std::string, std::string>;

constexpr int kFormatVersion = 3;

std::string state_of(const std::string& file) {
  const GdalErrors ignored;
  VSIStatBufL status{};
  if (VSIStatL(file.c_str(), &status) != 0) return "absent";
  if (VSI_ISDIR(status.st_mode)) {  // An input may be a folder, as a Zarr is.
    CPLStringList names(VSIReadDir(file.c_str()));
    names.Sort();
    std::uint32_t sum = 0;
    for (int k = 0; k < names.size(); ++k) {
      const std::string name = names[k];
      if (name == "." || name == ".." || name.ends_with(kWorkFolderSuffix)) continue;
      const std::string entry = name + state_of(fmt::format("{}/{}", file, name));
      sum = checksum(std::as_bytes(std::span(entry)), sum);
    }
    return fmt::format("a folder whose listing sums to {:08x}", sum);
  }
  return fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/// Names need not be UTF-8, but JSON must be.
std::string dumped(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace);
}

/// Returns the first name that only one has, or whose values differ.
std::optional<std::string> first_difference(const Items& own, const Items& earlier) {
  const Json changes = Json::diff(Json(earlier), Json::parse(dumped(own)));
  if (changes.empty()) return std::nullopt;
  return Json::json_pointer(changes.front()["path"].get<std::string>()).back();
}

}  // namespace

RunManifest::RunManifest(const RunDescription& run, unsigned run_token)
    : options(run.options), token(run_token) {
  for (const std::string& file : run.inputs) inputs[file] = state_of(file);
}

RunManifest RunManifest::read(const std::string& path, const std::string& output) try {
  const Json json = Json::parse(std::ifstream(path));
  // Journals hold the library's own structs, and another version may compute other results.
  if (const std::string writer = json.at("subpix");
      writer != version() || json.at("format") != kFormatVersion) {
    throw InputError(
        fmt::format("{}: cannot be resumed by subpix {}: it was begun by version {}, in format {}", output,
                    version(), writer, json["format"].dump()));
  }
  RunManifest manifest({}, json.at("token"));
  json.at("options").get_to(manifest.options);
  json.at("inputs").get_to(manifest.inputs);
  return manifest;
} catch (const Json::exception&) {
  throw InputError(fmt::format("{}: cannot be resumed: {} is damaged or unreadable", output, path));
}

void RunManifest::write(const std::string& path, const std::string& output) const {
  const std::string text = dumped({{"format", kFormatVersion},
                                   {"subpix", version()},
                                   {"token", token},
                                   {"options", options},
                                   {"inputs", inputs}});
  write_file(path, output, text);
}

std::string RunManifest::change_since(const RunManifest& earlier) const {
  if (const auto name = first_difference(options, earlier.options)) {
    const auto value = [&](const Items& items) {
      const auto found = items.find(*name);
      return found == items.end() ? "not given" : found->second.empty() ? "given" : found->second;
    };
    return fmt::format("{} was {}, and is now {}", *name, value(earlier.options), value(options));
  }
  const auto file = first_difference(inputs, earlier.inputs);
  return file ? *file + " has changed" : "";
}

std::vector<std::string> RunManifest::changed_inputs() const {
  std::vector<std::string> changed;
  for (const auto& [file, state] : inputs) {
    if (state_of(file) != state) changed.push_back(file);
  }
  return changed;
}

}  // namespace subpix::io
