#include "io/field/field_format.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include <gdal_priv.h>
#include "core/resources.h"
#include "io/metadata/georeference.h"
#include "io/metadata/metadata.h"
#include "io/refusals.h"
#include "io/text_file.h"
#include "subpix/execution.h"

namespace subpix::io {
namespace {

/// A reader of version 1 would misplace a field that has a surface. Other fields keep that version, so that
/// it still opens them.
constexpr int kPlainVersion = 1;
constexpr int kFormatVersion = 2;
/// These are the items that write_header() and GDAL set. Any other item is a setting or a note.
constexpr std::array<std::string_view, 13> kOwnItems = {
    "AREA_OR_POINT",  "COUNT",        "FIRST_CENTRE",   "FORMAT_VERSION",
    "MERGED_WINDOWS", "ORIGIN_SHIFT", "REFERENCE_SIZE", "SECONDARY_SIZE",
    "SIGN",           "STABLE_SHIFT", "STEP",           "TIFFTAG_SOFTWARE",
    "WINDOW"};

/// Where QGIS puts an image that has no georeferencing: x is the column and y is minus the row.
constexpr std::array<double, 6> kPixelTransform = {0, 1, 0, 0, 0, -1};

/// Returns the outer corner of the first cell, in reference pixels from the reference's outer corner.
Point first_corner(const Grid& grid) {
  const Point centre = grid.centre(0, 0);
  return {centre.row + 0.5 - grid.step.rows / 2.0, centre.col + 0.5 - grid.step.cols / 2.0};
}

Georeference regrid_to_cells(const Georeference& reference, const Grid& grid) {
  return regrid(reference, first_corner(grid),
                {static_cast<double>(grid.step.rows), static_cast<double>(grid.step.cols)});
}

Georeference cell_georeference(Georeference reference, const Grid& grid) {
  if (!reference.transform && reference.control_points.empty())
    reference = {kPixelTransform, {}, {}, reference.rpc};
  return regrid_to_cells(reference, grid);
}

Georeference reference_georeference(Georeference cells, const Grid& grid) {
  if (cells.projection.empty() && cells.transform == cell_georeference({}, grid).transform)
    cells.transform.reset();
  const Point corner = first_corner(grid);
  return regrid(cells, {-corner.row / grid.step.rows, -corner.col / grid.step.cols},
                {1.0 / grid.step.rows, 1.0 / grid.step.cols});
}

std::string status_legend() {
  std::string legend;
  for (int code = 0; code < kStatusCount; ++code) {
    legend += fmt::format("{}{} {}", code == 0 ? "" : ", ", code, to_string(static_cast<Status>(code)));
  }
  return legend;
}

template <class Band>
void describe_band(GDALRasterBand& band, const Band& label) {
  band.SetDescription(label.name.c_str());
  band.SetUnitType(label.unit.c_str());
  band.SetMetadataItem("MEANING", label.meaning.c_str());
  band.SetNoDataValue(Match::kNone);
}

/// Reads the numbers in a field's metadata, whatever the locale.
class HeaderItems {
 public:
  HeaderItems(const std::string& path, GDALDataset& dataset) : path_(path), dataset_(dataset) {}

  [[nodiscard]] int integer(const char* key) const { return number<int>(key, metadata(dataset_, key)); }

  template <class Pair, class Number>
  [[nodiscard]] Pair pair(const char* key) const {
    return pair<Pair, Number>(key, metadata(dataset_, key));
  }

  [[nodiscard]] Size size(const char* key) const { return size(key, metadata(dataset_, key)); }

  /// Reads sizes with spaces between them: from 2 to as many as Match::window counts.
  [[nodiscard]] std::vector<Size> sizes(const char* key) const {
    const CPLStringList items(CSLTokenizeString2(std::string(metadata(dataset_, key)).c_str(), " ", 0));
    if (items.size() < 2 || items.size() > std::numeric_limits<decltype(Match::window)>::max() + 1)
      refuse(key);
    std::vector<Size> sizes(items.size());
    for (int k = 0; k < items.size(); ++k) sizes[k] = size(key, items[k]);
    return sizes;
  }

 private:
  template <class Pair, class Number>
  [[nodiscard]] Pair pair(const char* key, std::string_view text) const {
    const std::size_t comma = text.find(',');
    if (comma == std::string_view::npos) refuse(key);
    return {number<Number>(key, text.substr(0, comma)), number<Number>(key, text.substr(comma + 1))};
  }

