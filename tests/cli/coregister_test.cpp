// subpix coregister, as a user runs it.
#include <nlohmann/json.hpp>

#include "sandbox.h"

namespace subpix::cli {
namespace {

using testing::HasSubstr;

using CoregisterCommand = Sandbox;

TEST_F(CoregisterCommand, ReportsTheFitAndSavesWhatRepeatsIt) {
  make_pair("--doppler 0.3");
  const auto json = summary("coregister a.tif b.tif -o out.tif --save-field f.tif --save-model m.tif");
  EXPECT_EQ(json["model"]["type"], "shift");
  EXPECT_NEAR(json["model"]["terms"][0]["down"].get<double>(), 3.3, 0.003);
  EXPECT_NEAR(json["model"]["residual"]["across"].get<double>(), 0.005, 0.002);
  EXPECT_LT(json["coherence"]["before"], 0.2);
  EXPECT_NEAR(json["coherence"]["after"].get<double>(), 0.9, 0.01);
  expect_shift(field("f.tif"), {3.3, -2.6});
  subpix("resample b.tif -o again.tif --offsets m.tif");
  // Each file records its own command, so only the pixels can be equal.
  for (const std::string names : {"again.tif again.raw", "out.tif out.raw"})
    tool("gdal_translate -of ENVI " + names);
  EXPECT_TRUE(contents("again.raw") == contents("out.raw"));
}

TEST_F(CoregisterCommand, MatchesColourAsGreyAndAlignsEachBand) {
  make_pair("--pattern texture");
  for (const std::string names : {"a.tif a.png", "b.tif b.png"})
    tool("gdal_translate -ot Byte -scale -5 5 -b 1 -b 1 -b 1 " + names);
  const auto json = summary("coregister a.png b.png -o out.tif --model affine");
  EXPECT_EQ(json["bands"], 3);
  EXPECT_THAT(tool("gdalinfo out.tif"), HasSubstr("ColorInterp=Green"));
  EXPECT_EQ(json["model"]["terms"].size(), 3);
  EXPECT_FALSE(json.contains("coherence"));
  const auto left = summary("offsets a.tif out.tif -o f.tif --secondary-band 3")["median"];
  EXPECT_NEAR(left["down"].get<double>(), 0, 0.01);
  EXPECT_NEAR(left["across"].get<double>(), 0, 0.01);
}

TEST_F(CoregisterCommand, WarnsOfAModelTooRigidForThePair) {
  subpix("simulate a.tif b.tif --size 512 --flow 2 --pattern texture --coherence 1");
  tool("gdal_translate -srcwin 0 0 500 500 -outsize 505 505 -r cubic b.tif stretched.tif");
  EXPECT_THAT(run("coregister a.tif stretched.tif -o out.tif --model shift").err, HasSubstr("--model auto"));
}

TEST_F(CoregisterCommand, UnrelatedImagesGiveTheReasonAndNoImage) {
  make_pair("--size 256 --coherence 0");
  const Outcome outcome = run("coregister a.tif b.tif -o out.slc --save-field f.tif --save-model m.tif");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("too few windows match"), HasSubstr("no_peak")));
  EXPECT_THAT(files(), testing::ElementsAre("a.tif", "b.tif", "f.tif"));
}

TEST_F(CoregisterCommand, RefusesBadOptionsBeforeMeasuring) {
  make_pair();
  expect_refused("coregister a.tif b.tif -o out.tif --save-field f.tif --degree 9", {"--degree"});
  expect_refused("coregister a.tif b.tif -o out.tif --save-field f.tif --taps 2", {"--taps"});
  expect_refused("coregister a.tif b.tif -o out.tif --save-model out.tif", {"two outputs"});
  expect_refused("coregister a.tif b.tif -o out.tif --save-model nowhere/m.tif", {"nowhere/m.tif"});
}

}  // namespace
}  // namespace subpix::cli
