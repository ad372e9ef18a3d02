// From files and flags to a field.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "sandbox.h"
#include "subpix/io/field_file.h"
#include "subpix/io/image_file.h"

namespace subpix::cli {
namespace {

using testing::HasSubstr;
using OffsetsCommand = Sandbox;
constexpr Offset kShift{3.3, -2.6};

TEST_F(OffsetsCommand, NeedsNoTuning) {
  for (const char* scene :
       {"--pattern speckle", "--pattern texture", "--doppler 0.2 --doppler-rate 0.0072"}) {
    SCOPED_TRACE(scene);
    make_pair(scene);
    subpix("offsets a.tif b.tif -o f.tif --overwrite");
    expect_shift(field("f.tif"), kShift);
    EXPECT_THAT(files(), testing::ElementsAre("a.tif", "b.tif", "f.tif"));
  }
}

TEST_F(OffsetsCommand, EveryFlagReachesTheLibraryAndIsRecorded) {
  make_pair();
  const std::vector<std::pair<std::string, std::string>> flags = {
      {"window", "33x48"},       {"search", "6x9"},     {"step", "40x50"},           {"start", "11,12"},
      {"prior", "1,-1"},         {"correlator", "fft"}, {"min-significance", "5.5"}, {"min-margin", "1.25"},
      {"min-peak", "0.2"},       {"min-snr", "2"},      {"max-sigma", "0.5"},        {"constant-run", "20"},
      {"outlier-threshold", "9"}};
  std::string line = "offsets a.tif b.tif -o f.tif --fill --secondary-no-data=-9999";
  for (const auto& [name, value] : flags) line.append(" --").append(name).append("=").append(value);
  EXPECT_EQ(summary(line)["correlator"], "fft");

  const auto [header, result, derived] = io::read_field(path("f.tif"));
  EXPECT_THAT(header.settings, testing::IsSupersetOf(flags));
  EXPECT_THAT(header.settings, testing::Contains(testing::Pair("secondary", "b.tif")));
  EXPECT_THAT(header.settings, testing::Contains(testing::Pair("secondary-no-data", "-9999")));
  EXPECT_TRUE(header.filled_band);
  EXPECT_EQ(result.grid, (Grid{{9, 7}, {11, 12}, {40, 50}, {33, 48}}));
  expect_shift(result, kShift);
}

// https://github.com/isce-framework/isce2/issues/662
TEST_F(OffsetsCommand, GdalinfoShowsBandsUnitsSignAndNoData) {
  make_pair("--shift 1,-3");
  subpix("offsets a.tif b.tif -o f.tif");
  const auto info = nlohmann::json::parse(tool("gdalinfo -json -mm f.tif"));
  std::vector<std::string> names;
  for (const auto& band : info["bands"]) names.push_back(band["description"]);
  EXPECT_THAT(names, testing::ElementsAre("down", "across", "peak", "snr", "var_down", "var_across",
                                          "covariance", "status", "coherent", "window"));
  EXPECT_NEAR(info["bands"][0]["computedMin"].get<double>(), 1, 0.05);
  EXPECT_NEAR(info["bands"][1]["computedMax"].get<double>(), -3, 0.05);

  const std::string text = tool("gdalinfo f.tif");
  for (const char* fact : {"Unit Type: pixel\n", "Unit Type: pixel^2", "NoData Value=nan",
                           "(row + down, col + across)", "no_peak"}) {
    EXPECT_THAT(text, HasSubstr(fact));
  }
}

TEST_F(OffsetsCommand, LeavesOutTheDifferenceOfOriginsAndLiesOnTheMap) {
  make_pair("--size 500 --pattern texture");
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 300000 6707500 307500 6700000 a.tif a_map.tif");
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 300000 6707500 307500 6700000 b.tif b_map.tif");
  tool("gdal_translate -srcwin 70 45 400 380 a_map.tif crop.tif");

  const auto json = summary("offsets crop.tif b_map.tif -o f.tif --window 64 --search 20 --step 32");
  EXPECT_EQ(json["origin_shift"], nlohmann::json({{"down", 45}, {"across", 70}}));
  expect_shift(field("f.tif"), kShift);
  // The first cell, 32 pixels wide, is centred on the first window, 20 + 32 pixels from the corner.
  const auto transform = nlohmann::json::parse(tool("gdalinfo -json f.tif"))["geoTransform"];
  EXPECT_EQ(transform, nlohmann::json({300000 + 15 * (70 + 36), 480, 0, 6707500 - 15 * (45 + 36), 0, -480}));
}

TEST_F(OffsetsCommand, PriorIsAPairARasterOrAnEarlierField) {
  make_pair("--shift=-41.3,37.6 --truth truth.tif");
  subpix("offsets a.tif b.tif -o wide.tif --search 48");
  for (const std::string prior : {"-40,36", "truth.tif", "wide.tif"}) {
    SCOPED_TRACE(prior);
    subpix("offsets a.tif b.tif -o f.tif --overwrite --search 4 --prior " + prior);
    expect_shift(field("f.tif"), {-41.3, 37.6}, 0.6);
  }
}

TEST_F(OffsetsCommand, MeasuresOnlyWhereTheMaskIsNotZero) {
  make_pair();
  std::vector<std::uint8_t> pixels(400 * 400);
  std::fill_n(pixels.begin(), 200 * 400, 7);
  const ImageView mask(pixels.data(), {400, 400});
  io::ImageWriter writer(path("mask.tif"), {mask.info()}, false);
  writer.copy(0, mask);
  writer.commit();

  // Its colours, white for zero and black for the rest, must not matter.
  write("mask.vrt",
        R"(<VRTDataset rasterXSize="400" rasterYSize="400"><VRTRasterBand dataType="Byte" band="1">
    <ColorTable><Entry c1="255" c2="255" c3="255" c4="255"/><Entry c1="0" c2="0" c3="0" c4="255"/></ColorTable>
    <SimpleSource><SourceFilename relativeToVRT="1">mask.tif</SourceFilename></SimpleSource>
    </VRTRasterBand></VRTDataset>)");

  EXPECT_EQ(summary("offsets a.tif b.tif -o f.tif --mask mask.vrt")["hints"].size(), 0);
  const Field result = field("f.tif");
  for (Index i = 0; i < result.grid.count.rows; ++i) {
    EXPECT_EQ(result.at(i, 2).status, result.grid.centre(i, 2).row < 200 ? Status::measured : Status::masked);
  }
}

TEST_F(OffsetsCommand, ReadsHeaderlessFilesOfDifferentShapesAndByteOrders) {
  subpix("simulate a.slc unused.slc --size 300x340 --shift 3.3,-2.6");
  subpix("simulate unused.slc b.slc --size 320x360 --overwrite");
  write("a", contents("a.slc"));
  std::string bytes = contents("b.slc");
  for (auto word = bytes.begin(); word != bytes.end(); word += 4) std::reverse(word, word + 4);
  write("b", bytes);

  subpix(
      "offsets a b -o both.tif --shape 300x340 --dtype complex64 --secondary-shape 320x360 "
      "--secondary-byte-order big");
  expect_shift(field("both.tif"), kShift);
  subpix("offsets a b.slc -o one.tif --reference-shape 300x340 --reference-dtype complex64");
  expect_shift(field("one.tif"), kShift);
}

TEST_F(OffsetsCommand, ComparesTwoBandsOfOneFile) {
  make_pair("--pattern texture");
  tool("gdalbuildvrt -separate stack.vrt a.tif b.tif");
  subpix("offsets stack.vrt stack.vrt -o f.tif --band 2 --secondary-band 1");
  expect_shift(field("f.tif"), {-kShift.down, -kShift.across});
}

TEST_F(OffsetsCommand, NoDataFlagMarksPixelsAsMissing) {
  subpix("simulate a.dat b.dat --size 400 --pattern texture --shift 3.3,-2.6");
  std::vector<float> rows(60 * 400, -9999);
  std::string bytes = contents("a.dat");
  const std::size_t size = rows.size() * sizeof(float);
  write("a.dat", bytes.replace(size * 3, size, reinterpret_cast<const char*>(rows.data()), size));
  const std::string job = "offsets a.dat b.dat -o f.tif --constant-run 0 --overwrite";
  EXPECT_EQ(summary(job)["failed"].value("no_data", 0), 0);
  EXPECT_GT(summary(job + " --no-data -9999")["failed"]["no_data"], 0);
  expect_shift(field("f.tif"), kShift, 0.7);
}

TEST_F(OffsetsCommand, ThreadsAndMemoryDoNotChangeTheField) {
  make_pair("--size 700x500 --flow 1");
  subpix("offsets a.tif b.tif -o f.tif --device cpu");
  EXPECT_EQ(summary("offsets a.tif b.tif -o lean.tif --device cpu --threads 1 --memory 34M")["threads"], 1);
  const auto difference = summary("compare lean.tif f.tif");
  EXPECT_EQ(difference["compared"], difference["windows"]);
  EXPECT_LT(difference["largest"], 0.001);
}

TEST_F(OffsetsCommand, BendsWindowsOnAMarginSoSharpThatTheirOuterPartsAreLost) {
  make_pair("--size 1024 --flow 8 --truth truth.tif");
  subpix("offsets a.tif b.tif -o f.tif");
  const auto score = summary("compare f.tif truth.tif");
  EXPECT_GT(score["compared"], 0.99 * score["windows"].get<double>());
  EXPECT_LT(score["largest"], 0.3);
}

TEST_F(OffsetsCommand, FollowsAGlacier) {
  make_pair("--size 1024 --flow 1.5 --truth truth.tif");
  subpix("offsets a.tif b.tif -o f.tif --window 32 --search 8");
  const auto score = summary("compare f.tif truth.tif");
  EXPECT_EQ(score["compared"], score["windows"]);
  EXPECT_EQ(score["blunders"], 0);
  EXPECT_LT(score["median"], 0.03);
  EXPECT_THAT(subpix("compare f.tif truth.tif"), HasSubstr("RMS error"));
  expect_refused("compare truth.tif f.tif", {"truth.tif", "not an offset field"});
}

}  // namespace
}  // namespace subpix::cli