  [[nodiscard]] Size size(const char* key, std::string_view text) const {
    const auto size = pair<Size, Index>(key, text);
    if (size.rows <= 0 || size.cols <= 0) refuse(key);
    return size;
  }

  template <class Number>
  [[nodiscard]] Number number(const char* key, std::string_view text) const {
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) refuse(key);
    // No size, place or shift exceeds an image's side, so sums and products of them cannot overflow.
    if (!(value >= -kMaxImageSide && value <= kMaxImageSide)) refuse(key);
    return value;
  }

  [[noreturn]] void refuse(const char* key) const {
    throw InputError(
        fmt::format("{}: not a valid offset field: {} is '{}'", path_, key, metadata(dataset_, key)));
  }

  const std::string& path_;
  GDALDataset& dataset_;
};

}  // namespace

float window_side(Size window) {
  return static_cast<float>(std::sqrt(static_cast<double>(window.rows) * static_cast<double>(window.cols)));
}

std::vector<MatchBand> match_bands(const FieldHeader& header) {
  std::vector<MatchBand> bands;
  const auto add = [&](const char* name, const char* unit, const std::string& meaning, const auto& value) {
    bands.push_back({name, unit, meaning, [value](std::span<const Match> matches, float* out) {
                       for (const Match& match : matches)
                         *out++ = static_cast<float>(std::invoke(value, match));
                     }});
  };
  for (const MeasurementBand& band : kMeasurementBands) add(band.name, band.unit, band.meaning, band.value);
  add(kStatusBand, "", status_legend(), &Match::status);
  if (header.filled_band)
    add(kFilledBand, "", "1 where the offset comes from the neighbours, else 0", &Match::filled);
  if (header.coherent_band)
    add(kCoherentBand, "", "1 where complex correlation gave the offset, else 0", &Match::coherent);
  if (header.merged_windows.size() > 1) {
    add(kWindowBand, "pixel", "side of the window that measured the offset; the root of its area if oblong",
        [sizes = header.merged_windows](const Match& match) {
          if (match.status != Status::measured) return Match::kNone;
          if (match.window >= sizes.size())
            throw InputError("a match names a window size that the header lacks");
          return window_side(sizes[match.window]);
        });
  }
  return bands;
}

std::vector<DerivedBand> all_bands(const FieldFile& file) {
  std::vector<DerivedBand> bands;
  for (const MatchBand& band : match_bands(file.header)) {
    bands.push_back({band.name, band.unit, band.meaning, std::vector<float>(file.field.matches.size())});
    band.extract(file.field.matches, bands.back().values.data());
  }
  bands.insert(bands.end(), file.derived.begin(), file.derived.end());
  return bands;
}

Georeference place_of_cells(const FieldHeader& header) {
  return regrid_to_cells(header.georeference, header.grid);
}

void write_header(GDALDataset& dataset, const FieldHeader& header, std::span<const DerivedBand> derived) {
  const Grid& grid = header.grid;
  const auto set = [&](const std::string& key, const std::string& value) {
    dataset.SetMetadataItem(key.c_str(), value.c_str());
  };
  const auto set_pair = [&](const char* key, auto pair) {
    const auto [first, second] = pair;
    set(key, fmt::format("{},{}", first, second));
  };
  const bool surface = std::ranges::any_of(derived, is_surface);
  set("FORMAT_VERSION", std::to_string(surface ? kFormatVersion : kPlainVersion));
  set("TIFFTAG_SOFTWARE", fmt::format("subpix {}", version()));
  set("SIGN", fmt::format("reference pixel (row, col) lies at (row + down, col + across){} + ORIGIN_SHIFT in "
                          "the secondary",
                          surface ? " + (surface_down, surface_across)" : ""));
  set_pair("FIRST_CENTRE", grid.centre(0, 0));
  set_pair("STEP", grid.step);
  set_pair("WINDOW", grid.window);
  set_pair("COUNT", grid.count);
  set_pair("REFERENCE_SIZE", header.reference_size);
  if (header.secondary_size != Size{}) set_pair("SECONDARY_SIZE", header.secondary_size);
  set_pair("ORIGIN_SHIFT", header.origin_shift);
  if (header.stable_shift != Offset{}) set_pair("STABLE_SHIFT", header.stable_shift);
  if (header.merged_windows.size() > 1) {
    std::vector<std::string> sizes;
    sizes.reserve(header.merged_windows.size());
    for (const Size size : header.merged_windows) sizes.push_back(fmt::format("{},{}", size.rows, size.cols));
    set("MERGED_WINDOWS", fmt::format("{}", fmt::join(sizes, " ")));
  }
  for (const auto& [name, value] : header.notes) set(name, valid_utf8(value));
  for (const auto& [name, value] : header.settings)
    set(std::string(kSettingPrefix) + name, valid_utf8(value));

  int number = 0;
  for (const MatchBand& band : match_bands(header)) describe_band(*dataset.GetRasterBand(++number), band);
  for (const DerivedBand& band : derived) describe_band(*dataset.GetRasterBand(++number), band);
  write_georeference(dataset, cell_georeference(header.georeference, grid));
}

