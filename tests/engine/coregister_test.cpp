// Models fitted to fields with known motion, and whole pairs aligned.
#include "subpix/coregister.h"

#include <tbb/task_arena.h>

#include <cstring>

#include "core/rect.h"
#include "engine/resample/fixture.h"
#include "field/model/median_of_many.h"

namespace subpix::test {
namespace {

using Motion = std::function<Offset(Point)>;

constexpr Size kScene{1024, 1024};
constexpr double kSigma = 0.02;

Offset steady(Point /*p*/) {
  return {3.3, -2.6};
}
Offset sheared(Point p) {
  return {3 + 0.002 * p.row - 0.001 * p.col, -2 + 0.003 * p.col};
}
Offset bowed(Point p) {
  return {3 + 2e-6 * p.row * p.col, 1e-3 * p.row - 3e-6 * p.col * p.col};
}
Offset wavy(Point p) {
  return {0.5 * std::sin(p.col / 90), 0.4 * std::cos((p.row + p.col) / 130)};
}

/// 30 x 30 windows that overlap by half, and share their noise accordingly.
Field noisy_field(const Motion& motion, unsigned seed = 1, Size count = {30, 30}) {
  Field field{{count, {16, 16}, {32, 32}, {64, 64}}, {}};
  const Image<Number> cells = noise<Number>({count.rows + 1, count.cols + 1}, seed);
  for (Index k = 0; k < count.area(); ++k) {
    const Index i = k / count.cols;
    const Index j = k % count.cols;
    const Number error = kSigma / 2 * (cells(i, j) + cells(i + 1, j) + cells(i, j + 1) + cells(i + 1, j + 1));
    const Offset d = motion(field.grid.centre(i, j));
    field.matches.push_back({static_cast<float>(d.down + error.real()),
                             static_cast<float>(d.across + error.imag()), 1, 1, kSigma * kSigma,
                             kSigma * kSigma, 0});
  }
  return field;
}

/// The RMS over `area`, on one axis.
double error_of(const Model& model, const Motion& motion, const Rect& area = whole(kScene)) {
  double squares = 0;
  double count = 0;
  const Grid& grid = model.field.grid;
  for (Index k = 0; k < grid.count.area(); ++k) {
    const Pixel at = grid.corner(k / grid.count.cols, k % grid.count.cols);
    if (!contains(area, {at.row, at.col, 1, 1})) continue;
    const Offset d = motion(grid.centre(k / grid.count.cols, k % grid.count.cols));
    squares += std::pow(model.field.matches[k].down - d.down, 2) +
               std::pow(model.field.matches[k].across - d.across, 2);
    count += 2;
  }
  return std::sqrt(squares / count);
}

TEST(Models, TheSimplestThatFitsIsChosen) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    const auto check = [&](const Motion& motion, ModelType type, double limit) {
      const Model model = fit_model(noisy_field(motion, seed), kScene);
      EXPECT_EQ(to_string(model.type), to_string(type));
      EXPECT_LT(error_of(model, motion, grown(whole(kScene), -48, -48)), limit) << to_string(type);
      EXPECT_LT(error_of(model, motion), 2 * limit) << to_string(type);
      EXPECT_GT(model.inliers, 890);
      EXPECT_EQ(model.coverage, 1);
      EXPECT_NEAR(model.expected.down, kSigma, 1e-6);
    };
    check(steady, ModelType::shift, 0.003);
    check(sheared, ModelType::affine, 0.005);
    check(bowed, ModelType::polynomial, 0.006);
    check(wavy, ModelType::rubbersheet, 0.02);
  }
}

TEST(Models, AFieldThatIsSummedInPartsFitsAlikeOnAnyNumberOfThreads) {
  const Field field = noisy_field(wavy, 1, {70, 70});
  const auto fit = [&](int threads) {
    return tbb::task_arena(threads).execute([&] { return fit_model(field, {2304, 2304}, {}); });
  };
  const Model alone = fit(1);
  EXPECT_EQ(alone.type, ModelType::rubbersheet);
  EXPECT_LT(error_of(alone, wavy, {64, 64, 2176, 2176}), kSigma);
  EXPECT_TRUE(std::ranges::equal(
      alone.field.matches, fit(cpu_info().threads).field.matches,
      [](const Match& a, const Match& b) { return a.down == b.down && a.across == b.across; }));
}

