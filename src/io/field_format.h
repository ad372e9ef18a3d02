// What a field file holds, for its writer and its readers. docs/files.md describes it.
#pragma once

#include <array>
#include <string>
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

/// The first bands. `status` follows them, and then `filled` if it was asked for.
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

[[nodiscard]] inline int band_count(const FieldHeader& header) {
  return static_cast<int>(kMeasurementBands.size()) + (header.filled_band ? 2 : 1);
}

/// Records everything but the measurements in a dataset of the grid's size with band_count() bands.
void write_header(GDALDataset& dataset, const FieldHeader& header);

[[nodiscard]] bool is_field(GDALDataset& dataset);

/// Throws InputError unless `dataset` is a field in a version of the format that is understood.
[[nodiscard]] FieldHeader read_header(const std::string& path, GDALDataset& dataset);

/// The band with this description, whole. Throws InputError.
[[nodiscard]] std::vector<float> read_band(const std::string& path, GDALDataset& dataset, const char* name);

}  // namespace subpix::io
