// The writer of OME-TIFF. Tiles are compressed in parallel, and appended in the order that the plan fixes.
#include <algorithm>

#include "io/metadata/mosaic_metadata.h"
#include "io/mosaic/block_encoding.h"
#include "io/mosaic/staged_mosaic.h"
#include "io/mosaic/tiff_directories.h"
#include "io/staging/output_file.h"

namespace subpix::io {
namespace {

/// TIFF's predictor stores each sample less the one a pixel to its left, wrapping around.
template <class Unsigned>
std::vector<std::byte> deflated_differences(const MosaicShape& shape, const void* pixels) {
  const Index samples = shape.samples;
  const Index pitch = shape.block * samples;
  std::vector<Unsigned> differences(shape.block * pitch);
  for (Index y = 0; y < shape.block; ++y) {
    const Unsigned* in = static_cast<const Unsigned*>(pixels) + y * pitch;
    Unsigned* out = &differences[y * pitch];
    std::copy_n(in, samples, out);
    for (Index k = samples; k < pitch; ++k) out[k] = static_cast<Unsigned>(in[k] - in[k - samples]);
  }
  return deflated(std::as_bytes(std::span(differences)), Wrapper::zlib);
}

template <class Unsigned>
void undo_differences(const MosaicShape& shape, void* pixels) {
  const Index pitch = shape.block * shape.samples;
  for (Index y = 0; y < shape.block; ++y) {
    Unsigned* row = static_cast<Unsigned*>(pixels) + y * pitch;
    for (Index k = shape.samples; k < pitch; ++k) row[k] += row[k - shape.samples];
  }
}

class OmeTiff final : public StagedMosaic {
 public:
  OmeTiff(const Output& output, const MosaicHeader& header, bool overwrite)
      : StagedMosaic(output, header, overwrite, StagedFile::Kind::file),
        file_(staged_.temporary_path(), output.name) {}

  [[nodiscard]] bool wants_colour() const override { return header_.rgb; }

  void prepare() override {
    contents_.shape = shape_;
    contents_.deflate = header_.compression == Compression::deflate;
    // Only short integers take a predictor, since many readers lack the floating-point predictor.
    contents_.predictor = contents_.deflate && sample_bytes(shape_.type) <= 2;
    contents_.description = ome_xml(header_, shape_);
    contents_.pixel_size = header_.pixel_size;
    for (Index plane = 0; plane < shape_.planes; ++plane)
      contents_.gdal_metadata.push_back(gdal_metadata(header_, shape_, plane));
    std::vector<TiffTiles> levels;
    for (Index level = 0; level < std::ssize(shape_.levels); ++level) {
      const std::vector<Index> zeros(shape_.blocks(level).area());
      levels.push_back({zeros, zeros});
    }
    contents_.tiles.assign(shape_.planes, levels);
  }

  InOrder write(const MosaicBlock& block) override {
    std::vector<std::byte> encoded = encode(block.pixels);
    const StoredBlock described = describe(block, encoded);
    return [this, stored = described, bytes = std::move(encoded)]() mutable {
      stored.offset = contents_.end;
      file_.write(stored.offset, bytes);
      adopt(stored);
      record_in_journal(stored);
    };
  }

  void end() override {
    const TiffDirectories directories = tiff_directories(contents_);
    file_.write(contents_.end, directories.trailer);
    file_.resize(contents_.end + std::ssize(directories.trailer));
    file_.write(0, directories.header);
    file_.close();
    complete_ = true;
  }

 private:
  [[nodiscard]] bool load(const StoredBlock& block, std::span<std::byte> encoded) const override {
    return file_.read(block.offset, encoded);
  }

  void decode(std::span<const std::byte> encoded, std::span<std::byte> pixels) const override {
    if (!contents_.deflate) return static_cast<void>(std::ranges::copy(encoded, pixels.begin()));
    inflate(encoded, pixels, Wrapper::zlib);
    if (!contents_.predictor) return;
    shape_.type == SampleType::uint8 ? undo_differences<std::uint8_t>(shape_, pixels.data())
                                     : undo_differences<std::uint16_t>(shape_, pixels.data());
  }

  void adopt(const StoredBlock& block) override {
    TiffTiles& tiles = contents_.tiles[block.plane][block.level];
    const Index index = block.cell.row * shape_.blocks(block.level).cols + block.cell.col;
    tiles.offsets[index] = block.offset;
    tiles.bytes[index] = block.bytes;
    contents_.end = block.offset + block.bytes;
  }

  [[nodiscard]] std::vector<std::byte> encode(const void* pixels) const {
    if (contents_.predictor) {
      return shape_.type == SampleType::uint8 ? deflated_differences<std::uint8_t>(shape_, pixels)
                                              : deflated_differences<std::uint16_t>(shape_, pixels);
    }
    std::vector<std::byte> scratch;
    const std::span bytes = to_stored(shape_, pixels, scratch);
    return contents_.deflate ? deflated(bytes, Wrapper::zlib) : std::vector(bytes.begin(), bytes.end());
  }

  OutputFile file_;
  TiffContents contents_;
};

}  // namespace

std::unique_ptr<MosaicWriter> create_ome_tiff(const Output& output, const MosaicHeader& header,
                                              bool overwrite) {
  return std::make_unique<OmeTiff>(output, header, overwrite);
}

}  // namespace subpix::io
