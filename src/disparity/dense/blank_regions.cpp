#include "disparity/dense/blank_regions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "core/ranked.h"
#include "dsp/cholesky.h"

namespace subpix::dense {
namespace {

constexpr Index kCellSide = 8;
constexpr Pixel kWays[] = {{0, -1}, {0, 1}, {-1, 0}, {1, 0}};

Pixel stepped(Pixel from, Pixel way, Index steps = 1) {
  return {from.row + steps * way.row, from.col + steps * way.col};
}

bool within(Size size, Pixel pixel) {
  return contains(whole(size), {pixel.row, pixel.col, 1, 1});
}

/// A square of the picture.
struct Cell {
  float mean = 0;  ///< This and the next are in grey levels.
  float deviation = 0;
  int matched = 0;  ///< Its pixels that have a match, and some detail or noise that might have prevented one.
  bool blank = false;  ///< Whether it is smooth, and no more of its pixels are distinct than chance allows.
};

std::vector<Cell> describe_cells(const PixelMap& map, const Picture& picture, Size cells) {
  constexpr float kSmooth = 6;       // In grey levels, which is more than a usable picture's noise.
  constexpr int kChance = 10;        // Chance makes up to this many of a cell's pixels distinct.
  constexpr float kConstant = 0.1F;  // Neighbours that differ by fewer grey levels are the same.
  constexpr float kPixels = kCellSide * kCellSide;
  std::vector<Cell> all(cells.area());
  parallel_for(cells.rows, [&](Index row) {
    const Index cols = cells.cols * kCellSide;
    std::vector<float> sums(cols);
    std::vector<float> squares(cols);
    std::vector<int> distinct(cols);
    std::vector<int> matched(cols);
    for (Index y = row * kCellSide; y < (row + 1) * kCellSide; ++y) {
      const float* own = picture.row(y);
      const float* values = map.disparity.row(y);
      const std::uint8_t* marks = &map.marks[y * picture.size().cols];
      for (Index x = 0; x < cols; ++x) {
        sums[x] += own[x];
        squares[x] += own[x] * own[x];
      }
      for (Index x = 0; x < cols; ++x) distinct[x] += marks[x] & kDistinct & int{!std::isnan(values[x])};
      for (Index x = 0; x < cols; ++x)
        matched[x] += int{!std::isnan(values[x])} & int{std::abs(own[x + 1] - own[x - 1]) > kConstant};
    }
    for (Index col = 0; col < cells.cols; ++col) {
      const auto total = [col](const auto& line) {
        return std::reduce(&line[col * kCellSide], &line[col * kCellSide] + kCellSide);
      };
      Cell& cell = all[row * cells.cols + col];
      cell.mean = total(sums) / kPixels;
      cell.deviation = std::sqrt(std::abs(total(squares) / kPixels - cell.mean * cell.mean));
      cell.matched = total(matched);
      cell.blank = cell.deviation <= kSmooth && total(distinct) <= kChance;
    }
  });
  return all;
}

/// A measured pixel just outside a region.
struct Neighbour {
  Pixel place;
  float disparity;
};

/// Whether most of an outline lies on one plane, as that of a blank part of a surface does.
bool is_planar(const std::vector<Neighbour>& outline, Size size) {
  constexpr float kNear = 2;  // In pixels of disparity.
  constexpr int kRounds = 4;
  float plane[3]{};
  Index near = 0;
  for (int round = 0; round <= kRounds; ++round) {
    float normal[3][3]{};
    float right[3]{};
    near = 0;
    for (const auto& [place, disparity] : outline) {
      const auto along = [&](Index Pixel::*axis) {
        return static_cast<float>(place.*axis - outline.front().place.*axis) /
               static_cast<float>(size.rows + size.cols);
      };
      const float terms[3] = {1, along(&Pixel::row), along(&Pixel::col)};
      const float miss = (disparity - plane[0] - plane[1] * terms[1] - plane[2] * terms[2]) / kNear;
      near += Index{std::abs(miss) <= 1};
      const float weight = round == 0 ? 1 : 1 / (1 + miss * miss);
      for (int i = 0; i < 3; ++i) {
        right[i] += weight * terms[i] * disparity;
        for (int j = 0; j <= i; ++j) normal[i][j] += weight * terms[i] * terms[j];
      }
    }
    dsp::Cholesky<3> factor{};
    if (!factor.factor(3, [&](int i, int j) { return normal[i][j]; })) return false;
    factor.solve(right);
    std::ranges::copy(right, plane);
  }
  return 4 * near >= 3 * std::ssize(outline);
}

/// Adjacent blank cells of like brightness, and the pixels of that brightness around them.
struct Region {
  std::vector<Pixel> cells;
  std::vector<Pixel> fringe;
  std::vector<Neighbour> outline;
  Index own = 0;     ///< The pixels of the outline that show it to be the region's own.
  Index framed = 0;  ///< The pixels at the frame's edge.
};

class BlankRegions {
 public:
  BlankRegions(const PixelMap& map, const Picture& picture)
      : map_(map.disparity),
        picture_(picture),
        size_(picture.size()),
        grid_{size_.rows / kCellSide, size_.cols / kCellSide},
        cells_(describe_cells(map, picture, grid_)) {}

