#include "stitch/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/parallel.h"
#include "stitch/match/band_pass.h"
#include "subpix/error.h"

namespace subpix::stitch {
namespace {

void check_tile(const Tile& tile, Index index) {
  check_tile_size(fmt::format("tile {}", index), tile.size);
  if (tile.stage && !(std::isfinite(tile.stage->row) && std::isfinite(tile.stage->col)))
    throw InputError(fmt::format("tile {} has a stage position that is not a number", index));
}

/// The tiles in order along the axis on which their places spread furthest.
struct Sweep {
  explicit Sweep(const std::vector<Offset>& places) : order(places.size()) {
    const auto spread = [&](double Offset::*member) {
      const auto [low, high] = std::ranges::minmax(places, {}, member);
      return high.*member - low.*member;
    };
    axis = spread(&Offset::across) > spread(&Offset::down) ? 1 : 0;
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](Index i) { return std::pair(part(places[i], axis), part(places[i], 1 - axis)); });
  }

  int axis = 0;
  std::vector<Index> order;
};

using NearTiles = std::vector<std::pair<double, Index>>;

/// Returns the tiles nearest the one at position `turn` of the sweep, nearest first, with their distances.
NearTiles nearest_to(const std::vector<Offset>& places, const Sweep& sweep, Index turn) {
  constexpr std::size_t kMost = 16;
  const Offset own = places[sweep.order[turn]];
  NearTiles near;
  for (const int direction : {1, -1}) {
    for (Index other = turn + direction; other >= 0 && other < std::ssize(places); other += direction) {
      const Offset gap = places[sweep.order[other]] - own;
      if (near.size() == kMost && std::abs(part(gap, sweep.axis)) >= near.back().first) break;
      const std::pair entry(std::sqrt(gap.down * gap.down + gap.across * gap.across), sweep.order[other]);
      near.insert(std::ranges::upper_bound(near, entry), entry);
      if (near.size() > kMost) near.pop_back();
    }
  }
  return near;
}

/// The relative neighbourhood graph (Toussaint, 1980) of the pairs that `touch`: two tiles are joined unless
/// a third that touches both is clearly nearer to each. On a grid that leaves the four sides.
template <class Touch>
std::set<std::pair<Index, Index>> neighbourhood_graph(const std::vector<Offset>& places, Touch touch) {
  // A square's side is 0.71 of its diagonal, so this drops the diagonals of a grid.
  constexpr double kClearly = 0.85;
  const Sweep sweep(places);
  std::vector<std::vector<Index>> kept(places.size());
  parallel_each(std::ssize(places), [&](Index turn) {
    const Index tile = sweep.order[turn];
    const NearTiles near = nearest_to(places, sweep, turn);
    for (const auto& far : near) {
      const auto shadows = [&](const auto& third) {
        return std::max(third.first, length(places[third.second] - places[far.second])) <
                   kClearly * far.first &&
               touch(tile, third.second) && touch(third.second, far.second);
      };
      if (touch(tile, far.second) && std::ranges::none_of(near, shadows)) kept[tile].push_back(far.second);
    }
  });
  std::set<std::pair<Index, Index>> pairs;
  for (Index tile = 0; tile < std::ssize(kept); ++tile) {
    for (const Index other : kept[tile]) pairs.insert(std::minmax(tile, other));
  }
  return pairs;
}

/// Groups the tiles into piles. A pile's tiles lie within `radius` of its first, as when a place is imaged
/// again.
std::vector<std::vector<Index>> piles(const std::vector<Offset>& places, Offset radius) {
  const Sweep sweep(places);
  std::vector<std::vector<Index>> piles;
  for (const Index tile : sweep.order) {
    const auto gap = [&](const std::vector<Index>& pile) { return places[tile] - places[pile.front()]; };
    const auto passed = std::find_if(piles.rbegin(), piles.rend(), [&](const auto& pile) {
      return within(gap(pile), radius) || part(gap(pile), sweep.axis) > part(radius, sweep.axis);
    });
    if (passed != piles.rend() && within(gap(*passed), radius)) {
      passed->push_back(tile);
    } else {
      piles.push_back({tile});
    }
  }
  return piles;
}

/// Builds that graph between piles, since the tiles of one pile would crowd out their true neighbours and
/// cannot match each other. Each tile is joined to the first of every neighbouring pile.
template <class Touch>
std::set<std::pair<Index, Index>> neighbourhood_graph(const std::vector<Offset>& places, Offset radius,
                                                      Touch touch) {
  const std::vector<std::vector<Index>> all = piles(places, radius);
  std::vector<Offset> firsts(all.size());
  std::ranges::transform(all, firsts.begin(), [&](const auto& pile) { return places[pile.front()]; });
  std::set<std::pair<Index, Index>> pairs;
  for (const auto& pair :
       neighbourhood_graph(firsts, [&](Index a, Index b) { return touch(all[a].front(), all[b].front()); })) {
    for (const auto& way : {pair, std::pair(pair.second, pair.first)}) {
      const Index first = all[way.first].front();
      for (const Index tile : all[way.second]) {
        if (!within(places[tile] - places[first], radius)) pairs.insert(std::minmax(first, tile));
      }
    }
  }
  return pairs;
}

}  // namespace

