#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/rect.h"
#include "dsp/cpu/decode.h"
#include "stitch/tiles.h"
#include "subpix/error.h"

namespace subpix::stitch {
namespace {

struct Bins {
  Bins(const ImageSource& source, Index bin)
      : size{std::max<Index>(source.info().size.rows / bin, 1),
             std::max<Index>(source.info().size.cols / bin, 1)},
        means(size.area()),
        view(means.data(), size) {
    const Rect area = overlap({0, 0, size.rows * bin, size.cols * bin}, whole(source.info().size));
    const Size box{area.rows / size.rows, area.cols / size.cols};
    std::vector<float> pixels(area.area());
    Buffer<std::uint8_t> scratch;
    dsp::cpu::decode_area<float>(source, area, {pixels.data(), area.cols, area}, {}, scratch);
    for (Index y = 0; y < area.rows; ++y) {
      for (Index x = 0; x < size.cols; ++x) {
        const float* run = &pixels[y * area.cols + x * box.cols];
        means[y / box.rows * size.cols + x] += std::accumulate(run, run + box.cols, 0.0F);
      }
    }
    for (float& mean : means) mean /= static_cast<float>(box.area());
  }

  Size size;
  std::vector<float> means;
  ImageView view;
};

}  // namespace

TileReader binned(std::span<const Tile> tiles, const TileReader& reader, int bin) {
  return [tiles, &reader, bin](Index tile) -> std::shared_ptr<const ImageSource> {
    std::shared_ptr<const ImageSource> source = reader(tile);
    if (!source) throw InputError(fmt::format("tile {} has no image", tile));
    if (is_complex(source->info().type))
      throw InputError(fmt::format("tile {} is complex; tiles must be real", tile));
    if (const Size size = source->info().size, stated = tiles[tile].size; size != stated) {
      throw InputError(fmt::format("tile {} is {}x{}, but the layout says {}x{}", tile, size.rows, size.cols,
                                   stated.rows, stated.cols));
    }
    if (bin == 1) return source;
    const auto bins = std::make_shared<Bins>(*source, bin);
    return {bins, &bins->view};
  };
}

}  // namespace subpix::stitch
