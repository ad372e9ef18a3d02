// What `subpix offsets` tells its user.
#include <nlohmann/json.hpp>

#include "sandbox.h"

namespace subpix::cli {
namespace {

using testing::HasSubstr;
using OffsetsSummary = Sandbox;

TEST_F(OffsetsSummary, OfAGoodRunHasItsFiguresAndNoHint) {
  make_pair();
  const Outcome outcome = run("offsets a.tif b.tif -o f.tif --device cpu --window 64 --search 20 --step 32");
  EXPECT_EQ(outcome.status, 0);
  for (const char* fact :
       {"f.tif: 10x10 windows", "100 (100.0%)", "px down, -2.", "windows a second", "cpu"}) {
    EXPECT_THAT(outcome.out, HasSubstr(fact));
  }
  EXPECT_THAT(outcome.out + outcome.err, testing::Not(testing::ContainsRegex("Hint|warning")));
}

TEST_F(OffsetsSummary, AsJsonAgreesWithTheField) {
  make_pair("--coherence 0.35");
  const auto json = summary("offsets a.tif b.tif -o f.tif --device cpu");
  const Field result = field("f.tif");
  std::map<std::string, Index> counts;
  for (const Match& match : result.matches) ++counts[std::string(to_string(match.status))];

  EXPECT_EQ(json["windows"], result.matches.size());
  EXPECT_EQ(json["measured"], counts["measured"]);
  EXPECT_EQ(json["failed"].size(), kStatusCount - 1);
  for (const auto& failed : json["failed"].items())
    EXPECT_EQ(failed.value(), counts[failed.key()]) << failed.key();
  EXPECT_NEAR(json["median"]["down"].get<double>(), 3.3, 0.05);
  EXPECT_NEAR(json["median"]["across"].get<double>(), -2.6, 0.05);
  EXPECT_EQ(json["device"], "cpu");
  EXPECT_GT(json["seconds"], json["start_up_seconds"]);
}

// https://github.com/nasa-jpl/autoRIFT/issues/84
TEST_F(OffsetsSummary, ExplainsARunInWhichNothingMatched) {
  for (const char* scene : {"--coherence 0", "--shift 25.3,2"}) {
    SCOPED_TRACE(scene);
    make_pair(scene);
    const Outcome outcome = run("offsets a.tif b.tif -o f.tif --overwrite --window 64 --search 20 --step 32");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("warning: no window matched"));
    EXPECT_THAT(outcome.out, testing::ContainsRegex("no_peak +(100|9[0-9]) "));
    EXPECT_THAT(outcome.out, testing::ContainsRegex("Hint: .*unrelated.*--search"));
    EXPECT_EQ(field("f.tif").matches.size(), 100);
  }
  make_pair("--size 256 --shift 25.3,2");
  const auto json = summary("offsets a.tif b.tif -o f.tif --overwrite --search 20");
  EXPECT_TRUE(json["median"]["down"].is_null());
  EXPECT_EQ(json["warnings"].size(), 1);
}

TEST_F(OffsetsSummary, SuggestsAWiderSearchWhenPeaksLieAtItsEdge) {
  make_pair("--pattern texture --shift 8.6,0");
  const auto json = summary("offsets a.tif b.tif -o f.tif --search 8");
  EXPECT_GT(json["failed"]["edge"].get<double>(), 0.9 * json["windows"].get<double>());
  EXPECT_THAT(json["hints"].at(0).get<std::string>(), HasSubstr("widen --search"));
}

TEST_F(OffsetsSummary, SaysWhenConstantRunsAreData) {
  make_pair("--pattern texture --coherence 1");
  // Saturates all but the darkest patches.
  tool("gdal_translate -ot Byte -scale -4 -1 a.tif a8.tif");
  tool("gdal_translate -ot Byte -scale -4 -1 b.tif b8.tif");
  EXPECT_THAT(subpix("offsets a8.tif b8.tif -o f.tif"), HasSubstr("those of value 255 are data"));
  expect_shift(field("f.tif"), {3.3, -2.6});
  EXPECT_THAT(subpix("offsets a8.tif b8.tif -o f.tif --overwrite --constant-run 32"),
              HasSubstr("--constant-run 0"));
}

TEST_F(OffsetsSummary, IsValidJsonWhateverTheFileNames) {
  subpix("simulate a\xe9.tif b\"\\.tif --size 200");
  EXPECT_EQ(summary("offsets a\xe9.tif b\"\\.tif -o f\xff.tif")["output"], "f\uFFFD.tif");
  expect_shift(field("f\xff.tif"), {0, 0});
}

}  // namespace
}  // namespace subpix::cli
