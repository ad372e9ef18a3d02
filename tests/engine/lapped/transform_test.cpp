// The tile processor against its definitions, as direct sums in double precision.
#include "engine/lapped/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using Direction = TileProcessor::Direction;
using Square = std::array<std::array<double, 16>, 16>;
using Bins = std::array<std::array<std::complex<double>, 16>, 8>;

double omega(int lane) {
  return (lane < 8 ? 1 : -1) * kPi * (lane % 8 + 0.5) / 8;
}

struct Twin {
  /// With a `pattern`, only the sites of `colour` are kept.
  Twin(const Image<float>& image, Point centre, std::optional<Bayer> pattern = {}, int colour = 0) {
    const Pixel corner{static_cast<Index>(std::floor(centre.row - 7)),
                       static_cast<Index>(std::floor(centre.col - 7))};
    shift = {centre.row - 7.5 - static_cast<double>(corner.row),
             centre.col - 7.5 - static_cast<double>(corner.col)};
    const auto inside = [&](Index i, Index count) {
      while (i < 0) i += pattern ? 2 : 1;
      while (i >= count) i -= pattern ? 2 : 1;
      return i;
    };
    for (int r = 0; r < 16; ++r) {
      for (int c = 0; c < 16; ++c) {
        const double gain = !pattern                                                        ? 1
                            : colour_at(*pattern, corner.row + r, corner.col + c) != colour ? 0
                            : colour == 1                                                   ? 2
                                                                                            : 4;
        windowed[r][c] =
            gain * image(inside(corner.row + r, image.size.rows), inside(corner.col + c, image.size.cols)) *
            std::sin(kPi * (r + 0.5 - shift.down) / 16) * std::sin(kPi * (c + 0.5 - shift.across) / 16);
      }
    }
  }

  template <class Weight>
  [[nodiscard]] auto sum(Weight weight) const {
    decltype(weight(0, 0)) total = 0;
    for (int r = 0; r < 16; ++r) {
      for (int c = 0; c < 16; ++c) total += windowed[r][c] * weight(r, c);
    }
    return total;
  }

  [[nodiscard]] Bins bins() const {
    Bins all;
    for (int k = 0; k < 8; ++k) {
      for (int lane = 0; lane < 16; ++lane) {
        std::complex<double> down[16];
        std::complex<double> across[16];
        for (int n = 0; n < 16; ++n) {
          down[n] = std::polar(0.5, -omega(lane) * (n - 3.5 - shift.down));
          across[n] = std::polar(0.5, -omega(k) * (n - 3.5 - shift.across));
        }
        all[k][lane] = sum([&](int r, int c) { return down[r] * across[c]; });
      }
    }
    return all;
  }

  Square windowed{};
  Offset shift;
};

double worst_difference(const TileSpectrum& found, const Bins& expected) {
  double worst = 0;
  for (int k = 0; k < 8; ++k) {
    for (int lane = 0; lane < 16; ++lane) {
      const double error =
          std::abs(std::complex<double>(found.real[k][lane], found.imag[k][lane]) - expected[k][lane]);
      if (!(error <= worst) && !std::isnan(worst)) worst = error;
    }
  }
  return worst;
}

class LappedKernels : public BackendTest {
 protected:
  static std::vector<TileSpectrum> forward(const Shot& shot, const std::vector<Point>& centres) {
    std::vector<TileSpectrum> spectra(centres.size() * shot.colours());
    TileProcessor(execution()).forward(shot, centres, spectra);
    return spectra;
  }

  /// Transforms the shot and inverts it, with every tile moved by `shift`.
  static Image<float> through(const Shot& shot, Offset shift = {}) {
    Image<float> out(shot.bands[0]->info().size);
    std::vector<Point> centres = tile_centres(out.size, 1);
    for (Point& centre : centres) centre = {centre.row + shift.down, centre.col + shift.across};
    const OutputView view(out.pixels.data(), out.size);
    TileProcessor(execution()).inverse(forward(shot, centres), {&view, 1});
    return out;
  }