TEST(Models, TheMedianOfManyIsExactEvenIfItsSampleMisleads) {
  const std::vector<std::function<double(Index)>> kinds{
      [](Index k) { return std::sin(static_cast<double>(k * k)); }, [](Index k) { return k % 3; },
      [](Index /*k*/) { return 1; }, [](Index k) { return k % 16 == 0 ? -k : k; }};
  for (const Index count : {1, 2, 4095, 8192, 9001}) {
    for (const auto& value_of : kinds) {
      std::vector<double> values(count);
      for (Index k = 0; k < count; ++k) values[k] = value_of(k);
      std::ranges::sort(values);
      EXPECT_EQ(models::median_of_many(count, value_of), (values[(count - 1) / 2] + values[count / 2]) / 2);
    }
  }
}

TEST(Models, TermsAreInTheStatedCoordinates) {
  const Model model = fit_model(noisy_field(sheared), kScene, {ModelType::affine});
  ASSERT_EQ(model.terms.size(), 3);
  EXPECT_NEAR(model.terms[0].coefficient.down, sheared({511.5, 511.5}).down, 0.005);
  EXPECT_EQ(model.terms[2].col_power, 1);
  EXPECT_NEAR(model.terms[2].coefficient.across, 0.003 * 511.5, 0.008);
  EXPECT_NEAR(model.residual.down, kSigma, 0.003);
}

TEST(Models, BlundersAndHolesDoNotBendThem) {
  for (const auto& [motion, limit] : {std::pair<Motion, double>{bowed, 0.008}, {wavy, 0.035}}) {
    Field field = noisy_field(motion);
    std::mt19937 random(1);
    for (Index k = 0; k < 900; ++k) {
      if (random() % 8 == 0) field.matches[k].across = static_cast<float>(random() % 41) - 20;
      if (contains({10, 10, 5, 5}, {k / 30, k % 30, 1, 1}) && k != 12 * 30 + 12)
        field.matches[k] = {.status = Status::no_peak};
    }
    field.matches[12 * 30 + 12].down = 15;  // alone in the hole
    EXPECT_LT(error_of(fit_model(field, kScene), motion, grown(whole(kScene), -48, -48)), limit);
  }
}

TEST(Models, LocalMotionIsFollowedHoweverQuietTheRest) {
  const Motion bump = [](Point p) {
    return Offset{3 * std::exp(-(std::pow(p.row - 500, 2) + std::pow(p.col - 400, 2)) / 5000), 1};
  };
  const Model model = fit_model(noisy_field(bump), kScene);
  EXPECT_LT(error_of(model, bump, {400, 300, 200, 200}), 0.1);
  EXPECT_GT(model.inliers, 890);
}

TEST(Models, ARotationShowsOnSmallAndThinGrids) {
  const Motion turned = [](Point p) { return Offset{0.0175 * p.col, -0.0175 * p.row}; };
  for (const Size count : {Size{3, 3}, Size{2, 25}}) {
    const Size scene{64 + 32 * count.rows, 64 + 32 * count.cols};
    const Model model = fit_model(noisy_field(turned, 1, count), scene);
    EXPECT_EQ(model.inliers, count.area());
    EXPECT_LT(error_of(model, turned, whole(scene)), 0.04);
  }
}

TEST(Models, ARigidOneIgnoresAGlacierOverAQuarterOfTheScene) {
  const Field field = noisy_field([](Point p) {
    const Offset ground = sheared(p);
    return Offset{ground.down + (p.col > 500 && p.col < 750 ? 4 : 0), ground.across};
  });
  EXPECT_LT(error_of(fit_model(field, kScene, {ModelType::affine}), sheared), 0.006);
}

TEST(Models, WindowsCountByTheirCovariance) {
  // Every other window lies on an edge, and knows its offset only across that.
  Field field = noisy_field(steady);
  for (std::size_t k = 0; k < field.matches.size(); k += 2) {
    Match& match = field.matches[k];
    match = {match.down + 0.04F, match.across + 0.04F, 1, 1, 0.1004F, 0.1004F, 0.1F};
  }
  EXPECT_LT(error_of(fit_model(field, kScene, {ModelType::shift}), steady), 0.004);
}

