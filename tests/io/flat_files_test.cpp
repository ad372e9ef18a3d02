// Flat files, found through whatever describes them, and never read past their end.
#include <fmt/format.h>

#include "io/files.h"
#include "subpix/io/scan_files.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

constexpr Size kFlatSize{64, 48};
constexpr Rect kWholeFlat{0, 0, kFlatSize.rows, kFlatSize.cols};

class FlatFiles : public Files {
 protected:
  std::string save_raw_vrt(const std::string& name, const std::string& data, const char* type) {
    return save_bytes(name, fmt::format(R"(<VRTDataset rasterXSize="48" rasterYSize="64">
      <VRTRasterBand dataType="{}" band="1" subClass="VRTRawRasterBand">
        <SourceFilename relativeToVRT="1">{}</SourceFilename></VRTRasterBand></VRTDataset>)",
                                        type, data));
  }
  std::string save_vrt_over(const std::string& name, const std::string& source) {
    return save_bytes(name, fmt::format(R"(<VRTDataset rasterXSize="48" rasterYSize="64">
      <VRTRasterBand dataType="CFloat32" band="1"><SimpleSource>
        <SourceFilename relativeToVRT="1">{}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>)",
                                        source));
  }
  static std::string refusal_to_open(const std::string& name) {
    return refusal([&] { (void)open_raster(name); });
  }
};

TEST_F(FlatFiles, AnIsceXmlOpensItsData) {
  const std::string data = save("a.slc", in_memory(kFlatSize, GDT_CFloat32), "ISCE");
  const std::string xml = data + ".xml";
  const auto raster = open_raster(xml);
  EXPECT_EQ(read_values(*raster), expected(texture, 1, kWholeFlat, true));
  EXPECT_THAT(raster->frame().files, UnorderedElementsAre(data, xml));
  fs::resize_file(data, fs::file_size(data) - 1);
  EXPECT_THAT(refusal_to_open(xml), HasSubstr("truncated"));
  fs::remove(data);
  EXPECT_EQ(refusal_to_open(xml), xml + ": its data file " + data + " is missing");

  // ISCE's topsApp leaves a burst in this form.
  save("burst.tiff", in_memory(kFlatSize, GDT_CInt16));
  save_vrt_over("a.slc.vrt", "burst.tiff");
  for (const std::string& name : {xml, data})
    EXPECT_EQ(read_values(*open_raster(name)), expected(texture, 1, kWholeFlat, true));
  EXPECT_THAT(open_raster(xml)->frame().files, UnorderedElementsAre(xml, data + ".vrt", path("burst.tiff")));
}

TEST_F(FlatFiles, DataWithOnlyAVrtOpensByItsOwnName) {
  for (const char* vrt : {"a.slc.vrt", "a.vrt"}) {
    const std::string data = save("a.slc", in_memory(kFlatSize, GDT_CFloat32), "ENVI");
    fs::remove(path("a.hdr"));
    save_raw_vrt(vrt, "a.slc", "CFloat32");
    const auto raster = open_raster(data);
    EXPECT_EQ(read_values(*raster), expected(texture, 1, kWholeFlat, true));
    EXPECT_THAT(raster->frame().files, UnorderedElementsAre(data, path(vrt)));
    fs::resize_file(data, fs::file_size(data) - 1);
    EXPECT_THAT(refusal_to_open(data), HasSubstr("truncated"));
    fs::remove(path(vrt));
  }
}

TEST_F(FlatFiles, AVrtOfOtherDataIsIgnored) {
  save_bytes("other", std::string(kFlatSize.area(), 'x'));
  save_raw_vrt("a.vrt", "other", "Byte");
  EXPECT_EQ(read_values(*open_raster(save("a.tif", in_memory(kFlatSize, GDT_Byte)))),
            expected(texture, 1, kWholeFlat));
}

TEST_F(FlatFiles, SamplesMayLookLikeAnySignature) {
  using namespace std::string_view_literals;
  for (const std::string_view signature : {"\xff\xd8\xff\xe0"sv, "II*\0\x08\0\0\0"sv, "\x89PNG\r\n\x1a\n"sv,
                                           "\x89HDF\r\n\x1a\n"sv, "GIF89a"sv, "CDF\x01"sv}) {
    const auto pattern = [&](int band, Index row, Index col) {
      return row == 0 && col < std::ssize(signature) ? Value(static_cast<std::uint8_t>(signature[col]))
                                                     : texture(band, row, col);
    };
    const Values truth = expected(pattern, 1, kWholeFlat);
    for (const auto& [name, driver] : {std::pair{"a.dat", "ENVI"}, std::pair{"b.slc", "ISCE"},
                                       std::pair{"c.bil", "EHdr"}, std::pair{"d.flg", "ROI_PAC"}}) {
      const std::string file = save(name, in_memory(kFlatSize, GDT_Byte, 1, pattern), driver);
      EXPECT_EQ(read_values(*open_raster(file)), truth) << driver << signature;
      fs::rename(file, path("e.raw"));
    }
    const std::string vrt = save_raw_vrt("e.raw.vrt", "e.raw", "Byte");
    EXPECT_EQ(read_values(*open_raster(vrt)), truth) << signature;
    EXPECT_EQ(read_values(*open_raster(path("e.raw"))), truth) << signature;
    EXPECT_EQ(read_values(*open_raster(path("e.raw"), {.raw = RawLayout{kFlatSize, "uint8"}})), truth);
  }
}