  /// These lie inside, at each edge of, and far outside an image of 40x50.
  const std::vector<Point> centres_{{19.5, 27.5}, {20.5, 27.5}, {19.5, 28.5}, {20.01, 21.99}, {17.3, 30.8},
                                    {1.2, 25},    {38.7, 48.1}, {22.4, -3.3}, {-40, 90}};
};
SUBPIX_TEST_ON(targets, LappedKernels);

double basis(TrigTransform kind, int k, int n) {
  const double x = kPi * (n + 0.5) / 8;
  switch (kind) {
    case TrigTransform::dct2:
      return std::cos(k * x) / (k == 0 ? std::sqrt(8) : 2);
    case TrigTransform::dst2:
      return std::sin((k + 1) * x) / (k == 7 ? std::sqrt(8) : 2);
    case TrigTransform::dct4:
      return std::cos((k + 0.5) * x) / 2;
    default:
      return std::sin((k + 0.5) * x) / 2;
  }
}

TEST_P(LappedKernels, CosineAndSineTransformsMatchTheirSumsAndInvert) {
  constexpr TrigTransform kKinds[] = {TrigTransform::dct2, TrigTransform::dst2, TrigTransform::dct4,
                                      TrigTransform::dst4};
  TileProcessor processor(execution());
  const std::vector<float> given = random_image({7, 64}).pixels;
  for (const TrigTransform across : kKinds) {
    std::vector<float> values(given.begin(), given.end() - 8);
    processor.transform(values, across);
    for (int i = 0; i < std::ssize(values); ++i) {
      double sum = 0;
      for (int n = 0; n < 8; ++n) sum += basis(across, i % 8, n) * given[i - i % 8 + n];
      ASSERT_NEAR(values[i], sum, 1e-6);
    }
    processor.transform(values, across, Direction::inverse);
    for (int i = 0; i < std::ssize(values); ++i) ASSERT_NEAR(values[i], given[i], 1e-6);

    for (const TrigTransform down : kKinds) {
      values = given;
      processor.transform(values, down, across);
      for (int i = 0; i < std::ssize(values); ++i) {
        double sum = 0;
        for (int n = 0; n < 64; ++n)
          sum += basis(down, i % 64 / 8, n / 8) * basis(across, i % 8, n % 8) * given[i - i % 64 + n];
        ASSERT_NEAR(values[i], sum, 2e-6);
      }
      processor.transform(values, down, across, Direction::inverse);
      for (int i = 0; i < std::ssize(values); ++i) ASSERT_NEAR(values[i], given[i], 1e-6);
    }
  }
}

TEST_P(LappedKernels, QuadrantsAreTheProductsWithCosinesAndSines) {
  const Picture picture(random_image({40, 50}));
  const TileSpectrum found = forward({picture.bands()}, centres_)[0];
  const Twin twin(picture.images[0], centres_[0]);
  const auto wave = [](bool sine, int k, int n) {
    return (sine ? std::sin(omega(k) * (n - 3.5)) : std::cos(omega(k) * (n - 3.5))) / 2;
  };
  for (int i = 0; i < 256; ++i) {
    const int which = i / 64;
    const double expected = twin.sum(
        [&](int r, int c) { return wave(which >= 2, i / 8 % 8, r) * wave(which % 2 == 1, i % 8, c); });
    ASSERT_NEAR(found.quadrant(which, i / 8 % 8, i % 8), expected, 3e-6) << i;
  }
}

TEST_P(LappedKernels, SpectraAreWindowedSumsAtAnyCentre) {
  const Picture picture({random_image({40, 50}, 1), random_image({40, 50}, 2), random_image({40, 50}, 3)});
  const std::vector<TileSpectrum> found = forward({picture.bands()}, centres_);
  for (std::size_t i = 0; i < found.size(); ++i)
    EXPECT_LT(worst_difference(found[i], Twin(picture.images[i % 3], centres_[i / 3]).bins()), 2e-5) << i;
}

