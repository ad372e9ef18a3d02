#include "io/raster/orientation.h"

#include <gdal_priv.h>
#include <tiff.h>

#include "io/raster/tiff_tags.h"

namespace subpix::io {
namespace {

/// Returns the tag in a TIFF structure that begins at `start`, as EXIF does too, or 0 if it is absent. GDAL
/// reports it only for JPEG. `directory` counts from `start`, and 0 stands for the first.
std::uint64_t orientation_tag(const BinaryFile& file, std::uint64_t start, std::uint64_t directory = 0) {
  return TiffTags(file, start, directory).whole(TIFFTAG_ORIENTATION);
}

/// Some writers put JPEG's marker before the EXIF of other formats.
std::uint64_t exif_orientation(const BinaryFile& file, std::uint64_t start) {
  return orientation_tag(file, file.text(start, 4) == "Exif" ? start + 6 : start);
}

/// A chunk holds a length, a name, its data and a checksum. Viewers heed no EXIF that follows the pixels.
std::uint64_t png_orientation(const BinaryFile& file) {
  for (std::uint64_t chunk = 8;; chunk += 12 + file.number(chunk, 4, true)) {
    const std::string name = file.text(chunk + 4, 4);
    if (name == "eXIf") return exif_orientation(file, chunk + 8);
    if (name == "IDAT" || name[0] == '\0') return 0;
  }
}

/// A chunk holds a name, a length and its data, padded to an even length.
std::uint64_t webp_orientation(const BinaryFile& file) {
  for (std::uint64_t chunk = 12;; chunk += 8 + (file.number(chunk + 4, 4, false) + 1) / 2 * 2) {
    const std::string name = file.text(chunk, 4);
    if (name == "EXIF") return exif_orientation(file, chunk + 8);
    if (name[0] == '\0') return 0;
  }
}

std::uint64_t stated_orientation(GDALDataset& dataset) {
  const auto number = [](std::string_view text) { return CPLAtoGIntBig(std::string(text).c_str()); };
  const std::string_view driver = driver_name(dataset);
  if (driver == "JPEG") return number(metadata(dataset, "EXIF_Orientation"));
  if (driver == "PNG") return png_orientation(BinaryFile(dataset.GetDescription()));
  if (driver == "WEBP") return webp_orientation(BinaryFile(dataset.GetDescription()));
  if (driver != "GTiff") return 0;
  const CPLStringList files(dataset.GetFileList());
  return files.empty() ? 0
                       : orientation_tag(BinaryFile(files[0]), 0,
                                         number(metadata(*dataset.GetRasterBand(1), "IFD_OFFSET", "TIFF")));
}

}  // namespace

Orientation to_orientation(std::uint64_t tag) {
  // Viewers ignore any other value, and cameras write 0 when they do not know.
  return tag >= ORIENTATION_TOPLEFT && tag <= ORIENTATION_LEFTBOT ? static_cast<Orientation>(tag)
                                                                  : Orientation::top_left;
}

Orientation read_orientation(GDALDataset& dataset) {
  return to_orientation(stated_orientation(dataset));
}

}  // namespace subpix::io
