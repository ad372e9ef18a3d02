// A GPU that another program has nearly filled. These take all its memory, so they must run alone.
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include "engine/offsets/fixture.h"
#include "subpix/correct.h"
#include "subpix/error.h"
#include "subpix/resample.h"
#include "subpix/simulate_scan.h"
#include "subpix/stitch.h"

namespace subpix::test {
namespace {

constexpr Execution kGpu{{Device::Kind::cuda}};
constexpr std::size_t kMiB = 1 << 20;

/// Holds all of the GPU's memory but `spare` bytes.
class Crowd {
 public:
  explicit Crowd(std::size_t spare) {
    for (std::size_t piece = 1024 * kMiB; piece >= kMiB; piece /= 4) {
      std::size_t free = 0;
      std::size_t total = 0;
      void* memory = nullptr;
      while (cudaMemGetInfo(&free, &total) == cudaSuccess && free >= spare + piece &&
             cudaMalloc(&memory, piece) == cudaSuccess)
        held_.emplace_back(memory, cudaFree);
    }
    cudaGetLastError();
  }

 private:
  std::vector<std::unique_ptr<void, cudaError_t (*)(void*)>> held_;
};

class CrowdedGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "no GPU";
  }

  /// `job` gives numbers. With room it would use several hundred MiB.
  template <class Job>
  static void expect_same_with_little_room(Job job) {
    const std::vector<float> expected = job();
    const Crowd crowd(96 * kMiB);
    EXPECT_THAT(job(), testing::Pointwise(testing::NanSensitiveFloatNear(1e-3F), expected));
  }
};

std::vector<float> downs(OffsetsPlan& plan, const Pair<Complex64>& pair) {
  const Field field = plan.run(pair.reference.view(), pair.secondary.view()).field;
  std::vector<float> values(field.matches.size());
  std::ranges::transform(field.matches, values.begin(), &Match::down);
  return values;
}

TEST_F(CrowdedGpu, OffsetsTakeSmallerBlocks) {
  const Pair<Complex64> pair(speckle({3072, 3072}));
  expect_same_with_little_room([&] {
    OffsetsPlan plan(pair.reference.size, {}, kGpu);
    return downs(plan, pair);
  });
}

TEST_F(CrowdedGpu, ResamplingAndCorrectionTakeThinnerStrips) {
  const Image<float> image = Pair<float>(texture({4096, 4096})).reference;
  expect_same_with_little_room([&] {
    Image<float> out(image.size);
    ResamplePlan(image.size, {}, kGpu)
        .run(image.view(), {{0.3, 0.4}}, OutputView(out.pixels.data(), out.size));
    return out.pixels;
  });
  struct Rows final : ImageSink {
    void write(Index /*first_row*/, Index rows, const void* samples) override {
      values.insert(values.end(), static_cast<const float*>(samples),
                    static_cast<const float*>(samples) + rows * 4096);
    }
    std::vector<float> values;
  };
  expect_same_with_little_room([&] {
    std::array<Rows, 3> colours;
    const std::array<ImageSink*, 3> sinks{&colours[0], &colours[1], &colours[2]};
    const ImageView mosaic = image.view();
    CorrectPlan({}, kGpu).run({{&mosaic}, Bayer::rggb}, sinks);
    return colours[1].values;
  });
}

TEST_F(CrowdedGpu, StitchingKeepsFewerTiles) {
  const ScanScene scene({.grid = {6, 6}, .tile = {1024, 1024}});
  expect_same_with_little_room([&] {
    const std::vector<Point> positions = StitchPlan({}, kGpu).run(scene.tiles(), scene.reader()).positions;
    std::vector<float> rows(positions.size());
    std::ranges::transform(positions, rows.begin(), &Point::row);
    return rows;
  });
}

TEST_F(CrowdedGpu, AFailedAllocationIsAnErrorThatThePlanOutlives) {
  const Pair<Complex64> pair(speckle({2048, 2048}));
  OffsetsPlan roomy(pair.reference.size, {}, kGpu);
  const std::vector<float> expected = downs(roomy, pair);

  // The crowd comes once the plan has seen how much is free.
  std::optional<Crowd> crowd;
  const OffsetsOf prior([&](Point /*at*/) {
    if (!crowd) crowd.emplace(0);
    return Offset{};
  });
  OffsetsPlan plan(pair.reference.size, {}, kGpu);
  EXPECT_THAT(
      [&] {
        return plan.run(pair.reference.view(), pair.secondary.view(), {nullptr, &prior});
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("out of memory")));
  crowd.reset();
  EXPECT_EQ(downs(plan, pair), expected);
}

}  // namespace
}  // namespace subpix::test