GDALRasterBand* find_band(GDALDataset& dataset, std::string_view name) {
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (band->GetDescription() == name) return band;
  }
  return nullptr;
}

bool is_field(GDALDataset& dataset) {
  return !metadata(dataset, "FIRST_CENTRE").empty();
}

bool is_surface(const DerivedBand& band) {
  return band.name == kSurfaceDownBand || band.name == kSurfaceAcrossBand;
}

bool has_surface(const std::string& path, GDALDataset& dataset) {
  return HeaderItems(path, dataset).integer("FORMAT_VERSION") > kPlainVersion;
}

FieldHeader read_header(const std::string& path, GDALDataset& dataset) {
  if (!is_field(dataset)) throw InputError(path + ": not an offset field: it has no FIRST_CENTRE");
  const HeaderItems items(path, dataset);
  if (const int found = items.integer("FORMAT_VERSION"); found > kFormatVersion)
    refuse_version(path, "the field format", std::to_string(found), std::to_string(kFormatVersion));

  FieldHeader header;
  Grid& grid = header.grid;
  grid.count = items.size("COUNT");
  // GIS tools copy the metadata unchanged, so the centres would be silently wrong.
  if (grid.count != size_of(dataset)) {
    throw InputError(path + ": was cropped or resampled, so its window centres are no longer known");
  }
  grid.step = items.size("STEP");
  grid.window = items.size("WINDOW");
  const auto centre = items.pair<Point, double>("FIRST_CENTRE");
  grid.start = {std::llround(centre.row - (grid.window.rows - 1) / 2.0),
                std::llround(centre.col - (grid.window.cols - 1) / 2.0)};
  header.reference_size = items.size("REFERENCE_SIZE");
  if (!metadata(dataset, "SECONDARY_SIZE").empty()) header.secondary_size = items.size("SECONDARY_SIZE");
  header.origin_shift = items.pair<Offset, double>("ORIGIN_SHIFT");
  header.georeference = reference_georeference(read_georeference(dataset), grid);
  header.filled_band = find_band(dataset, kFilledBand) != nullptr;
  header.coherent_band = find_band(dataset, kCoherentBand) != nullptr;
  if (find_band(dataset, kWindowBand) != nullptr) header.merged_windows = items.sizes("MERGED_WINDOWS");
  if (!metadata(dataset, "STABLE_SHIFT").empty())
    header.stable_shift = items.pair<Offset, double>("STABLE_SHIFT");
  for (const MetadataItem& item : read_domain(dataset, "")) {
    if (item.name.starts_with(kSettingPrefix)) {
      header.settings.emplace_back(item.name.substr(kSettingPrefix.size()), item.value);
    } else if (std::ranges::count(kOwnItems, item.name) == 0) {
      header.notes.emplace_back(item.name, item.value);
    }
  }
  return header;
}

std::vector<float> read_band(const std::string& path, GDALDataset& dataset, const char* name) {
  const GdalErrors errors;
  GDALRasterBand* band = find_band(dataset, name);
  if (band == nullptr) throw InputError(fmt::format("{}: has no band named '{}'", path, name));
  const Size size = size_of(dataset);
  std::vector<float> values(size.area());
  const CPLErr result = band->RasterIO(GF_Read, 0, 0, size.cols, size.rows, values.data(), size.cols,
                                       size.rows, GDT_Float32, 0, 0, nullptr);
  band->FlushCache();
  errors.check(path, "truncated or damaged", result);
  return values;
}

}  // namespace subpix::io
