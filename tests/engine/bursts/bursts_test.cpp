// TOPS bursts on each device: kernels, windows and models stop at the seams.
#include <deque>

#include "engine/resample/fixture.h"
#include "subpix/coregister.h"

namespace subpix::test {
namespace {

using Bursts = ResampleTest;
SUBPIX_TEST_ON(devices, Bursts);

// The bursts sweep ten cycles, as Sentinel-1's do, in a third of the rows.
constexpr Size kBurst{500, 256};
constexpr double kRate = 0.02;

/// Bursts one under another, with no blank rows between them.
struct Stack {
  Stack(const std::vector<double>& downs, double coherence)
      : reference({kBurst.rows * std::ssize(downs), kBurst.cols}), secondary(reference.size) {
    for (std::size_t k = 0; k < downs.size(); ++k) {
      SceneOptions scene{
          .size = kBurst, .coherence = coherence, .shift = {downs[k], 1.4}, .doppler_rate = kRate};
      scene.seed += k;
      const Pair<Complex64> pair(scene);
      std::ranges::copy(pair.reference.pixels, &reference.pixels[k * kBurst.area()]);
      std::ranges::copy(pair.secondary.pixels, &secondary.pixels[k * kBurst.area()]);
    }
  }

  Image<Complex64> reference;
  Image<Complex64> secondary;
};

TEST_P(Bursts, NoKernelReachesAcrossASeam) {
  const Stack stack({0.3, 0.3}, 1);
  const Image<Complex64> out = resampled(stack.secondary, {{0.3, 1.4}});
  EXPECT_EQ(summary.swath->seams(), std::vector<Index>{kBurst.rows});
  EXPECT_LT(error_db(out, stack.reference), -27);
  for (Index row = kBurst.rows - 10; row < kBurst.rows + 10; ++row)
    EXPECT_EQ(std::isnan(out(row, 100).real()), row >= kBurst.rows - 4 && row < kBurst.rows + 3) << row;
  expect_pixels(resampled(stack.secondary, {}), 0, stack.secondary);
}

TEST_P(Bursts, OneLongSweepHasNoSeamAndSteadyDataHaveNoBursts) {
  const Pair<Complex64> swept({.size = {1000, 512}, .doppler_rate = kRate});
  const auto swath = find_bursts(swept.reference.view());
  ASSERT_EQ(swath->bursts.size(), 1U);
  EXPECT_TRUE(swath->bursts[0].ambiguous);
  EXPECT_NEAR(swath->bursts[0].rate_at(256), kRate, 5e-5);
  EXPECT_TRUE(
      find_bursts(Pair<Complex64>({.size = kBurst, .doppler = 0.3}).reference.view())->bursts.empty());
}

TEST_P(Bursts, ATableGivesTheWholeCyclesThatTheDataCannot) {
  const Pair<Complex64> pair({.size = {200, 300}, .coherence = 1, .shift = {0.3, 0}, .doppler = 0.2});
  const auto swath = std::make_shared<Swath>(Swath{.table = {{0}, {0, 299}, {1.2, 1.2}}, .annotated = true});
  expect_pixels(resampled(pair.secondary, {{0.3, 0}}, {}, {.swath = swath}), 1e-4,
                resampled(pair.secondary, {{0.3, 0}}, {.doppler = 1.2}));
  swath->table.values.pop_back();
  EXPECT_THROW(resampled(pair.secondary, {}, {}, {.swath = swath}), InputError);
}

/// Answers each request at once, with a plan of its own.
class LocalCluster final : public Cluster {
 public:
  LocalCluster(const Stack& stack, OffsetsPlan plan) : stack_(stack), plan_(std::move(plan)) {}

  [[nodiscard]] int size() const override { return 2; }
  void send(std::span<const std::string> requests) override {
    for (const std::string& request : requests)
      replies_.push_back(plan_.answer(request, stack_.reference.view(), stack_.secondary.view()));
  }
  [[nodiscard]] std::optional<std::string> receive() override {
    std::string reply = std::move(replies_.front());
    replies_.pop_front();
    return reply;
  }

 private:
  const Stack& stack_;
  OffsetsPlan plan_;
  std::deque<std::string> replies_;
};

TEST_P(Bursts, EachWindowHasTheOffsetOfItsOwnBurstAloneOrOnACluster) {
  const Stack stack({-1.3, 0.7}, 0.9);
  OffsetsOptions options;
  options.window = {64, 64};
  options.search = {4, 4};
  options.step = {24, 96};
  OffsetsPlan plan(stack.reference.size, options, execution());
  LocalCluster cluster(stack, OffsetsPlan(stack.reference.size, options, execution()));
  for (Cluster* helpers : std::initializer_list<Cluster*>{nullptr, &cluster}) {
    const auto [field, counts] =
        plan.run(stack.reference.view(), stack.secondary.view(), {.cluster = helpers});
    EXPECT_EQ(counts.choices.seams, std::vector<Index>{kBurst.rows});
    EXPECT_GE(counts.count(Status::measured), field.grid.count.area() - 4);
    for (Index i = 0; i < field.grid.count.rows; ++i) {
      if (field.at(i, 0).status != Status::measured) continue;
      EXPECT_NEAR(field.at(i, 0).down, field.grid.centre(i, 0).row < kBurst.rows ? -1.3 : 0.7, 0.04) << i;
    }
  }
}

TEST_P(Bursts, AFieldIsNotBridgedAcrossASeam) {
  Field field{{{6, 1}, {0, 0}, {10, 10}, {1, 1}}, std::vector<Match>(6)};
  field.matches[0] = {1, 0};
  field.matches[3] = {2, 0};
  const Image<float> rows = drawn<float>({60, 4}, [](double row, double /*col*/) { return row; });
  const FieldWarp warp(field, {}, std::vector<Index>{25, 45});
  expect_pixels(resampled(rows, warp.warp()), 0, [](Index row, Index /*col*/) {
    return row < 45 ? static_cast<double>(row + (row < 25 ? 1 : 2)) : NAN;
  });
}

}  // namespace
}  // namespace subpix::test
