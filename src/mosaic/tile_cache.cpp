#include "mosaic/tile_cache.h"

#include "core/rect.h"

namespace subpix::mosaic {

const std::vector<ImageView>& CachedTile::load(const Inputs& inputs, Index plane) {
  const std::scoped_lock lock(mutex_);
  const Index samples = inputs.shape.samples;
  for (Index sample = std::ssize(views_); sample < samples; ++sample) {
    const auto source = inputs.open(tile_, plane * samples + sample);
    const ImageInfo& info = source->info();
    std::byte* own = &pixels_[sample * inputs.tile_bytes(tile_) / samples];
    source->read(whole(info.size), own, info.size.cols * sample_bytes(info.type));
    views_.emplace_back(own, info);
  }
  return views_;
}

TileCache::Pin TileCache::pin(const TileUse& use) {
  std::unique_ptr<CachedTile>& cached = cached_[use.tile];
  const Index bytes = inputs_.tile_bytes(use.tile);
  const bool is_new = !cached;
  if (is_new) {
    auto pixels = make_room(bytes);
    if (!pixels) return {};
    cached = std::make_unique<CachedTile>(use.tile, std::move(pixels));
    used_ += bytes;
  }
  if (cached->pins_++ == 0) {
    idle_.erase({cached->next_step_, use.tile});
    pinned_ += bytes;
  }
  cached->next_step_ = use.next_step;
  return {cached.get(), is_new};
}

void TileCache::release(CachedTile& tile) {
  if (--tile.pins_ > 0) return;
  idle_.emplace(tile.next_step_, tile.tile_);
  pinned_ -= inputs_.tile_bytes(tile.tile_);
}

std::unique_ptr<std::byte[]> TileCache::make_room(Index bytes) {
  if (pinned_ + bytes > capacity_) return nullptr;
  // A finished tile goes even if there is room. Its memory is reused, since fresh pages cost about as much
  // as reading a tile, and what threads free to each other's heaps is seldom given back.
  while (!idle_.empty() && (used_ + bytes > capacity_ || idle_.rbegin()->first == kNever)) {
    const Index tile = idle_.extract(std::prev(idle_.end())).value().second;
    const std::unique_ptr<CachedTile> dropped = std::move(cached_[tile]);
    used_ -= inputs_.tile_bytes(tile);
    if (inputs_.tile_bytes(tile) == bytes) return std::move(dropped->pixels_);
  }
  return std::make_unique_for_overwrite<std::byte[]>(bytes);
}

}  // namespace subpix::mosaic
