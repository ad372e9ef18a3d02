#include "offsets/schedule/search_areas.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/resources.h"
#include "field/mask.h"
#include "offsets/options.h"

namespace subpix::offsets {

Index rounded_reach(double reach) {
  const auto pixels = static_cast<Index>(std::ceil(std::clamp<double>(reach, 1, kMaxSearch)));
  return round_up(pixels, std::max<Index>(std::bit_floor(static_cast<std::uint64_t>(pixels)) / 4, 1));
}

int whole_shift(double offset) {
  constexpr auto kFar = static_cast<double>(2 * kMaxImageSide);
  return static_cast<int>(std::floor(std::clamp(offset, -kFar, kFar) + 0.5));
}

void SearchAreas::place(const Scene& scene, const Grid& grid, Index row, std::vector<Site>& out) const {
  const Index count = grid.count.cols;
  const std::vector<bool> use =
      scene.mask != nullptr ? mask_row(*scene.mask, grid, row) : std::vector<bool>(count, true);
  const auto sampled = [&](const OffsetSource* source) {
    std::vector<Offset> values(count, {kNan, kNan});
    if (source != nullptr) source->sample(grid.centre(row, 0), static_cast<double>(grid.step.cols), values);
    return values;
  };
  const auto unknown = [](const Offset& value) { return std::isnan(value.down) || std::isnan(value.across); };
  const std::vector<Offset> own_priors = sampled(priors);
  const std::vector<Offset> own_reaches = sampled(reaches);

  for (Index j = 0; j < count; ++j) {
    const Offset expected = unknown(own_priors[j]) ? prior : own_priors[j];
    bool wanted = use[j];
    Size size = search;
    if (const Offset reach = own_reaches[j]; !unknown(reach)) {
      if (lesser(reach.down, reach.across) < 0 || greater(reach.down, reach.across) > kMaxSearch) {
        throw OptionError("search", fmt::format("{}x{} at pixel {},{} is not from 0 to {} on each axis",
                                                reach.down, reach.across, grid.centre(row, j).row,
                                                grid.centre(row, j).col, kMaxSearch));
      }
      wanted = wanted && greater(reach.down, reach.across) > 0;
      size = {rounded_reach(reach.down), rounded_reach(reach.across)};
    }
    if (!wanted) continue;
    const Offset origin = scene.matching.origin_shift;
    out.push_back({{static_cast<int>(row), static_cast<int>(j)},
                   whole_shift(expected.down + origin.down),
                   whole_shift(expected.across + origin.across),
                   static_cast<int>(size.rows),
                   static_cast<int>(size.cols),
                   gradient});
  }
}

}  // namespace subpix::offsets
