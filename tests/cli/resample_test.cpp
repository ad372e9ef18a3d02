// subpix resample, as a user runs it.
#include <nlohmann/json.hpp>

#include "engine/resample/fixture.h"
#include "sandbox.h"
#include "subpix/io/image_file.h"
#include "support/hdf5_file.h"

namespace subpix::cli {
namespace {

using test::Complex64;
using test::Image;
using testing::HasSubstr;

class ResampleCommand : public Sandbox {
 protected:
  template <class T>
  [[nodiscard]] Image<T> read(const std::string& name, int band = 1) const {
    const auto raster = io::open_raster(path(name), {.band = band});
    if (raster->info().type != sample_type_of<T>()) throw std::runtime_error(name + " has another type");
    return Image<T>(*raster);
  }

  template <class T>
  void save(const std::string& name, const std::vector<Image<T>>& bands,
            const io::BandLabel& label = {}) const {
    io::ImageWriter writer(path(name), {bands[0].view().info(), std::vector(bands.size(), label)}, false);
    for (int k = 0; k < std::ssize(bands); ++k) writer.copy(k, bands[k].view());
    writer.commit();
  }

  [[nodiscard]] nlohmann::json described(const std::string& name) const {
    return nlohmann::json::parse(tool("gdalinfo -json " + name));
  }
};

TEST_F(ResampleCommand, AlignsByAShiftAFieldOrARaster) {
  make_pair("--coherence 1 --doppler 0.3 --truth t.tif");
  subpix("offsets a.tif b.tif -o f.tif");
  for (const std::string how : {"--shift 3.3,-2.6", "--offsets f.tif", "--offsets t.tif"}) {
    const auto json = summary("resample b.tif -o out.tif --overwrite " + how);
    EXPECT_LT(test::error_db(read<Complex64>("out.tif"), read<Complex64>("a.tif")), -28) << how;
    EXPECT_NEAR(json["carrier"]["down"].get<double>(), 0.3, 0.02);
    EXPECT_EQ(json["missing"], 400 * 400 - 393 * 393);
  }
}

TEST_F(ResampleCommand, GivesTheReferencesGridAndAppliesTheOrigins) {
  make_pair("--coherence 1 --pattern texture");
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 0 6000 6000 0 a.tif ref.tif");
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 105 5925 6000 0 -srcwin 7 5 393 395 b.tif sec.tif");
  subpix("offsets ref.tif sec.tif -o f.tif");
  for (const std::string how :
       {"--offsets f.tif", "--offsets f.tif --like ref.tif", "--shift 3.3,-2.6 --like ref.tif"}) {
    subpix("resample sec.tif -o out.tif --overwrite " + how);
    EXPECT_LT(test::error_db(read<float>("out.tif"), read<float>("a.tif")), -40) << how;
    const auto json = described("out.tif");
    EXPECT_EQ(json["geoTransform"], described("ref.tif")["geoTransform"]);
    EXPECT_THAT(json["coordinateSystem"]["wkt"].get<std::string>(), HasSubstr("UTM zone 7N"));
    EXPECT_EQ(json["bands"][0]["noDataValue"], "NaN");
  }
  expect_refused("resample sec.tif -o no.tif --offsets f.tif --like sec.tif", {"--offsets", "400x400"});
  expect_refused("resample b.tif -o no.tif --offsets f.tif", {"--offsets", "395x393"});

  tool("gdal_translate -srcwin 30 70 300 300 sec.tif part.tif");
  subpix("resample part.tif -o out.tif --overwrite --offsets f.tif");
  EXPECT_LT(test::error_db(read<float>("out.tif"), read<float>("a.tif")), -40);
}

TEST_F(ResampleCommand, KeepsEveryBandAndItsLabel) {
  const auto ramp = [](double start) {
    return test::drawn<std::uint16_t>({20, 30}, [=](double y, double x) { return start + 10 * y + x; });
  };
  save<std::uint16_t>("in.tif", {ramp(0), ramp(1000), ramp(2000)}, {"réflectance", "percent", 0.01, -5});
  subpix("resample in.tif -o all.tif --shift 0.5,0.25 --kernel bilinear");
  subpix("resample in.tif -o one.tif --shift 0.5,0.25 --kernel bilinear --band 2");
  EXPECT_FLOAT_EQ(read<float>("all.tif", 3)(4, 7), 2052.25);
  EXPECT_FLOAT_EQ(read<float>("one.tif")(4, 7), 1052.25);
  EXPECT_EQ(described("one.tif")["bands"].size(), 1);
  const auto band = described("all.tif")["bands"][2];
  EXPECT_EQ(band["description"], "réflectance");
  EXPECT_EQ(band["unit"], "percent");
  EXPECT_EQ(band["scale"], 0.01);
  EXPECT_EQ(band["offset"], -5);
}

TEST_F(ResampleCommand, AnImaginaryImageStaysComplexInEveryFile) {
  save<Complex64>("in.slc", {Image<Complex64>({8, 8}, {0, 2})});
  for (const std::string name : {"out.tif", "out.slc"}) {
    subpix("resample in.slc --shift 0.5,0.5 --kernel bicubic -o " + name);
    EXPECT_EQ(described(name)["bands"][0]["type"], "CFloat32");
    EXPECT_EQ(tool("gdallocationinfo -valonly " + name + " 3 3"), "0+2i\n");
  }
  EXPECT_THAT(files(), testing::ElementsAre("in.slc", "in.slc.hdr", "out.slc", "out.slc.hdr", "out.tif"));
  EXPECT_THAT(contents("out.slc.hdr"), HasSubstr("data type = 6"));
}

TEST_F(ResampleCommand, TakesTheChosenFrequencyOfAnHdf5FileAndNoOthersOffsets) {
  const Image<Complex64> narrow = test::noise<Complex64>({150, 50});
  {
    const test::Hdf5File file(path("rslc.h5"));
    const std::string swaths = "science/LSAR/RSLC/swaths/";
    file.add_complex(swaths + "frequencyA/HH", {150, 200}, H5T_NATIVE_FLOAT,
                     test::noise<Complex64>({150, 200}).pixels.data());
    file.add_complex(swaths + "frequencyB/HH", narrow.size, H5T_NATIVE_FLOAT, narrow.pixels.data());
  }
  save<float>("for_a.tif", {Image<float>({150, 200}), Image<float>({150, 200})});
  save<float>("for_b.tif", {Image<float>(narrow.size), Image<float>(narrow.size)});
  subpix("resample rslc.h5 --frequency B -o out.tif --offsets for_b.tif");
  EXPECT_EQ(read<Complex64>("out.tif").pixels, narrow.pixels);
  expect_refused("resample rslc.h5 --frequency B -o no.tif --offsets for_a.tif",
                 {"for_a.tif", "150x200", "150x50"});
  expect_refused(
      "resample rslc.h5 --frequency B -o no.tif --offsets for_a.tif --like rslc.h5 --like-frequency B",
      {"for_a.tif", "150x200"});
}

TEST_F(ResampleCommand, DopplerInAnyUnitAgreesAndDoubtfulOnesDrawAWarning) {
  make_pair("--doppler 0.3");
  save<std::int16_t>("hertz.tif", {Image<std::int16_t>({400, 400}, 4950)}, {.scale = 0.1});
  const std::string command = "resample b.tif --shift 0.5,0 --bandwidth 0.8 --overwrite -o out.tif ";
  subpix(command + "-o cycles.tif --doppler 0.3");
  for (const std::string flags : {"--doppler 495 --line-rate 1650", "--doppler hertz.tif --line-rate 1650",
                                  "--carrier 7;188.49556 --carrier-scale 100,1 --carrier-origin 5,5"}) {
    EXPECT_EQ(run(command + flags).err, "");
    EXPECT_LT(test::error_db(read<Complex64>("out.tif"), read<Complex64>("cycles.tif")), -100) << flags;
  }
  for (const std::string flags : {"--doppler 495", "--doppler hertz.tif", "--doppler 0.3 --line-rate 1650"})
    EXPECT_THAT(run(command + flags).err, HasSubstr("implausible"));
}

TEST_F(ResampleCommand, FlattensAndTakesASincTable) {
  save<Complex64>("in.tif", {Image<Complex64>({8, 8}, 1)});
  save<float>("table.tif", {Image<float>({4, 2}, 1)});
  subpix(
      "resample in.tif -o out.tif --shift 0,0.5 --kernel sinc --sinc-table table.tif "
      "--flatten-reference 800000,2,8 --flatten-secondary 800000,2,8");
  EXPECT_LT(std::abs(read<Complex64>("out.tif")(3, 3) - Complex64(0, 2)), 1e-5);
}

TEST_F(ResampleCommand, PointsOutZerosThatLookLikeFill) {
  Image<float> image({40, 40}, 5);
  image.fill({0, 20, 20, 20}, 0);
  save<float>("in.tif", {image});
  EXPECT_THAT(run("resample in.tif -o a.tif --shift 0.5,0").err, HasSubstr("--no-data 0"));
  EXPECT_EQ(run("resample in.tif -o b.tif --shift 0.5,0 --no-data 0").err, "");
  EXPECT_TRUE(std::isnan(read<float>("b.tif")(22, 30)));
}

TEST_F(ResampleCommand, RefusesBadInput) {
  make_pair();
  const std::string shift = "resample b.tif -o out.tif --shift 1,1 ";
  expect_refused("resample b.tif -o out.tif", {"--offsets", "--shift"});
  expect_refused(shift + "--offsets a.tif", {"--offsets", "--shift"});
  expect_refused("resample b.tif -o out.tif --offsets a.tif", {"--offsets", "two bands"});
  expect_refused("resample b.tif -o b.tif --shift 1,1 --overwrite", {"also an input"});
  expect_refused("resample b.tif -o out.png --shift 1,1", {"out.png", "GeoTIFF"});
  expect_refused(shift + "--like gone.tif", {"--like", "gone.tif"});
  expect_refused(shift + "--taps 40", {"--taps", "40"});
  expect_refused(shift + "--bandwidth 2", {"--bandwidth"});
  expect_refused(shift + "--doppler a.tif", {"--doppler", "complex"});
  expect_refused(shift + "--line-rate 1650", {"--line-rate"});
  expect_refused(shift + "--carrier 1;;2", {"--carrier"});
  expect_refused(shift + "--flatten-reference 1,2,3", {"--flatten-secondary"});
  subpix("offsets a.tif b.tif -o empty.tif --min-peak 1");
  expect_refused("resample b.tif -o out.tif --offsets empty.tif", {"empty.tif", "no window"});
}

}  // namespace
}  // namespace subpix::cli
