#include "io/raster/orientation.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/samples.h"

namespace subpix::io {
namespace {

using enum Orientation;

/// Reads a file's fields by position. Whatever lies beyond its end reads as zeros.
class Fields {
 public:
  explicit Fields(const char* path) : file_(VSIFOpenL(path, "rb"), VSIFCloseL) {}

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

/// The tag in a TIFF structure that begins at `start`, as EXIF does too; 0 if it is absent. GDAL reports it
/// only for JPEG. `directory` counts from `start`, and 0 stands for the first.
std::uint64_t orientation_tag(const Fields& file, std::uint64_t start, std::uint64_t directory = 0) {
  constexpr std::uint64_t kOrientationTag = 274;
  constexpr std::uint64_t kShortType = 3;
  constexpr std::uint64_t kBigTiffVersion = 43;
  constexpr std::uint64_t kMostEntries = 4096;
  const bool big_endian = file.text(start, 2) == "MM";
  const auto number = [&](std::uint64_t position, std::size_t bytes) {
    return file.number(start + position, bytes, big_endian);
  };
  const std::size_t word = number(2, 2) == kBigTiffVersion ? 8 : 4;
  const std::size_t count_bytes = word == 8 ? 8 : 2;
  if (directory == 0) directory = number(word, word);
  const std::uint64_t entries = std::min(number(directory, count_bytes), kMostEntries);
  for (std::uint64_t k = 0; k < entries; ++k) {
    // An entry holds a tag, a type, a count and a value.
    const std::uint64_t entry = directory + count_bytes + k * (4 + 2 * word);
    if (number(entry, 2) == kOrientationTag)
      return number(entry + 4 + word, number(entry + 2, 2) == kShortType ? 2 : 4);
  }
  return 0;
}

/// Some writers put JPEG's marker before the EXIF of other formats.
std::uint64_t exif_orientation(const Fields& file, std::uint64_t start) {
  return orientation_tag(file, file.text(start, 4) == "Exif" ? start + 6 : start);
}

/// A chunk holds a length, a name, its data and a checksum. Viewers heed no EXIF that follows the pixels.
std::uint64_t png_orientation(const Fields& file) {
  for (std::uint64_t chunk = 8;; chunk += 12 + file.number(chunk, 4, true)) {
    const std::string name = file.text(chunk + 4, 4);
    if (name == "eXIf") return exif_orientation(file, chunk + 8);
    if (name == "IDAT" || name[0] == '\0') return 0;
  }
}

/// A chunk holds a name, a length and its data, padded to an even length.
std::uint64_t webp_orientation(const Fields& file) {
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
  if (driver == "PNG") return png_orientation(Fields(dataset.GetDescription()));
  if (driver == "WEBP") return webp_orientation(Fields(dataset.GetDescription()));
  if (driver != "GTiff") return 0;
  const CPLStringList files(dataset.GetFileList());
  return files.empty() ? 0
                       : orientation_tag(Fields(files[0]), 0,
                                         number(metadata(*dataset.GetRasterBand(1), "IFD_OFFSET", "TIFF")));
}

class Upright final : public ImageSource {
 public:
  Upright(std::unique_ptr<ImageSource> stored, Orientation orientation)
      : stored_(std::move(stored)), orientation_(orientation), info_(stored_->info()) {
    if (is_transposed(orientation)) std::swap(info_.size.rows, info_.size.cols);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<Index> rows_at_once() const override {
    return is_transposed(orientation_) ? std::nullopt : stored_->rows_at_once();
  }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    const auto source = [&](Index y, Index x) {
      return stored_pixel({area.row + y, area.col + x}, info_.size, orientation_);
    };
    const Pixel first = source(0, 0);
    const Pixel last = source(area.rows - 1, area.cols - 1);
    const Rect from{std::min(first.row, last.row), std::min(first.col, last.col),
                    std::abs(last.row - first.row) + 1, std::abs(last.col - first.col) + 1};
    const auto place = [&](Pixel pixel) { return (pixel.row - from.row) * from.cols + pixel.col - from.col; };
    const Index down = place(source(1, 0)) - place(first);
    const Index across = place(source(0, 1)) - place(first);
    with_sample_type(info_.type, [&]<class Sample>(Sample /*type*/) {
      std::vector<Sample> samples(from.area());
      stored_->read(from, samples.data(), from.cols * Index{sizeof(Sample)});
      for (Index y = 0; y < area.rows; ++y) {
        std::byte* const row = static_cast<std::byte*>(out) + y * row_bytes;
        const Index start = place(first) + y * down;
        for (Index x = 0; x < area.cols; ++x)
          std::memcpy(row + x * sizeof(Sample), &samples[start + x * across], sizeof(Sample));
      }
    });
  }

 private:
  std::unique_ptr<ImageSource> stored_;
  Orientation orientation_;
  ImageInfo info_;
};

}  // namespace

Pixel stored_pixel(Pixel pixel, Size displayed, Orientation orientation) {
  const auto is_among = [orientation](const std::array<Orientation, 4>& some) {
    return std::ranges::count(some, orientation) > 0;
  };
  if (is_among({bottom_right, bottom_left, right_bottom, left_bottom}))
    pixel.row = displayed.rows - 1 - pixel.row;
  if (is_among({top_right, bottom_right, right_top, right_bottom}))
    pixel.col = displayed.cols - 1 - pixel.col;
  return is_transposed(orientation) ? Pixel{pixel.col, pixel.row} : pixel;
}

Orientation read_orientation(GDALDataset& dataset) {
  const std::uint64_t value = stated_orientation(dataset);
  // Viewers ignore any other value, and cameras write 0 when they do not know.
  return value >= 1 && value <= static_cast<std::uint64_t>(left_bottom) ? static_cast<Orientation>(value)
                                                                        : top_left;
}

std::unique_ptr<ImageSource> upright(std::unique_ptr<ImageSource> stored, Orientation orientation) {
  if (orientation == top_left) return stored;
  return std::make_unique<Upright>(std::move(stored), orientation);
}

}  // namespace subpix::io
