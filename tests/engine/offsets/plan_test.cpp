// Plans: priors, memory, threads, reuse, progress and bad arguments.
#include <bit>
#include <thread>

#include "engine/offsets/fixture.h"
#include "field/collector.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

using OffsetsPlans = OffsetsTest;
SUBPIX_TEST_ON(devices, OffsetsPlans);

bool identical(const Field& a, const Field& b) {
  const auto bits = [](const Match& m) {
    return std::bit_cast<std::array<int, 7>>(
        std::array{m.down, m.across, m.peak, m.snr, m.var_down, m.var_across, m.covariance});
  };
  return std::ranges::equal(a.matches, b.matches, {}, bits, bits);
}

SceneOptions chirped(Size size) {
  SceneOptions scene = speckle(size, 0.7);
  scene.doppler_rate = 0.0072;
  scene.flow = 1;
  return scene;
}

TEST_P(OffsetsPlans, ThreadsAndBlocksDoNotChangeTheField) {
  Pair<Complex64> pair(chirped({700, 1300}));
  pair.secondary.fill({300, 500, 100, 300}, 0);
  const Field expected = measure(pair);
  for (const auto& [threads, memory] : {std::pair{1, Index{0}}, {3, Index{24} << 20}, {2, Index{8} << 20}}) {
    OffsetsPlan plan(pair.reference.size, plain(), execution(threads, memory));
    const Field first = plan.run(pair.reference.view(), pair.secondary.view()).field;
    expect_same(first, expected, 2e-5);
    EXPECT_TRUE(identical(first, plan.run(pair.reference.view(), pair.secondary.view()).field));
  }
}

TEST_P(OffsetsPlans, StripsThatShareRowsGiveWhatOneBlockGives) {
  // The pair is tall and narrow, so that each block begins within the one before.
  const Pair<Complex64> pair(chirped({3300, 150}));
  OffsetsOptions options = grid_of(30, 6, 14);
  options.thresholds.max_sigma = 1;
  const Field field = measure(pair, options);
  EXPECT_GT(share(field, Status::measured), 0.95);
  OffsetsOptions tail = options;
  constexpr Index kSkipped = 200;
  tail.start = field.grid.corner(kSkipped, 0);
  const Field alone = measure(pair, tail);
  expect_same({alone.grid, {field.matches.begin() + kSkipped * field.grid.count.cols, field.matches.end()}},
              alone, 2e-5);
}

TEST_P(OffsetsPlans, ASourceGivesWhatAnArrayGives) {
  const Scene scene(chirped({400, 500}));
  expect_same(measure(scene.reference(), scene.secondary()), measure(Pair<Complex64>(scene)), 1e-5);
}

TEST_P(OffsetsPlans, WindowSizesShareCentresAndRunsLeakNothing) {
  const Pair<Complex64> pair(speckle({200, 200}));
  OffsetsOptions options = grid_of(32, 4, 80);
  options.larger_windows = {{64, 64}, {128, 128}};
  const auto run = [&] {
    OffsetsPlan plan(pair.reference.size, options, execution());
    std::vector<Field> fields{{plan.grids()[0], {}}, {plan.grids()[1], {}}, {plan.grids()[2], {}}};
    FieldCollector small(fields[0]);
    FieldCollector medium(fields[1]);
    FieldCollector large(fields[2]);
    const std::array<FieldSink*, 3> sinks{&small, &medium, &large};
    std::ignore = plan.run(pair.reference.view(), pair.secondary.view(), {.unmerged = sinks});
    return fields;
  };
  for (const Field& field : run()) {
    EXPECT_EQ(field.grid.centre(1, 1), (Point{99.5, 99.5}));
    EXPECT_LT(miss(field.at(1, 1), kShift), 0.04);
    EXPECT_LT(miss(field.at(0, 1), kShift), 0.04);
  }
  // Other programs use the GPU's memory too, but only a leak grows in every round.
  constexpr Index kLeak = 128 << 10;
  Index least_growth = std::numeric_limits<Index>::max();
  for (int round = 0; round < 5 && least_growth >= kLeak; ++round) {
    const Index before = bytes_in_use();
    for (int turn = 0; turn < 40; ++turn) run();
    least_growth = std::min(least_growth, bytes_in_use() - before);
  }
  EXPECT_LT(least_growth, kLeak);
}

TEST_P(OffsetsPlans, OnePlanServesPairsOfDifferentTypesAndSizes) {
  const Pair<Complex64> radar(speckle());
  const Pair<float> optical(Image<float>(Scene(texture()).reference()),
                            Image<float>(Scene(texture({500, 450})).secondary()));
  OffsetsPlan plan({400, 400}, plain(), execution());
  EXPECT_TRUE(identical(plan.run(radar.reference.view(), radar.secondary.view()).field, measure(radar)));
  EXPECT_TRUE(
      identical(plan.run(optical.reference.view(), optical.secondary.view()).field, measure(optical)));
}

