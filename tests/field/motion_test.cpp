// Strain, velocities, stable ground and dates, against closed forms and against sampling.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>
#include <random>

#include "subpix/error.h"
#include "subpix/io/dates.h"
#include "subpix/stable_ground.h"
#include "subpix/strain.h"
#include "subpix/velocity.h"

namespace subpix {
namespace {

constexpr Grid kGrid{.count = {9, 11}, .start = {-4, 3}, .step = {16, 20}, .window = {32, 40}};

Field field_of(const Grid& grid, const std::function<Offset(Point)>& motion) {
  Field field{grid, {}};
  for (Index k = 0; k < grid.count.area(); ++k) {
    const Offset d = motion(grid.centre(k / grid.count.cols, k % grid.count.cols));
    field.matches.push_back({.down = static_cast<float>(d.down),
                             .across = static_cast<float>(d.across),
                             .var_down = 0.01F,
                             .var_across = 0.01F,
                             .covariance = 0});
  }
  return field;
}

Offset affine(Point p) {
  return {3 + 0.01 * p.row - 0.02 * p.col, -1 + 0.03 * p.row + 0.04 * p.col};
}

TEST(Gradients, AreExactForAPlaneUpToTheEdgesAndAroundHoles) {
  Field field = field_of(kGrid, affine);
  field.matches[25] = {.status = Status::no_peak};
  field.matches[27] = {.down = 99, .across = 99, .status = Status::outlier, .filled = true};
  for (const int reach : {1, 3}) {
    const std::vector<Gradient> gradients = fit_gradients(field, {reach});
    for (Index k = 0; k < kGrid.count.area(); ++k) {
      if (k == 25 || k == 27) {
        EXPECT_TRUE(std::isnan(gradients[k].down_per_row) && std::isnan(strain_of(gradients[k]).rotation));
        continue;
      }
      EXPECT_NEAR(gradients[k].down_per_row, 0.01, 1e-6);
      EXPECT_NEAR(gradients[k].down_per_col, -0.02, 1e-6);
      EXPECT_NEAR(gradients[k].across_per_row, 0.03, 1e-6);
      EXPECT_NEAR(gradients[k].across_per_col, 0.04, 1e-6);
    }
  }
}

TEST(Gradients, NeedNeighboursOffOneLine) {
  Field field = field_of(kGrid, affine);
  for (Index k = 0; k < kGrid.count.area(); ++k) {
    if (k / 11 != k % 11) field.matches[k].status = Status::masked;
  }
  for (const Gradient& gradient : fit_gradients(field)) EXPECT_TRUE(std::isnan(gradient.across_per_col));
  field.matches[1].status = Status::measured;
  EXPECT_NEAR(fit_gradients(field)[0].across_per_col, 0.04, 1e-6);
}

TEST(Gradients, TakeNeighboursHalfAWindowApart) {
  // A plane through x^3 at -h, 0 and h has the slope h^2; with -2h and 2h as well, 3.4 h^2.
  const Grid grid{.count = {41, 41}, .start = {0, 0}, .step = {3, 3}, .window = {16, 16}};
  Field field = field_of(grid, [&](Point p) {
    return Offset{0, std::pow(p.col - grid.centre(20, 20).col, 3)};
  });
  const Index middle = 20 * 41 + 20;
  EXPECT_FLOAT_EQ(fit_gradients(field)[middle].across_per_col, 9 * 9);
  EXPECT_FLOAT_EQ(fit_gradients(field, {2})[middle].across_per_col, 3.4F * 9 * 9);
  field.matches[middle].window = 1;
  const std::array<Size, 2> sizes = {{{16, 16}, {16, 48}}};
  EXPECT_FLOAT_EQ(fit_gradients(field, {}, sizes)[middle].across_per_col, 24 * 24);
  // Half of an odd side is rounded down, so that the usual step has no neighbour skipped.
  const std::array<Size, 2> odd = {{{16, 16}, {19, 19}}};
  EXPECT_FLOAT_EQ(fit_gradients(field, {}, odd)[middle].across_per_col, 9 * 9);
  EXPECT_THROW((void)fit_gradients(field, {0}), OptionError);
}

TEST(Strains, SeparateStretchFromRotation) {
  // Stretch by U = [1.2 0.1; 0.1 0.9], then turn so that what pointed down points toward the right.
  for (const double angle : {0.0, 0.4, -2.0}) {
    const Field field = field_of(kGrid, [&](Point p) {
      const double row = 1.2 * p.row + 0.1 * p.col;
      const double col = 0.1 * p.row + 0.9 * p.col;
      return Offset{row * std::cos(angle) - col * std::sin(angle) - p.row,
                    row * std::sin(angle) + col * std::cos(angle) - p.col};
    });
    const Strain strain = strain_of(fit_gradients(field)[40]);
    EXPECT_NEAR(strain.down, 0.225, 1e-5);  // (U U - I) / 2
    EXPECT_NEAR(strain.across, -0.09, 1e-5);
    EXPECT_NEAR(strain.shear, 0.105, 1e-5);
    EXPECT_NEAR(strain.rotation, angle, 1e-5);
  }
}

TEST(Velocities, HaveTheErrorsThatSamplingGives) {
  const GroundScale scale{.east_per_row = 6, .east_per_col = 8, .north_per_row = -16, .north_per_col = 12};
  const VelocityOptions options{-2 * kSecondsPerDay, VelocityUnit::metres_per_day};
  // Errors of 0.3 a down and 0.16 a + 0.12 b across, and an excess of 0.1 and 0.2.
  const Match match{.down = 10, .across = 30, .var_down = 0.09F, .var_across = 0.04F, .covariance = 0.048F};
  const Velocity velocity = velocity_of(match, scale, options, {0.1, 0.2});
  EXPECT_FLOAT_EQ(velocity.east, -150);
  EXPECT_FLOAT_EQ(velocity.north, -100);

  std::mt19937 random(1);
  const auto normal = [&] { return std::normal_distribution<float>()(random); };
  constexpr int kDraws = 20000;
  double east = 0, north = 0, speed = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    const float a = normal();
    const Velocity drawn =
        velocity_of({10 + 0.3F * a + 0.1F * normal(), 30 + 0.16F * a + 0.12F * normal() + 0.2F * normal()},
                    scale, options);
    east += std::pow(drawn.east + 150, 2) / kDraws;
    north += std::pow(drawn.north + 100, 2) / kDraws;
    speed += std::pow(drawn.speed - std::hypot(150, 100), 2) / kDraws;
  }
  EXPECT_NEAR(velocity.sigma_east / std::sqrt(east), 1, 0.02);
  EXPECT_NEAR(velocity.sigma_north / std::sqrt(north), 1, 0.02);
  EXPECT_NEAR(velocity.sigma_speed / std::sqrt(speed), 1, 0.02);
}

TEST(Velocities, AtRestHaveAnErrorAndWhenFilledHaveNone) {
  const GroundScale scale{0, 10, -10, 0};
  const VelocityOptions options{1, VelocityUnit::metres_per_second};
  const Match rest{.down = 0, .across = 0, .var_down = 0.01F, .var_across = 0.49F, .covariance = 0};
  EXPECT_FLOAT_EQ(velocity_of(rest, scale, options).sigma_speed, 5);
  const Velocity filled = velocity_of({.down = 3, .across = 4, .filled = true}, scale, options, {1, 1});
  EXPECT_FLOAT_EQ(filled.speed, 50);
  EXPECT_TRUE(std::isnan(filled.sigma_east) && std::isnan(filled.sigma_north) &&
              std::isnan(filled.sigma_speed));
}

TEST(Scatters, FindTheExcessAmongUnequalErrorBarsAndOutliers) {
  std::mt19937 random(2);
  const auto sample = [&](double honesty, double excess) {
    std::vector<Measurement> measurements;
    for (int k = 0; k < 20000; ++k) {
      const double sigma = std::array{0.01, 0.1, 0.2}.at(k % 3);
      const double error = std::hypot(honesty * sigma, excess) * std::normal_distribution()(random);
      measurements.push_back({k % 200 == 0 ? 50 : 2 + error, sigma});
    }
    return scatter_of(measurements);
  };
  const Scatter honest = sample(1, 0);
  EXPECT_NEAR(honest.median, 2, 0.002);
  EXPECT_NEAR(honest.observed / honest.predicted, 1, 0.04);
  EXPECT_LT(honest.excess, 0.01);
  EXPECT_NEAR(sample(1, 0.15).excess, 0.15, 0.006);
  EXPECT_EQ(sample(0.5, 0).excess, 0);
}

TEST(StableGrounds, AreFoundAtWindowCentres) {
  std::vector<float> mask(200 * 300);
  mask[(-4 + 2 * 16 + 16) * 300 + 3 + 5 * 20 + 20] = -1;
  mask[(-4 + 16) * 300 + 3 + 20] = Match::kNone;
  EXPECT_EQ(stable_windows(ImageView(mask.data(), Size{200, 300}), kGrid), std::vector<Index>{2 * 11 + 5});
  EXPECT_THROW((void)stable_windows(ImageView(mask.data(), Size{140, 300}), kGrid), OptionError);
}

TEST(StableGrounds, CorrectEveryOffsetOnlyWhenEnoughWereMeasured) {
  Field field = field_of(kGrid, [](Point p) { return p.row < 20 ? Offset{0.5, -0.25} : Offset{4, 4}; });
  field.matches[0] = {.down = 2, .across = 2, .status = Status::weak, .filled = true};
  const std::vector<Index> stable = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 50};
  EXPECT_FALSE(remove_stable_shift(field, std::span(stable).first(10)).corrected);
  EXPECT_EQ(field.matches[60].down, 4);

