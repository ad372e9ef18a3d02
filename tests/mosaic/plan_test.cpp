// Resources, progress and refusals.
#include <atomic>
#include <cmath>
#include <set>

#include "mosaic/fixture.h"

namespace subpix::test {
namespace {

constexpr Index kKiB = 1 << 10;
constexpr Index kMiB = 1 << 20;

/// A sink that keeps nothing, and records the peak of the heap.
class Meter final : public MosaicSink {
 public:
  void begin(const MosaicShape& /*shape*/) override {}
  InOrder write(const MosaicBlock& /*block*/) override {
    return [this, bytes = bytes_in_use()] { peak = std::max(peak, bytes - before_); };
  }

  Index peak = 0;

 private:
  Index before_ = bytes_in_use();
};

/// A scan with the same image at every position.
struct Repeated {
  Repeated(Size grid, Size size) : image(noise<std::uint16_t>(size, 0, 4000, 1)), tiles(grid.area(), {size}) {
    for (Index k = 0; k < grid.area(); ++k)
      positions.push_back({k / grid.cols * (0.9 * size.rows + 0.3), k % grid.cols * (0.9 * size.cols + 0.3)});
  }

  MosaicSummary run(MosaicSink& sink, const MosaicOptions& options, Index memory) {
    const TileReader reader = [this](Index /*tile*/) {
      ++opened;
      return source_of(image);
    };
    const MosaicPlan plan(tiles, {reader}, options, {{}, 0, memory});
    opened = 0;
    return plan.run(positions, sink);
  }

