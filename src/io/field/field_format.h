// What a field file holds, for its writer and its readers. docs/files.md describes it.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/gdal_support.h"
#include "subpix/io/field_file.h"

namespace subpix::io {

struct MeasurementBand {
  const char* name;
  const char* unit;
  const char* meaning;
  float Match::*value;
};

/// These are a field's first bands. `status` follows them.
inline constexpr std::array<MeasurementBand, 7> kMeasurementBands = {{
    {"down", "pixel", "offset toward higher rows", &Match::down},
    {"across", "pixel", "offset toward higher columns", &Match::across},
    {"peak", "", "normalised correlation at the peak", &Match::peak},
    {"snr", "", "squared peak over the mean square around it", &Match::snr},
    {"var_down", "pixel^2", "variance of down", &Match::var_down},
    {"var_across", "pixel^2", "variance of across", &Match::var_across},
    {"covariance", "pixel^2", "covariance of down and across", &Match::covariance},
}};
inline constexpr const char* kStatusBand = "status";
inline constexpr const char* kFilledBand = "filled";
inline constexpr const char* kCoherentBand = "coherent";
inline constexpr const char* kWindowBand = "window";

/// A band that holds part of each Match.
struct MatchBand {
  std::string name;
  std::string unit;
  std::string meaning;
  std::function<void(std::span<const Match> matches, float* out)> extract;
};

/// Returns the bands in the file's order. Any derived bands follow them.
[[nodiscard]] std::vector<MatchBand> match_bands(const FieldHeader& header);

/// Returns what the `window` band holds for a size: the side of a square of the same area, in pixels.
[[nodiscard]] float window_side(Size window);

/// Records everything but the values, in a dataset of the grid's size that has room for all the bands.
void write_header(GDALDataset& dataset, const FieldHeader& header, std::span<const DerivedBand> derived);

[[nodiscard]] bool is_field(GDALDataset& dataset);

/// Returns whether the field's version says that it has the bands of a surface from stable ground.
[[nodiscard]] bool has_surface(const std::string& path, GDALDataset& dataset);

/// Throws InputError unless `dataset` is a field in a version of the format that is understood.
[[nodiscard]] FieldHeader read_header(const std::string& path, GDALDataset& dataset);

/// Returns the band with this description, or null if there is none.
[[nodiscard]] GDALRasterBand* find_band(GDALDataset& dataset, std::string_view name);

/// Reads the whole of the band with this description. Throws InputError.
[[nodiscard]] std::vector<float> read_band(const std::string& path, GDALDataset& dataset, const char* name);

}  // namespace subpix::io
