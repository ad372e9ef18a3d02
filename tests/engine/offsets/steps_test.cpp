// Which windows are doubted near a step in the motion, and what settles the doubt.
#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "offsets/schedule/curvature.h"
#include "offsets/steps/centre.h"
#include "offsets/steps/probes.h"
#include "offsets/steps/sides.h"

namespace subpix::offsets {
namespace {

constexpr Pixel kMiddle{7, 7};

/// A match on even texture, whose error bar is the same on both axes.
Outcome match_at(float across, float sigma = 0.03F, float peak = 0.8F) {
  return {.match = {.down = 0,
                    .across = across,
                    .peak = peak,
                    .var_down = sigma * sigma,
                    .var_across = sigma * sigma},
          .significance = 30,
          .parts = 14,
          .inner = 0.25F};
}

/// 15 x 15 sound windows that overlap by half, and whose offsets change by `slope` for each pixel across.
Estimates sloping(float slope) {
  Estimates estimates({{15, 15}, {0, 0}, {32, 32}, {64, 64}});
  for (Index i = 0; i < 15; ++i) {
    for (float col = 0; Estimate & estimate : estimates.add_row()) {
      estimate = {.outcome = match_at(slope * 32 * col++), .sound = true};
      estimate.outcome.match.gradient.across_per_col = slope;
    }
  }
  return estimates;
}

void lose(Estimates& estimates, Status status, const std::function<bool(Index row, Index col)>& lost) {
  for (Index k = 0; k < 225; ++k) {
    if (lost(k / 15, k % 15)) estimates.at({k / 15, k % 15}) = {.outcome = {{.status = status}}};
  }
}

/// Gives a window an error bar far wider than its significance explains.
void make_discordant(Estimates& estimates, Pixel place) {
  estimates.at(place).outcome.match.var_across = 0.12F * 0.12F;
}

TEST(Steps, ADiscordantWindowIsDoubtedWhereMostOfThoseTriedAreLost) {
  const auto outside_a_strip = [](Index /*row*/, Index col) { return col < 6 || col > 8; };
  Estimates estimates = sloping(0);
  lose(estimates, Status::no_peak, outside_a_strip);
  EXPECT_FALSE(may_straddle_step(estimates, kMiddle));
  make_discordant(estimates, kMiddle);
  EXPECT_TRUE(may_straddle_step(estimates, kMiddle));
  // Windows that are masked, or that would lie beyond the grid, are not lost.
  lose(estimates, Status::masked, outside_a_strip);
  EXPECT_FALSE(may_straddle_step(estimates, kMiddle));
  estimates = sloping(0);
  make_discordant(estimates, {0, 0});
  EXPECT_FALSE(may_straddle_step(estimates, {0, 0}));
}

TEST(Steps, ASideWhosePartsDisagreeHasSlidAndIsNotTaken) {
  const auto verdict_on = [](float sigma) {
    SideFits fits({{{{0, 5}, {}}, 1, 0.02F, 0.25F}}, false);
    fits.add(0, match_at(5, sigma, 0.99F));
    return fits.verdict({.outcome = {{.status = Status::no_peak}}});
  };
  EXPECT_EQ(verdict_on(0.05F), SideVerdict::replaced);
  EXPECT_EQ(verdict_on(0.15F), SideVerdict::refuted);
}

TEST(Steps, APlainReachesTheEdgeOfAFaultButNotIntoAStreamOrOntoASlope) {
  Estimates estimates = sloping(0);
  for (Index k = 0; k < 225; ++k) estimates.at({k / 15, k % 15}).outcome.match.across = k % 15 > 7 ? 6 : 0;
  EXPECT_TRUE(lies_on_plain(estimates, kMiddle));
  for (Index k = 0; k < 225; ++k) estimates.at({k / 15, k % 15}).outcome.match.across = k % 15 == 7 ? 6 : 0;
  EXPECT_FALSE(lies_on_plain(estimates, kMiddle));
  EXPECT_FALSE(lies_on_plain(sloping(0.03F), kMiddle));
}

TEST(Steps, DiscordantPartsMayHideAStepUnlessOnAPlainOrWithABlankMiddle) {
  Estimates estimates = sloping(0.03F);
  EXPECT_FALSE(may_hide_step(estimates, kMiddle));
  make_discordant(estimates, kMiddle);
  EXPECT_TRUE(may_hide_step(estimates, kMiddle));
  estimates.at(kMiddle).outcome.inner = 0.05F;
  EXPECT_FALSE(may_hide_step(estimates, kMiddle));
  estimates = sloping(0);
  make_discordant(estimates, kMiddle);
  EXPECT_FALSE(may_hide_step(estimates, kMiddle));
}

TEST(Steps, ScatterBeyondNoiseMayHideAThinObject) {
  Estimates estimates = sloping(0.03F);
  EXPECT_FALSE(may_hide_object(estimates, kMiddle));
  Outcome& own = estimates.at(kMiddle).outcome;
  own.match.var_across = 0.06F * 0.06F;
  EXPECT_TRUE(may_hide_object(estimates, kMiddle));
  own.significance = 15;
  EXPECT_FALSE(may_hide_object(estimates, kMiddle));
}

TEST(Steps, APeriodIsInDoubtOnlyWhereFewNeighboursShareIt) {
  Estimates estimates = sloping(0.03F);
  estimates.at(kMiddle).outcome.margin = 4;
  EXPECT_FALSE(may_be_wrong_period(estimates, kMiddle));
  estimates.at(kMiddle).outcome.match.across += 5;
  EXPECT_TRUE(may_be_wrong_period(estimates, kMiddle));
  estimates.at(kMiddle).outcome.margin = 20;
  EXPECT_FALSE(may_be_wrong_period(estimates, kMiddle));
}

TEST(Steps, AnOffsetIsCarriedOutOfSightOnlyOverSmoothGround) {
  // The middle window's centre lies in column 255.5, and moves 6.7 px across.
  constexpr Size kNarrow{512, 260};
  Estimates estimates = sloping(0.03F);
  EXPECT_FALSE(is_carried_out_of_sight(estimates, kMiddle, kNarrow, {}));
  make_discordant(estimates, kMiddle);
  EXPECT_TRUE(is_carried_out_of_sight(estimates, kMiddle, kNarrow, {}));
  EXPECT_FALSE(is_carried_out_of_sight(estimates, kMiddle, kNarrow, {0, -10}));
  EXPECT_FALSE(is_carried_out_of_sight(estimates, kMiddle, {512, 512}, {}));
}

TEST(Probes, EachBurdenAsksMoreThanTheLast) {
  const auto burdens_met = [](const Outcome& probe, float whole_peak = 0.6F) {
    std::vector<Burden> met;
    for (const Burden burden : {Burden::no_rival, Burden::agreement, Burden::precision, Burden::proof}) {
      if (confirms(probe, match_at(3, 0.03F, whole_peak), burden)) met.push_back(burden);
    }
    return met.size();
  };
  EXPECT_EQ(burdens_met(match_at(3.2F, 0.1F)), 4);
  EXPECT_EQ(burdens_met(match_at(3.2F, 0.28F)), 3);
  EXPECT_EQ(burdens_met(match_at(3.2F, 0.5F)), 2);
  EXPECT_EQ(burdens_met(match_at(3.2F, 0.5F), 0.95F), 1);
  EXPECT_EQ(burdens_met(match_at(3.2F, 0.5F, 0.3F)), 1);
  EXPECT_EQ(burdens_met(match_at(5.2F, 0.01F)), 0);
  EXPECT_EQ(burdens_met({{.status = Status::edge}}), 0);
  EXPECT_EQ(burdens_met({{.status = Status::no_data}}), 1);
  const auto burdens_met_with = [&](float Outcome::*member, float value) {
    Outcome probe = match_at(3.2F, 0.1F);
    probe.*member = value;
    return burdens_met(probe);
  };
  EXPECT_EQ(burdens_met_with(&Outcome::parts, 12), 3);
  EXPECT_EQ(burdens_met_with(&Outcome::parts, 8), 2);
  EXPECT_EQ(burdens_met_with(&Outcome::significance, 8), 3);
  EXPECT_EQ(burdens_met_with(&Outcome::margin, 8), 3);
}

TEST(Probes, AProofLimitsWhatCurvatureAddsToTheErrorBar) {
  Estimates estimates = sloping(0);
  estimates.at(kMiddle).outcome = match_at(8, 0.25F);
  EXPECT_GT(allowing_for_curvature(estimates, kMiddle).var_across, 1);
  estimates.at(kMiddle).proved = true;
  EXPECT_LT(allowing_for_curvature(estimates, kMiddle).var_across, 0.25);
}

TEST(Probes, NoneProvesASmallWindowOrAPatternThatRepeats) {
  const std::vector<Size> sizes = probe_sizes({{64, 64}});
  Outcome whole = match_at(0);
  EXPECT_TRUE(probe_for_proof(whole, {64, 64}, sizes));
  EXPECT_FALSE(probe_for_proof(whole, {16, 16}, sizes));
  whole.margin = 4;
  EXPECT_FALSE(probe_for_proof(whole, {64, 64}, sizes));
}

}  // namespace
}  // namespace subpix::offsets
