// Which windows keep the support of their neighbours.
#include "offsets/schedule/support.h"

#include <gtest/gtest.h>

#include <functional>

namespace subpix::offsets {
namespace {

/// 15 x 15 windows that overlap by half. `across(i, j)` gives each its offset.
Estimates field_of(const std::function<float(Index, Index)>& across, float significance = 8,
                   float parts = 12) {
  Estimates estimates({{15, 15}, {0, 0}, {32, 32}, {64, 64}});
  for (Index i = 0; i < 15; ++i) {
    for (Index j = 0; Estimate & estimate : estimates.add_row()) {
      estimate.outcome = {
          .match = {.down = 1, .across = across(i, j++), .var_down = 1e-3F, .var_across = 1e-3F},
          .significance = significance,
          .parts = parts};
    }
  }
  return estimates;
}

Index unsupported(const Estimates& estimates) {
  Index count = 0;
  for (Index k = 0; k < estimates.grid().count.area(); ++k)
    count += is_supported(estimates, {k / 15, k % 15}) ? 0 : 1;
  return count;
}

TEST(Support, FaultsAndNarrowStreamsKeepEveryWindow) {
  EXPECT_EQ(unsupported(field_of([](Index i, Index j) { return i + j > 12 ? 9.0F : 0; })), 0);
  EXPECT_EQ(unsupported(field_of([](Index /*i*/, Index j) { return j == 7 ? 15.0F : 0; }, 15)), 0);
}

TEST(Support, TheWindowsThatShareOneFeatureDoNotSupportEachOther) {
  const auto iceberg = [](Index i, Index j) { return i / 2 == 3 && j / 2 == 3 ? 11.0F : 0; };
  EXPECT_EQ(unsupported(field_of(iceberg)), 4);
  // The height of the feature's peak makes no difference.
  EXPECT_EQ(unsupported(field_of(iceberg, 60, 2)), 4);
  // But a strong match on even texture needs little company.
  EXPECT_EQ(unsupported(field_of(iceberg, 60)), 0);
}

TEST(Support, ADoubtfulWindowMustLieCloseToItsNeighbours) {
  Estimates estimates = field_of([](Index i, Index j) { return i == 7 && j == 7 ? 1.2F : 0; });
  EXPECT_TRUE(is_supported(estimates, {7, 7}));
  estimates.at({7, 7}).outcome.match.var_across = 0.09F;
  EXPECT_FALSE(is_supported(estimates, {7, 7}));
  estimates.at({7, 7}).outcome.match.across = 0.4F;
  EXPECT_TRUE(is_supported(estimates, {7, 7}));
}

TEST(Support, AnIslandOfAMaskNeedsOnlyItsOwnWindows) {
  Estimates estimates = field_of([](Index /*i*/, Index /*j*/) { return 0.0F; });
  for (Index k = 1; k < 225; ++k) estimates.at({k / 15, k % 15}).outcome.match.status = Status::masked;
  EXPECT_TRUE(is_supported(estimates, {0, 0}));
  for (Index k = 1; k < 225; ++k) estimates.at({k / 15, k % 15}).outcome.match.status = Status::no_peak;
  EXPECT_FALSE(is_supported(estimates, {0, 0}));
}

}  // namespace
}  // namespace subpix::offsets
