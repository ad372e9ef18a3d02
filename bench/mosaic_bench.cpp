// A 20x20 scan, from tiles in memory to a written mosaic: what a blend costs beside the rest.
#include <benchmark/benchmark.h>

#include <cmath>
#include <filesystem>
#include <random>

#include "subpix/io/mosaic_file.h"
#include "support/images.h"

namespace subpix::test {
namespace {

constexpr Index kGridSide = 20;
constexpr Size kTile{1040, 1392};

/// Shows the cost of composing alone.
class Discard final : public MosaicSink {
 public:
  void begin(const MosaicShape& /*shape*/) override {}
  InOrder write(const MosaicBlock& /*block*/) override { return {}; }
};

/// `name` is the output's, or null for none. It is never committed.
void mosaic(benchmark::State& state, Blend blend, const char* name) {
  std::mt19937 random(1);
  std::normal_distribution noise(0.0, 30.0);
  Image<std::uint16_t> image(kTile);
  image.edit(image.all(), [&](std::uint16_t& pixel, Index row, Index col) {
    pixel =
        static_cast<std::uint16_t>(4000 + 900 * std::sin(0.05 * row) * std::cos(0.03 * col) + noise(random));
  });
  std::uniform_real_distribution jitter(0.0, 8.0);
  std::vector<Point> positions;
  positions.reserve(kGridSide * kGridSide);
  for (Index k = 0; k < kGridSide * kGridSide; ++k) {
    positions.push_back({k / kGridSide * 0.9 * kTile.rows + jitter(random),
                         k % kGridSide * 0.9 * kTile.cols + jitter(random)});
  }
  const TileReader reader = [&](Index /*tile*/) { return std::make_shared<ImageView>(image.view()); };
  const MosaicPlan plan(std::vector<Tile>(positions.size(), {kTile}), {reader}, {.blend = blend});

  Index pixels = 0;
  for ([[maybe_unused]] auto iteration : state) {
    std::unique_ptr<MosaicSink> sink = std::make_unique<Discard>();
    if (name != nullptr)
      sink = io::create_mosaic((std::filesystem::temp_directory_path() / name).string(), {}, true);
    pixels += plan.run(positions, *sink).shape.size().area();
  }
  state.SetItemsProcessed(pixels);
}

#define SUBPIX_MOSAIC(label, blend, name)       \
  BENCHMARK_CAPTURE(mosaic, label, blend, name) \
      ->Unit(benchmark::kMillisecond)           \
      ->UseRealTime()                           \
      ->MeasureProcessCPUTime()

SUBPIX_MOSAIC(overlay_unwritten, Blend::overlay, nullptr);
SUBPIX_MOSAIC(linear_unwritten, Blend::linear, nullptr);
SUBPIX_MOSAIC(overlay_tiff, Blend::overlay, "subpix_bench.ome.tif");
SUBPIX_MOSAIC(linear_tiff, Blend::linear, "subpix_bench.ome.tif");
SUBPIX_MOSAIC(linear_zarr, Blend::linear, "subpix_bench.ome.zarr");

}  // namespace
}  // namespace subpix::test