  /// Returns those that have no match of their own, though every disparity was in view for enough of them.
  [[nodiscard]] std::vector<Region> unmatched(const Rect& contested) const {
    constexpr Index kFewestCells = 12;
    // Paths carry a disparity only a short way into noise, but right across the faintest texture that suits
    // it.
    constexpr double kCarried = 0.2;
    std::vector<Region> regions;
    std::vector<bool> seen(cells_.size());
    for (Index k = 0; k < grid_.area(); ++k) {
      if (seen[k] || !cells_[k].blank) continue;
      Region region{cells_around(k, seen), {}, {}};
      Index matched = 0;
      Index in_view = 0;
      for (const Pixel cell : region.cells) {
        matched += cell_at(cell).matched;
        in_view += Index{contains(contested, {kCellSide * cell.row, kCellSide * cell.col, 1, 1})};
      }
      if (in_view >= kFewestCells &&
          static_cast<double>(matched) <
              kCarried * kCellSide * kCellSide * static_cast<double>(region.cells.size()))
        regions.push_back(std::move(region));
    }
    parallel_each(std::ssize(regions), [&](Index k) { spread(regions[k]); });
    return regions;
  }

 private:
  [[nodiscard]] const Cell& cell_at(Pixel cell) const { return cells_[cell.row * grid_.cols + cell.col]; }
  [[nodiscard]] float value_at(Pixel pixel) const {
    return within(size_, pixel) ? map_.row(pixel.row)[pixel.col] : kNan;
  }

  [[nodiscard]] std::vector<Pixel> cells_around(Index first, std::vector<bool>& seen) const {
    constexpr float kAlike = 6;  // In grey levels.
    std::vector<Pixel> found{{first / grid_.cols, first % grid_.cols}};
    seen[first] = true;
    for (std::size_t next = 0; next < found.size(); ++next) {
      for (const Pixel way : kWays) {
        const Pixel other = stepped(found[next], way);
        if (!within(grid_, other) || seen[other.row * grid_.cols + other.col] || !cell_at(other).blank ||
            std::abs(cell_at(other).mean - cell_at(found[next]).mean) > kAlike)
          continue;
        seen[other.row * grid_.cols + other.col] = true;
        found.push_back(other);
      }
    }
    return found;
  }

  /// Notes a pixel that lies `way` from the region, across an edge. A ground's disparity may fall by up to
  /// half a pixel a row with no edge at all.
  void meet_edge(Region& region, Pixel pixel, Pixel way) const {
    // An edge's disparity spreads this far into the texture on its other side.
    constexpr Index kSpread = 8;
    const float edge = value_at(pixel);
    if (std::isnan(edge)) return;
    region.outline.push_back({pixel, edge});
    // An edge belongs to the nearer of its two sides.
    for (const Index steps : {kSpread, 2 * kSpread}) {
      if (const float beyond = value_at(stepped(pixel, way, steps)); !std::isnan(beyond)) {
        region.own += Index{beyond < edge - 2 - 0.5F * static_cast<float>(way.row == 0 ? 0 : steps)};
        return;
      }
    }
  }

