// What later sweeps cost, and the binned images that guide them.
#include <atomic>

#include "engine/offsets/motion.h"
#include "offsets/backend.h"

namespace subpix::test {
namespace {

using OffsetsSweeps = OffsetsTest;
SUBPIX_TEST_ON(devices, OffsetsSweeps);

class CountedSource final : public ImageSource {
 public:
  explicit CountedSource(const ImageView& view) : view_(view) {}

  [[nodiscard]] const ImageInfo& info() const override { return view_.info(); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    pixels_ += area.area();
    view_.read(area, out, row_bytes);
  }

  [[nodiscard]] double times_read() const {
    return static_cast<double>(pixels_) / static_cast<double>(info().size.area());
  }

 private:
  ImageView view_;
  mutable std::atomic<Index> pixels_ = 0;
};

TEST_P(OffsetsSweeps, AGpuWithRoomReadsEachPixelOnceAndFindsTheSame) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU keeps no pixels between sweeps";
  Pair<Complex64> pair(speckle({500, 700}));
  const Pair<Complex64> unrelated(speckle({500, 700}, 0));
  pair.secondary.edit({100, 200, 300, 250},
                      [&](Complex64& z, Index row, Index col) { z = unrelated.secondary(row, col); });
  OffsetsOptions options;
  options.search = {12, 12};
  const auto run = [&](Index memory) {
    const CountedSource secondary(pair.secondary.view());
    const Field field = OffsetsPlan(pair.reference.size, options, execution(0, memory))
                            .run(pair.reference.view(), secondary)
                            .field;
    return std::pair{field, secondary.times_read()};
  };
  const auto [kept, once] = run(0);
  const auto [read_again, often] = run(Index{256} << 20);
  EXPECT_LT(once, 1.1);
  EXPECT_GT(often, 2);
  expect_same(kept, read_again, 1e-4);
}

TEST_P(OffsetsSweeps, BinsAreTheMeansOfWhatIsPresentUnderATent) {
  constexpr Index kFactor = 4;
  Image<Complex64> image = Pair<Complex64>(speckle({70, 101})).reference;
  image.fill({20, 30, 17, 22}, NAN);
  Image<std::uint8_t> mask(image.size, 1);
  mask.fill({50, 3, 9, 11}, 0);
  const ImageView view = image.view();
  const ImageView mask_view = mask.view();
  const auto backend = on_gpu() ? offsets::cuda_backend(0, 2) : offsets::cpu_backend(2);
  const Progress none;
  // The second limit cuts the image into many pieces.
  for (const Index memory : {Index{0}, Index{12} << 10}) {
    Watch watch(none, 1);
    const offsets::Binned bins = backend->bin({&view, {}, {}, &mask_view}, kFactor, memory, watch);
    ASSERT_EQ(bins.size, (Size{17, 25}));
    for (Index k = 0; k < bins.size.area(); ++k) {
      const Pixel bin{k / bins.size.cols, k % bins.size.cols};
      const auto weight = [](Index pixel, Index of) {
        return std::max(
                   1 - std::abs((static_cast<double>(pixel) + 0.5) / kFactor - static_cast<double>(of) - 0.5),
                   0.0) /
               kFactor;
      };
      double sum = 0;
      double share = 0;
      const Rect around = overlap(image.all(), grown({bin.row * kFactor, bin.col * kFactor, 1, 1}, 6, 6));
      image.edit(around, [&](const Complex64& z, Index row, Index col) {
        if (std::isnan(z.real()) || mask(row, col) == 0) return;
        sum += weight(row, bin.row) * weight(col, bin.col) * std::abs(z);
        share += weight(row, bin.row) * weight(col, bin.col);
      });
      const float expected = share > 0.5 ? static_cast<float>(sum / share) : NAN;
      ASSERT_THAT(bins.pixels[k], testing::NanSensitiveFloatNear(expected, 1e-5F)) << k;
    }
  }
}

TEST_P(OffsetsSweeps, AWindowWhoseSearchAloneLeavesTheImageIsRefinedAsAnyOther) {
  const Pair<float> pair(texture({128, 128}, 0.98, {5.3, 6.4}));
  OffsetsOptions options = grid_of(48, 10, 128);
  options.start = Pixel{};
  const Match at_edge = measure(pair, options).at(0, 0);
  options.prior = {5, 6};
  options.search = {3, 3};
  const Match within = measure(pair, options).at(0, 0);
  EXPECT_LT(miss(at_edge, {within.down, within.across}), 1e-4);
  EXPECT_NEAR(at_edge.var_down, within.var_down, 0.01 * within.var_down);
}

}  // namespace
}  // namespace subpix::test
