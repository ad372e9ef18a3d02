// The image writer, judged by GDAL's own tools.
#include "subpix/io/image_file.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "sandbox.h"
#include "subpix/error.h"

namespace subpix::cli {
namespace {

constexpr Size kSize{300, 270};

class ImageFile : public Sandbox {
 protected:
  ImageFile() { std::iota(samples.begin(), samples.end(), 0.F); }

  std::vector<float> samples = std::vector<float>(2 * kSize.area());
  ImageInfo info{kSize, SampleType::float32, -9999};
  ImageView first{samples.data(), info};
  ImageView second{&samples[kSize.area()], info};
};

TEST_F(ImageFile, KeepsPixelsNamesGeoreferenceAndNoData) {
  io::Georeference georeference;
  georeference.transform = {300000, 15, 0, 6707500, 0, -15};
  georeference.projection = tool("gdalsrsinfo --single-line -o wkt1 EPSG:32607");
  for (const std::string name : {"image.TIF", "image.dat"}) {
    SCOPED_TRACE(name);
    io::ImageWriter writer(path(name), {info, {{"down"}, {"across"}}, georeference}, false);
    writer.copy(0, first);
    EXPECT_THROW(writer.commit(), Error);
    writer.copy(1, second);
    EXPECT_FALSE(files().contains(name));
    writer.commit();

    const auto json = nlohmann::json::parse(tool("gdalinfo -json " + name));
    EXPECT_EQ(json["driverShortName"], name == "image.TIF" ? "GTiff" : "ENVI");
    EXPECT_EQ(json["geoTransform"], nlohmann::json(*georeference.transform));
    EXPECT_THAT(json["coordinateSystem"]["wkt"].get<std::string>(), testing::HasSubstr("UTM zone 7N"));
    EXPECT_EQ(json["bands"][1]["description"], "across");
    EXPECT_EQ(json["bands"][1]["noDataValue"], -9999);
    EXPECT_EQ(tool("gdallocationinfo -valonly " + name + " 269 299"), "80999\n161999\n");
  }
  EXPECT_THAT(files(), testing::ElementsAre("image.TIF", "image.dat", "image.dat.hdr"));
  EXPECT_THAT(contents("image.dat.hdr"), testing::Not(testing::HasSubstr("partial")));
}

TEST_F(ImageFile, CancellingLeavesTheEarlierFile) {
  for (const std::string name : {"image.tif", "image.dat"}) {
    write(name, "earlier");
    io::ImageWriter writer(path(name), {info}, true);
    EXPECT_THROW(writer.copy(0, first, {}, [](double) { return false; }), Cancelled);
    EXPECT_THROW(writer.commit(), Error);
  }
  EXPECT_THAT(files(), testing::ElementsAre("image.dat", "image.tif"));
  EXPECT_EQ(contents("image.tif") + contents("image.dat"), "earlierearlier");
}

TEST_F(ImageFile, RefusesBandsThatTheFormatCannotHold) {
  const ImageView smaller(samples.data(), {{10, 10}, info.type, info.no_data});
  EXPECT_THROW(io::ImageWriter(path("image.tif"), {info, {}}, false), InputError);
  EXPECT_THROW(io::ImageWriter(path("image.png"), {info}, false), InputError);
  EXPECT_THROW(io::ImageWriter(path("image.tif"), {info}, false).copy(0, smaller), InputError);
  EXPECT_THROW(io::ImageWriter(path("image.dat"), {{kSize, SampleType::complex_int16, {}}}, false),
               InputError);
  EXPECT_THAT(files(), testing::IsEmpty());
}

}  // namespace
}  // namespace subpix::cli