TEST(Models, NudgingOneOffsetBarelyMovesTheSurface) {
  Field field = noisy_field(bowed);
  for (Match& match : field.matches) {
    match.down = std::round(match.down * 32) / 32;
    match.across = std::round(match.across * 32) / 32;
  }
  const Model before = fit_model(field, kScene, {ModelType::polynomial});
  EXPECT_GT(before.inliers, 890);
  for (const Index k : {0, 17, 29, 435, 465, 899}) {
    Field nudged = field;
    nudged.matches[k].down += 1.0F / 32;
    const Model after = fit_model(nudged, kScene, {ModelType::polynomial});
    EXPECT_NEAR(after.inliers, before.inliers, 1);
    for (std::size_t node = 0; node < after.field.matches.size(); ++node)
      ASSERT_NEAR(after.field.matches[node].down, before.field.matches[node].down, 0.002);
  }
}

TEST(Models, OneRowOfWindowsGivesNoSlopeAcrossIt) {
  const Motion along = [](Point p) { return Offset{0.002 * p.col, 1}; };
  for (const ModelType type : {ModelType::automatic, ModelType::affine, ModelType::rubbersheet})
    EXPECT_LT(error_of(fit_model(noisy_field(along, 1, {1, 30}), kScene, {type}), along), 0.03)
        << to_string(type);
  EXPECT_LT(error_of(fit_model(noisy_field(steady, 1, {1, 1}), kScene), steady), 3 * kSigma);
}

TEST(Models, AFewChanceMatchesAreNoAlignment) {
  Field field = noisy_field(steady);
  for (Index k = 0; k < 900; ++k) {
    if (k % 97 != 0) field.matches[k] = {.status = Status::no_peak};
  }
  EXPECT_THAT([&] { return fit_model(field, kScene); },
              testing::ThrowsMessage<NoAlignment>(
                  "too few windows match: 10 of 900, which could be chance; 890 are no_peak"));
  EXPECT_THROW((void)fit_model(noisy_field(steady, 1, {3, 3}), kScene, {ModelType::polynomial}), NoAlignment);
  EXPECT_THROW((void)fit_model(field, kScene, {ModelType::polynomial, 6}), OptionError);
}

TEST(Models, ASmallIslandIsEnough) {
  Field field = noisy_field(steady);
  for (Index k = 0; k < 900; ++k) {
    if (!contains({3, 3, 5, 5}, {k / 30, k % 30, 1, 1})) field.matches[k] = {.status = Status::no_peak};
  }
  const Model model = fit_model(field, kScene);
  EXPECT_LT(error_of(model, steady), 0.02);
  EXPECT_LT(model.coverage, 0.1);
}

/// A field of the size that a 512 x 512 image gives, whose windows reach its edges.
Field edge_to_edge(const Motion& motion, unsigned seed) {
  Field field = noisy_field([&](Point p) { return motion({p.row - 16, p.col - 16}); }, seed, {15, 15});
  field.grid.start = {0, 0};
  return field;
}
constexpr Size kSmallScene{512, 512};

Field unmatched(Field field) {
  std::ranges::fill(field.matches, Match{.status = Status::no_peak});
  return field;
}

/// Gives the windows in `block` one offset, as when they all hold the same star.
void set_block(Field& field, const Rect& block, Offset offset, std::uint8_t size = 0) {
  for (Index k = 0; k < field.grid.count.area(); ++k) {
    if (!contains(block, {k / field.grid.count.cols, k % field.grid.count.cols, 1, 1})) continue;
    field.matches[k] = {
        static_cast<float>(offset.down), static_cast<float>(offset.across), 1, 1, 4e-4F, 4e-4F, 0};
    field.matches[k].window = size;
  }
}

/// Each cluster has 4 to 9 windows, and lies anywhere within a search of 20 px.
void add_false_clusters(Field& field, int count, unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  const auto offset = [&] { return static_cast<double>(below(4001)) / 100 - 20; };
  for (int k = 0; k < count; ++k) {
    const Rect block{below(field.grid.count.rows), below(field.grid.count.cols), 2 + below(2), 2 + below(2)};
    set_block(field, block, {offset(), offset()});
  }
}

