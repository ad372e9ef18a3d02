// Prefilters against their twins, and the shadows and stripes that they are for.
#include <random>

#include "engine/offsets/motion.h"
#include "engine/offsets/stages.h"

namespace subpix::test {
namespace {

using OffsetsPrefilterKernels = OffsetsTest;
SUBPIX_TEST_ON(targets, OffsetsPrefilterKernels);
using OffsetsPrefilters = OffsetsTest;
SUBPIX_TEST_ON(devices, OffsetsPrefilters);

using Numbers = Image<double>;

template <class Function>
Numbers mapped(const Numbers& image, Function function) {
  Numbers out(image.size);
  out.edit(out.all(),
           [&](double& value, Index row, Index col) { value = function(image(row, col), row, col); });
  return out;
}

Numbers line_mean(const Numbers& image, Pixel direction, Index reach) {
  return mapped(image, [&](double /*own*/, Index row, Index col) {
    double sum = 0;
    double count = 0;
    for (Index k = -reach; k <= reach; ++k) {
      const Rect at{row + k * direction.row, col + k * direction.col, 1, 1};
      if (!contains(image.all(), at) || std::isnan(image(at.row, at.col))) continue;
      sum += image(at.row, at.col);
      ++count;
    }
    return sum / count;
  });
}

/// `weights` are those of the pairs of samples, from the middle outward.
Numbers balanced_mean(const Numbers& image, const std::vector<double>& weights, bool smoothing) {
  const auto along = [&](const Numbers& in, Pixel direction) {
    return mapped(in, [&](double own, Index row, Index col) {
      const auto sample = [&](Index k) {
        const Rect at{row + k * direction.row, col + k * direction.col, 1, 1};
        const auto mirror = [](Index i, Index length) { return std::min(std::abs(i), 2 * (length - 1) - i); };
        return smoothing || contains(in.all(), at)
                   ? in(mirror(at.row, in.size.rows), mirror(at.col, in.size.cols))
                   : NAN;
      };
      double sum = 0;
      double present = 0;
      double all = 0;
      for (Index k = 1 - std::ssize(weights); k < std::ssize(weights); ++k) {
        const double weight = weights[std::abs(k)];
        all += weight;
        if (std::isnan(sample(k) + sample(-k))) continue;
        sum += weight * sample(k);
        present += weight;
      }
      return present < 0.45 * all || (smoothing && std::isnan(own)) ? NAN : sum / present;
    });
  };
  return along(along(image, {0, 1}), {1, 0});
}

Numbers despiked(const Numbers& image) {
  return mapped(image, [&](double own, Index row, Index col) {
    std::vector<double> around;
    for (Index k = 0; k < 9; ++k) {
      const auto mirror = [](Index i, Index length) { return std::min(std::abs(i), 2 * (length - 1) - i); };
      const double value =
          image(mirror(row + k / 3 - 1, image.size.rows), mirror(col + k % 3 - 1, image.size.cols));
      if (k != 4 && !std::isnan(value)) around.push_back(value);
    }
    if (around.size() < 3) return own;
    std::ranges::sort(around);
    const double low = around[1];
    const double high = around[around.size() - 2];
    return std::max(own - high, low - own) > 3 * (high - low) ? (low + high) / 2 : own;
  });
}

Numbers filtered(const Numbers& image, Prefilter filter, Index reach) {
  if (filter == Prefilter::despike) return despiked(image);
  if (filter == Prefilter::smooth) return balanced_mean(image, {20, 15, 6, 1}, true);
  const auto box = [&](const Numbers& in) { return line_mean(line_mean(in, {0, 1}, reach), {1, 0}, reach); };
  const auto less = [](const Numbers& a, const Numbers& b) {
    return mapped(a, [&](double value, Index row, Index col) { return value - b(row, col); });
  };
  if (filter == Prefilter::log) {
    const Numbers level = box(mapped(image, [](double value, Index, Index) { return std::abs(value); }));
    return mapped(image, [&](double value, Index row, Index col) {
      return std::log(std::max(value, 0.02 * level(row, col)));
    });
  }
  if (filter == Prefilter::destripe) {
    const Numbers once = less(image, line_mean(image, {0, 1}, 32));
    return less(once, line_mean(once, {1, 0}, 32));
  }
  if (filter == Prefilter::gradient) {
    return mapped(image, [&](double own, Index row, Index col) {
      std::complex<double> slope = 0 * own;
      for (Index k = 0; k < 9; ++k) {
        const Index y = k / 3 - 1;
        const Index x = k % 3 - 1;
        slope += std::complex<double>(static_cast<double>(y), static_cast<double>(x)) *
                 (y * x == 0 ? 10.0 : 3.0) *
                 image(clamped<Index>(row + y, 0, image.size.rows - 1),
                       clamped<Index>(col + x, 0, image.size.cols - 1));
      }
      return std::abs(slope) / 32;
    });
  }
  Numbers detail = less(image, balanced_mean(image, std::vector<double>(reach + 1, 1), false));
  if (filter == Prefilter::highpass) return detail;
  const Numbers power = box(mapped(detail, [](double value, Index, Index) { return value * value; }));
  return mapped(detail,
                [&](double value, Index row, Index col) { return value / std::sqrt(power(row, col)); });
}

TEST_P(OffsetsPrefilterKernels, FilterPartOfAnImageAsTheTwinDoesTheWhole) {
  using enum Prefilter;
  Image<float> image(Scene(texture({150, 203})).reference());
  for (float& pixel : image.pixels) pixel += 2.5F;  // a few are negative
  image.fill({20, 120, 3, 9}, NAN);
  image(10, 150) = image(10, 151) = image(0, 202) = 40;
  Numbers numbers(image.size);
  std::ranges::copy(image.pixels, numbers.pixels.begin());

  for (const offsets::Prefilters& filters : {offsets::Prefilters{{Prefilter::log}, 1, 1},
                                             {{highpass}, 1, 10},
                                             {{wallis}, 1, 2},
                                             {{despike, smooth}, 2, 0, 3},
                                             {{gradient}, 1, 2},
                                             {{Prefilter::log, destripe, wallis, gradient}, 4, 3}}) {
    Numbers expected = numbers;
    for (int k = 0; k < filters.count; ++k) expected = filtered(expected, filters.steps[k], filters.reach);
    const Rect area{0, 112, 40, 91};
    const twin::Values found = stages::condition(on_gpu(), image.view(), area, filters).coarse;
    expected.edit(area, [&](double value, Index row, Index col) {
      ASSERT_THAT(found(row, col), testing::NanSensitiveDoubleNear(value, 1e-4))
          << to_string(filters.steps[0]) << " at " << row << "," << col;
    });
  }
}

/// Texture moved by 4 px on each axis, on a pedestal.
Pair<float> bright_ground(Offset shift = {4, 4}) {
  Pair<float> pair(texture({300, 300}, 0.98, shift));
  for (Image<float>* image : {&pair.reference, &pair.secondary})
    for (float& pixel : image->pixels) pixel = 1000 + 100 * pixel;
  return pair;
}

OffsetsOptions filtering(std::vector<Prefilter> filters) {
  OffsetsOptions options = grid_of(32, 12, 16);
  options.prefilters = std::move(filters);
  return options;
}

TEST_P(OffsetsPrefilters, ADarkPatchUnderFixedStripesIsRightOrFlagged) {
  constexpr Rect kPatch{70, 70, 160, 160};
  std::mt19937 random(1);
  std::vector<float> stripes(600);
  for (float& stripe : stripes) stripe = static_cast<float>(random() % 41) - 20;
  for (const float along_rows : {0.0F, 1.0F}) {
    Pair<float> pair = bright_ground();
    pair.secondary.edit(kPatch, [](float& pixel, Index, Index) { pixel *= 0.01F; });
    for (Image<float>* image : {&pair.reference, &pair.secondary}) {
      image->edit(image->all(), [&](float& pixel, Index row, Index col) {
        pixel += 3 * (stripes[col] + along_rows * stripes[300 + row]);
      });
    }
    const auto within = [](Point p) { return std::abs(p.row - 146) < 60 && std::abs(p.col - 146) < 60; };
    for (const OffsetsOptions& options : {filtering({}), filtering({Prefilter::wallis})}) {
      const Field field = measure(pair, options);
      EXPECT_LT(errors(field, steady({4, 4}), within).largest, 1);
      for (const Match& match : field.matches) EXPECT_FALSE(miss(match, {}) < 1);
    }
    const Errors cleaned =
        errors(measure(pair, filtering({Prefilter::destripe, Prefilter::wallis})), steady({4, 4}));
    EXPECT_GT(cleaned.measured, 0.85);
    EXPECT_LT(cleaned.largest, 0.5);
  }
}

Pair<float> striped(Pair<float> pair, float along_cols, float along_rows) {
  double squares = 0;
  double sum = 0;
  pair.reference.edit(pair.reference.all(), [&](float& pixel, Index, Index) {
    sum += pixel;
    squares += double{pixel} * pixel;
  });
  const auto count = static_cast<double>(pair.reference.size.area());
  std::mt19937 random(2);
  std::normal_distribution<float> stripe(0, std::sqrt(squares / count - sum * sum / count / count));
  std::vector<float> stripes(600);
  for (float& one : stripes) one = stripe(random);
  for (Image<float>* image : {&pair.reference, &pair.secondary}) {
    image->edit(image->all(), [&](float& pixel, Index row, Index col) {
      pixel += along_cols * stripes[col] + along_rows * stripes[300 + row];
    });
  }
  return pair;
}

TEST_P(OffsetsPrefilters, StripesGiveNoConfidentZeroInAnyMode) {
  OffsetsOptions narrow = filtering({});
  narrow.search = {3, 3};
  narrow.prior = {2, 2};
  OffsetsOptions automatic = filtering({});
  automatic.auto_search = true;
  const Pair<float> pair = striped(bright_ground(), 2, 2);
  for (const OffsetsOptions& options : {filtering({Prefilter::gradient}), narrow, automatic}) {
    const Field field = measure(pair, options);
    const auto zeros = std::ranges::count_if(field.matches, [](const Match& m) { return miss(m, {}) < 1; });
    EXPECT_LE(zeros, std::ssize(field.matches) / 50) << settings(options)[1].second;
  }
}

TEST_P(OffsetsPrefilters, StripesThatDrawASlowMotionAreFlagged) {
  constexpr Offset kSlow{0.5, 1.2};
  const Pair<float> pair = striped(bright_ground(kSlow), 0.5F, 0);
  EXPECT_LT(errors(measure(pair, filtering({})), steady(kSlow)).measured, 0.1);
  EXPECT_GT(errors(measure(pair, filtering({Prefilter::destripe})), steady(kSlow)).measured, 0.95);
}

TEST_P(OffsetsPrefilters, WallisSeesThroughShadowsThatStayPut) {
  Pair<float> pair = bright_ground();
  for (Image<float>* image : {&pair.reference, &pair.secondary}) {
    image->edit(image->all(), [](float& pixel, Index row, Index col) {
      pixel *=
          std::sin(static_cast<double>(row) / 13) * std::sin(static_cast<double>(col) / 11) > 0.3 ? 0.3F : 1;
    });
  }
  OffsetsOptions unaided = filtering({});
  unaided.static_layer = false;
  EXPECT_GT(errors(measure(pair, unaided), steady({4, 4})).largest, 3);
  const Errors found = errors(measure(pair, filtering({Prefilter::wallis})), steady({4, 4}));
  EXPECT_GT(found.measured, 0.95);
  EXPECT_LT(found.largest, 0.4);
}

TEST_P(OffsetsPrefilters, TheGradientSurvivesReversedContrastAndIsNotDrawnToWholePixels) {
  Pair<float> pair(texture({300, 300}, 0.999, {3.25, -2.7}));
  for (float& pixel : pair.secondary.pixels) pixel = -pixel;
  const Errors found = errors(measure(pair, filtering({Prefilter::gradient})), steady({3.25, -2.7}));
  EXPECT_EQ(found.measured, 1);
  EXPECT_LT(found.rms, 0.008);
  EXPECT_NEAR(found.honesty, 1, 0.3);
}

}  // namespace
}  // namespace subpix::test