Value like_a_jpeg(int band, Index row, Index col) {
  return row == 0 && col < 4 ? Value(std::array{0xff, 0xd8, 0xff, 0xe0}[col]) : texture(band, row, col);
}

TEST_F(FlatFiles, ASignatureHidesNeitherPaddingNorTruncation) {
  const std::string file = save("a.dat", in_memory(kFlatSize, GDT_Byte, 1, like_a_jpeg), "ENVI");
  fs::resize_file(file, kFlatSize.area() + 100);
  EXPECT_THAT(refusal_to_open(file), HasSubstr("too long: the file has 3172 bytes"));
  // A damaged JPEG, which only shares the header's name.
  fs::copy_file(file, path("a.jpg"));
  EXPECT_THAT(refusal_to_open(path("a.jpg")), HasSubstr("cannot be opened"));
  fs::resize_file(file, kFlatSize.area() - 1);
  EXPECT_THAT(refusal_to_open(file), HasSubstr("truncated: the file has 3071 bytes"));
}

TEST_F(FlatFiles, TilesAreGuardedAsImagesAre) {
  const std::string file = save("a.dat", in_memory(kFlatSize, GDT_Byte, 1, like_a_jpeg), "ENVI");
  save("b.dat", in_memory(kFlatSize, GDT_Byte), "ENVI");
  const ScanFiles scan = open_scan(save_bytes("tiles.csv", "file,row,col\na.dat,0,0\nb.dat,0,1\n"));
  const auto reader = scan.default_reader();
  EXPECT_EQ(read_values(*reader(0)), expected(like_a_jpeg, 1, kWholeFlat));
  const auto open_already = reader(0);
  fs::resize_file(file, kFlatSize.area() - 1);
  EXPECT_THAT(refusal([&] { read_values(*open_already); }), HasSubstr("truncated"));
  EXPECT_THAT(refusal([&] { read_values(*reader(0)); }), HasSubstr("truncated"));
}

TEST_F(FlatFiles, EveryHeaderShowsAMissingByte) {
  for (const auto& [name, driver] : {std::pair{"a.bil", "EHdr"}, std::pair{"b.dem", "ROI_PAC"}}) {
    const std::string file = save(name, in_memory(kFlatSize, GDT_Int16), driver);
    EXPECT_EQ(read_values(*open_raster(file)), expected(texture, 1, kWholeFlat));
    fs::resize_file(file, fs::file_size(file) - 1);
    EXPECT_THAT(refusal_to_open(file), HasSubstr("truncated"));
  }
}

TEST_F(FlatFiles, DataThatShrinksBehindAVrtIsNotReadAsZeros) {
  const std::string data = save("a.dat", in_memory(kFlatSize, GDT_CFloat32), "ENVI");
  save_raw_vrt("raw.vrt", "a.dat", "CFloat32");
  const auto over_envi = open_raster(save_vrt_over("envi.vrt", "a.dat"));
  const auto over_raw = open_raster(save_vrt_over("nested.vrt", "raw.vrt"));
  EXPECT_THAT(over_envi->frame().files, IsSupersetOf({data, path("a.hdr")}));
  EXPECT_THAT(over_raw->frame().files, UnorderedElementsAre(path("nested.vrt"), path("raw.vrt"), data));
  fs::resize_file(data, fs::file_size(data) - 8);
  for (const Raster* raster : {over_envi.get(), over_raw.get()}) {
    for (int attempt = 0; attempt < 2; ++attempt)
      EXPECT_THAT(refusal([&] { read_values(*raster); }), AllOf(HasSubstr("truncated"), HasSubstr("a.dat")));
  }
}

TEST_F(FlatFiles, AFileThatShrinksIsNoticedByEveryDecoder) {
  const std::vector<std::pair<std::string, Words>> formats = {
      {"ENVI", {}}, {"GTiff", {}}, {"GTiff", {"COMPRESS=DEFLATE"}}, {"PNG", {}}};
  int count = 0;
  for (const auto& [driver, options] : formats) {
    const Dataset colour = in_memory({300, 300}, GDT_Byte, 3);
    for (int k = 0; k < 3; ++k)
      colour->GetRasterBand(k + 1)->SetColorInterpretation(static_cast<GDALColorInterp>(GCI_RedBand + k));
    const std::string file = save(fmt::format("{}.dat", ++count), colour, driver, options);
    const auto grey = open_raster(file);
    const auto bands = open_bands(file);
    ASSERT_EQ(grey->info().type, SampleType::float32) << driver;
    fs::resize_file(file, fs::file_size(file) - 1000);
    for (const Raster* raster : {grey.get(), bands.at(2).get()})
      EXPECT_THAT(refusal([&] { read_values(*raster); }), HasSubstr("truncated")) << driver;
  }
}

}  // namespace
}  // namespace subpix::io