TEST_P(LappedKernels, AMosaicGivesEachColourWithItsOtherSitesZeroed) {
  const Picture picture(random_image({39, 50}));
  for (const Bayer pattern : kPatterns) {
    const std::vector<TileSpectrum> found = forward({picture.bands(), pattern}, centres_);
    for (int i = 0; i < std::ssize(found); ++i)
      EXPECT_LT(worst_difference(found[i], Twin(picture.images[0], centres_[i / 3], pattern, i % 3).bins()),
                2e-5)
          << to_string(pattern) << i;
  }
}

TEST_P(LappedKernels, TheInverseReconstructsImagesOfAnySizeToTheirBorders) {
  for (const Size size : {Size{64, 96}, Size{37, 53}, Size{1, 1}, Size{3, 20}}) {
    const Picture picture(random_image(size));
    EXPECT_THAT(through({picture.bands()}).pixels,
                testing::Pointwise(testing::FloatNear(1e-6F), picture.images[0].pixels));
  }
}

TEST_P(LappedKernels, AFractionalShiftKeepsConstantsAndMovesSmoothPictures) {
  const Offset shift{0.49, -2.49};
  const Picture constant(Image<float>({40, 50}, 1));
  EXPECT_THAT(through({constant.bands()}, shift).pixels, testing::Each(testing::FloatNear(1, 2e-6F)));
  const Brightness scene = waves(1, 1);
  const Picture picture(draw({56, 56}, scene));
  const Image<float> moved =
      draw({56, 56}, [&](double row, double col) { return scene(row + shift.down, col + shift.across); });
  EXPECT_LT(rms_difference(through({picture.bands()}, shift), moved, {12, 12, 32, 32}), 0.015);
}

TEST_P(LappedKernels, KernelsMultiplyEachBinAndBlendBetweenNodes) {
  const Picture picture(random_image({40, 50}));
  Image<float> taps = random_image({30, 30}, 2);
  for (float& tap : taps.pixels) tap /= 500;
  const std::vector<TileSpectrum> found =
      forward({picture.bands(), {}, KernelGrid::from_kernels(Picture(taps).bands())}, centres_);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double down = std::clamp((centres_[i].row - 9.5) / 20, 0.0, 1.0);
    const double across = std::clamp((centres_[i].col - 12) / 25, 0.0, 1.0);
    Bins bins = Twin(picture.images[0], centres_[i]).bins();
    for (int bin = 0; bin < 128; ++bin) {
      std::complex<double> response;
      taps.edit(taps.all(), [&](float tap, Index row, Index col) {
        const auto v = static_cast<double>(row % 15 - 7);
        const auto u = static_cast<double>(col % 15 - 7);
        const double weight = (row < 15 ? 1 - down : down) * (col < 15 ? 1 - across : across);
        response += std::polar(weight * tap / (std::cos(kPi * u / 16) * std::cos(kPi * v / 16)),
                               -omega(bin / 16) * u - omega(bin % 16) * v);
      });
      bins[bin / 16][bin % 16] *= response;
    }
    EXPECT_LT(worst_difference(found[i], bins), 1e-5) << i;
  }
}

TEST_P(LappedKernels, ACompactKernelActsAsAConvolution) {
  const Picture picture(
      draw({48, 48}, [scene = waves()](double row, double col) { return 5 + scene(row, col); }));
  const Picture taps(gaussian(1, {0.4, -0.3}));
  EXPECT_LT(rms_difference(through({picture.bands(), {}, KernelGrid::from_kernels(taps.bands())}),
                           convolved(picture.images[0], taps.images[0]), {8, 8, 32, 32}),
            0.015);
}

