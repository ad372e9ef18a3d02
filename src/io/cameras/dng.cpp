#include "io/cameras/dng.h"

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/rect.h"
#include "io/cameras/lossless_jpeg.h"
#include "io/paths.h"
#include "io/raster/tiff_tags.h"
#include "subpix/error.h"
#include "subpix/io/raster.h"

namespace subpix::io {
namespace {

/// Returns the directory of the full-sized mosaic, which is the first or one of its children.
std::optional<TiffTags> raw_directory(const BinaryFile& file, const TiffTags& first) {
  constexpr std::size_t kMostChildren = 16;
  std::vector<double> places = first.numbers(TIFFTAG_SUBIFD);
  places.resize(std::min(places.size(), kMostChildren));
  places.insert(places.begin(), 0);
  for (const double place : places) {
    TiffTags tags(file, 0, place > 0 && place < 0x1p62 ? static_cast<std::uint64_t>(place) : 0);
    if (tags.whole(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_CFA && tags.whole(TIFFTAG_SUBFILETYPE) == 0)
      return tags;
  }
  return std::nullopt;
}

std::string bayer_pattern(const TiffTags& tags) {
  std::string colours;
  for (const double colour : tags.numbers(TIFFTAG_CFAPATTERN))
    colours += colour == 0 ? 'R' : colour == 1 ? 'G' : colour == 2 ? 'B' : '?';
  const bool known = colours == "RGGB" || colours == "GRBG" || colours == "GBRG" || colours == "BGGR";
  const std::vector<double> planes = tags.numbers(TIFFTAG_CFAPLANECOLOR);
  return known && tags.whole(TIFFTAG_CFALAYOUT) <= 1 &&
                 (planes.empty() || planes == std::vector<double>{0, 1, 2})
             ? colours
             : "";
}

Index side_of(double value) {
  return value >= 0 && value < 0x1p30 ? static_cast<Index>(value) : 0;
}

class LinearSource final : public ImageSource {
 public:
  LinearSource(const DngFrame& frame, std::unique_ptr<ImageSource> stored)
      : frame_(frame), stored_(std::move(stored)), info_{frame.active.size(), SampleType::float32, {}} {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return stored_->rows_at_once(); }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    const std::vector<double>& table = frame_.linearisation;
    const Size period = frame_.black_period;
    for (Index row = area.row; row < area.end_row(); ++row) {
      const std::vector<double> values =
          read_numbers(*stored_, {frame_.active.row + row, frame_.active.col + area.col, 1, area.cols});
      auto* line = reinterpret_cast<float*>(static_cast<char*>(out) + (row - area.row) * row_bytes);
      const double* black = &frame_.black[row % period.rows * period.cols];
      const double of_row = frame_.black_of_rows.empty() ? 0 : frame_.black_of_rows[row];
      for (Index k = 0, col = area.col; k < area.cols; ++k, ++col) {
        double value = values[k];
        if (!table.empty() && value >= 0)
          value = table[static_cast<std::size_t>(std::min(value, static_cast<double>(table.size() - 1)))];
        if (frame_.white && value > *frame_.white) value = *frame_.white;
        line[k] = static_cast<float>(value - black[col % period.cols] - of_row -
                                     (frame_.black_of_columns.empty() ? 0 : frame_.black_of_columns[col]));
      }
    }
  }

 private:
  DngFrame frame_;
  std::unique_ptr<ImageSource> stored_;
  ImageInfo info_;
};

/// Decodes each chunk when it is first read, and keeps it.
class LosslessJpegSource final : public ImageSource {
 public:
  LosslessJpegSource(const DngFrame& frame, std::optional<double> no_data)
      : frame_(frame), info_{frame.size, SampleType::uint16, no_data}, chunks_(frame.chunk_starts.size()) {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    const Size chunk = frame_.chunk;
    const Rect under = tiles_under(area, chunk);
    for (Index k = 0; k < under.area(); ++k) {
      const Pixel place{under.row + k / under.cols, under.col + k % under.cols};
      const Rect own{place.row * chunk.rows, place.col * chunk.cols, chunk.rows, chunk.cols};
      const Rect part = overlap(own, area);
      const std::vector<std::uint16_t>& samples =
          decoded(place.row * ceil_div(info_.size.cols, chunk.cols) + place.col);
      if (std::ssize(samples) < (part.end_row() - own.row) * chunk.cols)
        throw InputError(frame_.path + ": is damaged: a part of its raw frame has too few samples");
      for (Index row = part.row; row < part.end_row(); ++row) {
        std::copy_n(&samples[(row - own.row) * chunk.cols + part.col - own.col], part.cols,
                    reinterpret_cast<std::uint16_t*>(static_cast<char*>(out) + (row - area.row) * row_bytes) +
                        part.col - area.col);
      }
    }
  }

 private:
  struct Chunk {
    std::mutex mutex;
    std::vector<std::uint16_t> samples;
  };

