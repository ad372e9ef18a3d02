// Palettes, limits and pictures. test_pages.py looks at whole pages.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "report/sampler.h"
#include "report/statistics.h"

namespace subpix::report {
namespace {

using testing::ElementsAre;
using testing::IsNan;

/// CIE L*, which shares nothing with the Oklab that the palettes are made in.
double lightness(Colour colour) {
  const auto linear = [](double value) {
    return value <= 10 ? value / 255 / 12.92 : std::pow((value / 255 + 0.055) / 1.055, 2.4);
  };
  return 116 *
             std::cbrt(0.2126 * linear(colour[0]) + 0.7152 * linear(colour[1]) + 0.0722 * linear(colour[2])) -
         16;
}

TEST(Palettes, LightnessChangesByEvenSteps) {
  constexpr int kSpan = 32;
  for (const Palette palette : kPalettes) {
    const auto& colours = colours_of(palette);
    const auto rise = [&](int from, int to) { return lightness(colours[to]) - lightness(colours[from]); };
    for (const int half : {0, 128}) {
      const double mean = (palette == Palette::diverging ? rise(half, half + 127) : rise(0, 255) / 2) / 4;
      for (int first = half; first < half + 128; first += kSpan)
        EXPECT_NEAR(rise(first, first + kSpan - 1) / mean, 1, 0.25) << first;
    }
  }
  const auto& diverging = colours_of(Palette::diverging);
  for (int k = 0; k < 128; ++k) EXPECT_NEAR(lightness(diverging[k]), lightness(diverging[255 - k]), 4);
}

TEST(Palettes, NoDataIsUnlikeEveryValue) {
  for (const Palette palette : kPalettes) {
    for (const Colour colour : colours_of(palette)) {
      for (const Colour none : kNoData)
        EXPECT_GT(std::hypot(colour[0] - none[0], colour[1] - none[1], colour[2] - none[2]), 40);
    }
  }
}

TEST(Limits, IgnoreOutliersAndHaveWidth) {
  std::vector<float> values(1000);
  std::iota(values.begin(), values.end(), -300);
  values[0] = 1e30F;
  values[1] = NAN;
  const Scale scale = Distribution(values).about(0);
  EXPECT_NEAR(scale.high, 680, 2);
  EXPECT_EQ(scale.low, -scale.high);
  for (const float value : {0.0F, 5.0F, -1e9F, NAN}) {
    const Distribution same(std::vector(10, value));
    for (const Scale each : {same.amounts(), same.about(0), same.about(same.quantile(0.5))})
      EXPECT_LT(each.low, each.high) << value;
  }
}

TEST(Thinning, KeepsEachValueAtItsPlace) {
  const Lattice all{{101, 53}, {10.5, 20.5}, {4, 8}};
  const Map map = Thinning(all, 300).map("", "", [](Index k) { return static_cast<float>(k); });
  const auto [count, first, step] = map.lattice;
  ASSERT_LE(count.area(), 300);
  for (Index k = 0; k < count.area(); ++k) {
    const auto cell = static_cast<Index>(map.values[k]);
    EXPECT_EQ(first.row + k / count.cols * step.rows, 10.5 + 4 * (cell / 53));
    EXPECT_EQ(first.col + k % count.cols * step.cols, 20.5 + 8 * (cell % 53));
  }
}

TEST(Sampler, AveragesWhatIsKnownOfEachBin) {
  const float pixels[] = {1, 3,   NAN, NAN, 7,  //
                          5, NAN, NAN, NAN, 9,  //
                          2, 4,   6,   6,   1};
  const ImageView image(pixels, {3, 5});
  Sampler sampler({}, {});
  const Levels levels = sampler.sample({"", {&image}, {10, 20}}, {0, 0, 100, 100}, 2);
  EXPECT_THAT(levels.colours.at(0), ElementsAre(3, IsNan(), 8, 3, 6, 1));
  EXPECT_EQ(levels.lattice.first, (Point{10.5, 20.5}));
  EXPECT_THAT(to_picture(levels)->known, ElementsAre(1, 0, 1, 1, 1, 1));
  EXPECT_THAT(sampler.sample({"", {&image}}, {50, 50, 4, 4}, 1).colours.at(0), ElementsAre(IsNan()));
}

}  // namespace
}  // namespace subpix::report
