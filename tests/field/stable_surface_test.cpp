// The surface from stable ground, on fields whose noise is shared between windows as a matcher's is.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>
#include <iostream>
#include <numbers>
#include <random>
#include <vector>

#include "subpix/stable_ground.h"
#include "subpix/strain.h"

namespace subpix {
namespace {

constexpr Grid kOverlapping{.count = {36, 36}, .start = {0, 0}, .step = {16, 16}, .window = {32, 32}};
constexpr double kNoise = 0.02;

using Artefact = std::function<double(Point)>;
using Region = std::function<bool(Point)>;

/// Each window's error is the mean of the white noise in the four cells that it covers.
Field noisy_field(const Artefact& down, unsigned seed) {
  std::mt19937 random(seed);
  const Index cols = kOverlapping.count.cols;
  Field field{kOverlapping, std::vector<Match>(kOverlapping.count.area())};
  for (float Match::*axis : {&Match::down, &Match::across}) {
    std::vector<double> cells((kOverlapping.count.rows + 1) * (cols + 1));
    for (double& cell : cells) cell = std::normal_distribution(0.0, kNoise / 2)(random);
    for (Index k = 0; k < kOverlapping.count.area(); ++k) {
      const Index first = k + k / cols;
      const double noise =
          cells[first] + cells[first + 1] + cells[first + cols + 1] + cells[first + cols + 2];
      const double signal = axis == &Match::down ? down(kOverlapping.centre(k / cols, k % cols)) : 0;
      Match& match = field.matches[k];
      match.*axis = static_cast<float>(signal + noise);
      match.var_down = match.var_across = kNoise * kNoise;
      match.covariance = 0;
    }
  }
  return field;
}

struct Outcome {
  SurfaceShape shape;
  double error = 0;  ///< The RMS distance of the fitted surface from the artefact, over the whole field.
  double error_of_median = 0;  ///< The same for the median of the stable offsets.
};

/// `motion` is in the offsets too, but is not to be removed.
Outcome corrected(const Artefact& artefact, const Region& stable, unsigned seed = 1,
                  const Artefact& motion = {}) {
  Field field = noisy_field([&](Point p) { return artefact(p) + (motion ? motion(p) : 0); }, seed);
  const auto centre = [](Index k) {
    return kOverlapping.centre(k / kOverlapping.count.cols, k % kOverlapping.count.cols);
  };
  std::vector<Index> windows;
  std::vector<double> offsets;
  for (Index k = 0; k < kOverlapping.count.area(); ++k) {
    if (!stable(centre(k))) continue;
    windows.push_back(k);
    offsets.push_back(field.matches[k].down);
  }
  std::ranges::sort(offsets);
  const Field before = field;
  const StableFit fit = remove_stable_surface(field, windows);
  double squares = 0;
  double squares_of_median = 0;
  for (Index k = 0; k < kOverlapping.count.area(); ++k) {
    const double removed = fit.surface[k].down + fit.ground.shift().down;
    EXPECT_NEAR(field.matches[k].down + removed, before.matches[k].down, 1e-6);
    squares += std::pow(removed - artefact(centre(k)), 2);
    squares_of_median += std::pow(offsets[offsets.size() / 2] - artefact(centre(k)), 2);
  }
  const auto rms = [](double sum) { return std::sqrt(sum / static_cast<double>(kOverlapping.count.area())); };
  return {fit.ground.down_surface, rms(squares), rms(squares_of_median)};
}

/// Returns random waves of this RMS, whose correlation is Gaussian with a standard deviation of `length`
/// pixels.
Artefact patches(double rms, double length, unsigned seed) {
  constexpr int kWaves = 40;
  struct Wave {
    double down, across, phase;
  };
  std::mt19937 random(seed + 1000);
  std::normal_distribution frequency(0.0, 1 / length);
  std::uniform_real_distribution phase(0.0, 2 * std::numbers::pi);
  std::vector<Wave> waves(kWaves);
  for (Wave& wave : waves) wave = {frequency(random), frequency(random), phase(random)};
  return [=](Point p) {
    double sum = 0;
    for (const Wave& wave : waves) sum += std::cos(wave.down * p.row + wave.across * p.col + wave.phase);
    return rms * std::sqrt(2.0 / kWaves) * sum;
  };
}

/// RMS errors over many trials, in pixels.
struct Errors {
  double real = 0;
  double stated = 0;
  double of_median = 0;
};

/// The only stable ground is a bank of `width` windows. Patches of 0.05 px hide a ramp of this RMS.
Errors on_one_bank(double width, double length, double ramp, unsigned trials) {
  constexpr double kSpread = 166;  // This is the RMS distance of the centres from their middle, on an axis.
  Errors sums;
  for (unsigned seed = 0; seed < trials; ++seed) {
    const auto artefact = [&](Point p) {
      return ramp * (std::cos(seed) * p.col + std::sin(seed) * p.row) / kSpread;
    };
    const Outcome one = corrected(
        artefact, [&](Point p) { return p.col < 16 * width; }, seed, patches(0.05, length, seed));
    sums.real += std::pow(one.error, 2) / trials;
    sums.stated += std::pow(one.shape.error, 2) / trials;
    sums.of_median += std::pow(one.error_of_median, 2) / trials;
  }
  return {std::sqrt(sums.real), std::sqrt(sums.stated), std::sqrt(sums.of_median)};
}

bool banks(Point p) {
  return std::abs(p.col - 296) > 150;
}

bool everywhere(Point /*p*/) {
  return true;
}

double level(Point /*p*/) {
  return 0.6;
}

double tilt(Point p) {
  return 0.6 + 8e-4 * p.row - 3e-4 * p.col;
}

double wobble(Point p) {
  return 0.15 * std::sin(p.row / 25);
}

TEST(StableSurfaces, AreNoRicherThanTheArtefact) {
  const auto bowl = [](Point p) { return 1e-6 * (std::pow(p.col - 200, 2) + p.row * p.col); };
  for (const auto& [artefact, words] : {std::pair<Artefact, const char*>{level, "a shift"},
                                        {tilt, "a plane"},
                                        {bowl, "a quadric"},
                                        {wobble, "a shift, with stripes along the rows"}}) {
    const Outcome outcome = corrected(artefact, banks);
    EXPECT_EQ(to_string(outcome.shape), words);
    EXPECT_LT(outcome.error, 0.6 * kNoise) << words;
  }
}

TEST(StableSurfaces, FollowTiltedSeamsAndWobbleOnAPlane) {
  const double angle = 78 * std::numbers::pi / 180;
  const auto seams = [&](Point p) {
    return 0.08 * std::tanh(3 * std::sin((p.row * std::cos(angle) + p.col * std::sin(angle)) / 40));
  };
  const auto lake = [](Point p) { return std::hypot(p.row - 300, p.col - 280) > 150; };
  const Outcome outcome = corrected([&](Point p) { return tilt(p) + wobble(p) + seams(p); }, lake);
  ASSERT_EQ(outcome.shape.stripes.size(), 2);
  EXPECT_NEAR(outcome.shape.stripes[0], 0, 0.5);
  EXPECT_NEAR(outcome.shape.stripes[1], 78, 1);
  EXPECT_LT(outcome.error, kNoise);
}

TEST(StableSurfaces, AreTakenOutOfTheWindowsOwnGradientsToo) {
  const Match tilted{.across = 0,
                     .var_down = 1e-4F,
                     .var_across = 1e-4F,
                     .covariance = 0,
                     .gradient = {.down_per_col = 0.002F},
                     .gradient_variance = {1e-8F, 1e-8F, 1e-8F, 1e-8F}};
  Field field{{{20, 20}, {}, {32, 32}, {32, 32}}, std::vector<Match>(400, tilted)};
  std::vector<Index> stable;
  for (Index k = 0; k < 400; ++k) {
    field.matches[k].down =
        static_cast<float>(0.002 * field.grid.centre(k / 20, k % 20).col + 0.01 * std::sin(k * k));
    stable.push_back(k);
  }
  EXPECT_TRUE(remove_stable_surface(field, stable).ground.corrected);
  EXPECT_NEAR(field.at(7, 12).gradient.down_per_col, 0, 1e-4);
}

TEST(StableSurfaces, AreAShiftIfSeenInOneCorner) {
  // Within the corner this looks just like a steep plane.
  const auto bump = [](Point p) { return 0.2 * std::exp(-std::pow(std::hypot(p.row, p.col) / 100, 2)); };
  const Outcome outcome = corrected(bump, [](Point p) { return p.row < 100 && p.col < 100; });
  EXPECT_TRUE(outcome.shape.is_shift());
  EXPECT_TRUE(outcome.shape.confined);
}

TEST(StableSurfaces, LeaveMotionThatTheMaskTookForRest) {
  const auto glacier = [](Point p) { return std::abs(p.col - 450) < 80 ? 1.5 : 0.0; };
  EXPECT_LT(corrected(level, everywhere, 1, glacier).error, 0.3 * kNoise);
  EXPECT_LT(corrected(tilt, everywhere, 1, glacier).error, 0.3 * kNoise);
}

TEST(StableSurfaces, HaveErrorBarsThatMatchTheirErrors) {
  const auto strip = [](Point p) { return p.col < 70; };
  const auto broken_banks = [](Point p) { return banks(p) && std::abs(p.row - 300) > 60; };
  for (const auto& [artefact, region] :
       {std::pair<Artefact, Region>{level, strip}, {tilt, banks}, {wobble, broken_banks}}) {
    double real = 0;
    double stated = 0;
    for (unsigned seed = 0; seed < 8; ++seed) {
      const Outcome outcome = corrected(artefact, region, seed);
      real += outcome.error * outcome.error;
      stated += outcome.shape.error * outcome.shape.error;
    }
    EXPECT_NEAR(std::sqrt(real / stated), 1, 0.5);
  }
}

TEST(StableSurfaces, DoNotCarryPatchesOfErrorBeyondOneBank) {
  const Errors errors = on_one_bank(9, 110, 0, 8);
  EXPECT_LT(errors.real, 1.4 * errors.of_median);
  EXPECT_LT(errors.real, 1.6 * errors.stated);
  EXPECT_LT(errors.stated, 3 * errors.real);
}

TEST(StableSurfaces, RemoveARampThatIsFarAboveThePatchesOnOneBank) {
  const Errors errors = on_one_bank(6, 110, 3, 8);
  EXPECT_LT(errors.real, 0.1 * errors.of_median);
  EXPECT_LT(errors.real, 2 * errors.stated);
}

TEST(StableSurfaces, DoNotTakeSeamsAlongOneBankForAPlane) {
  const auto seams = [](Point p) { return 0.1 * std::tanh(4 * std::sin((p.col + 0.22 * p.row) / 35)); };
  const Outcome outcome = corrected(seams, [](Point p) { return p.col < 136; });
  EXPECT_LT(outcome.error, outcome.error_of_median);
  EXPECT_LT(outcome.error, 1.5 * outcome.shape.error);
}

TEST(StableSurfaces, FollowWobbleOnSparseGround) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    const Artefact height = patches(1, 30, seed);
    const Outcome outcome = corrected(
        wobble, [&](Point p) { return height(p) > 1.1; }, seed);
    EXPECT_EQ(outcome.shape.stripes, std::vector{0.0});
    EXPECT_LT(outcome.error, 0.7 * outcome.error_of_median);
  }
}

