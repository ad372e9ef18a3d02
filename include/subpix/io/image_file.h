// Writes raster files. Link subpix::io.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "subpix/execution.h"
#include "subpix/image.h"
#include "subpix/io/output.h"
#include "subpix/io/raster.h"

namespace subpix::io {

struct ImageHeader {
  ImageInfo info;
  std::vector<BandLabel> bands{{}};
  Georeference georeference{};
  /// The inputs and options used, as names and values. A name has only letters, digits and hyphens.
  std::vector<std::pair<std::string, std::string>> settings{};
  Metadata metadata{};
};

/// Returns the files that ImageWriter makes for this name.
[[nodiscard]] std::vector<std::string> image_files(const Output& output);

/// Writes an uncompressed GeoTIFF if the name ends in .tif or .tiff. Any other name gives flat binary, band
/// after band, with an ENVI header at the name + ".hdr". What the format cannot hold goes to the name +
/// ".aux.xml". Files take their names only in commit(). Without
/// that call, nothing is left behind and earlier files are untouched.
class ImageWriter {
 public:
  /// Throws InputError if the file cannot be created, or exists and `overwrite` is false, or ends as the
  /// files of another format do.
  ImageWriter(const Output& output, const ImageHeader& header, bool overwrite);
  ~ImageWriter();

  /// Returns the sink of a band, counted from 0. Writes to different bands may take turns, but not overlap.
  [[nodiscard]] ImageSink& band(int index);

  /// Returns the band's array if the output is kept in memory, or else null. A job may fill that array
  /// directly, and must do so if it is on a GPU.
  [[nodiscard]] const OutputView* view(int index) const;

  /// Fills a band from `source`, which the CPU's threads read a strip at a time.
  void copy(int index, const ImageSource& source, const Execution& execution = {},
            const Progress& progress = {});

  /// Throws Error unless every band is complete.
  void commit();

 private:
  class Impl;
  class ToFile;
  class ToStore;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix::io