TEST_P(OffsetsPlans, SeparatePlansRunAtOnce) {
  const Pair<Complex64> pair(speckle());
  Field other;
  std::thread thread([&] { other = measure(pair); });
  const Field own = measure(pair);
  thread.join();
  EXPECT_TRUE(identical(own, other));
}

TEST_P(OffsetsPlans, ResultsIncludeThePriorAndLeaveOutTheOrigins) {
  const Pair<Complex64> pair(speckle({400, 400}, 0.9, {43.3, -62.6}));
  OffsetsOptions options = grid_of(64, 4, 32);
  options.prior = {41.5, -61};
  EXPECT_LT(rms_error(measure(pair, options), {43.3, -62.6}), 0.007);
  options.prior = {3, -3};
  options.origin_shift = {40.25, -60};
  EXPECT_LT(rms_error(measure(pair, options), {3.05, -2.6}), 0.007);
}

TEST_P(OffsetsPlans, EachWindowFollowsItsOwnPrior) {
  // The lower half of the reference has moved 30 px further across.
  Pair<Complex64> pair(speckle({400, 500}));
  const Image<Complex64> far(Scene(speckle({400, 500}, 0.9, {3.3, 27.4})).reference());
  pair.reference.edit({200, 0, 200, 500}, [&](Complex64& z, Index row, Index col) { z = far(row, col); });
  const OffsetsOf prior([](Point p) {
    if (p.col > 420) return Offset{1e30, -1e30};
    return p.row < 200 ? Offset{NAN, NAN} : Offset{3 + std::sin(p.col), 27};
  });
  each_window(measure(pair, grid_of(32, 5, 24), {.prior = &prior}),
              [](const Match& match, const Rect& window) {
                if (window.col + 15.5 > 420) {
                  EXPECT_EQ(match.status, Status::outside);
                } else if (window.row > 200 || window.end_row() <= 200) {
                  EXPECT_LT(miss(match, {3.3, window.row > 200 ? 27.4 : -2.6}), 0.06);
                }
              });
}

TEST_P(OffsetsPlans, ProgressRisesToOneAndCanCancel) {
  const Pair<Complex64> pair(speckle({700, 700}));
  OffsetsPlan plan(pair.reference.size, {}, execution(0, 18 << 20));
  const auto run = [&](const Progress& progress) {
    return plan.run(pair.reference.view(), pair.secondary.view(), {.progress = progress});
  };
  EXPECT_THROW(run([](double done) { return done < 0.3; }), Cancelled);
  std::vector<double> seen;
  const OffsetsSummary summary = run([&](double done) {
                                   seen.push_back(done);
                                   return true;
                                 }).summary;
  EXPECT_GT(seen.size(), 3);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(seen.back(), 1);
  EXPECT_EQ(summary.count(Status::measured), plan.grid().count.area());
  EXPECT_NEAR(summary.median.down, kShift.down, 0.003);
  EXPECT_EQ(summary.device.kind, GetParam().kind);
}

TEST_P(OffsetsPlans, AFailedReadReachesTheCaller) {
  struct Broken final : ImageSource {
    [[nodiscard]] const ImageInfo& info() const override { return about; }
    void read(const Rect& /*area*/, void* /*out*/, Index /*row_bytes*/) const override {
      throw InputError("torn");
    }
    ImageInfo about{{400, 400}, SampleType::float32, {}};
  };
  EXPECT_THAT([] { measure(Scene(texture()).reference(), Broken()); }, ThrowsMessage<InputError>("torn"));
}

TEST(OffsetsDevices, AgreeOnAHardScene) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  Pair<Complex64> pair(chirped({1200, 1500}));
  pair.reference.fill({100, 100, 150, 150}, 0);
  pair.secondary.fill({700, 300, 150, 150}, {1, 1});
  pair.secondary(500, 900) = NAN;
  const auto run = [&](Device::Kind kind, const ImageView& reference, const ImageView& secondary) {
    return OffsetsPlan(pair.reference.size, {}, {{kind}}).run(reference, secondary);
  };
  const Field on_gpu = run(Device::Kind::cuda, pair.reference.view(), pair.secondary.view()).field;
  expect_same(on_gpu, run(Device::Kind::cpu, pair.reference.view(), pair.secondary.view()).field, 2e-4);

  const DeviceCopy reference(pair.reference.view());
  const DeviceCopy secondary(pair.secondary.view());
  const OffsetsResult resident = run(Device::Kind::automatic, reference.view(), secondary.view());
  EXPECT_EQ(resident.summary.device.kind, Device::Kind::cuda);
  EXPECT_TRUE(identical(resident.field, on_gpu));
  EXPECT_THROW(run(Device::Kind::cpu, reference.view(), secondary.view()), OptionError);
}

