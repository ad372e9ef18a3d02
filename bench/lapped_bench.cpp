// The tile processor on images in memory. compare_disparity.py times it beside OpenCV's SGBM.
#include <cmath>
#include <deque>
#include <random>

#include "register.h"
#include "subpix/disparity.h"

namespace subpix::test {
namespace {

constexpr Size kFrame{1936, 2592};  // Elphel's sensors have this size.
constexpr Size kNodes{123, 164};    // Their grid of kernels has this size.
constexpr Offset kOffsets[] = {{-0.5, -0.5}, {-0.5, 0.5}, {0.5, -0.5}, {0.5, 0.5}};
constexpr Index kDisparity = 24;

/// Keeps copies in the memory of the device that is to read them.
class Resident {
 public:
  explicit Resident(const Execution& execution) : gpu_(execution.device.kind == Device::Kind::cuda) {}

  /// `host` must outlive this.
  template <class T>
  Span<T> array(std::vector<T>& host) {
    if (!gpu_) return host;
    const ImageView floats(reinterpret_cast<const float*>(host.data()),
                           Size{1, std::ssize(host) * Index{sizeof(T)} / Index{sizeof(float)}});
    return {static_cast<T*>(copies_.emplace_back(floats).data()), std::ssize(host), Memory::device};
  }

  /// A raw 12-bit view of a wall of random dots.
  const ImageSource* view_from(Offset offset) {
    Image<std::uint16_t>& image = images_.emplace_back(kFrame);
    image.edit(image.all(), [&](std::uint16_t& pixel, Index row, Index col) {
      auto bits = static_cast<std::uint64_t>((row + std::lround(kDisparity * offset.down) + 100) / 3 * 10007 +
                                             (col + std::lround(kDisparity * offset.across) + 100) / 3);
      for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 29U)) * 0xbf58476d1ce4e5b9U;
      pixel = bits >> 52U;
    });
    return &views_.emplace_back(gpu_ ? copies_.emplace_back(image.view()).view() : image.view());
  }

 private:
  bool gpu_;
  std::deque<Image<std::uint16_t>> images_;
  std::deque<DeviceCopy> copies_;
  std::deque<ImageView> views_;
};

KernelGrid sharpening_kernels() {
  Image<float> taps({kPsfSide * kNodes.rows, kPsfSide * kNodes.cols});
  taps.edit(taps.all(), [](float& tap, Index row, Index col) {
    const Index distance = std::abs(row % kPsfSide - 7) + std::abs(col % kPsfSide - 7);
    tap = distance == 0 ? 2 : distance == 1 ? -0.25F : 0;
  });
  const ImageView view = taps.view();
  return KernelGrid::from_kernels(std::vector<const ImageSource*>(3, &view));
}

/// Four mosaics transformed at fractional centres, kernels for each colour, and a whole surface for all six
/// pairs.
void tile_pass(benchmark::State& state, const Execution& execution) {
  Resident resident(execution);
  std::vector<Shot> shots;
  std::vector<Point> centres;
  std::mt19937 random(1);
  for (const Offset& offset : kOffsets) {
    shots.push_back({{resident.view_from(offset)}, Bayer::grbg, sharpening_kernels()});
    for (const Point& centre : tile_centres(kFrame)) {
      const double disparity = kDisparity + std::uniform_real_distribution<double>(-1, 1)(random);
      centres.push_back({centre.row - disparity * offset.down, centre.col - disparity * offset.across});
    }
  }
  const CorrelationOptions options{.groups = {{{0, 1}}, {{0, 2}}, {{0, 3}}, {{1, 2}}, {{1, 3}}, {{2, 3}}},
                                   .fat_zero = 1000};
  std::vector<float> surfaces(tile_grid(kFrame).area() * 6 * kPsfSide * kPsfSide);
  const Span<Point> places = resident.array(centres);
  const Span<float> out = resident.array(surfaces);
  TileProcessor processor(execution);
  const auto pass = [&] {
    processor.correlate(shots, {places.data, places.size, places.memory}, options, out);
  };
  pass();  // The first pass allocates, and uploads the kernels.
  for ([[maybe_unused]] auto turn : state) pass();
}

/// A whole run with a range of 64 pixels, for the same four mosaics.
void disparity(benchmark::State& state, const Execution& execution) {
  Resident resident(execution);
  std::vector<Camera> cameras;
  for (const Offset& offset : kOffsets)
    cameras.push_back({{{resident.view_from(offset)}, Bayer::grbg}, offset});
  DisparityPlan plan({DisparityRange{0, 64}}, execution);
  DisparityResult result = plan.run(cameras);
  for ([[maybe_unused]] auto turn : state) result = plan.run(cameras);
  state.counters["matched"] =
      static_cast<double>(result.summary.matched) / static_cast<double>(result.tiles.area());
  state.counters["error"] = std::abs(result.summary.median - kDisparity);
}

[[maybe_unused]] const bool kRegistered = [] {
  add_benchmark("tile_pass/cpu/all_threads", tile_pass, Execution{{Device::Kind::cpu}});
  add_benchmark("tile_pass/cuda/resident", tile_pass, Execution{{Device::Kind::cuda}});
  add_benchmark("disparity/cpu/all_threads", disparity, Execution{{Device::Kind::cpu}});
  add_benchmark("disparity/cuda/resident", disparity, Execution{{Device::Kind::cuda}});
  return true;
}();

}  // namespace
}  // namespace subpix::test
