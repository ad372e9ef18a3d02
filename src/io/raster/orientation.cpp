#include "io/raster/orientation.h"

#include <gdal_priv.h>
#include <tiff.h>
#include <algorithm>
#include <memory>

namespace subpix::io {
namespace {

/// Reads a file's fields by position. Whatever lies beyond its end reads as zeros.
class BinaryFile {
 public:
  explicit BinaryFile(const char* path) : file_(VSIFOpenL(path, "rb"), VSIFCloseL) {}

  [[nodiscard]] std::string text(std::uint64_t position, std::size_t bytes) const {
    std::string text(bytes, '\0');
    if (file_ && VSIFSeekL(file_.get(), position, SEEK_SET) == 0 &&
        VSIFReadL(text.data(), 1, bytes, file_.get()) != bytes)
      text.assign(bytes, '\0');
    return text;
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t position, std::size_t bytes, bool big_endian) const {
    std::string digits = text(position, bytes);
    if (!big_endian) std::ranges::reverse(digits);
    std::uint64_t value = 0;
    for (const unsigned char digit : digits) value = value << 8U | digit;
    return value;
  }

 private:
  std::unique_ptr<VSILFILE, int (*)(VSILFILE*)> file_;
};

/// Returns the tag in a TIFF structure that begins at `start`, as EXIF does too, or 0 if it is absent. GDAL
/// reports it only for JPEG. `directory` counts from `start`, and 0 stands for the first.
std::uint64_t orientation_tag(const BinaryFile& file, std::uint64_t start, std::uint64_t directory = 0) {
  constexpr std::uint64_t kMostEntries = 4096;
  const bool big_endian = file.text(start, 2) == "MM";
  const auto number = [&](std::uint64_t position, std::size_t bytes) {
    return file.number(start + position, bytes, big_endian);
  };
  const std::size_t word = number(2, 2) == TIFF_VERSION_BIG ? 8 : 4;
  const std::size_t count_bytes = word == 8 ? 8 : 2;
  if (directory == 0) directory = number(word, word);
  const std::uint64_t entries = std::min(number(directory, count_bytes), kMostEntries);
  for (std::uint64_t k = 0; k < entries; ++k) {
    // An entry holds a tag, a type, a count and a value.
    const std::uint64_t entry = directory + count_bytes + k * (4 + 2 * word);
    if (number(entry, 2) == TIFFTAG_ORIENTATION)
      return number(entry + 4 + word, number(entry + 2, 2) == TIFF_SHORT ? 2 : 4);
  }
  return 0;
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
