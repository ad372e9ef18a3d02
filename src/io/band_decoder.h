// From a dataset's bands to the one band that jobs see: colour becomes grey, and masked pixels become NaN.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {

/// Rec. 601 luma, arranged so that equal channels give exactly their value.
[[nodiscard]] constexpr double luma(double red, double green, double blue) {
  return green + 0.299 * (red - green) + 0.114 * (blue - green);
}

/// The no-data value as samples of this type hold it: headers give it in decimal, often rounded.
[[nodiscard]] std::optional<double> as_stored(std::optional<double> no_data, SampleType type);

class BandDecoder {
 public:
  /// Throws InputError if there is no such band, or its sample type is unknown.
  BandDecoder(std::string name, GDALDataset& dataset, const OpenOptions& options);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ImageInfo& info() const { return info_; }

  /// The band that is read; for colour, the red one.
  [[nodiscard]] int band() const { return bands_.front(); }

  /// Whether the result is that band's samples, changed in nothing but their width.
  [[nodiscard]] bool is_verbatim() const;

  /// Makes decode() fail once any of these is shorter than it is now. GDAL's raw and HDF5 drivers would read
  /// zeros there.
  void watch(const std::vector<std::string>& files);

  /// Fills `out` with `area`, its rows packed. It leaves nothing in GDAL's block cache, unless told to `keep`
  /// it for the dataset's other bands. Throws InputError.
  void decode(GDALDataset& dataset, const Rect& area, std::byte* out, bool keep = false) const;

  /// Empties the dataset's part of GDAL's block cache.
  static void forget(GDALDataset& dataset);

 private:
  void choose_bands(GDALDataset& dataset, const OpenOptions& options);
  void read_palette(const GDALColorTable& table, std::optional<double> no_data);
  void require_unshrunk() const;
  [[nodiscard]] CPLErr read_combined(GDALDataset& dataset, const Rect& area, std::byte* out) const;
  [[nodiscard]] double grey(const double* samples) const;

  std::string name_;
  ImageInfo info_;
  std::vector<int> bands_;  ///< One, or red, green and blue; then the alpha band, if any.
  bool colour_ = false;
  bool alpha_ = false;
  bool mask_ = false;                   ///< GDAL holds a mask that is neither alpha nor a no-data value.
  bool signed_bytes_ = false;           ///< Before 3.7, GDAL delivers them as unsigned.
  std::vector<double> palette_;         ///< The grey of each index; NaN for missing.
  std::vector<double> missing_colour_;  ///< Empty, or the red, green and blue that together mean missing.
  std::vector<std::pair<std::string, Index>> watched_;  ///< Files, and the bytes that each had.
};

}  // namespace subpix::io
