// The CPU's fine sums, which overlapping windows share, against their twin.
#include "offsets/cpu/parts.h"

#include <random>

#include "engine/offsets/fixture.h"
#include "engine/offsets/twin.h"

namespace subpix::test {
namespace {

using offsets::FineRequest;
using offsets::kParts;
using offsets::PartSums;

std::vector<Backend> instruction_sets() {
  std::vector<Backend> all = targets();
  std::erase_if(all, [](const Backend& backend) { return backend.kind == Device::Kind::cuda; });
  return all;
}

class SharedParts : public BackendTest {
 protected:
  static constexpr Rect kArea{0, 0, 160, 224};
  static constexpr float kPedestal = 5000;

  SharedParts() {
    std::mt19937 random(1);
    for (twin::Values* plane : {&reference_, &secondary_}) {
      for (double& value : plane->image.pixels)
        value = kPedestal + std::uniform_real_distribution<float>(-1, 1)(random);
    }
  }

  /// Windows in rows, with two offsets mixed.
  static std::vector<FineRequest> requests(Size window, Index step) {
    std::vector<FineRequest> all(9);
    for (Index k = 0; FineRequest & request : all) {
      request = {{8 + k / 3 * step, 8 + k % 3 * step, window.rows, window.cols},
                 {k % 4 == 3 ? 4 : 5, -3},
                 kPedestal + 0.125F * static_cast<float>(k % 3),
                 kPedestal - 0.25F};
      ++k;
    }
    return all;
  }

  void sum(offsets::cpu::PartSummer& summer, const FineRequest& request, PartSums (&out)[kParts]) const {
    std::vector<float> patterns(reference_.image.pixels.begin(), reference_.image.pixels.end());
    std::vector<float> chips(secondary_.image.pixels.begin(), secondary_.image.pixels.end());
    summer.sum(request, {patterns.data(), kArea.cols, kArea}, {chips.data(), kArea.cols, kArea}, true, out);
  }

  void expect_twin(const FineRequest& request, int index, const PartSums& found) const {
    const Rect part = offsets::fine_part(request.window, index);
    const double tolerance = 2e-6 * static_cast<double>(part.area() + 16);
    const auto near = [&](double value) { return testing::NanSensitiveDoubleNear(value, tolerance); };
    for (int lag = 0; lag < dsp::kPatchArea; ++lag) {
      const Pixel offset{request.offset.row + lag / dsp::kPatchSide - dsp::kPatchReach,
                         request.offset.col + lag % dsp::kPatchSide - dsp::kPatchReach};
      const twin::Sums expected =
          twin::sum(reference_, secondary_, part, offset, request.pattern_level, request.chip_level, false);
      ASSERT_THAT(double{found.pattern[0]}, near(expected.pattern));
      ASSERT_THAT(double{found.pattern[1]}, near(expected.pattern_squares));
      ASSERT_THAT(double{found.cross[lag]}, near(expected.cross)) << lag;
      ASSERT_THAT(double{found.sums[lag]}, near(expected.chip)) << lag;
      ASSERT_THAT(double{found.squares[lag]}, near(expected.chip_squares)) << lag;
    }
  }

  twin::Values reference_{kArea};
  twin::Values secondary_{kArea};
};
SUBPIX_TEST_ON(instruction_sets, SharedParts);

TEST_P(SharedParts, AreTheTwinsSumsWhateverWasRemembered) {
  constexpr std::pair<Size, Index> kShapes[] = {{{32, 32}, 8}, {{8, 8}, 2}, {{21, 47}, 5}};
  for (const auto& [window, step] : kShapes) {
    offsets::cpu::PartSummer summer;
    summer.begin(window, step);
    for (const FineRequest& request : requests(window, step)) {
      PartSums shared[kParts]{};
      PartSums alone[kParts]{};
      sum(summer, request, shared);
      offsets::cpu::PartSummer fresh;
      fresh.begin(window, step);
      sum(fresh, request, alone);
      for (int index = 0; index < kParts; ++index) {
        expect_twin(request, index, shared[index]);
        EXPECT_THAT(std::vector(shared[index].cross, shared[index].cross + dsp::kPatchArea),
                    testing::ElementsAreArray(alone[index].cross, dsp::kPatchArea));
      }
    }
  }
}

TEST_P(SharedParts, LeaveOutAGapJustBeyondTheWindow) {
  const FineRequest request = requests({32, 32}, 8).front();
  const Rect last = offsets::fine_part(request.window, kParts - 1);
  reference_(last.end_row(), last.col) = NAN;
  secondary_(request.chip(last).row - 20, request.chip(last).end_col()) = NAN;
  offsets::cpu::PartSummer summer;
  summer.begin({32, 32}, 8);
  PartSums found[kParts]{};
  sum(summer, request, found);
  for (int index = 0; index < kParts; ++index) expect_twin(request, index, found[index]);
}

}  // namespace
}  // namespace subpix::test