TEST_P(LappedKernels, AnUnnormalisedSurfaceIsTheTilesCorrelationWrappedWithASignChange) {
  constexpr double kHuge = 1e7;
  const Picture first(random_image({40, 50}, 1));
  const Picture second(random_image({40, 50}, 2));
  const Shot shots[] = {{first.bands()}, {second.bands()}};
  std::vector<float> found(225);
  TileProcessor(execution())
      .correlate(shots, {centres_.data(), 2}, {.fat_zero = kHuge, .sigma = 0, .keep_mean = true}, found);
  const Twin a(first.images[0], centres_[0]);
  const Twin b(second.images[0], centres_[1]);
  for (int i = 0; i < 225; ++i) {
    const double expected = a.sum([&](int r, int c) {
      const int y = r + i / 15 - 7;
      const int x = c + i % 15 - 7;
      return b.windowed[y & 15][x & 15] * (((y ^ x) & 16) == 0 ? 1 : -1);
    });
    ASSERT_NEAR(16 * kHuge * found[i], expected, 5e-5) << i;
  }
}

TEST_P(LappedKernels, SurfacesWeighColoursAndAveragePairsBeforeTheFatZero) {
  std::vector<Picture> pictures;
  std::vector<Shot> shots;
  for (unsigned shot = 0; shot < 3; ++shot) {
    pictures.emplace_back(std::vector{random_image({40, 50}, 3 * shot), random_image({40, 50}, 3 * shot + 1),
                                      random_image({40, 50}, 3 * shot + 2)});
    shots.push_back({pictures.back().bands()});
  }
  const CorrelationOptions options{{{{0, 1}, {1, 2}}, {{2, 0}}}, 0.1, 0.9, {0.2, 0.7, 0.1}, 3};
  std::vector<float> found(3 * 2 * 49);
  TileProcessor(execution()).correlate(shots, centres_, options, found);
  for (int surface = 0; surface < 6; ++surface) {
    const std::vector<ShotPair>& pairs = options.groups[surface % 2];
    Bins cross{};
    for (const ShotPair& pair : pairs) {
      for (int colour = 0; colour < 3; ++colour) {
        const Bins a =
            Twin(pictures[pair.first].images[colour], centres_[3 * pair.first + surface / 2]).bins();
        const Bins b =
            Twin(pictures[pair.second].images[colour], centres_[3 * pair.second + surface / 2]).bins();
        for (int i = 0; i < 128; ++i)
          cross[i / 16][i % 16] += options.weights.at(colour) / static_cast<double>(pairs.size()) *
                                   std::conj(a[i / 16][i % 16]) * b[i / 16][i % 16];
      }
    }
    for (int lag = 0; lag < 49; ++lag) {
      double sum = 0;
      double weights = 0;
      for (int i = 0; i < 128; ++i) {
        if (i == 0 || i == 8) continue;
        const std::complex<double> r = cross[i / 16][i % 16];
        const double weight = std::exp(-0.81 * (std::pow(omega(i / 16), 2) + std::pow(omega(i % 16), 2)) / 2);
        sum += (r * std::polar(weight / std::sqrt(std::norm(r) + 0.01),
                               omega(i % 16) * (lag / 7 - 3) + omega(i / 16) * (lag % 7 - 3)))
                   .real();
        weights += weight;
      }
      ASSERT_NEAR(found[49 * surface + lag], sum / weights, 1e-5) << surface << " " << lag;
    }
  }
}