  const StableGround ground = remove_stable_shift(field, stable);
  EXPECT_EQ(ground.measured, 10);
  EXPECT_EQ(ground.shift(), (Offset{0.5, -0.25}));
  EXPECT_EQ(field.matches[0].down, 1.5);
  EXPECT_EQ(field.matches[60].across, 4.25);
}

TEST(Dates, AreReadAsIso8601) {
  const auto seconds = [](const char* text) {
    return std::chrono::duration<double>(io::parse_date(text).value().time_since_epoch()).count();
  };
  EXPECT_EQ(seconds("2016-02-29"), 1456704000);
  EXPECT_EQ(seconds("1969-12-31T23:59"), -60);
  for (const char* text : {"2001-09-09T01:46:40", "20010909T014640Z", "2001-09-09 03:46:40+02:00",
                           "2001-09-08T22:16:40-0330", "2001-09-09T02:46:40.000+01"}) {
    EXPECT_EQ(seconds(text), 1e9) << text;
  }
  EXPECT_EQ(seconds("1970-01-01T00:00:01.25Z"), 1.25);
  for (const char* text : {"", "2015-02-29", "2016-04-31", "2016-13-01", "18-07-16", "2016-07", "2016200",
                           "07/18/2016", "2016-07-18T", "2016-07-18T25:00", "2016-07-18T10:61", "2016-07-18x",
                           "2016-07-18T10:00:00.", "2016-07-18T10:00:00CET"}) {
    EXPECT_FALSE(io::parse_date(text)) << text;
  }
}

}  // namespace
}  // namespace subpix
