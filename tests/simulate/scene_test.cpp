#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <thread>
#include <vector>

#include "pixels.h"
#include "subpix/error.h"
#include "subpix/simulate.h"

namespace subpix {
namespace {

/// The mean of conj(a(p)) b(p + lag).
Value correlation(const Pixels& a, const Pixels& b, Pixel lag = {}) {
  const Size overlap{a.size.rows - lag.row, a.size.cols - lag.col};
  Value sum;
  for (Index y = 0; y < overlap.rows; ++y) {
    for (Index x = 0; x < overlap.cols; ++x) sum += std::conj(a(y, x)) * b(y + lag.row, x + lag.col);
  }
  return sum / static_cast<double>(overlap.area());
}

Offset truth_at(const Scene& scene, Index row, Index col) {
  Offset offset;
  scene.truth().sample({static_cast<double>(row), static_cast<double>(col)}, 1, {&offset, 1});
  return offset;
}

class EachPattern : public testing::TestWithParam<Pattern> {};
INSTANTIATE_TEST_SUITE_P(Scene, EachPattern, testing::Values(Pattern::speckle, Pattern::texture),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST_P(EachPattern, ReferencePixelLiesAtItsOffsetInTheSecondary) {
  const Scene scene(
      {.size = {200, 300}, .pattern = GetParam(), .coherence = 1, .shift = {3.3, -8.6}, .flow = 5});
  const Pixels reference(scene.reference());
  const Pixels secondary(scene.secondary());
  double squares = 0;
  int count = 0;
  for (Index y = 45; y < 155; y += 7) {
    for (Index x = 50; x < 250; x += 7, ++count) {
      const Offset d = truth_at(scene, y, x);
      squares += std::norm(reference(y, x) - secondary.interpolated({y + d.down, x + d.across}));
    }
  }
  // An error of 0.001 px would leave 0.0015 in speckle and 0.0007 in texture.
  EXPECT_LT(std::sqrt(squares / count), 0.0003);
}

TEST_P(EachPattern, PixelsDoNotDependOnBlocksOrThreads) {
  constexpr Size kSize{300, 290};
  const Scene scene({.size = kSize, .pattern = GetParam(), .shift = {-1.25, 0.4}, .flow = 7});
  for (const ImageSource* image : {&scene.reference(), &scene.secondary(), &scene.truth_across()}) {
    const Index bytes = sample_bytes(image->info().type);
    const Index row_bytes = kSize.cols * bytes;
    std::vector<char> whole(kSize.rows * row_bytes);
    image->read({0, 0, kSize.rows, kSize.cols}, whole.data(), row_bytes);

    std::vector<char> pieces(whole.size());
    std::vector<std::thread> threads;
    for (const Rect& area :
         {Rect{0, 0, 1, 290}, {1, 0, 299, 1}, {1, 1, 110, 289}, {111, 1, 189, 37}, {111, 38, 189, 252}}) {
      threads.emplace_back(
          [&, area] { image->read(area, &pieces[area.row * row_bytes + area.col * bytes], row_bytes); });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_TRUE(pieces == whole);
  }
}

TEST_P(EachPattern, HasUnitPowerAndTheGivenCoherence) {
  for (const double coherence : {0.0, 0.5, 0.9}) {
    const Scene scene({.size = {400, 400}, .pattern = GetParam(), .coherence = coherence});
    const Pixels reference(scene.reference());
    const Pixels secondary(scene.secondary());
    EXPECT_NEAR(correlation(reference, reference).real(), 1, 0.03);
    EXPECT_NEAR(correlation(secondary, secondary).real(), 1, 0.03);
    EXPECT_NEAR(correlation(reference, secondary).real(), coherence, 0.03);
  }
}

TEST_P(EachPattern, HasTheStatedSpectrum) {
  const Pixels image(Scene({.size = {500, 500}, .pattern = GetParam()}).reference());
  for (Index lag = 1; lag <= 4; ++lag) {
    const auto x = static_cast<double>(lag);
    const double expected =
        GetParam() == Pattern::speckle ? std::sin(0.8 * kPi * x) / (0.8 * kPi * x) : std::exp(-x * x / 4);
    EXPECT_NEAR(correlation(image, image, {lag, 0}).real(), expected, 0.025) << lag;
    EXPECT_NEAR(correlation(image, image, {0, lag}).real(), expected, 0.025) << lag;
  }
}

TEST(Scene, SpeckleIsFullyDeveloped) {
  const Pixels image(Scene({.size = {400, 400}}).secondary());
  double fourth_moment = 0;
  for (Index y = 0; y < 400; ++y) {
    for (Index x = 0; x < 400; ++x) fourth_moment += std::pow(std::norm(image(y, x)), 2) / (400 * 400);
  }
  EXPECT_NEAR(fourth_moment, 2, 0.06);
}

TEST(Scene, SeedsGiveUnrelatedScenes) {
  const Pixels first(Scene({.size = {300, 300}, .seed = 1}).reference());
  const Pixels second(Scene({.size = {300, 300}, .coherence = 0, .seed = 2}).reference());
  for (const Pixel lag : {Pixel{0, 0}, {0, 1}, {1, 0}}) {
    EXPECT_LT(std::abs(correlation(first, second, lag)), 0.02);
    EXPECT_LT(std::abs(correlation(second, first, lag)), 0.02);
  }
}

TEST(Scene, CarrierTravelsWithTheScene) {
  SceneOptions options{.size = {2001, 8}, .shift = {2.4, 0.3}};
  const Scene plain(options);
  options.doppler = 0.3;
  options.doppler_rate = 0.0072;
  const Scene chirped(options);

  const auto expect_carrier = [](const Pixels& without, const Pixels& with, double moved) {
    for (Index y = 0; y < with.size.rows; y += 50) {
      const double row = static_cast<double>(y) + moved - 1000;
      const Value carrier = std::polar(1.0, 2 * kPi * (0.3 * row + 0.0036 * row * row));
      EXPECT_LT(std::abs(with(y, 3) - without(y, 3) * carrier), 1e-5) << y;
    }
  };
  expect_carrier(Pixels(plain.reference()), Pixels(chirped.reference()), 2.4);
  expect_carrier(Pixels(plain.secondary()), Pixels(chirped.secondary()), 0);
}

TEST(Scene, GlacierIsSmoothAndReachesItsTopSpeed) {
  constexpr Index kSide = 512;
  const Scene scene({.size = {kSide, kSide}, .flow = 4});
  const Pixels down(scene.truth_down());
  const Pixels across(scene.truth_across());
  const auto velocity = [&](Index y, Index x) { return Value(down(y, x).real(), across(y, x).real()); };
  double fastest = 0;
  double steepest = 0;
  for (Index y = 1; y < kSide; ++y) {
    for (Index x = 1; x < kSide; ++x) {
      fastest = std::max(fastest, std::abs(velocity(y, x)));
      steepest = std::max({steepest, std::abs(velocity(y, x) - velocity(y - 1, x)),
                           std::abs(velocity(y, x) - velocity(y, x - 1))});
    }
  }
  EXPECT_NEAR(fastest, 4, 0.01);
  EXPECT_LT(steepest, 25.0 * 4 / kSide);
  EXPECT_EQ(velocity(kSide - 1, 0), Value()) << "the bottom corners are rock";
  EXPECT_FLOAT_EQ(down(400, 230).real(), truth_at(scene, 400, 230).down);
  EXPECT_FLOAT_EQ(across(400, 230).real(), truth_at(scene, 400, 230).across);
}

TEST(Scene, NamesTheOptionThatIsOutOfRange) {
  const auto expect_refused = [](const SceneOptions& options, const char* start) {
    EXPECT_THAT([&] { const Scene scene(options); },
                testing::ThrowsMessage<OptionError>(testing::StartsWith(start)));
  };
  expect_refused({.size = {0, 10}}, "size: ");
  expect_refused({.coherence = 1.1}, "coherence: ");
  expect_refused({.shift = {0, std::nan("")}}, "shift: ");
  expect_refused({.flow = 1e9}, "flow: ");
  expect_refused({.pattern = Pattern::texture, .doppler = 0.1}, "doppler: ");
}

}  // namespace
}  // namespace subpix
