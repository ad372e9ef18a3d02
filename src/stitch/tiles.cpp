#include "stitch/tiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/parallel.h"
#include "core/rect.h"
#include "subpix/error.h"

namespace subpix::stitch {
namespace {

/// The means of a tile's bins of `bin` pixels a side.
struct Bins {
  Bins(const ImageSource& source, Index bin)
      : size{std::max<Index>(source.info().size.rows / bin, 1),
             std::max<Index>(source.info().size.cols / bin, 1)},
        means(size.area()),
        view(means.data(), size) {
    const Rect area = overlap({0, 0, size.rows * bin, size.cols * bin}, whole(source.info().size));
    const Size box{area.rows / size.rows, area.cols / size.cols};
    std::vector<float> pixels(area.area());
    decode_packed(source, area, pixels.data());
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

TileCopy copy_of(const ImageSource& tile) {
  TileCopy copy{{}, tile.info()};
  const Index row_bytes = copy.info.size.cols * sample_bytes(copy.info.type);
  copy.bytes.resize(copy.info.size.rows * row_bytes);
  tile.read(whole(copy.info.size), copy.bytes.data(), row_bytes);
  return copy;
}

TileReader checked_reader(std::span<const Tile> tiles, const TileReader& reader) {
  return [tiles, &reader](Index tile) {
    std::shared_ptr<const ImageSource> source = reader(tile);
    if (!source) throw InputError(fmt::format("tile {} has no image", tile));
    if (is_complex(source->info().type))
      throw InputError(fmt::format("tile {} is complex; tiles must be real", tile));
    if (const Size size = source->info().size, stated = tiles[tile].size; size != stated) {
      throw InputError(fmt::format("tile {} is {}x{}, but the layout says {}x{}", tile, size.rows, size.cols,
                                   stated.rows, stated.cols));
    }
    return source;
  };
}

TileReader binned(TileReader reader, int bin) {
  if (bin == 1) return reader;
  return [open = std::move(reader), bin](Index tile) -> std::shared_ptr<const ImageSource> {
    const auto bins = std::make_shared<Bins>(*open(tile), bin);
    return {bins, &bins->view};
  };
}

std::vector<TileCopy> read_sample(const Layout& layout, const TileReader& reader, Index memory) {
  constexpr Index kMostTiles = 14;
  constexpr Index kModestBytes = Index{512} << 20;
  std::vector<Index> usual;
  for (Index tile = 0; tile < layout.count(); ++tile) {
    if (layout.size(tile) == layout.usual_size()) usual.push_back(tile);
  }
  const Index affordable = (memory > 0 ? std::min(memory, kModestBytes) : kModestBytes) /
                           (layout.usual_size().area() * Index{sizeof(float)});
  std::vector<TileCopy> copies(std::min({std::ssize(usual), kMostTiles, std::max<Index>(affordable, 2)}));
  parallel_each(std::ssize(copies), [&](Index k) {
    copies[k] = copy_of(*reader(usual[(2 * k + 1) * usual.size() / (2 * copies.size())]));
  });
  return copies;
}

}  // namespace subpix::stitch
