// SNAP's products, whose complex images lie in two files.
#include <fmt/format.h>

#include "io/files.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Each part takes more than one of the reader's buffers.
constexpr Size kSceneSize{400, 350};
constexpr Rect kWholeScene{0, 0, kSceneSize.rows, kSceneSize.cols};

/// The first samples of I, as 16-bit integers, are a JPEG's signature.
Value scene(int band, Index row, Index col) {
  return row == 0 && col < 2 ? Value(col == 0 ? -40 : -32, 1) : texture(band, row, col) - Value(100, 100);
}

Value imaginary(int band, Index row, Index col) {
  return scene(band, row, col).imag();
}

class Snap : public Files {
 protected:
  Snap() {
    fs::create_directory(path("p.data"));
    save_bytes("p.dim", R"(<?xml version="1.0" encoding="ISO-8859-1"?>
      <Dimap_Document><Image_Interpretation>
        <Spectral_Band_Info><BAND_NAME>i_IW1_VH</BAND_NAME>
          <NO_DATA_VALUE_USED>false</NO_DATA_VALUE_USED><NO_DATA_VALUE>0.0</NO_DATA_VALUE></Spectral_Band_Info>
        <Spectral_Band_Info><BAND_NAME>i_IW1_VV</BAND_NAME>
          <NO_DATA_VALUE_USED>true</NO_DATA_VALUE_USED><NO_DATA_VALUE>0.0</NO_DATA_VALUE></Spectral_Band_Info>
      </Image_Interpretation></Dimap_Document>)");
  }

  void save_band(const std::string& stem, const Values& values, GDALDataType type = GDT_Int16) {
    const int word = GDALGetDataTypeSizeBytes(type);
    std::string bytes(values.size() * word, '\0');
    GDALCopyWords64(values.data(), GDT_CFloat64, sizeof(Value), bytes.data(), type, word, values.size());
    GDALSwapWords(bytes.data(), word, std::ssize(values), word);
    save_bytes(stem + ".img", bytes);
    save_bytes(stem + ".hdr",
               fmt::format(
                   "ENVI\nsamples = {}\nlines = {}\nbands = 1\nheader offset = 0\nfile type = ENVI Standard\n"
                   "data type = {}\ninterleave = bsq\nbyte order = 1\n",
                   kSceneSize.cols, std::ssize(values) / kSceneSize.cols, type == GDT_Int16 ? 2 : 4));
  }
  void save_pair(const std::string& suffix, int seed = 1, GDALDataType type = GDT_Int16) {
    save_band("p.data/i" + suffix, expected(scene, seed, kWholeScene), type);
    save_band("p.data/q" + suffix, expected(imaginary, seed, kWholeScene), type);
  }
  [[nodiscard]] std::string refusal_to_open(const std::string& name, const OpenOptions& options = {}) const {
    return refusal([&] { (void)open_raster(path(name), options); });
  }
};

TEST_F(Snap, EveryNameGivesTheComplexImage) {
  for (const GDALDataType type : {GDT_Int16, GDT_Float32}) {
    save_pair("_IW1_VV", 1, type);
    for (const char* name : {"p.dim", "p.data", "p.data/", "p.data/i_IW1_VV.img", "p.data/q_IW1_VV.img",
                             "p.data/i_IW1_VV.hdr", "p.data/q_IW1_VV.hdr"}) {
      const auto raster = open_raster(path(name));
      EXPECT_EQ(raster->info().type, type == GDT_Int16 ? SampleType::complex_int16 : SampleType::complex64);
      EXPECT_EQ(raster->info().no_data, type == GDT_Int16 ? std::nullopt : std::optional(0.0));
      EXPECT_EQ(read_values(*raster, {7, 3, 20, 30}, 2), expected(scene, 1, {7, 3, 20, 30}, true)) << name;
      EXPECT_THAT(raster->frame().files,
                  testing::UnorderedElementsAre(path("p.dim"), path("p.data/i_IW1_VV.img"),
                                                path("p.data/i_IW1_VV.hdr"), path("p.data/q_IW1_VV.img"),
                                                path("p.data/q_IW1_VV.hdr")));
    }
    const auto bands = open_bands(path("p.data/i_IW1_VV.img"), with_band(1));
    ASSERT_EQ(bands.size(), 1);
    EXPECT_EQ(read_values(*bands[0]), expected(scene, 1, kWholeScene, true));
  }
}

