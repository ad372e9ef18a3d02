#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include <gdal_priv.h>
#include "io/field/field_format.h"
#include "io/gdal_support.h"
#include "io/raster/completeness.h"
#include "subpix/io/field_file.h"

namespace subpix::io {
namespace {

DerivedBand read_derived(const std::string& path, GDALDataset& dataset, GDALRasterBand& band) {
  return {band.GetDescription(), band.GetUnitType(), std::string(metadata(band, "MEANING")),
          read_band(path, dataset, band.GetDescription())};
}

std::vector<DerivedBand> read_surface(const std::string& path, GDALDataset& dataset) {
  std::vector<DerivedBand> surface;
  for (const char* name : {kSurfaceDownBand, kSurfaceAcrossBand}) {
    GDALRasterBand* band = find_band(dataset, name);
    if (band == nullptr) throw InputError(fmt::format("{}: has no band named '{}'", path, name));
    surface.push_back(read_derived(path, dataset, *band));
  }
  return surface;
}

}  // namespace

FieldFile read_field(const Input& input) {
  const std::string& path = input.name;
  if (input.field) {
    FieldFile file{input.field->header, input.field->field};
    std::ranges::copy_if(input.field->derived, std::back_inserter(file.derived), is_surface);
    return file;
  }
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
  if (has_surface(path, *dataset)) file.derived = read_surface(path, *dataset);
  return file;
}

Field with_surface(FieldFile file) {
  std::vector<Match>& matches = file.field.matches;
  for (const DerivedBand& band : file.derived) {
    if (!is_surface(band)) continue;
    if (band.values.size() != matches.size()) throw InputError("a surface needs a value for each window");
    float Match::*axis = band.name == kSurfaceDownBand ? &Match::down : &Match::across;
    for (std::size_t k = 0; k < matches.size(); ++k) matches[k].*axis += band.values[k];
  }
  return std::move(file.field);
}

std::vector<DerivedBand> read_derived_bands(const std::string& path) {
  const GdalErrors ignored;
  const Dataset dataset = open_complete(path);
  const std::vector<MatchBand> own = match_bands(read_header(path, *dataset));
  std::vector<DerivedBand> derived;
  for (GDALRasterBand* band : dataset->GetBands()) {
    const std::string name = band->GetDescription();
    if (std::ranges::find(own, name, &MatchBand::name) != own.end()) continue;
    derived.push_back(read_derived(path, *dataset, *band));
  }
  return derived;
}

}  // namespace subpix::io
