#include <gtest/gtest.h>

#include <cmath>

#include "subpix/simulate.h"

namespace subpix {
namespace {

/// A motion of a hundredth of the position itself, which is unknown beyond column 100.
class Stretch final : public OffsetSource {
 public:
  void sample(Point first, double spacing, std::span<Offset> out) const override {
    for (Offset& offset : out) {
      offset = {first.row / 100, first.col > 100 ? std::nan("") : first.col / 100};
      first.col += spacing;
    }
  }
};

/// Centres lie at rows 20 and 50, and columns 30, 70 and 110.
constexpr Grid kGrid{.count = {2, 3}, .start = {10, 20}, .step = {30, 40}, .window = {21, 21}};

Match measured(float down, float across) {
  return {.down = down, .across = across, .var_down = 0.04F, .var_across = 0.09F};
}

TEST(Score, ComparesMeasuredWindowsWithTheTruthAtTheirCentres) {
  const Match filled{.down = 9, .across = 9, .status = Status::no_peak, .filled = true};
  const Field field{kGrid,
                    {measured(0.2F + 0.3F, 0.3F + 0.4F), measured(0.2F, 0.7F), measured(7, 7),  //
                     filled, measured(0.5F - 3, 0.7F + 4), measured(7, 7)}};
  const Score result = score(field, Stretch());
  EXPECT_EQ(result.windows, 6);
  EXPECT_EQ(result.compared, 3);
  EXPECT_EQ(result.blunders, 1);
  EXPECT_NEAR(result.bias.down, -2.7 / 3, 1e-6);
  EXPECT_NEAR(result.bias.across, 4.4 / 3, 1e-6);
  EXPECT_NEAR(result.rms.down, std::sqrt(9.09 / 3), 1e-6);
  EXPECT_NEAR(result.rms.across, std::sqrt(16.16 / 3), 1e-6);
  EXPECT_NEAR(result.reported_sigma.down, 0.2, 1e-6);
  EXPECT_NEAR(result.reported_sigma.across, 0.3, 1e-6);
  EXPECT_NEAR(result.median, 0.5, 1e-6);
  EXPECT_NEAR(result.largest, 5, 1e-6);
}

TEST(Score, IsNanWhenNothingWasMeasured) {
  const Score result = score({kGrid, std::vector<Match>(6, {.status = Status::edge})}, Stretch());
  EXPECT_EQ(result.compared, 0);
  EXPECT_TRUE(std::isnan(result.rms.down));
  EXPECT_TRUE(std::isnan(result.median));
}

}  // namespace
}  // namespace subpix
