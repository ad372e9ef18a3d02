// Each bad input gives one line that names the file and the cause, and nothing is printed.
#include <fmt/format.h>

#include "io/files.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class BadInput : public Files {
 protected:
  static std::string refusal_to_open(const std::string& name, const OpenOptions& options = {}) {
    return refusal([&] { (void)open_raster(name, options); });
  }
  static void cut(const std::string& file, Index bytes) {
    fs::resize_file(file, fs::file_size(file) - bytes);
  }
  static auto names(const std::string& file, const char* cause) {
    return AllOf(StartsWith(file + ": "), HasSubstr(cause));
  }
};

TEST_F(BadInput, MissingOrUnknownFile) {
  EXPECT_EQ(refusal_to_open(path("a.tif")), path("a.tif") + ": cannot be opened: No such file or directory");
  EXPECT_THAT(refusal_to_open(save_bytes("a.bin", "no image")), names(path("a.bin"), "known raster format"));
  EXPECT_THAT(refusal_to_open(save_bytes("empty", "")), names(path("empty"), "cannot be opened"));
  EXPECT_THAT(refusal_to_open(path("")), names(path(""), "cannot be opened"));
}

TEST_F(BadInput, OneMissingByteShowsAtOpening) {
  const std::vector<std::pair<std::string, Words>> formats = {{"ENVI", {}},
                                                              {"ISCE", {}},
                                                              {"GTiff", {}},
                                                              {"GTiff", {"INTERLEAVE=BAND"}},
                                                              {"GTiff", {"COMPRESS=DEFLATE", "TILED=YES"}}};
  int count = 0;
  for (const auto& [driver, options] : formats) {
    const std::string file =
        save(fmt::format("{}.dat", ++count), in_memory({300, 300}, GDT_CFloat32, 2), driver, options);
    cut(file, 1);
    EXPECT_THAT(refusal_to_open(file), names(file, "truncated"));
  }
}

TEST_F(BadInput, TiffWhoseLastTagsAreCutOff) {
  // Editing a TIFF moves its tags to the end, where losing them would lose its place on the map.
  const std::string file = save("a.tif", in_memory({40, 40}, GDT_Byte));
  std::array<double, 6> transform{1000, 15, 0, 2000, 0, -15};
  GDALSetGeoTransform(Dataset(GDALDataset::Open(file.c_str(), GDAL_OF_UPDATE)).get(), transform.data());
  cut(file, 10);
  EXPECT_THAT(refusal_to_open(file), names(file, "truncated"));
}

TEST_F(BadInput, TruncatedFileBehindAVrt) {
  const std::string data = save("a.dat", in_memory({50, 40}, GDT_CFloat32), "ENVI");
  const std::string raw = save_bytes("raw.vrt", R"(<VRTDataset rasterXSize="40" rasterYSize="50">
    <VRTRasterBand dataType="CFloat32" band="1" subClass="VRTRawRasterBand">
      <SourceFilename relativeToVRT="1">a.dat</SourceFilename></VRTRasterBand></VRTDataset>)");
  const std::string over_envi = save("envi.vrt", open_dataset(data), "VRT");
  const std::string nested = save_bytes("nested.vrt", R"(<VRTDataset rasterXSize="40" rasterYSize="50">
    <VRTRasterBand dataType="CFloat32" band="1"><SimpleSource>
      <SourceFilename relativeToVRT="1">raw.vrt</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>)");
  cut(data, 8);
  for (const std::string& vrt : {raw, over_envi, nested}) {
    EXPECT_THAT(refusal_to_open(vrt), AllOf(names(vrt, "truncated"), HasSubstr("a.dat has 15992 bytes")));
  }
  fs::remove(data);
  for (const std::string& vrt : {raw, over_envi, nested}) {
    EXPECT_THAT(refusal([&] { read_values(*open_raster(vrt)); }), names(vrt, "a.dat"));
  }
}

TEST_F(BadInput, TruncatedStreamFailsEveryRead) {
  for (const char* driver : {"PNG", "JPEG"}) {
    for (const Index side : {100, 900}) {  // GDAL decodes small PNGs by another route.
      const std::string file =
          save(fmt::format("{}{}", driver, side), in_memory({side, side}, GDT_Byte), driver);
      cut(file, fs::file_size(file) / 2);
      const auto raster = open_raster(file);
      for (int attempt = 0; attempt < 2; ++attempt) {
        EXPECT_THAT(refusal([&] { read_values(*raster, {side - 1, 0, 1, side}); }), names(file, "truncated"));
      }
    }
  }
}

TEST_F(BadInput, FileCutAfterOpening) {
  const std::string file = save("a.dat", in_memory({50, 40}, GDT_Float32), "ENVI");
  const auto raster = open_raster(file);
  cut(file, 100);
  EXPECT_THAT(refusal([&] { read_values(*raster); }), names(file, "truncated"));
}

TEST_F(BadInput, BandOrAreaThatDoesNotExist) {
  const std::string file = save("a.tif", in_memory({5, 4}, GDT_Byte, 2));
  EXPECT_THAT(refusal_to_open(file, with_band(3)), names(file, "no band 3"));
  EXPECT_THAT(refusal([&] { read_values(*open_raster(file), {0, 1, 5, 4}); }), names(file, "outside"));
}

TEST_F(BadInput, HeaderlessLayoutThatDoesNotFit) {
  const std::string file = save_bytes("a.bin", std::string(24, 'x'));
  const auto refusal_as = [](const std::string& name, Size shape, const char* dtype) {
    OpenOptions options;
    options.raw = {shape, dtype, ByteOrder::little};
    return refusal_to_open(name, options);
  };
  EXPECT_EQ(refusal_as(file, {2, 2}, "float32"), file + ": has 24 bytes, but 2x2 samples of float32 take 16");
  EXPECT_THAT(refusal_as(file, {2, 2}, "complex64"), names(file, "take 32"));
  EXPECT_THAT(refusal_as(file, {2, 3}, "float"), names("dtype", "float32"));
  EXPECT_THAT(refusal_as(file, {-2, -3}, "float32"), names("shape", "no pixels"));
  EXPECT_THAT(refusal_as(path("b.bin"), {2, 3}, "float32"), names(path("b.bin"), "No such file"));
}

TEST_F(BadInput, ContainerListsItsSubdatasets) {
  const Dataset source = in_memory({4, 4}, GDT_Float32, 2);
  if (GDALGetDriverByName("netCDF") == nullptr) GTEST_SKIP() << "GDAL has no netCDF driver";
  const std::string file = save("a.nc", source, "netCDF");
  const std::string prefix = fmt::format("NETCDF:\"{}\":", file);
  EXPECT_THAT(refusal_to_open(file),
              AllOf(names(file, "subdatasets"), HasSubstr(prefix + "NAME"), HasSubstr("Band1, Band2")));
  EXPECT_EQ(read_values(*open_raster(prefix + "Band2")), expected(texture, 2, {0, 0, 4, 4}));
}

TEST(SampleTypes, AnUnknownOneIsNotGuessed) {
  EXPECT_FALSE(sample_type(GDT_Unknown));
  EXPECT_FALSE(sample_type(GDT_TypeCount));
}

}  // namespace
}  // namespace subpix::io
