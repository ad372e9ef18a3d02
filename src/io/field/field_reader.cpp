#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <gdal_priv.h>
#include "io/field/field_format.h"
#include "io/raster/file_layout.h"
#include "subpix/io/field_file.h"

namespace subpix::io {

FieldFile read_field(const Input& input) {
  const std::string& path = input.name;
  if (input.field) return {input.field->header, input.field->field};
  if (input.array) throw InputError(path + ": is an array, where an offset field is needed");
  const GdalErrors ignored;
  const Dataset dataset = open_complete(path);
  FieldFile file;
  file.header = read_header(path, *dataset);
  file.field.grid = file.header.grid;
  std::vector<Match>& matches = file.field.matches;
  matches.resize(file.field.grid.count.area());

  const auto take = [&](const char* band, auto store) {
    const std::vector<float> values = read_band(path, *dataset, band);
    for (std::size_t k = 0; k < values.size(); ++k) store(matches[k], values[k]);
  };
  for (const MeasurementBand& band : kMeasurementBands) {
    take(band.name, [&band](Match& match, float value) { match.*band.value = value; });
  }
  take(kStatusBand, [&path](Match& match, float code) {
    if (code < 0 || code >= kStatusCount || code != std::floor(code)) {
      throw InputError(fmt::format("{}: has the unknown status {}", path, code));
    }
    match.status = static_cast<Status>(static_cast<int>(code));
  });
  if (file.header.filled_band)
    take(kFilledBand, [](Match& match, float value) { match.filled = value != 0; });
  if (file.header.coherent_band)
    take(kCoherentBand, [](Match& match, float value) { match.coherent = value != 0; });
  if (const std::vector<Size>& sizes = file.header.merged_windows; !sizes.empty()) {
    take(kWindowBand, [&](Match& match, float side) {
      if (std::isnan(side)) return;
      const auto size = std::ranges::find(sizes, side, window_side);
      if (size == sizes.end())
        throw InputError(fmt::format("{}: has the unlisted window size {}", path, side));
      match.window = static_cast<std::uint8_t>(size - sizes.begin());
    });
  }
  return file;
}

std::vector<DerivedBand> read_derived_bands(const std::string& path) {
  const GdalErrors ignored;
  const Dataset dataset = open_complete(path);
  const std::vector<MatchBand> own = match_bands(read_header(path, *dataset));
  std::vector<DerivedBand> derived;
  for (GDALRasterBand* band : dataset->GetBands()) {
    const std::string name = band->GetDescription();
    if (std::ranges::find(own, name, &MatchBand::name) != own.end()) continue;
    derived.push_back({name, band->GetUnitType(), std::string(metadata(*band, "MEANING")),
                       read_band(path, *dataset, name.c_str())});
  }
  return derived;
}

}  // namespace subpix::io
