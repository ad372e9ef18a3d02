#include "mosaic/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/rect.h"
#include "core/resources.h"
#include "subpix/error.h"

namespace subpix::mosaic {
namespace {

/// Rounds a position to 1/4096 pixel, so that rounding errors neither make a whole position fractional nor
/// open a gap between tiles that abut at half pixels.
double snapped(double position) {
  constexpr double kSteps = 4096;
  return std::round(position * kSteps) / kSteps;
}

/// Halves round down, so that a scan whose origin is 0.5 has no empty first row.
double first_pixel(double position) {
  return std::ceil(position - 0.5);
}

void add_square(Pixel corner, Index side, Size blocks, std::vector<Step>& steps) {
  if (corner.row >= blocks.rows || corner.col >= blocks.cols) return;
  if (side == 1) {
    steps.push_back({corner, {}});
    return;
  }
  for (const Index down : {Index{0}, side / 2}) {
    for (const Index across : {Index{0}, side / 2})
      add_square({corner.row + down, corner.col + across}, side / 2, blocks, steps);
  }
}

}  // namespace

std::vector<Placement> place_tiles(std::span<const Size> sizes, std::span<const Point> positions,
                                   bool whole_pixels) {
  if (positions.size() != sizes.size())
    throw InputError(fmt::format("there are {} positions for {} tiles", positions.size(), sizes.size()));
  std::vector<Placement> placements;
  for (std::size_t tile = 0; tile < sizes.size(); ++tile) {
    const Point at{snapped(positions[tile].row), snapped(positions[tile].col)};
    const Point first{first_pixel(at.row), first_pixel(at.col)};
    if (!(first.row >= 0 && first.row <= kMaxImageSide && first.col >= 0 && first.col <= kMaxImageSide)) {
      throw InputError(fmt::format("tile {} lies at x {}, y {}; positions must be from 0 to {}", tile,
                                   positions[tile].col, positions[tile].row, kMaxImageSide));
    }
    placements.push_back(
        {moved(whole(sizes[tile]), static_cast<Index>(first.row), static_cast<Index>(first.col)),
         whole_pixels ? Offset{} : Offset{first.row - at.row, first.col - at.col}});
  }
  return placements;
}

std::vector<Step> schedule(std::span<const Placement> placements, Size blocks, Index side) {
  std::vector<Step> steps;
  steps.reserve(blocks.area());
  const std::size_t longer = std::max(blocks.rows, blocks.cols);
  add_square({}, static_cast<Index>(std::bit_ceil(longer)), blocks, steps);
  std::vector<Index> step_at(blocks.area());
  for (Index step = 0; step < std::ssize(steps); ++step)
    step_at[steps[step].cell.row * blocks.cols + steps[step].cell.col] = step;

  for (Index tile = 0; tile < std::ssize(placements); ++tile) {
    const Rect cells = tiles_under(placements[tile].area, {side, side});
    std::vector<Index> own;
    for (Index row = cells.row; row < cells.end_row(); ++row) {
      for (Index col = cells.col; col < cells.end_col(); ++col)
        own.push_back(step_at[row * blocks.cols + col]);
    }
    std::ranges::sort(own);
    own.push_back(kNever);
    for (std::size_t k = 0; own[k] != kNever; ++k) steps[own[k]].uses.push_back({tile, own[k + 1]});
  }
  return steps;
}

}  // namespace subpix::mosaic