// This takes minutes. It prints the table in docs/velocity.md.
TEST(StableSurfaces, DISABLED_OnOneBankOfAnyWidth) {
  for (const double width : {4, 8, 16}) {
    for (const double length : {40, 110, 250}) {
      std::cout << std::fixed << std::setprecision(0) << "| " << width << " | " << length
                << std::setprecision(3);
      for (const double ramp : {0.0, 0.3, 3.0}) {
        const Errors errors = on_one_bank(width, length, ramp, 100);
        std::cout << " | " << errors.real << ", " << errors.stated << ", " << errors.of_median;
        EXPECT_LT(errors.real, 1.4 * errors.of_median);
        EXPECT_LT(errors.real, 2 * errors.stated);
      }
      std::cout << " |\n";
    }
  }
}

TEST(StableSurfaces, AreAShiftOnOneRowOfExactWindows) {
  const Match exact{.down = 2, .across = -1, .var_down = 0, .var_across = 0, .covariance = 0};
  Field field{{{1, 12}, {}, {16, 16}, {16, 16}}, std::vector<Match>(12, exact)};
  const StableFit fit =
      remove_stable_surface(field, std::vector<Index>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  EXPECT_TRUE(fit.ground.is_shift());
  EXPECT_EQ(fit.ground.shift(), (Offset{2, -1}));
  EXPECT_EQ(field.matches[5].down, 0);
}

TEST(StrainErrors, MatchTheScatterOfOverlappingWindows) {
  const GroundScale oblique{.east_per_row = 9, .east_per_col = 10, .north_per_row = -30, .north_per_col = 4};
  Field field = noisy_field(level, 3);
  // Mixing the axes' noises gives them unequal variances, and a covariance.
  for (Match& match : field.matches) {
    match.across = 2 * match.across + match.down;
    match.covariance = match.var_down;
    match.var_across *= 5;
  }
  for (const int reach : {1, 2}) {
    std::vector<double> squares(8);
    for (Index k = 0; k < kOverlapping.count.area(); ++k) {
      const GradientFit fit = fit_gradient(field, k / 36, k % 36, {reach});
      const Strain strain = strain_of(fit.gradient, oblique);
      const Strain sigma = strain_sigma(fit, oblique);
      const StrainRate rate = strain_rate_of(fit, oblique, -kSecondsPerDay);
      auto sum = squares.begin();
      for (const float ratio :
           {fit.gradient.across_per_row / fit.sigma().across_per_row, strain.down / sigma.down,
            strain.across / sigma.across, strain.shear / sigma.shear, strain.rotation / sigma.rotation,
            rate.east / rate.sigma_east, rate.north / rate.sigma_north, rate.shear / rate.sigma_shear})
        *sum++ += ratio * ratio / static_cast<double>(kOverlapping.count.area());
    }
    for (const double mean : squares) EXPECT_NEAR(std::sqrt(mean), 1, 0.12) << reach;
  }
}

TEST(GroundStrains, AreZeroForARigidTurnOnOblongPixels) {
  const GroundScale scale{.east_per_row = 0, .east_per_col = 10, .north_per_row = -30, .north_per_col = 0};
  const float angle = 0.01F;
  const Gradient turn{std::cos(angle) - 1, -std::sin(angle) / 3, 3 * std::sin(angle), std::cos(angle) - 1};
  const Strain strain = strain_of(turn, scale);
  for (const float part : {strain.down, strain.across, strain.shear}) EXPECT_NEAR(part, 0, 1e-7);
  EXPECT_NEAR(strain.rotation, angle, 1e-7);

  // The ground moves east by 0.003 of its distance north, and stretches northward by 0.002, in half a year.
  const StrainRate rate = strain_rate_of({{0.002F, 0, -0.009F, 0}}, scale, kSecondsPerYear / 2);
  EXPECT_NEAR(rate.east, 0, 1e-9);
  EXPECT_NEAR(rate.north, 0.004, 1e-9);
  EXPECT_NEAR(rate.shear, 0.003, 1e-9);
}

}  // namespace
}  // namespace subpix
