// Removing blur and fringes, and demosaicing.
#include "subpix/correct.h"

#include "engine/lapped/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

constexpr Size kSharpSize{93, 122};
constexpr Rect kInner{12, 12, 69, 98};

class Correct : public BackendTest {
 protected:
  static Bands correct(const Shot& shot, const CorrectOptions& options = {},
                       const Execution& where = execution()) {
    Bands out(shot.bands[0]->info().size, shot.colours());
    CorrectPlan(options, where).run(shot, out.sinks());
    return out;
  }

  const Image<float> sharp_ = draw(
      kSharpSize, [scene = waves(1, 1.6)](double row, double col) { return 100 + 20 * scene(row, col); });
};
SUBPIX_TEST_ON(devices, Correct);

TEST_P(Correct, TheStrengthFollowsTheNoise) {
  const Picture psf(gaussian(1.2));
  for (const float noise : {0.2F, 2.0F, 10.0F}) {
    Picture blurred(convolved(sharp_, psf.images[0]));
    add_noise(blurred.images[0], noise, 1);
    const double before = rms_difference(blurred.images[0], sharp_, kInner);
    EXPECT_LT(rms_difference(correct({blurred.bands()}, {psf.bands()})[0], sharp_, kInner),
              (noise < 1   ? 0.3
               : noise < 5 ? 0.6
                           : 0.9) *
                  before)
        << noise;
  }
}

TEST_P(Correct, EachSideOfTheFrameGetsItsOwnKernel) {
  const Image<float> cells[] = {gaussian(0.5), gaussian(1.3, {1, -2})};
  const Image<float> sides[] = {convolved(sharp_, cells[0]), convolved(sharp_, cells[1])};
  Picture psfs(Image<float>({15, 30}));
  psfs.images[0].edit({0, 0, 15, 30},
                      [&](float& tap, Index row, Index col) { tap = 7 * cells[col / 15](row, col % 15); });
  Picture blurred(sharp_);
  blurred.images[0].edit(sharp_.all(), [&](float& pixel, Index row, Index col) {
    pixel = sides[2 * col / kSharpSize.cols](row, col);
  });
  const Bands found = correct({blurred.bands()}, {psfs.bands()});
  for (const Rect& side : {Rect{12, 8, 69, 14}, Rect{12, 96, 69, 14}})
    EXPECT_LT(rms_difference(found[0], sharp_, side), 0.4 * rms_difference(blurred.images[0], sharp_, side))
        << side.col;
}

TEST_P(Correct, APedestalLeavesNoTraceWhereKernelsDiffer) {
  Image<float> cells({45, 135});
  for (Index k = 0; k < 27; ++k) {
    const Index row = k / 9;
    const Index col = k % 9;
    const Image<float> cell =
        gaussian(0.7, {0.4 * static_cast<double>(row), 0.3 * static_cast<double>(col - 4)});
    cells.edit({15 * row, 15 * col, 15, 15},
               [&](float& tap, Index y, Index x) { tap = cell(y % 15, x % 15); });
  }
  const Picture psfs(cells);
  const Picture flat(Image<float>(kSharpSize, 30000));
  for (const Shot& shot : {Shot{flat.bands()}, Shot{flat.bands(), Bayer::rggb}})
    EXPECT_LT(rms_difference(correct(shot, {psfs.bands(), 0.001})[0], flat.images[0], sharp_.all()), 0.1);
}

TEST_P(Correct, WideBlursAreLessenedToo) {
  const Image<float> streak =
      draw({15, 15}, [](double row, double col) { return row == 7 && std::abs(col - 7) <= 3 ? 1.0 / 7 : 0; });
  const Image<float> disc =
      draw({15, 15}, [](double row, double col) { return std::hypot(row - 7, col - 7) <= 4 ? 1.0 / 49 : 0; });
  for (const Image<float>& taps : {gaussian(2.5), streak, disc}) {
    const Picture psf(taps);
    const Picture blurred(convolved(sharp_, taps));
    EXPECT_LT(rms_difference(correct({blurred.bands()}, {psf.bands()})[0], sharp_, kInner),
              0.95 * rms_difference(blurred.images[0], sharp_, kInner));
  }
}