double worst_error(const Model& model, const Motion& motion) {
  const Grid& grid = model.field.grid;
  double worst = 0;
  for (Index k = 0; k < grid.count.area(); ++k) {
    const Offset d = motion(grid.centre(k / grid.count.cols, k % grid.count.cols));
    const Match& match = model.field.matches[k];
    worst = std::max(worst, std::hypot(match.down - d.down, match.across - d.across));
  }
  return worst;
}

auto refused(const std::string& words) {
  return testing::ThrowsMessage<NoAlignment>(testing::HasSubstr(words));
}

TEST(ModelSupport, UnrelatedSkiesAreRefused) {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    for (const int clusters : {1, 2, 3, 10, 100}) {
      Field field = unmatched(edge_to_edge(steady, seed));
      add_false_clusters(field, clusters, seed);
      EXPECT_THROW((void)fit_model(field, kSmallScene), NoAlignment) << seed << ' ' << clusters;
    }
  }
}

TEST(ModelSupport, OneFeatureIsOneWitnessHoweverManyWindowsHoldIt) {
  Field field = unmatched(edge_to_edge(steady, 1));
  const auto fit = [&] { return fit_model(field, kSmallScene); };
  set_block(field, {4, 4, 5, 5}, {7, -3});
  EXPECT_TRUE(fit().support.confirmed);
  set_block(field, {4, 4, 5, 5}, {7, -3}, 1);
  EXPECT_THAT(fit, refused("the model is not supported"));
}

TEST(ModelSupport, AliasesWithNoMajorityAreRefused) {
  for (const float period : {3.0F, 42.0F}) {
    for (const Index patch : {1, 3, 5}) {
      Field field = edge_to_edge(steady, 1);
      for (Index k = 0; k < 225; ++k) {
        const Index alias = (k / 15 / patch * 2 + k % 15 / patch) % 4;
        field.matches[k].down += period * static_cast<float>(alias / 2);
        field.matches[k].across += period * static_cast<float>(alias % 2);
      }
      EXPECT_THAT([&] { return fit_model(field, kSmallScene); }, refused("the matches disagree"));
    }
  }
}

TEST(ModelSupport, CulledWindowsVoteAgainstTheModel) {
  Field field = edge_to_edge(steady, 1);
  for (Index k = 0; k < 225; ++k) {
    if (k % 15 >= 5) field.matches[k] = {.status = Status::outlier};
  }
  EXPECT_THAT([&] { return fit_model(field, kSmallScene); }, refused("only 75 of 225"));
}

TEST(ModelSupport, ACleanFieldIsPredictedToItsNoise) {
  const Support support = fit_model(edge_to_edge(sheared, 1), kSmallScene).support;
  EXPECT_TRUE(support.confirmed);
  EXPECT_EQ(support.held_out, 225);
  EXPECT_EQ(support.predicted, 225);
  EXPECT_EQ(support.independent, 25);
  EXPECT_EQ(support.detached, 0);
  EXPECT_NEAR(support.error, 1.2 * kSigma, 0.4 * kSigma);
  EXPECT_LT(support.chance, 1e-50);
}

TEST(ModelSupport, TinyGridsAreAcceptedButNotAllAreConfirmed) {
  for (const Size count : {Size{1, 1}, Size{1, 2}, Size{2, 2}, Size{3, 3}, Size{1, 9}, Size{4, 5}}) {
    Field field = noisy_field(steady, 1, count);
    if (count.area() >= 9) field.matches[1].down = 17;
    const Model model = fit_model(field, {64 + 32 * count.rows, 64 + 32 * count.cols});
    EXPECT_LT(worst_error(model, steady), 0.1);
    EXPECT_EQ(model.support.confirmed, count.cols >= 5);
  }
}

TEST(ModelSupport, AStrongWarpIsBeyondChance) {
  const Motion warp = [](Point p) {
    return Offset{10 * std::sin(p.col / 80), 8 * std::cos((p.row + p.col) / 110)};
  };
  const Model model = fit_model(noisy_field(warp), kScene);
  EXPECT_EQ(model.type, ModelType::rubbersheet);
  EXPECT_TRUE(model.support.confirmed);
  EXPECT_EQ(model.support.detached, 0);
  EXPECT_LT(error_of(model, warp, grown(whole(kScene), -48, -48)), 0.1);
}

