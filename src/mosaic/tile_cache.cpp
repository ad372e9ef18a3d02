#include "mosaic/tile_cache.h"

#include "core/rect.h"

namespace subpix::mosaic {

const std::vector<ImageView>& HeldTile::load(const Job& job, Index plane) {
  const std::scoped_lock lock(mutex_);
  const Index samples = job.shape.samples;
  for (Index sample = std::ssize(views_); sample < samples; ++sample) {
    const auto source = job.open(tile_, plane * samples + sample);
    const ImageInfo& info = source->info();
    std::byte* own = &pixels_[sample * job.tile_bytes(tile_) / samples];
    source->read(whole(info.size), own, info.size.cols * sample_bytes(info.type));
    views_.emplace_back(own, info);
  }
  return views_;
}

TileCache::Pin TileCache::pin(const Use& use) {
  std::unique_ptr<HeldTile>& held = held_[use.tile];
  const Index bytes = job_.tile_bytes(use.tile);
  const bool is_new = !held;
  if (is_new) {
    auto pixels = make_room(bytes);
    if (!pixels) return {};
    held = std::make_unique<HeldTile>(use.tile, std::move(pixels));
    used_ += bytes;
  }
  if (held->pins_++ == 0) {
    idle_.erase({held->next_step_, use.tile});
    pinned_ += bytes;
  }
  held->next_step_ = use.next_step;
  return {held.get(), is_new};
}

void TileCache::release(HeldTile& tile) {
  if (--tile.pins_ > 0) return;
  idle_.emplace(tile.next_step_, tile.tile_);
  pinned_ -= job_.tile_bytes(tile.tile_);
}

std::unique_ptr<std::byte[]> TileCache::make_room(Index bytes) {
  if (pinned_ + bytes > capacity_) return nullptr;
  // A finished tile goes even if there is room. Its memory is reused, since fresh pages cost about as much
  // as reading a tile, and what threads free to each other's heaps is seldom given back.
  while (!idle_.empty() && (used_ + bytes > capacity_ || idle_.rbegin()->first == kNever)) {
    const Index tile = idle_.extract(std::prev(idle_.end())).value().second;
    const std::unique_ptr<HeldTile> dropped = std::move(held_[tile]);
    used_ -= job_.tile_bytes(tile);
    if (job_.tile_bytes(tile) == bytes) return std::move(dropped->pixels_);
  }
  return std::make_unique_for_overwrite<std::byte[]>(bytes);
}

}  // namespace subpix::mosaic
