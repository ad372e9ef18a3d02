// Tiles are compressed in parallel, and appended in the order that the plan fixes.
#include <algorithm>

#include "io/mosaic/deflate.h"
#include "io/mosaic/formats.h"
#include "io/mosaic/metadata.h"
#include "io/mosaic/output_file.h"
#include "io/mosaic/tiff_directories.h"

namespace subpix::io {
namespace {

/// TIFF's predictor: each sample less the one a pixel to its left, wrapping around.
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
  return deflated(std::as_bytes(std::span(differences)));
}

class OmeTiff final : public StagedMosaic {
 public:
  OmeTiff(const std::string& path, const MosaicHeader& header, bool overwrite)
      : StagedMosaic(path, header, overwrite, StagedFile::Kind::file),
        file_(staged_.temporary_path(), path) {}

  [[nodiscard]] bool wants_colour() const override { return header_.rgb; }

  void begin(const MosaicShape& shape) override {
    header_.check(shape.channels());
    contents_.shape = shape;
    contents_.deflate = header_.compression == Compression::deflate;
    // Integers only: many readers lack the floating-point predictor.
    contents_.predictor = contents_.deflate && sample_bytes(shape.type) <= 2;
    contents_.description = ome_xml(header_, shape);
    std::vector<TiffTiles> levels;
    for (Index level = 0; level < std::ssize(shape.levels); ++level) {
      const std::vector<Index> zeros(shape.blocks(level).area());
      levels.push_back({zeros, zeros});
    }
    contents_.tiles.assign(shape.planes, levels);
  }

  InOrder write(const MosaicBlock& block) override {
    TiffTiles* tiles = &contents_.tiles[block.plane][block.level];
    const Index index = block.cell.row * contents_.shape.blocks(block.level).cols + block.cell.col;
    return [this, tiles, index, bytes = encode(block.pixels)] {
      file_.write(contents_.end, bytes);
      tiles->offsets[index] = contents_.end;
      tiles->bytes[index] = std::ssize(bytes);
      contents_.end += std::ssize(bytes);
    };
  }

  void end() override {
    const TiffDirectories directories = tiff_directories(contents_);
    file_.write(contents_.end, directories.trailer);
    file_.write(0, directories.header);
    file_.close();
    complete_ = true;
  }

 private:
  [[nodiscard]] std::vector<std::byte> encode(const void* pixels) const {
    const MosaicShape& shape = contents_.shape;
    if (contents_.predictor) {
      return shape.type == SampleType::uint8 ? deflated_differences<std::uint8_t>(shape, pixels)
                                             : deflated_differences<std::uint16_t>(shape, pixels);
    }
    const std::span bytes(static_cast<const std::byte*>(pixels), shape.block_bytes());
    return contents_.deflate ? deflated(bytes) : std::vector(bytes.begin(), bytes.end());
  }

  OutputFile file_;
  TiffContents contents_;
};

}  // namespace

std::unique_ptr<MosaicWriter> create_ome_tiff(const std::string& path, const MosaicHeader& header,
                                              bool overwrite) {
  return std::make_unique<OmeTiff>(path, header, overwrite);
}

}  // namespace subpix::io
