// Each block is a file of its own, so threads write them independently.
#include <fmt/format.h>

#include <algorithm>

#include "core/samples.h"
#include "io/mosaic/deflate.h"
#include "io/mosaic/formats.h"
#include "io/mosaic/metadata.h"
#include "io/mosaic/output_file.h"

namespace subpix::io {
namespace {

// Windows come from means of 4x4 pixels, in which a hot pixel counts for little and a spot still shows.
constexpr Index kWindowLevel = 2;

/// The range of a block's values, leaving out the zeros of uncovered pixels.
Window range_of(const MosaicShape& shape, const void* pixels) {
  Window range;
  with_sample_type(shape.type, [&]<class T>(T /*type*/) {
    if constexpr (!kIsComplex<T>) {
      for (const double value : std::span(static_cast<const T*>(pixels), shape.block * shape.block)) {
        if (value != 0) range = {std::min(range.low, value), std::max(range.high, value)};
      }
    }
  });
  return range;
}

class OmeZarr final : public StagedMosaic {
 public:
  OmeZarr(const std::string& path, const MosaicHeader& header, bool overwrite)
      : StagedMosaic(path, header, overwrite, StagedFile::Kind::zarr) {}

  void begin(const MosaicShape& shape) override {
    header_.check(shape.channels());
    shape_ = shape;
    windows_.resize(shape.planes);
  }

  InOrder write(const MosaicBlock& block) override {
    const std::span bytes(static_cast<const std::byte*>(block.pixels), shape_.block_bytes());
    // An absent chunk reads as zeros.
    if (std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; })) return {};
    const std::string key =
        fmt::format("{}/{}/{}/{}", block.level, block.plane, block.cell.row, block.cell.col);
    if (header_.compression == Compression::deflate) {
      save(key, deflated(bytes));
    } else {
      save(key, bytes);
    }
    if (block.level != std::min(kWindowLevel, std::ssize(shape_.levels) - 1)) return {};
    return [window = &windows_[block.plane], own = range_of(shape_, block.pixels)] {
      *window = {std::min(window->low, own.low), std::max(window->high, own.high)};
    };
  }

  void end() override {
    const auto save_text = [&](const std::string& key, std::string_view text) {
      save(key, std::as_bytes(std::span(text)));
    };
    for (Index level = 0; level < std::ssize(shape_.levels); ++level)
      save_text(fmt::format("{}/.zarray", level), zarr_array(header_, shape_, level));
    save_text(".zattrs", zarr_attributes(header_, shape_, windows_));
    save_text(".zgroup", R"({"zarr_format": 2})");
    complete_ = true;
  }

 private:
  void save(const std::string& key, std::span<const std::byte> bytes) const {
    OutputFile file(staged_.temporary_path() + "/" + key, staged_.path());
    file.write(0, bytes);
    file.close();
  }

  MosaicShape shape_;
  std::vector<Window> windows_;  ///< One for each channel.
};

}  // namespace

std::unique_ptr<MosaicWriter> create_ome_zarr(const std::string& path, const MosaicHeader& header,
                                              bool overwrite) {
  return std::make_unique<OmeZarr>(path, header, overwrite);
}

}  // namespace subpix::io