  Image<std::uint16_t> image;
  std::vector<Tile> tiles;
  std::vector<Point> positions;
  std::atomic<Index> opened = 0;
};

TEST(MosaicPlan, ResultsDoNotDependOnResources) {
  const Scan<float> scan = noise_scan<float>({4, 5}, {100, 130}, 3);
  MemorySink<float> first;
  EXPECT_EQ(scan.run(first, {.block = 32}, {{}, 1}).reads_per_tile, 1);
  EXPECT_EQ(std::set(first.order.begin(), first.order.end()).size(), first.order.size());

  // The limits go from room for every tile, through room for a few, to room for none.
  double reads = 0;
  for (const Index memory : {Index{0}, 900 * kKiB, 600 * kKiB, 440 * kKiB}) {
    MemorySink<float> sink;
    const double own = scan.run(sink, {.block = 32}, {{}, 0, memory}).reads_per_tile;
    EXPECT_GT(own, reads) << memory;
    reads = own;
    EXPECT_EQ(sink.order, first.order);
    for (std::size_t level = 0; level < first.levels.size(); ++level)
      EXPECT_TRUE(same_bits(sink.levels[level][2], first.levels[level][2])) << memory;
  }
  EXPECT_GT(reads, 15);

  MemorySink<float> colour(true);
  scan.run(colour, {.block = 128});
  for (const Index channel : {0, 1, 2})
    EXPECT_TRUE(same_bits(colour.levels[0][channel], first.levels[0][channel]));
}

TEST(MosaicPlan, AMosaicFourTimesTheLimitStaysWithinIt) {
  constexpr Index kLimit = 20 * kMiB;
  // The second scan has tiles that each exceed the limit.
  for (const auto& [grid, size] : {std::pair<Size, Size>{{9, 20}, {520, 696}}, {{2, 2}, {3600, 3600}}}) {
    Repeated scan(grid, size);
    Meter meter;
    const MosaicSummary summary = scan.run(meter, {}, kLimit);
    EXPECT_GT(summary.shape.size().area() * 2, 4 * kLimit);
    EXPECT_LT(meter.peak, kLimit);
    EXPECT_DOUBLE_EQ(summary.reads_per_tile * grid.area(), scan.opened);
  }
}

TEST(MosaicPlan, WithNoLimitEachTileIsReadOnceAndNotKept) {
  Repeated scan({30, 60}, {130, 174});
  Meter meter;
  scan.run(meter, {.block = 64}, 0);
  EXPECT_EQ(scan.opened, 30 * 60);
  EXPECT_LT(meter.peak, 30 * 60 * 130 * 174 * 2 / 3);
}

TEST(MosaicPlan, ProgressRunsToOneAndCanCancel) {
  const Scan<float> scan = noise_scan<float>({2, 2}, {30, 30}, 2);
  std::vector<double> shares;
  Meter sink;
  scan.run(sink, {.block = 16}, {}, [&](double done) {
    shares.push_back(done);
    return true;
  });
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);
  EXPECT_THROW(scan.run(sink, {}, {}, [](double /*done*/) { return false; }), Cancelled);
}

TEST(MosaicPlan, BadOptionsAreRefusedBeforeThereArePositions) {
  const Size size{20, 30};
  const Scan<float> scan = noise_scan<float>({1, 2}, size, 3);
  const auto plan = [&](const MosaicOptions& options, Index memory = 0) {
    return [=, &scan] { MosaicPlan(scan.tiles, scan.readers(), options, {{}, 0, memory}); };
  };
  EXPECT_THAT(plan({.alpha = -1}), refuses("alpha: -1 is not from 0 to 10"));
  EXPECT_THAT(plan({.alpha = NAN}), refuses("alpha"));
  EXPECT_THAT(plan({.block = 100}), refuses("block"));
  EXPECT_THAT(plan({}, kMiB), refuses("memory: this mosaic needs at least"));

  const Image<float> ones(size, 1);
  const Image<float> counts(size, 500);
  const Image<float> narrow({20, 29}, 1);
  Image<float> spoilt = ones;
  const auto good = source_of(ones);
  EXPECT_THAT(plan({.flat = {good, good}}), refuses("flat: there are 2 profiles for 3 channels"));
  EXPECT_THAT(plan({.dark = {source_of(narrow)}}), refuses("dark: it is 20x29, but the tile is 20x30"));
  spoilt(4, 7) = 0;
  EXPECT_THAT(plan({.flat = {good, good, source_of(spoilt)}}),
              refuses("flat: for channel 3, the value at row 4, column 7 is not above 0"));
  spoilt(4, 7) = NAN;
  EXPECT_THAT(plan({.dark = {source_of(spoilt)}}), refuses("row 4, column 7 is missing"));
  EXPECT_THAT(plan({.flat = {source_of(counts)}, .dark = {source_of(counts)}}),
              refuses("not above the dark"));
}

TEST(MosaicPlan, BadTilesAndPositionsAreRefused) {
  Scan<float> scan = noise_scan<float>({1, 2}, {20, 30});
  const auto run = [&] { std::ignore = scan.mosaic(); };
  for (const double col : {-0.6, double{NAN}, 1e300}) {
    scan.positions[1].col = col;
    EXPECT_THAT(run, refuses("tile 1 lies at x"));
  }
  scan.positions[1] = {1e8, 1e8};
  EXPECT_THAT(run, refuses("too large"));
  scan.positions = {{}};
  EXPECT_THAT(run, refuses("1 positions for 2 tiles"));
  scan.positions = {{}, {}};
  scan.tiles[1].size.cols = 31;
  EXPECT_THAT(run, refuses("tile 1 is 20x30 in channel 1, but the layout says 20x31"));

  const Image<std::uint8_t> bytes({20, 30});
  const Image<Complex64> complex({20, 30});
  const TileReader read_bytes = [&](Index /*tile*/) { return source_of(bytes); };
  const TileReader read_complex = [&](Index /*tile*/) { return source_of(complex); };
  EXPECT_THAT(
      [&] {
        MosaicPlan(scan.tiles, {scan.readers()[0], read_bytes});
      },
      refuses("another sample type"));
  EXPECT_THAT([&] { MosaicPlan(scan.tiles, {read_complex}); }, refuses("complex"));
  EXPECT_THAT([&] { MosaicPlan({}, {read_bytes}); }, refuses("needs a tile"));
}

}  // namespace
}  // namespace subpix::test
