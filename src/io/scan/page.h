// One image in a file, remembered well enough that reading it later needs no search.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/file_layout.h"
#include "subpix/image.h"

namespace subpix::io {

struct Page {
  std::string name;  ///< What GDAL opens.
  bool tiff = false;
  Size size{};
  SampleType type = SampleType::uint8;
  std::vector<int> bands{};  ///< The stored band, from 1, behind each channel.
  std::vector<std::string> band_names{};
  bool rgb = false;
  bool alpha_left_out = false;
  std::optional<double> no_data{};  ///< As stored.
  std::optional<double> white{};    ///< If set, a channel is this less the stored sample.
  /// If not empty, the channels are the red, green and blue that the one band's values pick from here.
  std::vector<std::array<std::uint8_t, 3>> palette{};
  /// Set if the page is uncompressed. It takes a row's samples, `samples` to a pixel, as one band.
  std::optional<FileLayout> layout{};
  int samples = 1;
};

/// Where each tile's samples lie: the channels of a tile are those of its pages, in order.
struct ScanPages {
  std::vector<std::vector<Page>> tiles;
  std::vector<Input> arrays{};  ///< In their place.
};

/// Array libraries tag any four channels as RGBA, and transparency is rare in samples of more than 8 bits.
[[nodiscard]] inline bool tiff_alpha_is_channel(SampleType type) {
  return type != SampleType::uint8;
}

/// Asks GDAL what `name` holds, and adds any other file behind it to `files`. Throws InputError.
[[nodiscard]] Page probe_page(const std::string& name, bool tiff, bool ignore_palette,
                              std::vector<std::string>& files);

/// These throw InputError. The grey is of an RGB page, in floats.
[[nodiscard]] std::unique_ptr<ImageSource> open_channel(const Page& page, int channel);
[[nodiscard]] std::unique_ptr<ImageSource> open_grey(const Page& page);

}  // namespace subpix::io
