// One image in a file, remembered well enough that reading it later needs no search.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/raster/file_layout.h"
#include "io/raster/orientation.h"
#include "io/scan/display_table.h"
#include "subpix/image.h"
#include "subpix/io/scan_files.h"

namespace subpix::io {

struct Page {
  std::string name;  ///< The name that GDAL opens.
  bool tiff = false;
  Size size{};
  SampleType type = SampleType::uint8;
  std::vector<int> bands{};  ///< The stored band, from 1, behind each channel.
  std::vector<std::string> band_names{};
  bool rgb = false;  ///< Its channels, but for any alpha, are red, green and blue.
  /// The band that is tagged as alpha, or 0. It is among `bands` until settle_alpha() finds that it is a
  /// mask.
  int alpha = 0;
  bool masked = false;              ///< Pixels whose alpha is 0 are missing.
  std::optional<double> no_data{};  ///< The no-data value as it is stored, before any inversion.
  std::optional<double> white{};    ///< If set, a channel is this less the stored sample.
  /// If not empty, the channels are the red, green and blue that the one band's values pick from here.
  Palette palette{};
  /// The layout of an uncompressed page. It takes a row's samples, `samples` to a pixel, as one band.
  std::optional<FileLayout> layout{};
  int samples = 1;
  GDALDataType stored = GDT_Unknown;        ///< The type in the file. `type` holds all of its values.
  std::vector<ChannelMetadata> metadata{};  ///< The channels' metadata, which may end before the channels do.
  bool unpack = false;                      ///< A channel is its samples with its scale and offset applied.
  /// `size` is that of the stored pixels, before they are turned.
  Orientation orientation = Orientation::top_left;
  std::optional<PixelSize> pixel_size{};  ///< The pixel size that TIFF's resolution gives.

  /// Whether the stored rows are displayed as columns.
  [[nodiscard]] bool is_transposed() const { return io::is_transposed(orientation); }
  [[nodiscard]] Size displayed_size() const { return is_transposed() ? Size{size.cols, size.rows} : size; }
  [[nodiscard]] ChannelMetadata metadata_of(std::size_t channel) const {
    return channel < metadata.size() ? metadata[channel] : ChannelMetadata{};
  }
  /// Returns the type that open_channel() gives.
  [[nodiscard]] SampleType channel_type() const {
    return unpack && type != SampleType::float64 ? SampleType::float32 : type;
  }
};

/// Where each tile's samples lie: the channels of a tile are those of its pages, in order.
struct ScanPages {
  std::vector<std::vector<Page>> tiles;
  std::vector<Input> arrays{};  ///< The tiles of a scan of arrays, which has no pages.
};

/// Array libraries tag any four channels as RGBA, and transparency is rare in a TIFF of more than 8 bits.
[[nodiscard]] inline bool tiff_alpha_may_be_mask(SampleType type) {
  return type == SampleType::uint8;
}

/// Asks GDAL what `name` holds, and adds any other file behind it to `files`. Throws InputError.
[[nodiscard]] Page probe_page(const std::string& name, bool tiff, bool ignore_palette,
                              std::vector<std::string>& files);

/// Opens one band as it is stored. Throws InputError.
[[nodiscard]] std::unique_ptr<ImageSource> open_band(const Page& page, int band);

/// These give the page as it is displayed, and throw InputError. The grey is of an RGB page, in floats.
[[nodiscard]] std::unique_ptr<ImageSource> open_channel(const Page& page, int channel);
[[nodiscard]] std::unique_ptr<ImageSource> open_grey(const Page& page);

}  // namespace subpix::io
