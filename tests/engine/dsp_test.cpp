// The shared arithmetic, against known answers.
#include <gtest/gtest.h>

#include <numeric>

#include "dsp/cpu/tile.h"
#include "dsp/fft.h"
#include "dsp/peak_fit.h"
#include "offsets/search/search.h"
#include "support/images.h"

namespace subpix::test {
namespace {

dsp::Carrier carrier_of(const Image<Complex64>& image) {
  dsp::cpu::Tile tile;
  tile.load(image.view(), image.all());
  return tile.carrier(image.all());
}

TEST(Carrier, IsFoundDespiteABrightTarget) {
  Image<Complex64> image(Scene({.size = {64, 128}, .doppler = -0.31, .doppler_rate = 0.0072}).reference());
  image.edit(image.all(),
             [](Complex64& z, Index /*row*/, Index col) { z *= std::polar(1.0F, kTwoPi * 0.2F * col); });
  image(30, 30) = 1e4;
  image(31, 30) = -1e4;
  const dsp::Carrier found = carrier_of(image);
  EXPECT_NEAR(found.down, -0.31, 0.03);
  EXPECT_NEAR(found.across, 0.2, 0.03);
  EXPECT_NEAR(found.rate, 0.0072, 0.001);
}

TEST(Carrier, IsZeroForWhiteNoise) {
  const Image<Complex64> dense(Scene({.size = {64 * 5, 128 * 5}}).reference());
  Image<Complex64> white({64, 128});
  white.edit(white.all(), [&](Complex64& z, Index row, Index col) { z = dense(5 * row, 5 * col); });
  const dsp::Carrier found = carrier_of(white);
  EXPECT_EQ(found.down, 0);
  EXPECT_EQ(found.across, 0);
  EXPECT_EQ(found.rate, 0);
}

TEST(PeakFit, FindsATiltedGaussianAnywhereBetweenSamples) {
  const dsp::PeakKernel kernel = dsp::peak_kernel({dsp::Spectrum::flat, 0.54, 4});
  for (int tenth = -5; tenth <= 5; ++tenth) {
    const dsp::Vector truth{0.1F * tenth, 0.37F - 0.02F * tenth};
    float patch[dsp::kPatchArea];
    for (int k = 0; k < dsp::kPatchArea; ++k) {
      const float y = static_cast<float>(k / dsp::kPatchSide - dsp::kPatchReach) - truth.down;
      const float x = static_cast<float>(k % dsp::kPatchSide - dsp::kPatchReach) - truth.across;
      patch[k] = std::exp(-(0.2F * y * y + 0.1F * x * x + 0.1F * x * y) / 2);
    }
    const dsp::PeakPosition summit = dsp::climb(kernel, patch);
    ASSERT_TRUE(summit.found);
    EXPECT_NEAR(summit.at.down, truth.down, 0.002);  // samples, so 0.001 px
    EXPECT_NEAR(summit.at.across, truth.across, 0.002);
    const dsp::LocalSurface top =
        dsp::interpolate(patch, kernel.at(summit.at.down), kernel.at(summit.at.across));
    EXPECT_NEAR(top.value, 1, 1e-3);
    EXPECT_NEAR(top.curvature.down, 0.2, 2e-3);
    EXPECT_NEAR(top.curvature.mixed, 0.05, 2e-3);
  }
}

TEST(Surface, GivesAmpcorsSnrAndTheFirstOfEqualPeaks) {
  offsets::Setup setup{};
  setup.search = {20, 20};
  std::vector<float> surface(41 * 41, 0.1F);
  surface[5 * 41 + 30] = surface[35 * 41 + 2] = 0.8F;
  std::vector<float> stored(3 * surface.size());
  offsets::CellLevels levels{1, 0, 1, 0, false};
  const offsets::WindowCells cells{{&levels, stored.data(), std::ssize(surface), 1, 1}, 0, 0, 1, 1};
  const offsets::Search found =
      offsets::read_whole_surface(SerialTeam{}, setup, {}, surface.data(), cells, levels);
  EXPECT_NEAR(found.snr, 64, 1e-3);
  EXPECT_EQ(found.first.lag, (offsets::HalfLag{-30, 20}));
  EXPECT_EQ(found.second.lag, (offsets::HalfLag{30, -36}));
}

TEST(Fft, SmoothLengthsHaveNoFactorAboveFive) {
  EXPECT_EQ(dsp::smooth_length(72), 72);
  EXPECT_EQ(dsp::smooth_length(101), 108);
  EXPECT_EQ(dsp::smooth_length(1025), 1080);
}

}  // namespace
}  // namespace subpix::test
