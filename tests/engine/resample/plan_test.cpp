// Plans: strips, memory, wild offsets, fields with holes, device arrays and bad arguments.
#include <atomic>
#include <cstring>
#include <set>

#include "core/rect.h"
#include "engine/resample/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using ResamplePlans = ResampleTest;
SUBPIX_TEST_ON(devices, ResamplePlans);

struct Strips final : ImageSink {
  explicit Strips(Size size) : image(size) {}
  void write(Index first_row, Index rows, const void* samples) override {
    EXPECT_EQ(first_row, written);
    std::memcpy(&image(first_row, 0), samples, rows * image.size.cols * sizeof(Complex64));
    written += rows;
    tallest = std::max(tallest, rows);
  }

  Image<Complex64> image;
  Index written = 0;
  Index tallest = 0;
};

/// A huge image that takes no memory, and counts what is read of it.
struct Ramp final : ImageSource {
  [[nodiscard]] const ImageInfo& info() const override { return about; }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    ASSERT_TRUE(contains(whole(about.size), area));
    pixels += area.area();
    for (Index k = 0; k < area.area(); ++k) {
      static_cast<double*>(out)[k / area.cols * (row_bytes / 8) + k % area.cols] =
          static_cast<double>(area.row + k / area.cols + 2 * (area.col + k % area.cols));
    }
  }

  ImageInfo about{{3000000, 3000000}, SampleType::float64, {}};
  mutable std::atomic<Index> pixels = 0;
};

TEST_P(ResamplePlans, StripsOfAnyHeightAgreeUpToTheFarEdges) {
  // The sources run from 6 to 3 pixels before the end of each axis, in quarters.
  const Image<Complex64> image = noise<Complex64>({64, 64});
  Offsets<float> offsets(
      drawn<float>(image.size, [](double y, double x) { return 58 + std::fmod(y + x, 13) / 4 - y; }),
      drawn<float>(image.size, [](double y, double x) { return 58 + std::fmod(3 * y + x * x, 13) / 4 - x; }));
  const ResampleOptions options{{KernelType::sinc}, {}, 0.1};
  const Kernel kernel(options.kernel);
  const auto run = [&](Index memory) {
    Strips strips(image.size);
    ResamplePlan(image.size, options, execution(2, memory)).run(image.view(), offsets.warp(), strips);
    EXPECT_EQ(strips.written, 64);
    return strips;
  };
  const Image<Complex64> expected = run(0).image;
  expect_pixels(expected, 2e-5, [&](Index row, Index col) {
    return twin_sample(image, kernel, kernel, offsets.source(row, col), {0.1});
  });

  std::set<Index> heights;
  // This holds one row. On the CPU that grows with the threads, and a plan takes no more threads than there
  // are cores.
  const Index least = on_gpu() ? 32 << 10 : std::min(2, cpu_info().threads) * (7 << 10);
  for (Index memory = least; !heights.contains(64); memory += memory / 70) {
    const Strips strips = run(memory);
    if (heights.insert(strips.tallest).second) expect_pixels(strips.image, 0, expected);
  }
  EXPECT_THAT(heights, testing::IsSupersetOf({1, 7, 63, 64}));
}

TEST_P(ResamplePlans, WildOffsetsReadOnlyWhatTheyNeed) {
  const Size size{300, 700};
  Offsets<double> offsets(Image<double>(size, 5000.25), Image<double>(size, 7000.5));
  std::mt19937 random(1);
  for (int k = 0; k < 60; ++k) offsets.down.pixels[random() % (size.area() / 3)] = random() % 4000000;
  offsets.across.edit({20, 0, 3, 700}, [&](double& value, Index, Index) { value = random() % 2000000; });
  const Ramp ramp;
  const Image<double> found = resampled<double>(ramp, size, offsets.warp(), {{KernelType::bicubic}});
  EXPECT_LT(ramp.pixels, 3 * size.area());
  expect_pixels(found, 1e-6, [&](Index row, Index col) {
    const Point at = offsets.source(row, col);
    return at.row < 3e6 ? at.row + 2 * at.col : NAN;
  });
}

TEST_P(ResamplePlans, OffsetsThatAllMissGiveNoData) {
  resampled(noise<float>({50, 50}), {{1e6, 0}});
  EXPECT_EQ(summary.missing, 2500);
}

