#include "io/formats/tiff_description.h"

#include <cpl_json.h>

#include <algorithm>

#include "io/gdal_support.h"
#include "io/text_file.h"

namespace subpix::io {

std::optional<std::string_view> imagej_value(std::string_view description, std::string_view key) {
  std::optional<std::string_view> value;
  for (const std::string_view line : split_trimmed(description, '\n')) {
    if (const auto pieces = split_trimmed(line, '='); pieces.front() == key) value = pieces.back();
  }
  return value;
}

Index imagej_count(std::string_view description, std::string_view key, const std::string& path) {
  return std::max(1, require_whole(imagej_value(description, key).value_or("1"), path, key));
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
