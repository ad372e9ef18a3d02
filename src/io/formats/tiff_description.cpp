#include "io/formats/tiff_description.h"

#include <cpl_json.h>

#include <algorithm>
#include <utility>

#include "io/gdal_support.h"
#include "io/text_file.h"

namespace subpix::io {

ImageJDescription::ImageJDescription(std::string_view text, std::string path) : path_(std::move(path)) {
  for (const std::string_view line : split_trimmed(text, '\n')) {
    const auto pieces = split_trimmed(line, '=');
    values_[pieces.front()] = pieces.back();
  }
}

std::string_view ImageJDescription::value(std::string_view key) const {
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : "";
}

Index ImageJDescription::count(std::string_view key) const {
  return values_.contains(key) ? std::max(1, require_whole(value(key), path_, key)) : 1;
}

double described_planes(const std::string& description, double plane_samples) {
  if (is_imagej(description)) {
    const CPLStringList lines(CSLTokenizeString2(description.c_str(), "\r\n", 0));
    return CPLAtof(lines.FetchNameValueDef("images", "1"));
  }
  if (!description.starts_with('{') || description.find("truncated") == std::string::npos) return 1;
  const GdalErrors ignored;
  CPLJSONDocument json;
  if (!json.LoadMemory(description) || !json.GetRoot().GetBool("truncated")) return 1;
  double samples = 1;
  for (const CPLJSONObject& length : json.GetRoot().GetArray("shape")) samples *= length.ToDouble();
  return samples / plane_samples;
}

}  // namespace subpix::io