TEST(OffsetsDevices, ResidentComplexSamplesNeedOnlyTheAlignmentOfTheirParts) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const Pair<Complex64> pair(chirped({200, 260}));
  const Size size = pair.reference.size;
  Image<float> padded({size.rows, 2 * size.cols + 1});
  padded.edit({0, 1, size.rows, 2 * size.cols}, [&](float& part, Index row, Index col) {
    const Complex64 sample = pair.secondary(row, (col - 1) / 2);
    part = col % 2 == 1 ? sample.real() : sample.imag();
  });
  const DeviceCopy copy(padded.view());
  const ImageView odd(static_cast<const float*>(copy.data()) + 1, pair.secondary.view().info(),
                      padded.view().row_bytes(), Memory::device);
  OffsetsPlan plan(size, {}, {{Device::Kind::cuda}});
  const Field field = plan.run(pair.reference.view(), odd).field;
  EXPECT_EQ(share(field, Status::measured), 1);
  EXPECT_TRUE(identical(field, plan.run(pair.reference.view(), pair.secondary.view()).field));
}

TEST(OffsetsDevices, OnlyResidentImagesRepayStartingTheGpusFft) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const Pair<Complex64> pair(chirped({800, 800}));
  OffsetsPlan plan(pair.reference.size, grid_of(256, 128, 256), {{Device::Kind::cuda}});
  const OffsetsResult uploaded = plan.run(pair.reference.view(), pair.secondary.view());
  const DeviceCopy reference(pair.reference.view());
  const DeviceCopy secondary(pair.secondary.view());
  const OffsetsResult resident = plan.run(reference.view(), secondary.view());
  EXPECT_EQ(uploaded.summary.correlator, Correlator::direct);
  EXPECT_EQ(resident.summary.correlator, Correlator::fft);
  EXPECT_EQ(share(resident.field, Status::measured), 1);
  expect_same(resident.field, uploaded.field, 2e-5);
}

TEST(OffsetsArguments, TheGridHoldsEveryWindowWhoseSearchFits) {
  EXPECT_EQ(OffsetsPlan({7752, 7751}, plain()).grid(), (Grid{{240, 239}, {20, 20}, {32, 32}, {64, 64}}));
  EXPECT_EQ(OffsetsPlan({104, 104}, plain()).grid().count, (Size{1, 1}));
  EXPECT_EQ(OffsetsPlan({7752, 7751}, {}).grid(), (Grid{{241, 241}, {0, 0}, {32, 32}, {64, 64}}));
  EXPECT_EQ(OffsetsPlan({50, 100}, {}).grid(), (Grid{{1, 2}, {0, 0}, {32, 32}, {24, 64}}));
}

TEST(OffsetsArguments, BadOptionsAreNamed) {
  const auto expect_refused = [](const std::string& name, auto change) {
    OffsetsOptions options = plain();
    change(options);
    EXPECT_THAT(
        [&] {
          OffsetsPlan({400, 400}, options);
        },
        ThrowsMessage<OptionError>(StartsWith(name + ":")));
  };
  expect_refused("window", [](OffsetsOptions& o) { o.window.cols = 7; });
  expect_refused("window", [](OffsetsOptions& o) { o.window.rows = 401; });
  expect_refused("search", [](OffsetsOptions& o) { o.search.rows = 0; });
  expect_refused("search", [](OffsetsOptions& o) { o.search.cols = 200; });
  expect_refused("step", [](OffsetsOptions& o) { o.step.rows = 0; });
  expect_refused("start", [](OffsetsOptions& o) { o.start = {-1, 0}; });
  expect_refused("start", [](OffsetsOptions& o) { o.start = {0, 390}; });
  expect_refused("prior", [](OffsetsOptions& o) { o.prior.down = NAN; });
  expect_refused("min-peak", [](OffsetsOptions& o) { o.thresholds.min_peak = 1.5; });
  expect_refused("max-sigma", [](OffsetsOptions& o) { o.thresholds.max_sigma = -1; });
  expect_refused("constant-run", [](OffsetsOptions& o) { o.constant_run = 3; });
}

TEST(OffsetsArguments, ImagesThatDoNotSuitThePlanAreRefused) {
  const Image<float> right({200, 200});
  const Image<float> small({50, 200});
  const ImageView mask = small.view();
  OffsetsPlan plan({200, 200}, plain());
  EXPECT_THAT([&] { return plan.run(small.view(), right.view()); },
              ThrowsMessage<InputError>(HasSubstr("50x200")));
  EXPECT_THAT([&] { return plan.run(right.view(), small.view()); },
              ThrowsMessage<OptionError>(StartsWith("window")));
  EXPECT_THAT([&] { return plan.run(right.view(), right.view(), {.mask = &mask}); },
              ThrowsMessage<OptionError>(StartsWith("mask")));
  EXPECT_THAT(
      [&] {
        return OffsetsPlan({200, 200}, {}, {.device = {}, .memory = 1000}).run(right.view(), right.view());
      },
      ThrowsMessage<OptionError>(StartsWith("memory")));
}

}  // namespace
}  // namespace subpix::test
