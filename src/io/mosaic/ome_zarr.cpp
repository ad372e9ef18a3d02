// The writer of OME-Zarr. Each block is a file of its own, so threads write them independently.
#include <fmt/format.h>

#include <algorithm>

#include "core/samples.h"
#include "io/metadata/mosaic_metadata.h"
#include "io/mosaic/block_encoding.h"
#include "io/mosaic/staged_mosaic.h"
#include "io/staging/output_file.h"

namespace subpix::io {
namespace {

// Display windows come from means of 4x4 pixels, in which a hot pixel counts for little and a spot still
// shows.
constexpr Index kWindowLevel = 2;

/// Returns the range of a block's values, leaving out the zeros of uncovered pixels.
DisplayWindow range_of(const MosaicShape& shape, const void* pixels) {
  DisplayWindow range;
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
  OmeZarr(const Output& output, const MosaicHeader& header, bool overwrite)
      : StagedMosaic(output, header, overwrite, StagedFile::Kind::zarr) {}

  void prepare() override { windows_.resize(shape_.planes); }

  InOrder write(const MosaicBlock& block) override {
    std::vector<std::byte> packed;
    std::span bytes = to_stored(shape_, block.pixels, packed);
    // An absent chunk reads as zeros.
    if (std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; })) {
      bytes = {};
    } else if (header_.compression == Compression::deflate) {
      bytes = packed = deflated(bytes, Wrapper::gzip);
    }
    const StoredBlock stored = describe(block, bytes);
    if (!bytes.empty()) save(key_of(stored), bytes);
    return [this, stored, own = sets_window(stored) ? range_of(shape_, block.pixels) : DisplayWindow{}] {
      widen(stored.plane, own);
      record_in_journal(stored);
    };
  }

  void end() override {
    for (Index level = 0; level < std::ssize(shape_.levels); ++level)
      save(fmt::format("{}/.zarray", level), zarr_array(header_, shape_, level));
    save(".zattrs", zarr_attributes(header_, shape_, windows_));
    save(".zgroup", R"({"zarr_format": 2})");
    complete_ = true;
  }

 private:
  [[nodiscard]] static std::string key_of(const StoredBlock& block) {
    return fmt::format("{}/{}/{}/{}", block.level, block.plane, block.cell.row, block.cell.col);
  }

  [[nodiscard]] bool sets_window(const StoredBlock& block) const {
    return block.level == std::min(kWindowLevel, std::ssize(shape_.levels) - 1);
  }

  void widen(Index plane, DisplayWindow more) {
    windows_[plane] = {std::min(windows_[plane].low, more.low), std::max(windows_[plane].high, more.high)};
  }

  [[nodiscard]] bool load(const StoredBlock& block, std::span<std::byte> encoded) const override {
    return encoded.empty() || OutputFile(path_of(key_of(block)), staged_.path()).read(0, encoded);
  }

  void decode(std::span<const std::byte> encoded, std::span<std::byte> pixels) const override {
    if (!encoded.empty() && header_.compression == Compression::deflate)
      return inflate(encoded, pixels, Wrapper::gzip);
    std::fill(std::ranges::copy(encoded, pixels.begin()).out, pixels.end(), std::byte{0});
  }

  void adopt(const StoredBlock& block) override {
    if (!sets_window(block)) return;
    std::vector<std::byte> pixels(shape_.block_bytes());
    read(block.plane, block.level, block.cell, pixels.data());
    widen(block.plane, range_of(shape_, pixels.data()));
  }

  [[nodiscard]] std::string path_of(const std::string& key) const {
    return staged_.temporary_path() + "/" + key;
  }

  /// `bytes` is text or a span of bytes.
  void save(const std::string& key, const auto& bytes) const {
    write_file(path_of(key), staged_.path(), bytes);
  }

  std::vector<DisplayWindow> windows_;  ///< There is a display window for each channel.
};

}  // namespace

std::unique_ptr<MosaicWriter> create_ome_zarr(const Output& output, const MosaicHeader& header,
                                              bool overwrite) {
  return std::make_unique<OmeZarr>(output, header, overwrite);
}

}  // namespace subpix::io