  const std::vector<std::uint16_t>& decoded(Index number) const {
    constexpr Index kHeaderBytes = 1 << 16;
    Chunk& chunk = chunks_[number];
    const std::lock_guard lock(chunk.mutex);
    if (!chunk.samples.empty()) return chunk.samples;
    // No sample takes over 8 bytes, even if each of them is stuffed.
    const Index bytes = std::min(side_of(frame_.chunk_bytes[number]), 8 * frame_.chunk.area() + kHeaderBytes);
    const double start = frame_.chunk_starts[number];
    const std::string stream =
        BinaryFile(frame_.path.c_str())
            .text(start > 0 && start < 0x1p62 ? static_cast<std::uint64_t>(start) : 0, bytes);
    try {
      chunk.samples = decode_lossless_jpeg(stream, frame_.chunk.area());
    } catch (const InputError& error) {
      throw InputError(frame_.path + ": is damaged or cut short: " + error.what());
    }
    return chunk.samples;
  }

  DngFrame frame_;
  ImageInfo info_;
  mutable std::vector<Chunk> chunks_;
};

}  // namespace

std::optional<DngFrame> find_dng(const std::string& name) {
  if (!is_local_file(name)) return std::nullopt;
  const BinaryFile file(name.c_str());
  if (const std::string order = file.text(0, 2); order != "II" && order != "MM") return std::nullopt;
  const TiffTags first(file);
  if (first.numbers(TIFFTAG_DNGVERSION).empty()) return std::nullopt;
  const std::optional<TiffTags> tags = raw_directory(file, first);
  if (!tags) return std::nullopt;
  const auto require = [&](bool holds, const char* tag) {
    if (!holds) throw InputError(name + ": is a DNG whose " + tag + " does not fit its raw frame");
  };

  DngFrame frame;
  frame.path = name;
  frame.directory = tags->directory();
  frame.orientation = first.whole(TIFFTAG_ORIENTATION);
  frame.size = {tags->whole(TIFFTAG_IMAGELENGTH), tags->whole(TIFFTAG_IMAGEWIDTH)};
  frame.active = whole(frame.size);
  require(!frame.active.empty(), "size");
  if (const std::vector<double> edges = tags->numbers(TIFFTAG_ACTIVEAREA); edges.size() == 4)
    frame.active = between(side_of(edges[0]), side_of(edges[1]), side_of(edges[2]), side_of(edges[3]));
  require(!frame.active.empty() && contains(whole(frame.size), frame.active), "ActiveArea");
  frame.pattern = bayer_pattern(*tags);
  frame.linearisation = tags->numbers(TIFFTAG_LINEARIZATIONTABLE);
  if (const std::vector<double> white = tags->numbers(TIFFTAG_WHITELEVEL); !white.empty())
    frame.white = white[0];
  if (std::vector<double> black = tags->numbers(TIFFTAG_BLACKLEVEL); !black.empty()) {
    const std::vector<double> period = tags->numbers(TIFFTAG_BLACKLEVELREPEATDIM);
    if (period.size() == 2 && black.size() > 1) frame.black_period = {side_of(period[0]), side_of(period[1])};
    require(frame.black_period.area() == std::ssize(black), "BlackLevel");
    frame.black = std::move(black);
  }
  frame.black_of_rows = tags->numbers(TIFFTAG_BLACKLEVELDELTAV);
  frame.black_of_columns = tags->numbers(TIFFTAG_BLACKLEVELDELTAH);
  require(frame.black_of_rows.empty() || std::ssize(frame.black_of_rows) == frame.active.rows,
          "BlackLevelDeltaV");
  require(frame.black_of_columns.empty() || std::ssize(frame.black_of_columns) == frame.active.cols,
          "BlackLevelDeltaH");

  if (tags->whole(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    const bool tiled = tags->whole(TIFFTAG_TILEWIDTH) > 0;
    const Index strip = tags->whole(TIFFTAG_ROWSPERSTRIP);
    frame.chunk = tiled
                      ? Size{tags->whole(TIFFTAG_TILELENGTH), tags->whole(TIFFTAG_TILEWIDTH)}
                      : Size{strip > 0 ? std::min(strip, frame.size.rows) : frame.size.rows, frame.size.cols};
    frame.chunk_starts = tags->numbers(tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
    frame.chunk_bytes = tags->numbers(tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
    require(frame.chunk.rows > 0 &&
                std::ssize(frame.chunk_starts) == tiles_under(whole(frame.size), frame.chunk).area() &&
                frame.chunk_bytes.size() == frame.chunk_starts.size(),
            "list of tiles or strips");
  }
  return frame;
}

std::unique_ptr<ImageSource> lossless_jpeg_source(const DngFrame& frame, std::optional<double> no_data) {
  return std::make_unique<LosslessJpegSource>(frame, no_data);
}

std::unique_ptr<ImageSource> linear_source(const DngFrame& frame, std::unique_ptr<ImageSource> stored) {
  return std::make_unique<LinearSource>(frame, std::move(stored));
}

}  // namespace subpix::io