TEST_P(ResamplePlans, AFieldIsReadAboutItsCentresAndItsHolesAreBridged) {
  const auto motion = [](Point p) { return Offset{0.01 * p.row - 0.004 * p.col, 0.02 * p.col}; };
  Field field{{{9, 11}, {3, 5}, {16, 12}, {32, 21}}, {}};
  for (Index k = 0; k < 99; ++k) {
    const Offset d = motion(field.grid.centre(k / 11, k % 11));
    const bool hole = contains({2, 3, 4, 5}, {k / 11, k % 11, 1, 1}) || k == 5;
    field.matches.push_back(hole ? Match{.status = Status::no_peak}
                                 : Match{static_cast<float>(d.down), static_cast<float>(d.across)});
  }
  const FieldWarp warp(field, {10, 20});
  EXPECT_EQ(warp.holes(), 21);
  expect_pixels(
      resampled<double>(Ramp(), {170, 160}, warp.warp(), {{KernelType::bilinear}}), 1e-5,
      [&](Index row, Index col) {
        const Offset d = motion({std::clamp<double>(row, 18.5, 146.5), std::clamp<double>(col, 15, 135)});
        return row + 10 + d.down + 2 * (col + 20 + d.across);
      });
  std::ranges::fill(field.matches, Match{});
  EXPECT_THROW(FieldWarp{field}, InputError);
}

TEST_P(ResamplePlans, CanBeCancelledAndUsedAgain) {
  const Image<Complex64> image = noise<Complex64>({400, 100});
  ResamplePlan plan(image.size, {}, execution(0, 1 << 20));
  Strips stopped(image.size);
  EXPECT_THROW(plan.run(image.view(), {}, stopped, {.progress = [](double) { return false; }}), Cancelled);
  EXPECT_LT(stopped.written, 400);
  Strips strips(image.size);
  double last = 0;
  plan.run(image.view(), {}, strips,
           {.progress = [&](double done) { return std::exchange(last, done) <= done; }});
  EXPECT_EQ(last, 1);
  expect_pixels(strips.image, 0, image);
}

TEST(ResampleDevices, AgreeOnArraysInEitherMemory) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const Scene scene({.size = {700, 1300}, .flow = 3, .doppler_rate = 0.0072});
  const Image<Complex64> image(scene.secondary());
  Offsets<float> offsets(scene);
  Image<Complex64> expected(image.size);
  const ResampleSummary on_cpu =
      ResamplePlan(image.size, {}, {{Device::Kind::cpu}})
          .run(image.view(), offsets.warp({0.3, 0.4}), OutputView(expected.pixels.data(), image.size));

  const DeviceCopy copies[]{DeviceCopy(image.view()), DeviceCopy(offsets.down.view()),
                            DeviceCopy(offsets.across.view()), DeviceCopy(image.view())};
  const ImageView down = copies[1].view();
  const ImageView across = copies[2].view();
  const OutputView out(static_cast<Complex64*>(copies[3].data()), image.size, Memory::device);
  const ResampleSummary resident =
      ResamplePlan(image.size).run(copies[0].view(), {{0.3, 0.4}, &down, &across}, out);
  EXPECT_EQ(resident.device.kind, Device::Kind::cuda);
  EXPECT_EQ(resident.missing, on_cpu.missing);
  EXPECT_EQ(resident.bandwidth, on_cpu.bandwidth);
  expect_pixels(Image<Complex64>(out.image()), 1e-3, expected);
}

TEST(ResampleArguments, AreChecked) {
  const auto expect_refused = [](const char* words, auto action) {
    EXPECT_THAT(action, testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
  };
  const Image<Complex64> image({20, 30});
  const Image<float> other({20, 31});
  const ImageView wrong = other.view();
  Strips sink(image.size);
  ResamplePlan plan(image.size);
  expect_refused("offsets: they are 20x31", [&] { plan.run(image.view(), {{}, &wrong, &wrong}, sink); });
  expect_refused("offsets: down and across", [&] { plan.run(image.view(), {{}, &wrong}, sink); });
  expect_refused("shift:", [&] { plan.run(image.view(), {{NAN, 0}}, sink); });
  expect_refused("doppler: it is 20x31", [&] { plan.run(image.view(), {}, sink, {&wrong}); });
  expect_refused("type", [&] { plan.run(wrong, {}, OutputView(sink.image.pixels.data(), image.size)); });
  expect_refused("output", [] { ResamplePlan({0, 5}); });
  expect_refused("line-rate:", [] { ResamplePlan({5, 5}, {.line_rate = 0}); });
  expect_refused("carrier:", [] { ResamplePlan({5, 5}, {.carriers = {{{std::vector<double>(9)}}}}); });
  expect_refused("flatten-reference:", [] { ResamplePlan({5, 5}, {.flattening = Flattening{}}); });
}

}  // namespace
}  // namespace subpix::test
