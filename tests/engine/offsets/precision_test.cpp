// With no option but the grid's, offsets stay precise under curved motion, beside faults and in turned pairs.
#include <complex>
#include <numbers>
#include <numeric>

#include "engine/offsets/motion.h"
#include "subpix/strain.h"

namespace subpix::test {
namespace {

class OffsetsPrecision : public OffsetsTest {
 protected:
  static OffsetsOptions windows(Size window, Index step) {
    OffsetsOptions options;
    options.window = window;
    options.step = {step, step};
    return options;
  }

  /// Checks the windows that count, and that the CPU gives the same field.
  static void expect_precise(Size size, const Motion& motion, const OffsetsOptions& options, double rms,
                             const std::function<bool(Point)>& counts) {
    const Pair<float> pair = moving<float>(texture(size, 0.999), motion);
    const Field field = measure(pair, options);
    const Errors found = errors(field, motion, counts);
    EXPECT_GT(found.measured, 0.9);
    EXPECT_LT(found.rms, rms);
    EXPECT_GT(found.honesty, 0.6);
    // Beside a small fault, a few windows take the step between their neighbours for a curve, and allow for
    // it.
    EXPECT_LT(found.honesty, 3);
    if (execution().device.kind == Device::Kind::cpu) return;
    const Field on_cpu = OffsetsPlan(size, options, {{Device::Kind::cpu}})
                             .run(pair.reference.view(), pair.secondary.view())
                             .field;
    for (Index k = 0; k < field.grid.count.area(); ++k) {
      const Match& other = on_cpu.matches[k];
      if (other.status == Status::measured &&
          counts(field.grid.centre(k / field.grid.count.cols, k % field.grid.count.cols))) {
        EXPECT_LT(miss(field.matches[k], {other.down, other.across}), 2e-3) << k;
      }
    }
  }
};
SUBPIX_TEST_ON(devices, OffsetsPrecision);

bool is_inside(Point p, double side, double margin) {
  return std::min({p.row, p.col, side - p.row, side - p.col}) > margin;
}

TEST_P(OffsetsPrecision, TheCrestOfAWaveIsNotFlattened) {
  // A window's mean motion falls 0.09 px short of these crests.
  const Motion waves = [](Point p) {
    return Offset{2.2 + 0.5 * std::cos(p.row / 16), -3.1 + std::sin((0.6 * p.row + 0.8 * p.col) / 21)};
  };
  expect_precise({176, 176}, waves, windows({33, 33}, 16), 0.012,
                 [](Point p) { return is_inside(p, 176, 24); });
}

TEST_P(OffsetsPrecision, SmallWindowsFollowEddiesThreeTimesTheirSize) {
  // Rigid windows are 0.1 px wrong here, and so are shapes that stay held near their rigid start.
  const Motion eddies = [](Point p) {
    return Offset{1.2 + 0.6 * std::cos(p.col / 7) * std::sin(p.row / 8),
                  -0.7 + 0.6 * std::sin(p.col / 7 + p.row / 9)};
  };
  const Errors found = errors(measure(moving<float>(texture({96, 96}, 0.999), eddies), windows({13, 13}, 6)),
                              eddies, [](Point p) { return is_inside(p, 96, 12); });
  EXPECT_GT(found.measured, 0.9);
  EXPECT_LT(found.rms, 0.04);
}

TEST_P(OffsetsPrecision, NeighboursRevealACurveThatNoiseHidesFromAWindow) {
  // An affine window lies 0.035 px from its centre's motion, on both axes.
  const Motion bowl = [](Point p) {
    const double depth = 1.9e-4 * (std::pow(p.row - 88, 2) + std::pow(p.col - 88, 2));
    return Offset{depth, -depth};
  };
  const Field field = measure(moving<float>(texture({176, 176}, 0.97), bowl), windows({33, 33}, 16));
  double excess = 0;
  for (Index i = 2; i < 7; ++i) {
    for (Index j = 2; j < 7; ++j) {
      const Offset truth = bowl(field.grid.centre(i, j));
      excess += (field.at(i, j).down - truth.down - field.at(i, j).across + truth.across) / 50;
    }
  }
  EXPECT_LT(std::abs(excess), 0.012);
}

TEST_P(OffsetsPrecision, ASmoothWaveIsNotTakenForSteps) {
  // Three neighbours span most of a wave, which the gradients at their two ends do not account for.
  const Motion wave = [](Point p) { return Offset{1.5 * std::sin(p.col / 19), 1.5 * std::cos(p.row / 19)}; };
  const Errors found =
      errors(measure(moving<float>(texture({192, 192}, 0.8), wave), windows({32, 32}, 16)), wave);
  EXPECT_GT(found.measured, 0.95);
  EXPECT_LT(found.largest, 0.7);
}

TEST_P(OffsetsPrecision, AWindowWithNoNeighboursStillHasItsCentreTested) {
  // The centre lies in a strip that is too narrow to win the match.
  const Motion strip = [](Point p) { return std::abs(p.col - 32) < 9 ? Offset{3.3, 1.4} : kShift; };
  const Field field = measure(moving<float>(texture({72, 72}, 0.999), strip), windows({64, 64}, 32));
  ASSERT_EQ(field.matches.size(), 1U);
  EXPECT_EQ(field.matches[0].status, Status::ambiguous);
}

TEST_P(OffsetsPrecision, StrainComesFromAWindowsOwnShapeWhereItsNeighboursLieTooFarApart) {
  // Differences over 48 px to either side show less than half of this wave's slope.
  const Motion wave = [](Point p) { return Offset{0.4, 1.5 * std::sin(p.row / 25)}; };
  const Field field = measure(moving<float>(texture({240, 192}, 0.999), wave), windows({25, 25}, 48));
  double squared_ratios = 0;
  for (Index i = 1; i < 5; ++i) {
    for (Index j = 1; j < 4; ++j) {
      const GradientFit fit = fit_gradient(field, i, j, {.own_shapes = true});
      EXPECT_NEAR(fit.gradient.across_per_row, 0.06 * std::cos(field.grid.centre(i, j).row / 25), 0.005);
      squared_ratios += std::pow(fit.gradient.down_per_col / fit.sigma().down_per_col, 2) / 12;
    }
  }
  EXPECT_LT(squared_ratios, 4);
  EXPECT_GT(squared_ratios, 0.1);
}

TEST_P(OffsetsPrecision, TheErrorOfStrainIncludesWhatAWindowsOwnShapeBlurs) {
  // A window of 33 px flattens this wave's slope by a tenth, which is ten times the noise.
  const Motion wave = [](Point p) { return Offset{0.8 * std::sin(p.row / 16), 0.3}; };
  const Field field = measure(moving<float>(texture({224, 112}, 0.999), wave), windows({33, 33}, 16));
  double squares = 0;
  double variances = 0;
  for (Index i = 1; i < 11; ++i) {
    const GradientFit fit = fit_gradient(field, i, 2, {.own_shapes = true});
    squares += std::pow(fit.gradient.down_per_row - 0.05 * std::cos(field.grid.centre(i, 2).row / 16), 2);
    variances += fit.covariance[0][0];
  }
  EXPECT_NEAR(std::sqrt(squares / variances), 1.05, 0.45);
}

TEST_P(OffsetsPrecision, TheErrorOfStrainIncludesEddiesThatAreSmallerThanAWindow) {
  // Each wave is a fifth shorter than the last, down to 30 px, and all have the same slope.
  const Motion eddies = [](Point p) {
    Offset sum{};
    for (int k = 0; k < 9; ++k) {
      const double length = 180 * std::pow(0.8, k) / (2 * std::numbers::pi);
      const std::complex<double> along = std::polar(1.0, 2.4 * k);
      const double height =
          0.03 * length * std::sin((along.real() * p.row + along.imag() * p.col) / length + k * k);
      sum = {sum.down - height * along.imag(), sum.across + height * along.real()};
    }
    return sum;
  };
  const Pair<float> pair = moving<float>(texture({192, 192}, 0.999), eddies);
  for (const Index side : {21, 32}) {
    SCOPED_TRACE(side);
    const Field field = measure(pair, windows({side, side}, side / 2));
    double squares = 0;
    double variances = 0;
    for (Index i = 1; i + 1 < field.grid.count.rows; ++i) {
      for (Index j = 1; j + 1 < field.grid.count.cols; ++j) {
        if (field.at(i, j).status != Status::measured) continue;
        const GradientFit fit = fit_gradient(field, i, j, {.own_shapes = true});
        const auto [row, col] = field.grid.centre(i, j);
        const double truth = eddies({row, col + 0.5}).down - eddies({row, col - 0.5}).down;
        squares += std::pow(fit.gradient.down_per_col - truth, 2);
        variances += fit.covariance[1][1];
      }
    }
    EXPECT_NEAR(std::sqrt(squares / variances), 1.05, 0.45);
  }
}

TEST_P(OffsetsPrecision, TheErrorBarIncludesWhatAShapeMissesOnUnevenTexture) {
  const Motion waves = [](Point p) {
    return Offset{0.6 * std::cos((0.8 * p.row - 0.6 * p.col) / 10), 0.7 * std::sin(p.col / 12)};
  };
  // The contrast comes in patches, so a window's offset is carried to its centre from elsewhere.
  Pair<float> pair = moving<float>(texture({208, 208}, 0.9999), waves);
  const float level = std::reduce(pair.secondary.pixels.begin(), pair.secondary.pixels.end()) / (208 * 208);
  const auto fade = [&](float& pixel, double row, double col) {
    pixel =
        (pixel - level) * static_cast<float>(std::exp(std::sin(row / 6.3) * std::sin(col / 7.1 + row / 29)));
  };
  pair.reference.edit(pair.reference.all(), [&](float& pixel, Index y, Index x) {
    const Point at{static_cast<double>(y), static_cast<double>(x)};
    fade(pixel, at.row + waves(at).down, at.col + waves(at).across);
  });
  pair.secondary.edit(pair.secondary.all(), [&](float& pixel, Index y, Index x) {
    fade(pixel, static_cast<double>(y), static_cast<double>(x));
  });
  OffsetsOptions options = windows({32, 32}, 16);
  options.prefilters = {};
  const Field field = measure(pair, options);
  double squares = 0;
  double count = 0;
  for (Index k = 0; k < field.grid.count.area(); ++k) {
    const Match& match = field.matches[k];
    if (match.status != Status::measured) continue;
    const Offset truth = waves(field.grid.centre(k / field.grid.count.cols, k % field.grid.count.cols));
    squares += std::pow(match.down - truth.down, 2) / match.var_down +
               std::pow(match.across - truth.across, 2) / match.var_across;
    count += 2;
  }
  EXPECT_GT(count, 200);
  EXPECT_NEAR(std::sqrt(squares / count), 1.05, 0.45);
}

TEST_P(OffsetsPrecision, EvenStrainComesFromTheNeighboursWhichAreLessNoisy) {
  const Motion stretch = [](Point p) { return Offset{0.02 * p.row, 0.3}; };
  const Field field = measure(moving<float>(texture({144, 144}, 0.99), stretch), windows({33, 33}, 16));
  double of_fits = 0;
  double of_shapes = 0;
  double variances = 0;
  for (Index k = 0; k < 25; ++k) {
    const GradientFit fit = fit_gradient(field, 1 + k / 5, 1 + k % 5, {.own_shapes = true});
    of_fits += std::pow(fit.gradient.down_per_row - 0.02, 2) / 25;
    of_shapes += std::pow(field.at(1 + k / 5, 1 + k % 5).gradient.down_per_row - 0.02, 2) / 25;
    variances += fit.covariance[0][0] / 25;
  }
  EXPECT_LT(std::sqrt(of_shapes), 0.002);
  EXPECT_LT(of_fits, of_shapes / 2);
  EXPECT_NEAR(std::sqrt(of_fits / variances), 1.05, 0.45);
}

TEST_P(OffsetsPrecision, AWindowOnAFaultTakesTheSideOfItsCentre) {
  const auto to_fault = [](Point p) { return 0.42 * (p.row - 80) + 0.9 * (p.col - 80); };
  for (const double slip : {3.0, 0.9}) {
    SCOPED_TRACE(slip);
    const Motion fault = [&](Point p) {
      const double side = std::copysign(slip / 2, to_fault(p));
      return Offset{2.3 + 0.9 * side, -3.4 - 0.42 * side};
    };
    expect_precise({160, 160}, fault, windows({33, 33}, 12), 0.015, [&](Point p) {
      return is_inside(p, 160, 24) && std::abs(to_fault(p)) > 3 && std::abs(to_fault(p)) < 12;
    });
  }
}

TEST_P(OffsetsPrecision, TheSideOfAFaultIsFittedOnlyWithinTheCallersReach) {
  const Motion fault = [](Point p) { return Offset{0.2, p.col < 80 ? -0.7 : 1.4}; };
  OffsetsOptions options = windows({33, 33}, 8);
  options.search = {1, 1};
  const Field field = measure(moving<float>(texture({112, 160}, 0.999), fault), options);
  EXPECT_GT(share(field, Status::measured), 0.3);
  for (const Match& match : field.matches) EXPECT_FALSE(std::abs(match.across) > 1);
}

TEST_P(OffsetsPrecision, ASmallWindowDoesNotLendItsOffsetToAPatchAtItsCentre) {
  const Motion patch = [](Point p) {
    return std::hypot(p.row - 60, p.col - 60) < 4 ? Offset{0.3, -0.6} : kShift;
  };
  const Errors found =
      errors(measure(moving<float>(texture({132, 132}, 0.999), patch), windows({25, 25}, 12)), patch);
  EXPECT_GT(found.measured, 0.9);
  EXPECT_LT(found.largest, 0.5);
}

TEST_P(OffsetsPrecision, ABlankCentreBesideAnotherObjectGetsNoOffset) {
  // A blank stripe lies along a fault, and the centres of one column of windows lie 5 px within it.
  const Motion fault = [](Point p) { return p.col < 75 ? kShift : Offset{3.3, 1.4}; };
  Pair<float> pair = moving<float>(texture({160, 160}, 0.999), fault);
  const Pair<float> noise(texture({160, 160}, 0));
  const float level = std::reduce(pair.reference.pixels.begin(), pair.reference.pixels.end()) / (160 * 160);
  const auto blank = [&](Image<float>& image, const Image<float>& faint, Index col) {
    image.edit({0, col, 160, 20},
               [&](float& pixel, Index y, Index x) { pixel = level + (faint(y, x) - level) / 100; });
  };
  blank(pair.reference, noise.reference, 75);
  blank(pair.secondary, noise.secondary, 75);
  OffsetsOptions options = windows({33, 33}, 16);
  options.prefilters = {};
  const Errors found = errors(measure(pair, options), fault);
  EXPECT_GT(found.measured, 0.6);
  EXPECT_LT(found.largest, 0.5);
}

TEST_P(OffsetsPrecision, APairMayBeTurnedByAnyAngle) {
  struct Case {
    double degrees;
    double scale;
    Size window;
  };
  for (const auto& [degrees, scale, window] :
       {Case{-45, 1, {33, 33}}, Case{100, 1.1, {24, 40}}, Case{183, 1, {32, 32}}}) {
    SCOPED_TRACE(degrees);
    const std::complex<double> turn = std::polar(scale, degrees * std::numbers::pi / 180) - 1.0;
    const Motion motion = [&](Point p) {
      const std::complex<double> moved = turn * std::complex(p.row - 100, p.col - 96);
      return Offset{moved.real() + 1.3, moved.imag() - 2.6};
    };
    expect_precise({208, 208}, motion, windows(window, 24), 0.008,
                   [](Point p) { return std::hypot(p.row - 100, p.col - 96) < 62; });
  }
}

TEST_P(OffsetsPrecision, APairMayBeStretchedOrShearedFarFromThePrior) {
  for (const Gradient& g : {Gradient{0.2F, 0, 0, -0.1F}, Gradient{0, 0.24F, 0, 0}}) {
    SCOPED_TRACE(g.down_per_col);
    const Motion motion = [&](Point p) {
      return Offset{g.down_per_row * (p.row - 128) + g.down_per_col * (p.col - 128) + 2.3,
                    g.across_per_col * (p.col - 128) + 44.6};
    };
    const Errors found =
        errors(measure(moving<float>(texture({256, 256}, 0.99), motion), windows({33, 33}, 16)), motion,
               [](Point p) { return is_inside(p, 256, 46) && p.col < 180; });
    EXPECT_GT(found.measured, 0.9);
    EXPECT_LT(found.largest, 0.1);
    EXPECT_NEAR(found.honesty, 1, 0.35);
  }
}

TEST_P(OffsetsPrecision, ASmallTurnedPairIsNotFilteredAsIfItsDetailWereNoise) {
  // The broad features match well enough without the turn, and the fine ones do not.
  const auto broad = [](double row, double col) {
    double sum = 0;
    for (int k = 0; k < 10; ++k) {
      const double along = std::cos(2.4 * k) * row + std::sin(2.4 * k) * col;
      sum += std::pow(0.55, k) * std::sin(along / (24 * std::pow(0.75, k)) + k * k);
    }
    return static_cast<float>(std::tanh(6 * sum));
  };
  const std::complex<double> turn = std::polar(1.0, 0.3) - 1.0;
  const Motion motion = [&](Point p) {
    const std::complex<double> moved = turn * std::complex(p.row - 40, p.col - 40);
    return Offset{moved.real() + 1.3, moved.imag() + 1.3};
  };
  Pair<float> pair = moving<float>(texture({80, 80}, 0.999), motion);
  const auto [low, high] = std::ranges::minmax(pair.secondary.pixels);
  const float faint = 0.35F / (high - low);
  pair.reference.edit(pair.reference.all(), [&](float& pixel, Index row, Index col) {
    const Point at{static_cast<double>(row), static_cast<double>(col)};
    pixel = faint * pixel + broad(at.row + motion(at).down, at.col + motion(at).across);
    pair.secondary(row, col) = faint * pair.secondary(row, col) + broad(at.row, at.col);
  });
  const Errors found = errors(measure(pair, windows({32, 32}, 16)), motion);
  EXPECT_GT(found.measured, 0.9);
  EXPECT_LT(found.largest, 0.3);
}

TEST_P(OffsetsPrecision, AGapUnderOneSeedDoesNotHideTheTurn) {
  const std::complex<double> turn = std::polar(1.0, 0.65) - 1.0;
  const Motion motion = [&](Point p) {
    const std::complex<double> moved = turn * std::complex(p.row - 128, p.col - 128);
    return Offset{moved.real(), moved.imag()};
  };
  Pair<float> pair = moving<float>(texture({256, 256}, 0.8), motion);
  pair.reference.fill({62, 102, 54, 50}, NAN);
  const Errors found = errors(measure(pair, windows({48, 48}, 48)), motion, [](Point p) {
    return p.row > 140 && std::hypot(p.row - 128, p.col - 128) < 90;
  });
  EXPECT_EQ(found.measured, 1);
  EXPECT_LT(found.largest, 0.2);
}

TEST_P(OffsetsPrecision, TheTurnOfBrickworkIsFoundThoughEveryPlaceLooksAlike) {
  // Courses are 22 px wide, and the joints of each have a spacing and a phase of their own.
  const auto bricks = [](Point p) {
    const auto line = [](double at, double period) {
      return std::exp(-std::pow(std::remainder(at, period) / 2.2, 2));
    };
    const double course = std::floor(p.col / 22);
    const double bed = line(p.col, 22);
    const double joint = line(p.row + 400 * std::sin(12.9 * course), 55 + 14 * std::sin(7.3 * course));
    return static_cast<float>(bed + (1 - bed) * joint);
  };
  const std::complex<double> turn = std::polar(1.0, 0.52) - 1.0;
  const Motion motion = [&](Point p) {
    const std::complex<double> moved = turn * std::complex(p.row - 160, p.col - 160);
    return Offset{moved.real() + 2.2, moved.imag() - 1.4};
  };
  Pair<float> pair(texture({320, 320}, 0));
  pair.reference.edit(pair.reference.all(), [&](float& pixel, Index row, Index col) {
    const Point at{static_cast<double>(row), static_cast<double>(col)};
    pixel = 0.03F * pixel + bricks({at.row + motion(at).down, at.col + motion(at).across});
    pair.secondary(row, col) = 0.03F * pair.secondary(row, col) + bricks(at);
  });
  const Errors found =
      errors(measure(pair, {}), motion, [](Point p) { return std::hypot(p.row - 160, p.col - 160) < 110; });
  EXPECT_GT(found.measured, 0.8);
  EXPECT_LT(found.largest, 0.2);
}

TEST_P(OffsetsPrecision, DetectedSpeckleIsNotDrawnToWholePixels) {
  constexpr Offset kQuarters{2.25, -1.25};
  const Pair<Complex64> looks(speckle({256, 256}, 0.9, kQuarters));
  for (const float power : {1.0F, 2.0F}) {
    SCOPED_TRACE(power);
    Pair<float> pair{Image<float>({256, 256}), Image<float>({256, 256})};
    const auto detect = [&](Complex64 sample) { return std::pow(std::abs(sample), power); };
    std::ranges::transform(looks.reference.pixels, pair.reference.pixels.begin(), detect);
    std::ranges::transform(looks.secondary.pixels, pair.secondary.pixels.begin(), detect);
    const Errors found = errors(measure(pair, {}), steady(kQuarters));
    EXPECT_GT(found.measured, 0.95);
    EXPECT_LT(found.rms, 0.07);
    EXPECT_GT(found.honesty, 0.6);
  }
}

}  // namespace
}  // namespace subpix::test
