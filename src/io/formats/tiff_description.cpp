#include "io/formats/tiff_description.h"

#include <cpl_json.h>

#include <algorithm>

#include "io/gdal_support.h"
#include "io/scan/length_units.h"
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

std::optional<PixelSize> imagej_pixel_size(std::string_view description, double pixels_down,
                                           double pixels_across) {
  const auto unit_of = [&](std::string_view key) {
    const std::string_view name =
        imagej_value(description, key).value_or(imagej_value(description, "unit").value_or(""));
    // ImageJ escapes whatever is not ASCII.
    return to_length(1, name == "\\u00B5m" ? "um" : name == "\\u00C5" ? "\u00c5" : name);
  };
  const auto down = unit_of("yunit");
  const auto across = unit_of("unit");
  if (!down || !across || down->in_pixels || across->in_pixels || !(pixels_down > 0 && pixels_across > 0))
    return std::nullopt;
  return PixelSize{down->value / pixels_down, across->value / pixels_across};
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