Orientation orientation_of(const Axes& axes) {
  const bool swapped = is_swapped(axes);
  return {swapped, axes.unit[swapped ? 1 : 0].down < 0, axes.unit[swapped ? 0 : 1].across < 0};
}

void check_tile_size(std::string_view which, Size size) {
  if (std::min(size.rows, size.cols) >= 1 && std::max(size.rows, size.cols) <= kMaxTileSide) return;
  throw InputError(fmt::format("{} is {}x{}; each side must be from 1 to {} pixels", which, size.rows,
                               size.cols, kMaxTileSide));
}

Layout::Layout(std::span<const Tile> tiles, int bin) {
  if (tiles.empty()) throw InputError("the scan has no tiles");
  for (Index i = 0; i < std::ssize(tiles); ++i) check_tile(tiles[i], i);
  // Some microscopes write the same position for every tile.
  const bool staged =
      std::ranges::all_of(tiles, [](const Tile& tile) { return tile.stage.has_value(); }) &&
      std::ranges::any_of(tiles, [&](const Tile& tile) { return tile.stage != tiles[0].stage; });
  grid_ = !staged;
  if (grid_ && tiles.size() > 1 &&
      !std::ranges::all_of(tiles, [](const Tile& tile) { return tile.cell.has_value(); }))
    throw InputError("the tiles need a row and a column each, or stage positions that differ");

  std::map<std::pair<Index, Index>, Index> taken;
  std::map<std::pair<Index, Index>, Index> size_counts;
  for (const Tile& tile : tiles) {
    const Pixel cell = tile.cell.value_or(Pixel{});
    if (const auto [earlier, fresh] = taken.try_emplace({cell.row, cell.col}, count()); grid_ && !fresh) {
      throw InputError(fmt::format("tiles {} and {} are both in row {}, column {}", earlier->second, count(),
                                   cell.row, cell.col));
    }
    const Point stage = tile.stage.value_or(Point{});
    places_.push_back(grid_ ? extent({cell.row, cell.col}) : 1.0 / bin * Offset{stage.row, stage.col});
    sizes_.push_back({std::max<Index>(tile.size.rows / bin, 1), std::max<Index>(tile.size.cols / bin, 1)});
    ++size_counts[{sizes_.back().rows, sizes_.back().cols}];
  }
  const auto usual = std::ranges::max_element(
      size_counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  usual_ = {usual->first.first, usual->first.second};
  const Offset origin = places_.front();
  for (Offset& place : places_) place = place - origin;

  turns_.resize(tiles.size());
  const Sweep sweep(places_);
  for (Index turn = 0; turn < count(); ++turn) turns_[sweep.order[turn]] = turn;
}

Link Layout::link(Index a, Index b) const {
  const Link forward{a, b, places_[b] - places_[a]};
  return part(forward.step, forward.axis()) >= 0 ? forward : Link{b, a, places_[a] - places_[b]};
}

Offset Layout::surplus(const Link& link, Offset direction) const {
  if (!grid_) return {};
  const int axis = main_axis(direction);
  const bool forward = part(direction, axis) > 0;
  Offset surplus;
  part(surplus, axis) =
      (forward ? 1 : -1) * part(extent(sizes_[forward ? link.first : link.second]) - extent(usual_), axis);
  return surplus;
}

std::vector<Link> Layout::adjacent_cells() const {
  std::map<std::pair<double, double>, Index> tiles;
  for (Index tile = 0; tile < count(); ++tile) tiles[{places_[tile].down, places_[tile].across}] = tile;
  std::vector<Link> links;
  for (Index tile = 0; tile < count(); ++tile) {
    for (const Offset next : {places_[tile] + Offset{0, 1}, places_[tile] + Offset{1, 0}}) {
      if (const auto found = tiles.find({next.down, next.across}); found != tiles.end())
        links.push_back(link(tile, found->second));
    }
  }
  return links;
}

std::vector<Link> Layout::nearest() const {
  if (grid_) return adjacent_cells();
  std::vector<Link> links;
  for (const auto& pair : neighbourhood_graph(places_, {}, [](Index /*a*/, Index /*b*/) { return true; }))
    links.push_back(link(pair.first, pair.second));
  return links;
}

std::vector<Link> Layout::neighbours(const Axes& axes, Offset reach) const {
  if (grid_) return adjacent_cells();
  // Distances are measured in tiles, so that oblong tiles have neighbours on all four sides.
  const Offset per_tile{1 / extent(usual_).down, 1 / extent(usual_).across};
  std::vector<Offset> centres(count());
  for (Index tile = 0; tile < count(); ++tile)
    centres[tile] = (axes(places_[tile]) + 0.5 * extent(sizes_[tile])) * per_tile;
  const auto touch = [&](Index a, Index b) {
    return within(centres[b] - centres[a],
                  (0.5 * (extent(sizes_[a]) + extent(sizes_[b])) + reach) * per_tile);
  };
  std::vector<Link> links;
  for (const auto& pair : neighbourhood_graph(centres, (kFilterReach + 1) * per_tile, touch))
    links.push_back(link(pair.first, pair.second));
  return links;
}

}  // namespace subpix::stitch
