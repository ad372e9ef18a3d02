// Raster files as image sources. Link subpix::io.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "subpix/bursts/swath.h"
#include "subpix/image.h"
#include "subpix/io/input.h"

namespace subpix::io {

/// How stored pixels are turned for display. Its value is that of the Orientation tag in EXIF and TIFF, and
/// its name gives the sides on which the first stored row and the first stored column are shown.
enum class Orientation : std::uint8_t {
  top_left = 1,
  top_right,
  bottom_right,
  bottom_left,
  left_top,
  right_top,
  right_bottom,
  left_bottom
};

/// Returns where a pixel of the image as displayed, which has the size `displayed`, lies in the file.
[[nodiscard]] Pixel stored_pixel(Pixel pixel, Size displayed, Orientation orientation);

/// The grid of pixels that a file holds or describes.
struct Frame {
  std::string name;
  Size size;
  Georeference georeference;
  /// Every file behind the name, such as a header or a VRT's sources.
  std::vector<std::string> files;
  /// How the stored pixels were turned to give this grid.
  Orientation orientation = Orientation::top_left;
  /// What stays true of any image on this grid, such as a TIFF's resolution.
  Metadata grid_metadata{};
  /// What stays true of the picture on any grid, such as its sensor and date.
  Metadata metadata{};
  /// The bursts or the Doppler centroids of a radar image, or null if its product does not give them.
  std::shared_ptr<const Swath> swath{};
  /// If the file says that it holds a raw mosaic, the colours of its first 2x2 stored pixels, such as "RGGB".
  /// They are empty if the mosaic is not of Bayer's kind.
  std::optional<std::string> mosaic{};

  /// Whether the frame has a transform other than GDAL's placeholder for an image with no place.
  [[nodiscard]] bool on_map() const;
  /// Whether it is on a map, or has control points or lookup rasters.
  [[nodiscard]] bool has_place() const;
};

/// The layout of a file that has no header: one band, row by row.
struct RawLayout {
  Size shape;
  std::string dtype;  ///< One of raw_dtypes().
  ByteOrder byte_order = ByteOrder::little;
};

[[nodiscard]] std::vector<std::string> raw_dtypes();

struct OpenOptions {
  /// The band to read, from 1. With 0, colour and palette images become grey, and others give their first
  /// band.
  int band = 0;
  std::optional<RawLayout> raw{};
  std::optional<double> no_data{};  ///< Replaces the value that the file declares.
  bool masks = true;                ///< Whether the file's alpha, mask and no-data value make pixels missing.
  std::string frequency{};          ///< The frequency, "A" or "B", in a NISAR file that has both.
  /// The polarisation, such as "HH", in a NISAR, Sentinel-1 or SNAP product that has several.
  std::string polarisation{};
  /// This replaces the file's own orientation. top_left gives the pixels as stored.
  std::optional<Orientation> orientation{};
  /// Whether a red, green or blue band that is read alone is missing only where the whole colour is. It then
  /// comes in floating point. Otherwise it comes as stored, with its no-data value.
  bool whole_colours = false;
  std::string swath{};  ///< The swath, such as "IW1", in a Sentinel-1 product that has several.
};

class Raster : public ImageSource {
 public:
  [[nodiscard]] virtual const Frame& frame() const = 0;
  [[nodiscard]] virtual const BandLabel& label() const = 0;
  /// Returns the values of OpenOptions::band that give all of the file's picture. A true alpha is not among
  /// them.
  [[nodiscard]] virtual const std::vector<int>& picture_bands() const = 0;

  [[nodiscard]] const Georeference& georeference() const { return frame().georeference; }
};

/// Opens an array, a GAMMA, SNAP, ISCE, NISAR or Sentinel-1 product, or any name that GDAL takes. Throws
/// InputError if the file is missing, unreadable or truncated, or holds several images and none is chosen;
/// damage that only shows later makes read() throw it.
[[nodiscard]] std::unique_ptr<Raster> open_raster(const Input& input, const OpenOptions& options = {});

/// Opens each of the file's picture_bands(), whatever band `options` names. They share the open file, and
/// bands that are stored together are decoded together.
[[nodiscard]] std::vector<std::unique_ptr<Raster>> open_bands(const Input& input, OpenOptions options = {});

/// Returns the raster with any scale and offset that it declares applied, as for numbers packed into
/// integers. It must be real.
[[nodiscard]] std::unique_ptr<ImageSource> unpacked(std::unique_ptr<Raster> raster);

/// Reads part of a real image, row by row, with NaN for what is missing.
[[nodiscard]] std::vector<double> read_numbers(const ImageSource& source, const Rect& area);

/// Returns shift_between() of io/regrid.h, or else zero. Throws InputError if both frames are on a map,
/// unless one grid is the other shifted, under whatever name.
[[nodiscard]] Offset origin_shift(const Frame& reference, const Frame& secondary);

[[nodiscard]] inline Offset origin_shift(const Raster& reference, const Raster& secondary) {
  return origin_shift(reference.frame(), secondary.frame());
}

/// Throws InputError unless `other` has the reference's size and, if both are on a map, its place.
void require_same_grid(const Frame& reference, const Frame& other);

}  // namespace subpix::io
