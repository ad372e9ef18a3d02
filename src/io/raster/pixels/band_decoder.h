// Turns a dataset's bands into the one band that jobs see: colour becomes grey, and masked pixels become NaN.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/gdal_support.h"
#include "io/raster/pixels/conversion.h"
#include "subpix/io/raster.h"

namespace subpix::io {

/// Files, and the bytes that each had when it was opened.
using FileSizes = std::vector<std::pair<std::string, Index>>;

class BandDecoder {
 public:
  /// `alpha` is the band whose zeros hide pixels, or 0. Throws InputError if there is no such band as the
  /// options name, or its sample type is unknown.
  BandDecoder(std::string name, GDALDataset& dataset, const OpenOptions& options, int alpha = 0);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ImageInfo& info() const { return info_; }

  /// Returns the number of the band that is read, which for colour is the red one.
  [[nodiscard]] int band() const { return bands_[own_index_]; }

  /// For a min-is-white image, the level from which each stored value is subtracted.
  [[nodiscard]] std::optional<double> white() const { return white_; }

  /// Whether the result is that band's samples, changed in nothing but their width.
  [[nodiscard]] bool is_verbatim() const;

  /// Makes decode() fail once any of these files is shorter than it is now. GDAL's raw and HDF5 drivers would
  /// read zeros there.
  void watch_sizes(const std::vector<std::string>& files);
  /// Watches the same files as `other`.
  void watch_sizes_with(const BandDecoder& other) { watched_ = other.watched_; }
  /// Throws InputError if a watched file is shorter than it was.
  void require_unshrunk() const;

  /// Makes decode() read the netCDF variables behind a VRT from their first stored row down.
  void keep_netcdf_rows() { netcdf_as_stored_ = true; }

  /// Fills `out` with `area`, its rows packed. It empties GDAL's block cache of what it read, unless told to
  /// `keep` that for the dataset's other bands. Throws InputError.
  void decode(GDALDataset& dataset, const Rect& area, std::byte* out, bool keep = false) const;

  /// Fills `out` with `area` of each decoder, one after another. Blocks that hold several bands are decoded
  /// once.
  static void decode_all(std::span<const BandDecoder> decoders, GDALDataset& dataset, const Rect& area,
                         std::byte* out);

 private:
  void choose_bands(GDALDataset& dataset, const OpenOptions& options);
  void read_palette(const GDALColorTable& table);
  [[nodiscard]] CPLErr read_combined(GDALDataset& dataset, const Rect& area, std::byte* out) const;
  [[nodiscard]] double grey(const double* samples) const;

  std::string name_;
  ImageInfo info_;
  std::vector<int> bands_;  ///< The bands to read: one, or red, green and blue, and then any alpha band.
  int own_index_ = 0;       ///< The place in `bands_` of the band that is asked for.
  bool colour_ = false;     ///< Red, green and blue are mixed into grey.
  bool alpha_ = false;
  bool mask_ = false;          ///< GDAL holds a mask that is neither alpha nor a no-data value.
  bool signed_bytes_ = false;  ///< The samples are signed bytes, which GDAL before 3.7 delivers as unsigned.
  bool netcdf_as_stored_ = false;
  std::vector<double> palette_;  ///< The grey of each index, or NaN where it is missing.
  std::optional<double> white_;
  std::optional<MissingColour> missing_colour_;
  std::shared_ptr<const FileSizes> watched_ = std::make_shared<FileSizes>();
};

/// Returns the greatest value of a min-is-white image's unsigned samples of 9 to 32 bits. GDAL describes
/// narrower ones exactly by a palette, and a double cannot hold the inverse of a wider one.
[[nodiscard]] std::optional<double> white_level(GDALDataset& dataset);

/// Returns the number of the band that holds opacity, or 0. Throws InputError if its samples cannot be read.
/// Data is often tagged as alpha, as the near infrared of aerial images is. A scan's tiles are judged
/// together, and more strictly, by settle_alpha().
[[nodiscard]] int find_alpha(const std::string& name, GDALDataset& dataset);

}  // namespace subpix::io
