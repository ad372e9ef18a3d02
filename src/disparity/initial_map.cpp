#include "disparity/initial_map.h"

#include <algorithm>
#include <cmath>

#include "core/rect.h"
#include "core/resources.h"
#include "dsp/cpu/decode.h"

namespace subpix::disparity {
namespace {

/// Sets the costs of trials that are in order of tile.
void probe(CameraArray& array, std::vector<Trial>& trials) {
  const Weights weights[] = {texture_filter(array.mosaic()), centre_focus()};
  const Weights* uploaded = array.workspace.upload(Purpose::weights, weights, 2);
  const Index cols = array.tiles().cols;
  const Index strip = array.loaded.strip_rows(4 * Index{sizeof(Trial)}, std::ssize(array.cameras));
  for (auto first = trials.begin(); first != trials.end();) {
    const Index row = first->tile / cols;
    const auto end = std::ranges::lower_bound(trials, (row + strip) * cols, {}, &Trial::tile);
    const Rig rig = array.cover(row, std::prev(end)->tile / cols + 1);
    Trial* own = array.workspace.upload(Purpose::output, &*first, end - first);
    array.run(ProbeCentre{rig, uploaded, uploaded + 1, own}, end - first);
    array.workspace.copy(&*first, own, end - first);
    first = end;
  }
}

}  // namespace

Estimates read_initial(const ImageSource& map, Size image) {
  const Size tiles = tile_grid(image);
  const Size size = map.info().size;
  Estimates estimates(tiles.area(), kNoMatch);
  std::vector<float> rows(2 * size.cols);
  std::vector<float> values;
  Buffer<std::uint8_t> scratch;
  // A tile reads the four pixels around its centre, or the nearest that the image has.
  const auto cell = [&](Index row, Index col) -> Rect {
    if (size != image) return {row, col, 1, 1};
    return overlap(whole(size), {std::min(kTileStride * row + 3, size.rows - 1),
                                 std::min(kTileStride * col + 3, size.cols - 1), 2, 2});
  };
  for (Index row = 0; row < tiles.rows; ++row) {
    const Plane<float> plane{rows.data(), size.cols, {cell(row, 0).row, 0, cell(row, 0).rows, size.cols}};
    dsp::cpu::decode_area(map, plane.area, plane, {}, scratch);
    for (Index col = 0; col < tiles.cols; ++col) {
      const Rect area = cell(row, col);
      values.clear();
      for (Index k = 0; k < area.area(); ++k) {
        if (const float value = *plane.at(area.row + k / area.cols, area.col + k % area.cols);
            !std::isnan(value))
          values.push_back(value);
      }
      // The tile takes one of the values, since a mean across a depth edge would be neither side's.
      std::ranges::sort(values);
      if (!values.empty()) estimates[row * tiles.cols + col].disparity = values[values.size() / 2];
    }
  }
  return estimates;
}

DisparityRange bound_initial(Estimates& initial, const std::optional<DisparityRange>& range) {
  const DisparityRange allowed = range.value_or(DisparityRange{-kMaxImageSide, kMaxImageSide});
  DisparityRange found{kInfinity, -kInfinity};
  for (Estimate& estimate : initial) {
    if (estimate.disparity < allowed.least || estimate.disparity > allowed.most) estimate.disparity = kNan;
    found = {std::fmin(found.least, estimate.disparity), std::fmax(found.most, estimate.disparity)};
  }
  return found.least <= found.most ? found : DisparityRange{};
}

void forget_least(Estimates& initial, DisparityRange spanned) {
  for (Estimate& estimate : initial) {
    if (estimate.disparity == spanned.least && spanned.least < spanned.most) estimate.disparity = kNan;
  }
}

void settle_moves(CameraArray& array, const Estimates& initial, Estimates& estimates) {
  constexpr double kSmall = 0.5;  // A move of up to this many steps is accepted without a test.
  std::vector<Trial> trials;
  for (Index tile = 0; tile < std::ssize(estimates); ++tile) {
    if (std::isnan(estimates[tile].disparity)) estimates[tile] = initial[tile];
    if (!(std::abs(estimates[tile].disparity - initial[tile].disparity) > kSmall * array.step)) continue;
    trials.push_back({tile, initial[tile].disparity, 0});
    trials.push_back({tile, estimates[tile].disparity, 0});
  }
  probe(array, trials);
  for (std::size_t i = 0; i < trials.size(); i += 2) {
    if (!(trials[i + 1].cost < trials[i].cost)) estimates[trials[i].tile] = initial[trials[i].tile];
  }
}

}  // namespace subpix::disparity
