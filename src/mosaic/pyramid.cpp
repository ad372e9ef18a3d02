#include "mosaic/pyramid.h"

#include <utility>

#include "core/rect.h"
#include "mosaic/rows.h"

namespace subpix::mosaic {

Rect block_area(const MosaicShape& shape, Index level, Pixel cell) {
  const Index side = shape.block;
  return overlap({cell.row * side, cell.col * side, side, side}, whole(shape.levels[level]));
}

Rect Pyramid::quarters(Index level, Pixel above) const {
  return overlap({2 * above.row, 2 * above.col, 2, 2}, whole(shape_.blocks(level)));
}

void Pyramid::add(Pixel cell, const void* pixels, Index level) {
  MosaicSink::InOrder rest;
  if (!sink_.holds(plane_, level, cell)) rest = sink_.write({plane_, level, cell, pixels});
  std::unique_lock lock(mutex_);
  nodes_[{level, cell.row, cell.col}].rest = std::move(rest);
  if (level + 1 == std::ssize(shape_.levels)) return;
  const Pixel above{cell.row / 2, cell.col / 2};
  Node& node = nodes_[{level + 1, above.row, above.col}];
  node.pixels.resize(shape_.block_bytes());
  lock.unlock();

  const Index row_bytes = shape_.block_bytes() / shape_.block;
  halve_block(shape_, pixels, block_area(shape_, level, cell).size(),
              &node.pixels[(cell.row % 2 * shape_.block_bytes() + cell.col % 2 * row_bytes) / 2]);

  lock.lock();
  if (++node.quarters < quarters(level, above).area()) return;
  std::vector<std::byte> complete = std::move(node.pixels);
  lock.unlock();
  round_to_integers(shape_, complete.data());
  add(above, complete.data(), level + 1);
}

Index Pyramid::restore(std::span<const Step> steps) {
  const auto above = [](Pixel cell, Index level) { return Pixel{cell.row >> level, cell.col >> level}; };
  std::vector<std::byte> pixels;
  Index done = 0;
  while (done < std::ssize(steps) && sink_.holds(plane_, 0, steps[done].cell)) {
    // The highest block that is held stands for all the steps beneath it.
    const Pixel first = steps[done].cell;
    Index level = 0;
    while (level + 1 < std::ssize(shape_.levels) && sink_.holds(plane_, level + 1, above(first, level + 1)))
      ++level;
    const Pixel cell = above(first, level);
    pixels.resize(shape_.block_bytes());
    sink_.read(plane_, level, cell, pixels.data());
    add(cell, pixels.data(), level);
    finish(cell, level);
    while (done < std::ssize(steps) && above(steps[done].cell, level) == cell) ++done;
  }
  return done;
}

void Pyramid::finish(Pixel cell, Index first_level) {
  for (Index level = first_level; level < std::ssize(shape_.levels); ++level) {
    std::unique_lock lock(mutex_);
    const auto node = nodes_.extract({level, cell.row, cell.col});
    lock.unlock();
    if (node.mapped().rest) node.mapped().rest();

    const Pixel above{cell.row / 2, cell.col / 2};
    const Rect parts = quarters(level, above);
    if (cell != Pixel{parts.end_row() - 1, parts.end_col() - 1}) return;
    cell = above;
  }
}

}  // namespace subpix::mosaic