TEST_F(Snap, PartsWithNoSuffixAndNoDimArePaired) {
  save_pair("");
  fs::rename(path("p.data"), path("copied"));
  EXPECT_EQ(read_values(*open_raster(path("copied/q.img"))), expected(scene, 1, kWholeScene, true));
}

TEST_F(Snap, ABandGivesOnePart) {
  save_pair("_IW1_VV");
  EXPECT_EQ(read_values(*open_raster(path("p.dim"), with_band(1))), expected(scene, 1, kWholeScene));
  EXPECT_EQ(read_values(*open_raster(path("p.dim"), with_band(2))), expected(imaginary, 1, kWholeScene));
  EXPECT_EQ(read_values(*open_raster(path("p.data/q_IW1_VV.img"), with_band(1))),
            expected(imaginary, 1, kWholeScene));
  EXPECT_THAT(refusal_to_open("p.dim", with_band(3)), HasSubstr("no band 3; its last is 2"));
}

TEST_F(Snap, SeveralImagesAreListedUntilOneIsChosen) {
  EXPECT_THAT(refusal_to_open("p.dim"), HasSubstr("holds no image"));
  save_band("p.data/elevation", expected(scene, 3, kWholeScene));
  EXPECT_EQ(read_values(*open_raster(path("p.dim"))), expected(scene, 3, kWholeScene));
  save_pair("_IW1_VV", 1);
  save_pair("_IW1_VH", 2);
  EXPECT_THAT(refusal_to_open("p.dim"),
              AllOf(HasSubstr("elevation.img, i_IW1_VH.img, i_IW1_VV.img"), Not(HasSubstr("q_IW1"))));
  const auto chosen = open_raster(path("p.dim"), {.polarisation = "vh"});
  EXPECT_EQ(read_values(*chosen), expected(scene, 2, kWholeScene, true));
  EXPECT_EQ(chosen->info().no_data, std::nullopt);
  EXPECT_THAT(refusal_to_open("p.dim", {.polarisation = "HH"}), HasSubstr("no image of polarisation HH"));
  EXPECT_THAT(refusal_to_open("p.data/i_IW1_VV.img", {.polarisation = "VH"}),
              HasSubstr("not of polarisation VH"));
}

TEST_F(Snap, ABrokenPartIsNeverPassedOver) {
  save_pair("_IW1_VV");
  const auto raster = open_raster(path("p.dim"));
  fs::resize_file(path("p.data/q_IW1_VV.img"), kSceneSize.area() * 2 - 1);
  EXPECT_THAT(refusal([&] { read_values(*raster); }), HasSubstr("q_IW1_VV.img: truncated"));
  EXPECT_THAT(refusal_to_open("p.dim"), HasSubstr("q_IW1_VV.img: truncated"));

  save_band("p.data/q_IW1_VV", Values(kSceneSize.cols * 2));
  EXPECT_THAT(refusal_to_open("p.dim"), HasSubstr("of one size and type"));
  fs::remove(path("p.data/q_IW1_VV.img"));
  EXPECT_THAT(refusal_to_open("p.dim"), HasSubstr("q_IW1_VV.img: cannot be opened"));
  fs::remove(path("p.data/q_IW1_VV.hdr"));
  for (const char* name : {"p.dim", "p.data/i_IW1_VV.img"}) {
    EXPECT_THAT(refusal_to_open(name), HasSubstr("q_IW1_VV.img is missing"));
    EXPECT_EQ(read_values(*open_raster(path(name), with_band(1))), expected(scene, 1, kWholeScene));
  }
  fs::resize_file(path("p.dim"), 200);
  EXPECT_THAT(refusal_to_open("p.dim", with_band(1)), HasSubstr("p.dim: truncated"));
}

TEST_F(Snap, AnOrdinaryImageMayHaveAPartsName) {
  const std::string file = save("i_am.img", in_memory({4, 5}, GDT_Float32), "ENVI");
  EXPECT_EQ(read_values(*open_raster(file)), expected(texture, 1, {0, 0, 4, 5}));
}

}  // namespace
}  // namespace subpix::io
