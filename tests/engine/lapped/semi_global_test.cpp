// The semi-global matcher beside a slow and obvious twin, and on scenes whose truth is known.
#include <bit>

#include "core/median.h"
#include "disparity/dense/maps.h"
#include "engine/lapped/fixture.h"

namespace subpix::test {
namespace {

dense::Picture picture_of(const Image<float>& image) {
  dense::Picture picture(image.size);
  for (Index row = 0; row < image.size.rows; ++row)
    std::copy_n(&image(row, 0), image.size.cols, picture.row(row));
  picture.extend();
  return picture;
}

Image<float> image_of(const dense::Picture& picture) {
  return Image<float>(picture.view());
}

/// Matches a pair as volume.h says, one cell at a time.
class SemiGlobalTwin {
 public:
  SemiGlobalTwin(const dense::Picture& left, const dense::Picture& right, int least, int most)
      : left_(left),
        size_(left.size()),
        most_(most),
        levels_(most - least + 1),
        costs_(size_.area() * levels_),
        sums_(costs_) {
    const std::vector<Signature> own = signatures(left);
    const std::vector<Signature> others = signatures(right);
    each_cell([&](Index row, Index col, int level) {
      const Index match = col - most + level;
      int& cost = costs_[at(row, col, level)] = dense::kNeutralCost;
      if (match < 0 || match >= size_.cols) return;
      const Signature a = own[row * size_.cols + col];
      const Signature b = others[row * size_.cols + match];
      if (!std::isnan(a.gradient + b.gradient))
        cost = std::popcount(a.census ^ b.census) +
               std::min(static_cast<int>(std::abs(a.gradient - b.gradient)), 7);
    });
    average({0, 1});
    average({1, 0});
    for (const Pixel way : {Pixel{0, 1}, Pixel{0, -1}, Pixel{1, 0}}) follow(way, whole(size_), 0);
    for (Index top = 0; top < size_.rows; top += 64) follow({-1, 0}, {top, 0, 64, size_.cols}, 32);
  }

  [[nodiscard]] float disparity(Index row, Index col) const {
    const int* sums = &sums_[at(row, col, 0)];
    const auto level = static_cast<int>(std::min_element(sums, sums + levels_) - sums);
    const int best = sums[level];
    const Index match = col - most_ + level;
    if (level == 0 || level == levels_ - 1 || match < 3 || match >= size_.cols - 3 ||
        std::isnan(left_.row(row)[col]))
      return kNan;
    int claim = 255;
    int bid = 255;
    for (int other = 0; other < levels_; ++other) {
      if (std::abs(other - level) > 1 && sums[other] <= best + best / 12) return kNan;
      const Index bidder = match + most_ - other;
      if (bidder < 0 || bidder >= size_.cols) continue;
      int& least = std::abs(other - level) <= 1 ? claim : bid;
      least = std::min(least, sums_[at(row, bidder, other)]);
    }
    const double fraction = (sums[level - 1] - sums[level + 1]) /
                            (2.0 * std::max({sums[level - 1] - best, sums[level + 1] - best, 1}));
    return claim > bid ? kNan : static_cast<float>(most_ - level - std::clamp(fraction, -0.49, 0.49));
  }

 private:
  struct Signature {
    unsigned census = 0;
    double gradient = 0;
  };

  static std::vector<Signature> signatures(const dense::Picture& picture) {
    std::vector<Signature> all;
    for (Index row = 0; row < picture.size().rows; ++row) {
      for (Index col = 0; col < picture.size().cols; ++col) {
        const float* own = picture.row(row) + col;
        Signature signature{0,
                            std::nearbyint(std::clamp(1.5 * (own[1] - own[-1]), -127.0, 127.0)) + 0 * own[0]};
        for (Index k = 0; k < 25; ++k)
          signature.census =
              2 * signature.census + unsigned{picture.row(row + k / 5 - 2)[col + k % 5 - 2] < *own};
        all.push_back(signature);
      }
    }
    return all;
  }

  [[nodiscard]] Index at(Index row, Index col, int level) const {
    return (row * size_.cols + col) * levels_ + level;
  }
  [[nodiscard]] double gap(Index row, Index col, Pixel way, Index steps) const {
    return std::abs(left_.row(row + steps * way.row)[col + steps * way.col] - left_.row(row)[col]);
  }