TEST_P(Correct, ColourFringesAreMovedBackInColourAndRawImages) {
  for (const double fringe : {0.6, 2.2}) {
    const Picture psfs({gaussian(0.9, {0, fringe}), gaussian(0.8), gaussian(0.9, {-fringe, 0})});
    const Picture seen({convolved(sharp_, psfs.images[0]), convolved(sharp_, psfs.images[1]),
                        convolved(sharp_, psfs.images[2])});
    const Bands colour = correct({seen.bands()}, {psfs.bands()});
    const Bands raw = correct({seen.mosaic(Bayer::gbrg).bands(), Bayer::gbrg}, {psfs.bands()});
    for (const int band : {0, 2}) {
      EXPECT_LT(rms_difference(colour[band], sharp_, kInner),
                0.4 * rms_difference(seen.images[band], sharp_, kInner));
      EXPECT_LT(rms_difference(raw[band], sharp_, kInner),
                0.6 * rms_difference(seen.images[band], sharp_, kInner));
    }
  }
}

TEST_P(Correct, DemosaicingKeepsDetailAndColourWithoutWhiteBalance) {
  std::vector<Image<float>> bands(3, sharp_);
  for (float& pixel : bands[0].pixels) pixel *= 0.4F;
  for (float& pixel : bands[2].pixels) pixel += 50;
  const Picture truth(bands);
  const Picture plain(
      {Image<float>(kSharpSize, 10), Image<float>(kSharpSize, 200), Image<float>(kSharpSize, 70)});
  for (const Bayer pattern : kPatterns) {
    const Bands found = correct({truth.mosaic(pattern).bands(), pattern});
    const Bands even = correct({plain.mosaic(pattern).bands(), pattern});
    for (int band = 0; band < 3; ++band) {
      EXPECT_LT(rms_difference(found[band], truth.images[band], kInner), 2.5);
      EXPECT_LT(rms_difference(even[band], plain.images[band], sharp_.all()), 1e-3);
    }
  }
}

TEST_P(Correct, DemosaicingFollowsFineStripesWithoutFalseColour) {
  for (const bool upright : {false, true}) {
    const Picture stripes(draw(kSharpSize, [&](double row, double col) {
      return 100 + 50 * std::cos(2.4 * (upright ? col : row));
    }));
    for (const Bayer pattern : kPatterns) {
      const Bands found = correct({stripes.bands(), pattern});
      for (int band = 0; band < 3; ++band)
        EXPECT_LT(rms_difference(found[band], stripes.images[0], kInner), 1);
    }
  }
}

TEST_P(Correct, StripsAndThreadsChangeNothing) {
  const Picture psf(gaussian(1, {5, 0}));
  const Picture picture(random_image({301, 70}));
  const Shot shot{picture.bands(), Bayer::grbg};
  EXPECT_EQ(correct(shot, {psf.bands()})[2].pixels,
            correct(shot, {psf.bands()}, execution(1, 30000))[2].pixels);
  EXPECT_EQ(correct(shot)[2].pixels, correct(shot, {}, execution(1, 30000))[2].pixels);
}

TEST_P(Correct, CancellingDoesNotWaitForEveryInverse) {
  // The run would fail on the second row of cells, which is empty.
  const Image<float> cell = gaussian(1);
  Picture psfs(Image<float>({30, 15}));
  psfs.images[0].edit(cell.all(), [&](float& tap, Index row, Index col) { tap = cell(row, col); });
  const SlowSource slow(psfs.views[0]);
  Bands out(kSharpSize, 1);
  CorrectPlan plan({{&slow}}, execution(1));
  EXPECT_THROW(plan.run({Picture(sharp_).bands()}, out.sinks(), [](double /*done*/) { return false; }),
               Cancelled);
}

TEST_P(Correct, RastersThatAreNoPointSpreadFunctionsAreRefused) {
  const Picture picture(sharp_);
  const auto refusal = [&](const Picture& psfs, const char* words) {
    EXPECT_THAT([&] { correct({picture.bands()}, {psfs.bands()}); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
  };
  refusal(Picture(Image<float>({15, 16})), "not a whole number of 15x15");
  refusal(Picture(Image<float>({15, 15})), "empty");
  refusal(Picture(Image<float>({15, 15}, kNan)), "missing");
  refusal(Picture(Image<float>({15, 15}, 1)), "does not fade");
  refusal(Picture(std::vector(2, gaussian(1))), "2 bands");
  refusal(Picture(std::vector(3, gaussian(1))), "grey");
}

}  // namespace
}  // namespace subpix::test
