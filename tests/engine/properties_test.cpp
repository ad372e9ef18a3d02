// What must hold for any scene and any grid. Each case draws both from its seed.
#include <numeric>
#include <random>

#include "engine/offsets/fixture.h"
#include "engine/stitch/fixture.h"

namespace subpix::test {
namespace {

constexpr unsigned kCases = 6;

Index draw(std::mt19937& random, Index low, Index high) {
  return low + static_cast<Index>(random() % (high - low + 1));
}

class OffsetsProperties : public OffsetsTest {
 protected:
  /// Calls check(pair, options, field, random), on speckle and on texture in turn.
  template <class Check>
  static void for_all(Check check) {
    for (unsigned seed = 0; seed < kCases; ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      std::mt19937 random(seed);
      const auto pair_of = [&](Index low, Index high) {
        return Size{draw(random, low, high), draw(random, low, high)};
      };
      const auto shift = [&] { return static_cast<double>(draw(random, -400, 400)) / 100; };
      const Size size = pair_of(170, 260);
      SceneOptions scene = seed % 2 == 0 ? speckle(size) : texture(size);
      scene.shift = {shift(), shift()};
      scene.seed = seed;
      OffsetsOptions options = grid_of(pair_of(28, 56), pair_of(6, 12), pair_of(11, 40));
      options.start = {20, 20};
      options.count = {(size.rows - 100) / options.step.rows + 1, (size.cols - 100) / options.step.cols + 1};
      const auto run = [&](const auto& pair) {
        const Field field = measure(pair, options);
        ASSERT_EQ(share(field, Status::measured), 1);
        check(pair, options, field, random);
      };
      seed % 2 == 0 ? run(Pair<Complex64>(scene)) : run(Pair<float>(scene));
    }
  }
};
SUBPIX_TEST_ON(devices, OffsetsProperties);

template <class T>
Image<T> transposed(const Image<T>& image) {
  Image<T> out({image.size.cols, image.size.rows});
  out.edit(out.all(), [&](T& pixel, Index row, Index col) { pixel = image(col, row); });
  return out;
}

TEST_P(OffsetsProperties, SwappingTheImagesNegatesTheOffset) {
  for_all([](const auto& pair, const OffsetsOptions& options, const Field& field, std::mt19937& /*random*/) {
    const Field back = measure(pair.secondary.view(), pair.reference.view(), options);
    // The two windows differ by the offset, so they share most of their noise, but not all.
    for (std::size_t k = 0; k < field.matches.size(); ++k) {
      const Match& match = field.matches[k];
      EXPECT_LT(miss(back.matches[k], {-match.down, -match.across}),
                4 * std::sqrt(match.var_down + match.var_across));
    }
  });
}

TEST_P(OffsetsProperties, TransposingSwapsTheAxes) {
  for_all([](const auto& pair, OffsetsOptions options, const Field& field, std::mt19937& /*random*/) {
    for (Size* size : {&options.window, &options.search, &options.step, &*options.count})
      std::swap(size->rows, size->cols);
    const auto reference = transposed(pair.reference);
    const auto secondary = transposed(pair.secondary);
    const Field turned = measure(reference.view(), secondary.view(), options);
    // The carrier of speckle is estimated in cells that are not square.
    const double limit = is_complex(reference.view().info().type) ? 0.003 : 1e-4;
    for (Index k = 0; k < field.grid.count.area(); ++k) {
      const Match& match = field.matches[k];
      EXPECT_LT(
          miss(turned.at(k % field.grid.count.cols, k / field.grid.count.cols), {match.across, match.down}),
          limit);
    }
  });
}

TEST_P(OffsetsProperties, GainAndPedestalChangeNothing) {
  for_all([](auto pair, const OffsetsOptions& options, const Field& field, std::mt19937& random) {
    for (auto* image : {&pair.reference, &pair.secondary}) {
      const float gain = std::pow(1.7F, static_cast<float>(draw(random, -15, 15)));
      // A complex image is matched by its modulus, which a pedestal would change.
      const auto pedestal =
          static_cast<float>(is_complex(image->view().info().type) ? 0 : draw(random, -200, 200));
      for (auto& pixel : image->pixels) pixel = gain * (pixel + pedestal);
    }
    expect_same(measure(pair, options), field, 5e-4);
  });
}

TEST_P(OffsetsProperties, BlocksAndThreadsChangeNothing) {
  for_all([](const auto& pair, const OffsetsOptions& options, const Field& field, std::mt19937& random) {
    Execution other = execution();
    other.threads = static_cast<int>(draw(random, 1, 4));
    other.memory = draw(random, 6000, 9000) << 10;
    OffsetsPlan plan(pair.reference.size, options, other);
    expect_same(plan.run(pair.reference.view(), pair.secondary.view()).field, field, 0);
  });
}

using StitchProperties = StitchTest;
SUBPIX_TEST_ON(devices, StitchProperties);

TEST_P(StitchProperties, TileOrderChangesNothing) {
  for (unsigned seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    TestScan scan({.grid = {draw(random, 2, 4), draw(random, 2, 4)}, .tile = {160, 192}, .seed = seed});
    if (seed % 2 == 1)
      scan.stage([&](Index tile) {
        return Point{std::round(scan.truth[tile].row / 4) * 4, std::round(scan.truth[tile].col / 4) * 4};
      });
    std::vector<std::size_t> order(scan.tiles.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    TestScan shuffled = scan;
    for (std::size_t k = 0; k < order.size(); ++k) {
      shuffled.tiles[k] = scan.tiles[order[k]];
      shuffled.images[k] = scan.images[order[k]];
    }
    const std::vector<Point> expected = stitch(scan).positions;
    const std::vector<Point> found = stitch(shuffled).positions;
    ASSERT_LT(scan.worst_error(expected), 0.5);
    for (std::size_t k = 0; k < order.size(); ++k) {
      EXPECT_NEAR(found[k].row, expected[order[k]].row, 1e-6);
      EXPECT_NEAR(found[k].col, expected[order[k]].col, 1e-6);
    }
  }
}

}  // namespace
}  // namespace subpix::test