  template <class Use>
  void each_cell(Use use) const {
    for (Index k = 0; k < size_.area(); ++k) {
      for (int level = 0; level < levels_; ++level) use(k / size_.cols, k % size_.cols, level);
    }
  }

  void average(Pixel way) {
    const std::vector<int> raw = costs_;
    each_cell([&](Index row, Index col, int level) {
      const int own = raw[at(row, col, level)];
      int sum = 8 * own + 4;
      for (const Index k : {-2, -1, 1, 2}) {
        const double apart = gap(row, col, way, k);
        const int eighths = std::abs(k) == 2 ? int{apart < 12} : int{apart < 6} + int{apart < 16};
        sum += eighths * (raw[at(std::clamp<Index>(row + k * way.row, 0, size_.rows - 1),
                                 std::clamp<Index>(col + k * way.col, 0, size_.cols - 1), level)] -
                          own);
      }
      costs_[at(row, col, level)] = sum / 8;
    });
  }

  /// The paths start this many rows below the part whose sums they add to.
  void follow(Pixel way, const Rect& part, Index below) {
    const Rect followed = overlap({part.row, 0, part.rows + below, part.cols}, whole(size_));
    std::vector<int> path = costs_;
    for (Index k = 0; k < size_.area(); ++k) {
      const Index pixel = way.row + way.col > 0 ? k : size_.area() - 1 - k;
      const Index row = pixel / size_.cols;
      const Index col = pixel % size_.cols;
      if (!contains(followed, {row - way.row, col - way.col, 1, 1})) continue;
      const int* before = &path[at(row - way.row, col - way.col, 0)];
      const int floor = *std::min_element(before, before + levels_);
      const auto jump = static_cast<int>(std::fmax(std::nearbyint(400 / (5 + gap(row, col, way, -1))), 8));
      for (int level = 0; level < levels_; ++level) {
        const int beside = std::min(before[std::max(level - 1, 0)], before[std::min(level + 1, levels_ - 1)]);
        path[at(row, col, level)] += std::min({before[level], beside + 8, floor + jump}) - floor;
      }
    }
    for (Index k = at(part.row, 0, 0); k < at(std::min(part.end_row(), size_.rows), 0, 0); ++k)
      sums_[k] = std::min(sums_[k] + path[k], 255);
  }

  const dense::Picture& left_;
  Size size_;
  int most_;
  int levels_;
  std::vector<int> costs_;
  std::vector<int> sums_;
};

class DenseMatcher : public BackendTest {
 protected:
  static Image<float> match(std::span<const dense::View> views, const dense::Search& search,
                            const Execution& where = execution()) {
    lapped::Session session(where);
    session.choose(0, {});
    Image<float> map;
    session.run([&](lapped::Workspace& workspace) {
      dense::Matcher matcher(workspace, session.device(), views);
      matcher.match(search);
      map = image_of(matcher.take().disparity);
    });
    return map;
  }

  /// What a camera sees of the plane d = 6 + 0.15 row + 0.1 column.
  static dense::Picture sloping_view(Size size, Offset offset) {
    return picture_of(draw(size, [&, scene = waves(3, 1.5)](double row, double col) {
      const double disparity = plane(row, col) / (1 - 0.15 * offset.down - 0.1 * offset.across);
      return 15 * scene(row + disparity * offset.down, col + disparity * offset.across);
    }));
  }
  static double plane(double row, double col) { return 6 + 0.15 * row + 0.1 * col; }