TEST(ModelSupport, AModelTooRigidHasFewInliers) {
  const Motion stretched = [](Point p) { return Offset{0.01 * p.row, 0.01 * p.col}; };
  const Model model = fit_model(edge_to_edge(stretched, 1), kSmallScene, {ModelType::shift});
  EXPECT_LT(model.inliers, 50);
  EXPECT_LT(model.support.predicted, 50);
}

TEST(Models, FalseClustersDoNotTearTheScene) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    Field field = edge_to_edge(steady, seed);
    add_false_clusters(field, 9, seed);
    const Model model = fit_model(field, kSmallScene);
    EXPECT_LT(worst_error(model, steady), 0.02) << seed;
    EXPECT_LT(model.support.predicted, 0.9 * 225) << seed;
  }
  Field field = noisy_field(wavy);
  add_false_clusters(field, 20, 1);
  EXPECT_LT(error_of(fit_model(field, kScene), wavy, grown(whole(kScene), -48, -48)), 0.035);
}

TEST(Models, ABlockOfSeveralIndependentWindowsIsFollowed) {
  Field field = noisy_field(steady);
  set_block(field, {10, 10, 6, 6}, {8.3, -2.6});
  const Model model = fit_model(field, kScene);
  EXPECT_EQ(model.support.detached, 36);
  EXPECT_LT(error_of(model, [](Point) { return Offset{8.3, -2.6}; }, {416, 416, 64, 64}), 0.2);
}

TEST(Models, AFaultMayHalveTheScene) {
  const Motion fault = [](Point p) { return Offset{p.col > 512 ? 5.0 : 0.0, 1}; };
  const Model model = fit_model(noisy_field(fault), kScene);
  EXPECT_EQ(model.support.detached, 450);
  for (const Index col : {0, 624}) EXPECT_LT(error_of(model, fault, {0, col, 1024, 400}), 0.05);
}

TEST(Models, NoiseBeyondTheErrorBarsIsNotFollowed) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    Field field = edge_to_edge([](Point) { return Offset{}; }, seed);
    for (Match& match : field.matches)
      match = {match.down * 7.5F, match.across * 7.5F, 1, 1, 0.01F, 0.01F, 0};
    // One patch of pixels draws the four windows that hold it a little further.
    for (const Index k : {0, 1, 15, 16}) field.matches[k].down += 0.5F;
    EXPECT_LT(worst_error(fit_model(field, kSmallScene), [](Point) { return Offset{}; }), 0.1) << seed;
  }
}

struct Kept final : ImageSink {
  explicit Kept(Size size) : image(size) {}
  void write(Index first_row, Index rows, const void* samples) override {
    std::memcpy(&image(first_row, 0), samples, rows * image.size.cols * sizeof(Complex64));
  }
  Image<Complex64> image;
};

using Coregistration = BackendTest;
SUBPIX_TEST_ON(devices, Coregistration);

TEST_P(Coregistration, RestoresTheCoherenceOfRigidAndWarpedPairs) {
  for (const double flow : {0.0, 0.6}) {
    const Pair<Complex64> pair(
        {.size = {1024, 1024}, .shift = {3.3, -2.6}, .flow = flow, .doppler_rate = 0.0072 * (flow == 0)});
    const ImageView secondary = pair.secondary.view();
    Kept kept(pair.reference.size);
    const Transfer transfer{&secondary, &kept};
    const CoregisterResult result =
        coregister(pair.reference.view(), secondary, {&transfer, 1}, {}, execution());
    EXPECT_EQ(result.model.type, flow == 0 ? ModelType::shift : ModelType::rubbersheet);
    ASSERT_TRUE(result.coherence);
    EXPECT_LT(result.coherence->before, 0.25);
    EXPECT_NEAR(result.coherence->after, 0.9, 0.005);
    EXPECT_NEAR(error_db(kept.image, pair.reference), 10 * std::log10(2 * (1 - 0.9)), 0.3);
  }
}

}  // namespace
}  // namespace subpix::test
