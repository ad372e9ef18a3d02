// Files that other software wrote.
#include <fstream>

#include "io/files.h"
#include "io/raster/file_layout.h"

namespace subpix::io {
namespace {

using testing::HasSubstr;

class RealFiles : public Files {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(pair(""))) GTEST_SKIP() << "no sample data";
  }
  static std::string pair(const std::string& name) { return SUBPIX_DATA "/pairs/" + name; }
};

class RealHdf5 : public RealFiles {
 protected:
  void SetUp() override {
    RealFiles::SetUp();
    register_drivers();
    if (GDALGetDriverByName("HDF5") == nullptr) GTEST_SKIP() << "GDAL has no HDF5 driver";
  }
  static std::string part(const std::string& file, const std::string& name) {
    return "HDF5:\"" + file + "\"://science/LSAR/" + name;
  }

  const std::string alos_ = pair("sar-alos-complex32/calib_RSLC_ALPSRP025826990_RIO_BRANCO_CR.h5");
};

constexpr const char* kSentinel = "sar-s1-cint16/s1a-iw3-slc-vv_subset_hight9800_10400_width11000_11000.tiff";
constexpr const char* kLandsat = "opt-landsat8-yahtse/LC80630182016200LGN00_B8_yahtse.TIF";

TEST_F(RealFiles, AreReadDirectlyAsGdalReadsThem) {
  for (const char* name :
       {kSentinel, kLandsat, "sar-uavsar-winnipeg/warped_winnipeg.slc",
        "sar-uavsar-winnipeg/warped_winnipeg.slc.vrt", "sar-s1-repeat-pass/repacked/ref_20230331.slc",
        "isce3-resample-envisat/offsets/range.off"}) {
    const Dataset dataset = open_dataset(pair(name));
    EXPECT_TRUE(find_layout(*dataset, 1)) << name;
    const Size size = size_of(*dataset);
    Values truth(size.area());
    ASSERT_EQ(dataset->GetRasterBand(1)->RasterIO(GF_Read, 0, 0, size.cols, size.rows, truth.data(),
                                                  size.cols, size.rows, GDT_CFloat64, 0, 0, nullptr),
              CE_None);
    EXPECT_EQ(read_values(*open_raster(pair(name))), truth) << name;
  }
}

TEST_F(RealFiles, IsceImagesOpenByAnyOfTheirNames) {
  for (const auto& [name, vrt] : {std::pair{"sar-uavsar-winnipeg/warped_winnipeg.slc.xml",
                                            "sar-uavsar-winnipeg/warped_winnipeg.slc.vrt"},
                                  std::pair{"isce3-resample-envisat/warped_envisat.slc",
                                            "isce3-resample-envisat/warped_envisat.slc.vrt"}}) {
    EXPECT_EQ(read_values(*open_raster(pair(name))), read_values(*open_raster(pair(vrt)))) << name;
  }
}

TEST_F(RealFiles, Sentinel1StaysComplexInteger) {
  const auto raster = open_raster(pair(kSentinel));
  EXPECT_EQ(raster->info().type, SampleType::complex_int16);
  EXPECT_EQ(read_values(*raster, {5, 5, 1, 1}), Values{Value(40, -193)});
}

TEST_F(RealFiles, LandsatPairSharesAGrid) {
  const auto reference = open_raster(pair(kLandsat));
  EXPECT_THAT(reference->georeference().transform.value(),
              testing::ElementsAre(465067.5, 15, 0, 6681577.5, 0, -15));
  EXPECT_EQ(
      origin_shift(*reference, *open_raster(pair("opt-landsat8-yahtse/LC80630182016216LGN00_B8_yahtse.TIF"))),
      Offset{});
}

TEST_F(RealFiles, GreyPalettePngStaysEightBit) {
  EXPECT_EQ(open_raster(pair("dic-ncorr-plate/ohtcfrp_00.png"))->info().type, SampleType::uint8);
}

TEST_F(RealHdf5, HalfFloatsAreExact) {
  const auto raster = open_raster(part(alos_, "RSLC/swaths/frequencyA/HH"));
  EXPECT_EQ(raster->info().type, SampleType::complex64);
  EXPECT_EQ(read_values(*raster, {5, 5, 1, 1}), Values{Value(-132.125, -135.5)});
  EXPECT_EQ(read_values(*open_raster(alos_, {.polarisation = "HH"})), read_values(*raster));
}

TEST_F(RealHdf5, MatchesItsFlatCopy) {
  EXPECT_EQ(read_values(*open_raster(pair("isce3-resample-envisat/envisat.h5"))),
            read_values(*open_raster(pair("isce3-resample-envisat/repacked/envisat.slc"))));
}

TEST_F(RealHdf5, IsRefusedQuietly) {
  EXPECT_THAT(refusal([&] { (void)open_raster(alos_); }), HasSubstr("`frequency=A` `polarisation=VH`"));
  EXPECT_THAT(refusal([&] { (void)open_raster(part(alos_, "absent")); }),
              HasSubstr("absent: cannot be opened"));

  std::string start(100000, '\0');
  std::ifstream(alos_, std::ios::binary).read(start.data(), std::ssize(start));
  const std::string cut = save_bytes("cut.h5", start);
  for (const std::string& name : {cut, part(cut, "RSLC/swaths/frequencyA/HH")}) {
    EXPECT_THAT(refusal([&] { (void)open_raster(name); }), HasSubstr("damaged"));
  }
}

}  // namespace
}  // namespace subpix::io
