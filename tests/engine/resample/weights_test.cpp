// The kernels' weights, against their definitions.
#include <numeric>

#include "dsp/kernels.h"
#include "engine/resample/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

template <class Real = double>
std::vector<double> weights(const Kernel& kernel, Real t) {
  std::vector<double> all(kernel.taps());
  for (int k = 0; k < kernel.taps(); ++k) all[k] = kernel.view<Real>().weight(k, t);
  return all;
}

TEST(Weights, TheClassicKernelsHaveTheirKnownValues) {
  EXPECT_THAT(weights(Kernel({KernelType::bilinear}), 0.25), Pointwise(DoubleNear(1e-14), {0.75, 0.25}));
  EXPECT_THAT(weights(Kernel({KernelType::bicubic}), 0.25),
              Pointwise(DoubleNear(1e-14), {-9 / 128.0, 111 / 128.0, 29 / 128.0, -3 / 128.0}));
  EXPECT_THAT(weights(Kernel({KernelType::spline, 4}), 0.5),
              Pointwise(DoubleNear(1e-14), {-0.075, 0.575, 0.575, -0.075}));
  EXPECT_THAT(weights(Kernel({KernelType::spline, 3}), 0.75),
              Pointwise(DoubleNear(1e-14), {-21 / 256.0, 117 / 128.0, 43 / 256.0}));
  EXPECT_THAT(weights(Kernel({KernelType::sinc}), 0.25),
              Pointwise(DoubleNear(6e-7), {-0.005825, 0.040191, -0.139820, 0.890225, 0.274377, -0.076732,
                                           0.018159, -0.000576}));
}

TEST(Weights, SplinesOfEveryOrderAreCentredAndKeepARamp) {
  for (int taps = 3; taps <= 20; ++taps) {
    const Kernel kernel({KernelType::spline, taps});
    std::vector<double> own = weights(kernel, 0.3);
    double ramp = 0;
    for (int k = 0; k < taps; ++k) ramp += k * own[k];
    EXPECT_NEAR(ramp, (taps - 1) / 2.0 - 0.2, 1e-12);
    std::ranges::reverse(own);
    EXPECT_THAT(weights(kernel, 0.7), Pointwise(DoubleNear(1e-12), own));
  }
}

TEST(Weights, TheSincTakesItsParametersOrATable) {
  // With no window, two taps of sinc(x / 2), at the phase 1/4 that 0.3 falls in.
  const double near = dsp::sinc(0.125);
  const double far = dsp::sinc(0.375);
  EXPECT_THAT(weights(Kernel({KernelType::sinc, 2, {.phases = 4, .beta = 0.5, .pedestal = 1}}), 0.3),
              Pointwise(DoubleNear(1e-14), {near / (near + far), far / (near + far)}));
  const Kernel own({KernelType::sinc, 2, {.table = {1, 2, 3, 4}}});
  EXPECT_THAT(weights(own, 0.49), testing::ElementsAre(1, 2));
  EXPECT_THAT(weights(own, 0.5), testing::ElementsAre(3, 4));
}

TEST(Weights, OptimalOnesSolveTheLeastSquaresProblemAndSumToOne) {
  for (const int taps : {4, 7, 8, 16, 32}) {
    const Kernel kernel({.taps = taps}, 0.9);
    for (const double t : {0.0, 0.13, 0.5, 0.99}) {
      const std::vector<double> exact =
          dsp::least_squares_weights({dsp::Spectrum::flat, 0.9, 0}, taps, {taps / 2.0 - 1 + t});
      EXPECT_THAT(weights(kernel, t), Pointwise(DoubleNear(1e-9), exact));
      const std::vector<double> single = weights(kernel, static_cast<float>(t));
      EXPECT_THAT(single, Pointwise(DoubleNear(4e-6), exact));
      EXPECT_NEAR(std::accumulate(single.begin(), single.end(), 0.0), 1, 4e-7);
    }
  }
}

TEST(Weights, OptimalIsTenDecibelsBetterThanTheSincOnAFlatSpectrum) {
  const auto error = [](const Kernel& kernel) {
    // The mean over frequencies within 0.8 of the band and over fractions, of the response and of its square.
    constexpr int kSteps = 100;
    double gain = 0;
    double power = 0;
    for (int k = 0; k < kSteps * kSteps; ++k) {
      const double t = (k % kSteps + 0.5) / kSteps;
      const double frequency = 0.8 * (k / kSteps + 0.5) / kSteps - 0.4;
      Number response;
      for (int tap = 0; tap < 8; ++tap)
        response += kernel.view<double>().weight(tap, t) * turn(frequency * (tap - 3 - t));
      gain += response.real() / (kSteps * kSteps);
      power += std::norm(response) / (kSteps * kSteps);
    }
    return 10 * std::log10(power * power - 2 * gain * gain + 1);  // on both axes
  };
  EXPECT_NEAR(error(Kernel({KernelType::sinc})), -22.5, 0.2);
  EXPECT_LT(error(Kernel()), error(Kernel({KernelType::sinc})) - 10);
}

TEST(Weights, BadOptionsAreNamed) {
  const auto expect_refused = [](const std::string& name, const KernelOptions& options,
                                 double bandwidth = 0.8) {
    EXPECT_THAT([&] { Kernel(options, bandwidth); },
                testing::ThrowsMessage<OptionError>(testing::StartsWith(name + ":")));
  };
  expect_refused("taps", {KernelType::optimal, 3});
  expect_refused("taps", {KernelType::optimal, 33});
  expect_refused("taps", {KernelType::spline, 21});
  expect_refused("bandwidth", {}, 1.1);
  expect_refused("bandwidth", {}, NAN);
  expect_refused("sinc-phases", {KernelType::sinc, 8, {.phases = 0}});
  expect_refused("sinc-beta", {KernelType::sinc, 8, {.beta = 0}});
  expect_refused("sinc-pedestal", {KernelType::sinc, 8, {.pedestal = 2}});
  expect_refused("sinc-table", {KernelType::sinc, 2, {.table = {1, 2, 3}}});
}

}  // namespace
}  // namespace subpix::test
