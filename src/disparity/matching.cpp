#include "disparity/matching.h"

#include <algorithm>
#include <array>

#include "core/parallel.h"
#include "core/ranked.h"
#include "core/rect.h"
#include "dsp/cholesky.h"

namespace subpix::disparity {
namespace {

/// Calls use(number) for the tiles that share a side with this one.
template <class Use>
void each_neighbour(Index tile, Size tiles, Use use) {
  const Pixel own{tile / tiles.cols, tile % tiles.cols};
  for (const Pixel& way : {Pixel{0, -1}, Pixel{0, 1}, Pixel{-1, 0}, Pixel{1, 0}}) {
    if (contains(whole(tiles), {own.row + way.row, own.col + way.col, 1, 1}))
      use(tile + way.row * tiles.cols + way.col);
  }
}

/// Returns the value that most of the 4x4 pixels from `first` are near, or NaN if too few have one.
float middle_value(const dense::Picture& map, Pixel first) {
  constexpr int kFewest = 4;
  std::array<float, 16> values{};
  int count = 0;
  for (int k = 0; k < 16; ++k) {
    values[count] = map.row(first.row + k / 4)[first.col + k % 4];
    count += static_cast<int>(!std::isnan(values[count]));
  }
  if (count < kFewest) return kNan;
  // The result is one of the values, since a mean across a depth edge would be neither side's.
  const float* middle = &map.row(first.row + 2)[first.col + 2];
  if (std::ranges::all_of(values, [&](float value) { return std::abs(value - *middle) < 1; })) return *middle;
  return ranked(std::span(values).first(count), count / 2);
}

Seed seed_at(const dense::Picture& map, Point centre) {
  constexpr float kSteepest = 0.5F;  // In pixels a pixel.
  constexpr int kSide = 10;          // The plane is fitted to this many pixels on each axis.
  const Size size = map.size();
  if (!(centre.row > -1 && centre.col > -1 && centre.row < static_cast<double>(size.rows + 3) &&
        centre.col < static_cast<double>(size.cols + 3)))
    return {};
  // The last tile's centre may lie beyond the map.
  const Pixel near{std::min<Index>(std::lrint(centre.row - 0.5), size.rows - 1),
                   std::min<Index>(std::lrint(centre.col - 0.5), size.cols - 1)};
  const float middle = middle_value(map, {near.row - 1, near.col - 1});
  if (std::isnan(middle)) return {};

  // Each column has sums of its own, so that the loops take whole vectors. The two to spare count for
  // nothing.
  constexpr int kColumns = kSide + 2;
  const Pixel first{near.row + 1 - kSide / 2, near.col + 1 - kSide / 2};
  const auto left = static_cast<float>(static_cast<double>(first.col) - centre.col);
  float others[kColumns]{}, counts[kColumns]{}, levers[kColumns]{}, squares[kColumns]{}, rises[kColumns]{},
      moments[kColumns]{};
  for (Index row = first.row; row < first.row + kSide; ++row) {
    const auto down = static_cast<float>(static_cast<double>(row) - centre.row);
    const float* values = map.row(row) + first.col;
#pragma GCC unroll 1
    for (int k = 0; k < kColumns; ++k) {
      const float rise = values[k] - middle;
      const float reach = 1 + kSteepest * greater(std::abs(down), std::abs(left + static_cast<float>(k)));
      const float counted = std::abs(rise) <= reach ? 1 : 0;
      const float own = std::abs(rise) <= reach ? rise : 0;
      others[k] += std::abs(rise) > reach ? 1 : 0;
      counts[k] += counted;
      levers[k] += counted * down;
      squares[k] += counted * down * down;
      rises[k] += own;
      moments[k] += own * down;
    }
  }
  float strangers = 0, n = 0, y = 0, x = 0, d = 0, yy = 0, xy = 0, xx = 0, dy = 0, dx = 0;
  for (int k = 0; k < kSide; ++k) {
    const float across = left + static_cast<float>(k);
    strangers += others[k];
    n += counts[k];
    y += levers[k];
    x += counts[k] * across;
    d += rises[k];
    yy += squares[k];
    xy += levers[k] * across;
    xx += counts[k] * across * across;
    dy += moments[k];
    dx += rises[k] * across;
  }
  const float normal[3][3] = {{n}, {y, yy + 1}, {x, xy, xx + 1}};  // The ones keep a line of pixels level.
  float plane[3] = {d, dy, dx};
  dsp::Cholesky<3> factor{};
  if (!factor.factor(3, [&](int i, int j) { return normal[i][j]; })) return {};
  factor.solve(plane);
  return {{middle + plane[0], 0, 0, 0, {plane[1], plane[2]}},
          2 * strangers < kSide && 3 * n > 2 * kSide * kSide};
}

/// How much more the sharpness of a peak scatters by chance than it does for two cameras. The longest pairs
/// outweigh the rest, and normalising by the views' own power bounds two views more than many.
float chance_factor(std::span<const Camera> cameras) {
  constexpr int kDirections = 8;
  double fourths = 0;
  double squared = 0;
  for (int k = 0; k < kDirections; ++k) {
    const Offset way{std::sin(kPi * k / kDirections), std::cos(kPi * k / kDirections)};
    double squares = 0;
    for (const Camera& a : cameras) {
      for (const Camera& b : cameras) {
        const double square = std::pow(
            way.down * (a.offset.down - b.offset.down) + way.across * (a.offset.across - b.offset.across), 2);
        squares += square;
        fourths += square * square;
      }
    }
    squared += squares * squares;
  }
  const auto n = static_cast<double>(cameras.size());
  return static_cast<float>(std::sqrt(n * (n - 1) * fourths / squared * 1.5 * n / (n + 1)));
}

}  // namespace

std::vector<Seed> seed_tiles(const dense::Picture& map, std::span<const Point> centres, double unit) {
  std::vector<Seed> seeds(centres.size());
  parallel_for(std::ssize(seeds), [&](Index tile) {
    Estimate& own = (seeds[tile] = seed_at(map, centres[tile])).estimate;
    for (float* value : {&own.disparity, &own.slope.down, &own.slope.across})
      *value /= static_cast<float>(unit);
  });
  return seeds;
}

void settle_seeds(std::span<const Seed> seeds, double step, Estimates& estimates) {
  constexpr double kSmall = 0.5;  // In steps.
  for (std::size_t tile = 0; tile < seeds.size(); ++tile) {
    Estimate& own = estimates[tile];
    const float seed = seeds[tile].estimate.disparity;
    if (!(seeds[tile].whole && own.significance > 0 && std::abs(own.disparity - seed) <= kSmall * step))
      own.disparity = seed;
    // The pixels vouch for a tile whose own correlation says little.
    if (!std::isnan(seed)) own.score = std::max(own.score, kLeastConfidence);
  }
}

Estimates sweep(CameraArray& array, DisparityRange range) {
  // The smoothing, in pixels, is slight, since fine detail tells whole pixels apart best.
  constexpr double kSigma = 0.5;
  Workspace& workspace = array.workspace;
  const Size tiles = array.tiles();
  const Index trials = static_cast<Index>(std::ceil((range.most - range.least) / array.step - 1e-6)) + 1;
  const Index pitch = round_up(round_up(trials, kTrialsAtOnce), kTileSide);
  const Weights weights = correlation_weights({kSigma, array.mosaic()});
  const Weights* uploaded = workspace.upload(Purpose::weights, &weights, 1);
  const Index strip = array.loaded.strip_rows(pitch * Index{sizeof(float)},
                                              ceil_div(trials, kTrialsAtOnce) * std::ssize(array.cameras));

  Estimates estimates(tiles.area());
  for (Index first = 0; first < tiles.rows; first += strip) {
    const Rect inner = overlap({first, 0, strip, tiles.cols}, whole(tiles));
    const Rect outer = overlap(grown(inner, 1, 0), whole(tiles));
    const Rig rig = array.cover(outer.row, outer.end_row());
    const ScoreVolume volume{workspace.reserve<float>(Purpose::scores, outer.area() * pitch), outer.row,
                             static_cast<int>(pitch), static_cast<int>(trials),
                             static_cast<float>(range.least)};
    workspace.backend->fill(volume.scores, 0, outer.area() * pitch * Index{sizeof(float)});
    array.run(Sweep{rig, uploaded, volume}, outer.area());
    auto* picked = workspace.reserve<Estimate>(Purpose::output, inner.area());
    array.run(PickBest{rig, volume, first * tiles.cols, picked}, inner.area());
    workspace.copy(&estimates[first * tiles.cols], picked, inner.area());
  }
  return estimates;
}

void refine(CameraArray& array, DisparityRange range, int rounds, Estimates& estimates, Watch* watch) {
  constexpr Index kUsualSteps = 4;
  Workspace& workspace = array.workspace;
  const Size tiles = array.tiles();
  const Weights weights = correlation_weights(array.fine_band());
  const Weights* uploaded = workspace.upload(Purpose::weights, &weights, 1);
  const Index strip = array.loaded.strip_rows(sizeof(Estimate), kUsualSteps * std::ssize(array.cameras));
  for (Index first = 0; first < tiles.rows; first += strip) {
    const Rect area = overlap({first, 0, strip, tiles.cols}, whole(tiles));
    const Rig rig = array.cover(first, area.end_row());
    Estimate* own = workspace.upload(Purpose::output, &estimates[first * tiles.cols], area.area());
    array.run(Refine{rig, uploaded, static_cast<float>(range.least), static_cast<float>(range.most), rounds,
                     first * tiles.cols, own},
              area.area());
    workspace.copy(&estimates[first * tiles.cols], own, area.area());
    if (watch != nullptr) watch->advance(area.rows);
  }
  const float factor = chance_factor(array.cameras);
  for (Estimate& estimate : estimates) estimate.significance /= factor;
}

void drop_unsupported(Estimates& estimates, Size tiles, double step) {
  // A peak reaches this many standard deviations by chance.
  constexpr float kChance = 2.5;
  // A patch needs this many standard deviations beyond that, summed over its tiles.
  constexpr float kEnough = 8;
  constexpr double kAlike = 2;  // Neighbours on a steep slope differ by up to this many steps.

  for (Estimate& estimate : estimates) {
    if (!(estimate.significance > 0)) estimate = kNoMatch;
  }
  std::vector<bool> seen(estimates.size());
  std::vector<Index> patch;
  for (Index seed = 0; seed < tiles.area(); ++seed) {
    if (seen[seed]) continue;
    seen[seed] = true;
    patch.assign(1, seed);
    double evidence = 0;
    for (std::size_t next = 0; next < patch.size(); ++next) {
      const Estimate& own = estimates[patch[next]];
      evidence += own.significance - kChance;
      each_neighbour(patch[next], tiles, [&](Index other) {
        if (seen[other] || !(std::abs(estimates[other].disparity - own.disparity) <= kAlike * step)) return;
        seen[other] = true;
        patch.push_back(other);
      });
    }
    // A tiny image cannot hold a larger patch.
    if (evidence >= std::min<double>(kEnough, static_cast<double>(tiles.area()))) continue;
    for (const Index tile : patch) estimates[tile] = kNoMatch;
  }
  for (Estimate& estimate : estimates) {
    if (estimate.significance > 0) estimate.score = std::max(estimate.score, kLeastConfidence);
  }
}

}  // namespace subpix::disparity
