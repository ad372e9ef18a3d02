#include "io/formats/sentinel1.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <vector>

#include <cpl_string.h>
#include <cpl_vsi.h>
#include "io/formats/sentinel1_annotation.h"
#include "io/gdal_support.h"
#include "io/paths.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

std::vector<std::string> names_in(const std::string& folder) {
  const CPLStringList listed(VSIReadDir(folder.c_str()));
  std::vector<std::string> names(listed.List(), listed.List() + listed.size());
  std::ranges::sort(names);
  return names;
}

/// Returns the SAFE folder that a name stands for, if it may stand for one.
std::optional<std::string> safe_folder(std::string name) {
  while (name.ends_with('/')) name.pop_back();
  const std::filesystem::path path(name);
  const std::string last = lower_case(path.filename().string());
  if (last == "manifest.safe") return path.has_parent_path() ? path.parent_path().string() : ".";
  if (last.ends_with(".safe")) return name;
  if (!last.ends_with(".zip") || !is_local_file(name)) return std::nullopt;
  for (const std::string& inner : names_in("/vsizip/" + name)) {
    if (lower_case(inner).ends_with(".safe")) return fmt::format("/vsizip/{}/{}", name, inner);
  }
  return std::nullopt;
}

struct Measurement {
  std::string file;
  std::string swath;
  std::string polarisation;
};

/// Their names begin as in "s1a-iw1-slc-vv-".
std::vector<Measurement> slc_measurements(const std::string& folder) {
  const auto upper = [](std::string_view word) -> std::string {
    return CPLString(std::string(word)).toupper();
  };
  std::vector<Measurement> all;
  for (const std::string& file : names_in(folder + "/measurement")) {
    const std::vector<std::string_view> words = split_trimmed(file, '-');
    if (words.size() > 4 && upper(words[2]) == "SLC" && lower_case(file).ends_with(".tiff"))
      all.push_back({fmt::format("{}/measurement/{}", folder, file), upper(words[1]), upper(words[3])});
  }
  return all;
}

std::string read_annotation(const std::string& path, const VSIStatBufL& status) {
  kAnnotationSizeLimit.check(status.st_size, path);
  const GdalErrors ignored;
  GByte* bytes = nullptr;
  vsi_l_offset size = 0;
  if (VSIIngestFile(nullptr, path.c_str(), &bytes, &size, kAnnotationSizeLimit.most) == 0)
    throw InputError(path + ": cannot be read");
  const std::unique_ptr<GByte, void (*)(void*)> owner(bytes, VSIFree);
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

std::optional<std::string> find_sentinel1(const std::string& name, const OpenOptions& options) {
  const GdalErrors ignored;
  const std::optional<std::string> folder = safe_folder(name);
  const std::vector<Measurement> all = folder ? slc_measurements(*folder) : std::vector<Measurement>{};
  if (all.empty()) return std::nullopt;
  const auto fits = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || EQUAL(wanted.c_str(), value.c_str());
  };
  std::vector<Measurement> chosen = all;
  std::erase_if(chosen, [&](const Measurement& own) {
    return !fits(options.swath, own.swath) || !fits(options.polarisation, own.polarisation);
  });
  if (chosen.size() == 1) return chosen.front().file;
  std::vector<std::string> ways;
  for (const Measurement& own : chosen.empty() ? all : chosen) {
    const auto twins = std::ranges::count_if(all, [&](const Measurement& other) {
      return other.swath == own.swath && other.polarisation == own.polarisation;
    });
    ways.push_back(twins > 1 ? own.file
                             : fmt::format("`swath={}` `polarisation={}`", own.swath, own.polarisation));
  }
  throw InputError(
      fmt::format("{}: {}; choose one of {}", name,
                  chosen.empty() ? "has no image of that swath and polarisation" : "holds several images",
                  fmt::join(ways, ", ")));
}

void add_sentinel1_bursts(const std::string& name, Frame& frame) {
  const std::filesystem::path path =
      is_local_file(name) ? std::filesystem::absolute(name).lexically_normal() : std::filesystem::path(name);
  if (path.parent_path().filename() != "measurement") return;
  const std::string annotation =
      path.parent_path().parent_path() / "annotation" / path.filename().replace_extension(".xml");
  VSIStatBufL status;
  if (VSIStatL(annotation.c_str(), &status) != 0) return;
  frame.swath = parse_sentinel1_annotation(read_annotation(annotation, status), annotation, frame.size);
  if (is_local_file(annotation)) frame.files.push_back(annotation);
}

}  // namespace subpix::io