  /// Grows a region from its cells, as far as an edge.
  void spread(Region& region) const {
    constexpr Index kFurthest = 20;  // In pixels.
    struct Step {
      Pixel from;
      Pixel way;
      Index distance;
      float mean;
    };
    Rect bounds{region.cells.front().row, region.cells.front().col, 1, 1};
    std::vector<float> deviations;
    for (const Pixel cell : region.cells) {
      bounds = between(std::min(bounds.row, cell.row), std::min(bounds.col, cell.col),
                       std::max(bounds.end_row(), cell.row + 1), std::max(bounds.end_col(), cell.col + 1));
      deviations.push_back(cell_at(cell).deviation);
    }
    // A sky's shading and its noise stay within this many grey levels of the nearest cell's mean.
    const float tolerance = 4 + 3 * ranked(deviations, std::ssize(deviations) / 2);
    bounds = grown(
        {kCellSide * bounds.row, kCellSide * bounds.col, kCellSide * bounds.rows, kCellSide * bounds.cols},
        kFurthest + 1, kFurthest + 1);
    std::vector<std::uint8_t> flags(bounds.area());
    const Plane<std::uint8_t> taken{flags.data(), bounds.cols, bounds};
    for (const Pixel cell : region.cells) {
      for (Index y = 0; y < kCellSide; ++y)
        std::fill_n(taken.at(kCellSide * cell.row + y, kCellSide * cell.col), kCellSide, 1);
    }
    std::queue<Step> steps;
    const auto offer = [&](const Step& step) {
      if (const Pixel to = stepped(step.from, step.way); *taken.at(to.row, to.col) == 0) steps.push(step);
    };
    for (const Pixel cell : region.cells) {
      for (const Pixel way : kWays) {
        const Pixel corner{kCellSide * cell.row + (way.row > 0 ? kCellSide - 1 : 0),
                           kCellSide * cell.col + (way.col > 0 ? kCellSide - 1 : 0)};
        for (Index k = 0; k < kCellSide; ++k)
          offer({stepped(corner, {std::abs(way.col), std::abs(way.row)}, k), way, 1, cell_at(cell).mean});
      }
    }
    for (; !steps.empty(); steps.pop()) {
      const Step step = steps.front();
      const Pixel pixel = stepped(step.from, step.way);
      if (std::exchange(*taken.at(pixel.row, pixel.col), 1) != 0) continue;
      const float gap = within(size_, pixel) ? picture_.row(pixel.row)[pixel.col] - step.mean : kNan;
      if (std::isnan(gap)) {
        ++region.framed;
      } else if (std::abs(gap) > tolerance) {
        meet_edge(region, pixel, step.way);
      } else if (step.distance <= kFurthest) {
        region.fringe.push_back(pixel);
        for (const Pixel way : kWays) offer({pixel, way, step.distance + 1, step.mean});
      } else if (!std::isnan(value_at(pixel))) {
        // With no edge between them, the region is part of this pixel's surface.
        region.outline.push_back({pixel, value_at(pixel)});
        ++region.own;
      }
    }
  }

  const Picture& map_;
  const Picture& picture_;
  Size size_;
  Size grid_;
  std::vector<Cell> cells_;
};

/// Returns the least disparity but for a few, which may be wrong.
float furthest_of(std::vector<float> values) {
  constexpr Index kStrays = 50;
  return values.empty() ? kNan : ranked(values, std::ssize(values) / kStrays);
}

std::vector<float> sample_values(const Picture& map) {
  const Index gap = 1 + static_cast<Index>(std::sqrt(map.size().area())) / 128;
  std::vector<float> values;
  for (Index row = 0; row < map.size().rows; row += gap) {
    for (Index col = 0; col < map.size().cols; col += gap) {
      if (!std::isnan(map.row(row)[col])) values.push_back(map.row(row)[col]);
    }
  }
  return values;
}

void paint(Picture& map, const Region& region, float value) {
  for (const Pixel cell : region.cells) {
    for (Index y = 0; y < kCellSide; ++y)
      std::fill_n(map.row(kCellSide * cell.row + y) + kCellSide * cell.col, kCellSide, value);
  }
  for (const Pixel pixel : region.fringe) map.row(pixel.row)[pixel.col] = value;
}

}  // namespace

Index drop_blank_regions(PixelMap& map, const Picture& picture, const Rect& contested, Picture* guesses) {
  std::vector<Region> regions = BlankRegions(map, picture).unmatched(contested);
  std::erase_if(regions, [&](const Region& region) {
    const Index length = std::ssize(region.outline);
    // Only the edges that cross a baseline can show whose they are, and one side of those is hidden.
    return 5 * region.own >= length || (region.framed == 0 && is_planar(region.outline, picture.size()));
  });
  Index count = 0;
  for (const Region& region : regions) {
    paint(map.disparity, region, kNan);
    count += kCellSide * kCellSide * std::ssize(region.cells) + std::ssize(region.fringe);
  }
  if (guesses == nullptr || regions.empty()) return count;
  const float horizon = furthest_of(sample_values(map.disparity));
  for (const Region& region : regions) {
    std::vector<float> values(region.outline.size());
    std::ranges::transform(region.outline, values.begin(), &Neighbour::disparity);
    // A region is no nearer than any of what hides it. One that leaves the frame need not be near any of
    // that.
    paint(*guesses, region, std::fmin(furthest_of(std::move(values)), region.framed > 0 ? horizon : kNan));
  }
  return count;
}

}  // namespace subpix::dense