TEST_P(LappedKernels, APairsSurfaceIsTheSameAmongAnyNumberOfShots) {
  const Picture first({random_image({40, 50}, 1), random_image({40, 50}, 2), random_image({40, 50}, 3)});
  const Picture last({random_image({40, 50}, 4), random_image({40, 50}, 5), random_image({40, 50}, 6)});
  const auto among = [&](int count, Index memory) {
    std::vector<Shot> shots(count, {first.bands()});
    shots.back() = {last.bands()};
    std::vector<Point> centres;
    for (int shot = 0; shot < count; ++shot) centres.insert(centres.end(), centres_.begin(), centres_.end());
    std::vector<float> found(centres_.size() * 15 * 15);
    TileProcessor(execution(0, memory)).correlate(shots, centres, {{{{0, count - 1}}}, 0.1}, found);
    return found;
  };
  // Twelve shots have too many spectra to hold, and with little memory their tiles go in batches.
  for (const int count : {3, 5, 10, 12}) EXPECT_EQ(among(count, 0), among(2, 0)) << count;
  EXPECT_EQ(among(12, 400'000), among(2, 0));
}

TEST_P(LappedKernels, ThePeakLiesAtTheDisplacementWhateverTheScale) {
  const Brightness scene = waves();
  for (const double gain : {1e-6, 3000.0}) {
    const Picture first(draw({40, 50}, [&](double row, double col) { return gain * (9 + scene(row, col)); }));
    const Picture second(
        draw({40, 50}, [&](double row, double col) { return gain * scene(row - 1, col + 2); }));
    const Shot shots[] = {{first.bands()}, {second.bands()}};
    std::vector<float> found(225);
    TileProcessor(execution()).correlate(shots, std::vector(2, centres_[0]), {}, found);
    EXPECT_EQ(std::ranges::max_element(found) - found.begin(), 8 * 15 + 5);
    EXPECT_GT(std::ranges::max(found), 0.5);
  }
}

TEST_P(LappedKernels, ALoneMissingPixelIsFilledAndAHoleVoidsItsTile) {
  Picture picture(random_image({40, 50}));
  Image<float> filled = picture.images[0];
  filled(20, 25) = (filled(19, 25) + filled(21, 25) + filled(20, 24) + filled(20, 26)) / 4;
  picture.images[0](20, 25) = kNan;
  picture.images[0].fill({0, 0, 3, 3}, kInfinity);
  const std::vector<TileSpectrum> found = forward({picture.bands()}, {centres_[0], {5, 5}, {kNan, 20}});
  EXPECT_LT(worst_difference(found[0], Twin(filled, centres_[0]).bins()), 1e-5);
  EXPECT_TRUE(std::isnan(found[1].real[3][3]));
  EXPECT_TRUE(std::isnan(found[2].real[3][3]));
}

TEST_P(LappedKernels, DeviceArraysAreUsedWhereTheyLie) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU has memory of its own";
  const Picture picture(random_image({40, 50}));
  const std::vector<TileSpectrum> expected = forward({picture.bands()}, centres_);
  const Index count = std::ssize(centres_);
  const DeviceCopy image(picture.views[0]);
  const DeviceCopy centres(ImageView(&centres_[0].row, Size{count, 2}));
  const DeviceCopy spectra(Image<float>({count, 256}).view());
  const ImageView view = image.view();
  TileProcessor().forward({{&view}}, {static_cast<const Point*>(centres.data()), count, Memory::device},
                          {static_cast<TileSpectrum*>(spectra.data()), count, Memory::device});
  const Image<float> found(spectra.view());
  for (Index tile = 0; tile < count; ++tile) EXPECT_EQ(found(tile, 37), expected[tile].real[2][5]);
}

TEST_P(LappedKernels, ArgumentsThatDoNotFitAreRefused) {
  TileProcessor processor(execution());
  const Picture picture(random_image({40, 50}));
  const Shot shots[] = {{picture.bands()}, {picture.bands()}};
  std::vector<float> values(225);
  std::vector<TileSpectrum> spectra(2);
  EXPECT_THROW(processor.transform(values, TrigTransform::dct2), InputError);
  EXPECT_THROW(processor.forward(shots[0], centres_, spectra), InputError);
  EXPECT_THROW(processor.correlate(shots, {centres_.data(), 3}, {}, values), InputError);
  EXPECT_THROW(processor.correlate(shots, {centres_.data(), 2}, {.groups = {{{0, 2}}}}, values), OptionError);
  EXPECT_THROW(processor.correlate(shots, {centres_.data(), 2}, {.radius = 8}, values), OptionError);
}

}  // namespace
}  // namespace subpix::test