  static double median_error(const Image<float>& map, const Rect& area) {
    std::vector<double> errors;
    for (Index row = area.row; row < area.end_row(); ++row) {
      for (Index col = area.col; col < area.end_col(); ++col)
        errors.push_back(std::fmin(
            std::abs(map(row, col) - plane(static_cast<double>(row), static_cast<double>(col))), kInfinity));
    }
    return median(errors);
  }
};
SUBPIX_TEST_ON(targets, DenseMatcher);

TEST_P(DenseMatcher, APairsLevelsAreThoseOfTheTwin) {
  // The ranges give a GPU's lanes 1, 2, 3 and 6 words, and two end within a word. The last picture has three
  // strips.
  for (const auto& [size, least, most] : {std::tuple{Size{27, 53}, -4, 27},
                                          {{5, 141}, -30, 129},
                                          {{4, 37}, -150, 150},
                                          {{3, 20}, -600, 69},
                                          {{150, 34}, -2, 11}}) {
    Image<float> images[2];
    for (int k = 0; k < 2; ++k) {
      images[k] = draw(size, [k, scene = waves()](double row, double col) {
        return 12 * scene(row, col + k * (col < 25 ? 3.3 : 8.6));
      });
      add_noise(images[k], 2, k);
      for (float& pixel : images[k].pixels) pixel = std::round(pixel);
      images[k].fill({1, 9 + 4 * k, 2, 2}, kNan);
    }
    const dense::Picture pictures[] = {picture_of(images[0]), picture_of(images[1])};
    const dense::View views[] = {{&pictures[0], {0, 0}}, {&pictures[1], {0, 1}}};
    const SemiGlobalTwin twin(pictures[0], pictures[1], least, most);
    Image<float> expected(size);
    expected.edit(expected.all(),
                  [&](float& value, Index row, Index col) { value = twin.disparity(row, col); });
    EXPECT_THAT(expected.pixels, testing::Contains(testing::FloatNear(3.3F, 0.5F)));
    const Image<float> found = match(views, {{static_cast<double>(least), static_cast<double>(most)}, false});
    EXPECT_THAT(found.pixels, testing::Pointwise(testing::NanSensitiveFloatNear(1e-4F), expected.pixels))
        << most;
  }
}

TEST_P(DenseMatcher, APairsSlopeIsPreciseAndBlocksLeaveNoSeams) {
  constexpr Size kFrame{64, 112};
  const dense::Picture pictures[] = {sloping_view(kFrame, {0, 0}), sloping_view(kFrame, {0, 1})};
  const dense::View views[] = {{&pictures[0], {0, 0}}, {&pictures[1], {0, 1}}};
  const Image<float> map = match(views, {{0, 31}});
  EXPECT_LT(median_error(map, {6, 30, 52, 76}), 0.01);
  const auto same = testing::Pointwise(testing::NanSensitiveFloatNear(0.002F), map.pixels);
  EXPECT_THAT(match(views, {{0, 31}}, execution(1, 300'000)).pixels, same);
  EXPECT_THAT(match(views, {{0, 31}}, {{Device::Kind::cpu}}).pixels, same);
}

TEST_P(DenseMatcher, AnArrayUsesTheCamerasThatSeeEachPoint) {
  constexpr Size kFrame{32, 48};
  std::vector<dense::Picture> pictures;
  std::vector<dense::View> views;
  const Offset offsets[] = {{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-0.5, 0.3}};
  pictures.reserve(std::size(offsets));
  for (const Offset offset : offsets)
    views.push_back({&pictures.emplace_back(sloping_view(kFrame, offset)), offset});
  pictures[1] =
      picture_of(draw(kFrame, [other = waves(9)](double row, double col) { return 15 * other(row, col); }));
  const Image<float> map = match(views, {{3, 18}});
  EXPECT_LT(median_error(map, {4, 4, 24, 28}), 0.03);
  EXPECT_THAT(match(views, {{3, 18}}, {{Device::Kind::cpu}}).pixels,
              testing::Pointwise(testing::NanSensitiveFloatNear(0.002F), map.pixels));
}

TEST(DenseMaps, AClippedSkyHasNoMatchButAHighlightKeepsItsOwn) {
  constexpr Size kStrip{3, 60};
  dense::Picture picture(kStrip);
  dense::Picture map(kStrip);
  picture.fill(100);
  map.fill(7);
  std::fill_n(picture.row(0) + 35, 25, 255.0F);
  std::fill_n(picture.row(2) + 10, 6, 255.0F);
  dense::drop_clipped_areas(map, picture);
  for (Index row = 0; row < kStrip.rows; ++row) {
    for (Index col = 0; col < kStrip.cols; ++col)
      EXPECT_EQ(std::isnan(map.row(row)[col]), row == 0 && col >= 35) << row << "," << col;
  }
}

TEST(DenseMaps, HolesTakeTheFurtherSideAndEmptyLinesTheirNeighbours) {
  std::vector<float> map{kNan, 7, kNan, kNan, 3, kNan, kNan, kNan, kNan, kNan, 2, kNan, 9, 9, kNan};
  dense::fill_holes(map, {3, 5}, dense::Axis::across);
  EXPECT_EQ(map, (std::vector<float>{7, 7, 3, 3, 3, 2, 2, 3, 3, 3, 2, 2, 9, 9, 9}));
}

}  // namespace
}  // namespace subpix::test
