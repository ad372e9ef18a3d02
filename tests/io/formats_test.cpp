// Every format and sample type gives back exactly what was stored, by the path meant for it.
#include <array>
#include <fstream>
#include <thread>

#include "io/files.h"
#include "io/raster/file_layout.h"

namespace subpix::io {
namespace {

using testing::ElementsAre;

struct Format {
  std::string name;
  std::string driver;
  GDALDataType type;
  int bands;
  Words options;
  bool direct;
};

void PrintTo(const Format& format, std::ostream* out) {
  *out << format.name;
}

class Formats : public Files, public testing::WithParamInterface<Format> {};

TEST_P(Formats, GiveAnyAreaToAnyThread) {
  const Format& format = GetParam();
  constexpr Size kSize{2050, 301};  // GDAL splits a single strip of over 2000 rows.
  const std::string file =
      save("image.dat", in_memory(kSize, format.type, format.bands), format.driver, format.options);
  const Words before = listing();
  EXPECT_EQ(find_layout(*open_dataset(file), format.bands).has_value(), format.direct);
  {
    const auto raster = open_raster(file, with_band(format.bands));
    ASSERT_EQ(raster->info().size, kSize);
    const bool complex = GDALDataTypeIsComplex(format.type) != 0;
    std::vector<std::jthread> threads;
    for (const Rect area : {Rect{2049, 300, 1, 1}, Rect{0, 0, 2050, 301}, Rect{850, 31, 300, 250},
                            Rect{1700, 0, 350, 301}, Rect{3, 255, 900, 2}}) {
      threads.emplace_back([&, area] {
        const Values truth = expected(texture, format.bands, area, complex);
        EXPECT_EQ(read_values(*raster, area), truth);
        EXPECT_EQ(read_values(*raster, area, 3), truth);
      });
    }
  }
  EXPECT_EQ(listing(), before);
}

INSTANTIATE_TEST_SUITE_P(
    All, Formats,
    testing::ValuesIn(std::vector<Format>{
        {"Tiff", "GTiff", GDT_UInt16, 1, {}, true},
        {"TiffComplexInt", "GTiff", GDT_CInt16, 1, {"BLOCKYSIZE=1"}, true},
        {"TiffBigEndian", "GTiff", GDT_CFloat32, 1, {"ENDIANNESS=BIG"}, true},
        {"TiffBigEndianWidened", "GTiff", GDT_CInt32, 2, {"ENDIANNESS=BIG"}, true},
        {"TiffTiled", "GTiff", GDT_Float32, 1, {"TILED=YES", "BIGTIFF=YES"}, true},
        {"TiffTiledByPixel", "GTiff", GDT_Int16, 3, {"TILED=YES", "INTERLEAVE=PIXEL"}, true},
        {"TiffByBand", "GTiff", GDT_Float64, 2, {"INTERLEAVE=BAND"}, true},
        {"TiffOneStrip", "GTiff", GDT_Byte, 1, {"BLOCKYSIZE=2050"}, true},
        {"TiffPackedBits", "GTiff", GDT_UInt16, 1, {"NBITS=12"}, false},
        {"TiffDeflate", "GTiff", GDT_CFloat32, 2, {"COMPRESS=DEFLATE", "ZLEVEL=1"}, false},
        {"TiffOneLzwStrip", "GTiff", GDT_Byte, 1, {"COMPRESS=LZW", "BLOCKYSIZE=2050"}, false},
        {"Cog", "COG", GDT_Int32, 1, {"BLOCKSIZE=128", "OVERVIEWS=NONE"}, false},
        {"Envi", "ENVI", GDT_CFloat32, 2, {"INTERLEAVE=BSQ"}, true},
        {"EnviByLine", "ENVI", GDT_UInt32, 3, {"INTERLEAVE=BIL"}, true},
        {"EnviByPixel", "ENVI", GDT_CFloat64, 2, {"INTERLEAVE=BIP"}, true},
        {"Isce", "ISCE", GDT_CFloat32, 1, {}, true},
        {"IsceByLine", "ISCE", GDT_Float32, 2, {"SCHEME=BIL"}, true},
        {"Png", "PNG", GDT_UInt16, 3, {"ZLEVEL=1"}, false},
    }),
    [](const auto& test) { return test.param.name; });

using Reading = Files;

TEST_F(Reading, WidensWithoutLoss) {
  struct Case {
    GDALDataType stored;
    Words options;
    SampleType type;
    Value value;
  };
  for (const Case& c : std::vector<Case>{
           {GDT_Int32, {}, SampleType::float64, -2147483647},
           {GDT_UInt32, {}, SampleType::float64, 4294967295.0},
           {GDT_Int64, {}, SampleType::float64, -0x1p51 - 1},
           {GDT_UInt64, {"COMPRESS=LZW"}, SampleType::float64, 0x1p51 + 1},
           {GDT_CInt32, {}, SampleType::complex128, {16777217, -16777219}},
           {GDT_Float32, {"NBITS=16"}, SampleType::float32, 65504},
           {GDT_Float32, {"NBITS=16"}, SampleType::float32, 0x1p-24},
           {GDT_Float32, {"NBITS=16"}, SampleType::float32, -132.125},
       }) {
    const auto constant = [&c](int, Index, Index) { return c.value; };
    const auto raster =
        open_raster(save("a.tif", in_memory({4, 4}, c.stored, 1, constant), "GTiff", c.options));
    EXPECT_EQ(raster->info().type, c.type);
    EXPECT_EQ(read_values(*raster), Values(16, c.value));
  }
}

TEST_F(Reading, KeepsTheSignOfBytes) {
  const GdalErrors deprecation;
  const auto ramp = [](int, Index, Index col) { return Value(127 + 64 * col); };
  const auto raster =
      open_raster(save("a.tif", in_memory({1, 3}, GDT_Byte, 1, ramp), "GTiff", {"PIXELTYPE=SIGNEDBYTE"}));
  EXPECT_EQ(raster->info().type, SampleType::int16);
  EXPECT_THAT(read_values(*raster), ElementsAre(127.0, -65.0, -1.0));
}

TEST_F(Reading, FollowsAnEnviHeadersOffsetAndByteOrder) {
  save_bytes("a.hdr",
             "ENVI\nsamples = 2\nlines = 1\nbands = 1\nheader offset = 3\ndata type = 12\n"
             "interleave = bsq\nbyte order = 1\ndata ignore value = 772\n");
  const auto raster = open_raster(save_bytes("a.dat", "...\x01\x02\x03\x04"));
  EXPECT_THAT(read_values(*raster), ElementsAre(258.0, 772.0));
  EXPECT_EQ(raster->info().no_data, 772);
}

TEST_F(Reading, DoesNotTakeEnviSamplesForAJpegSignature) {
  const auto start = [](int, Index, Index col) { return Value(std::array{0xff, 0xd8, 0xff, 0xe0}[col % 4]); };
  const auto raster = open_raster(save("a.dat", in_memory({64, 64}, GDT_Byte, 1, start), "ENVI"));
  EXPECT_EQ(read_values(*raster), expected(start, 1, {0, 0, 64, 64}));
}

TEST_F(Reading, IgnoresAnotherFilesHeader) {
  save("a.dat", in_memory({5, 5}, GDT_Byte), "ENVI");
  EXPECT_EQ(read_values(*open_raster(save("a.tif", in_memory({9, 7}, GDT_Byte)))),
            expected(texture, 1, {0, 0, 9, 7}));
}

TEST_F(Reading, FollowsARawVrtStoredBottomUp) {
  save_bytes("a.bin", "..\x01\x02\xff\xfe\x03\x04\x05\x06");
  const std::string vrt = save_bytes("a.vrt", R"(<VRTDataset rasterXSize="1" rasterYSize="2">
    <VRTRasterBand dataType="CInt16" band="1" subClass="VRTRawRasterBand">
      <SourceFilename relativeToVRT="1">a.bin</SourceFilename><ByteOrder>MSB</ByteOrder>
      <ImageOffset>6</ImageOffset><LineOffset>-4</LineOffset>
    </VRTRasterBand></VRTDataset>)");
  std::filesystem::create_directory(path("elsewhere"));
  std::filesystem::create_symlink(vrt, path("elsewhere/link.vrt"));
  for (const std::string& name : {vrt, path("elsewhere/link.vrt")}) {
    EXPECT_TRUE(find_layout(*open_dataset(name), 1));
    EXPECT_THAT(read_values(*open_raster(name)), ElementsAre(Value(772, 1286), Value(258, -2)));
  }
}

TEST_F(Reading, SharesAVrtOverAFlatFileAmongThreads) {
  const Dataset source = open_dataset(save("a.dat", in_memory({2048, 300}, GDT_CFloat32), "ENVI"));
  const auto raster = open_raster(save("a.vrt", source, "VRT"));
  std::vector<std::jthread> threads;
  for (Index row = 0; row < 2048; row += 512) {
    threads.emplace_back([&raster, area = Rect{row, 10, 512, 280}] {
      EXPECT_EQ(read_values(*raster, area), expected(texture, 1, area, true));
    });
  }
}

TEST_F(Reading, GivesNoDataForStripsNeverWritten) {
  const auto half = [](int, Index row, Index) { return Value(row < 8 ? -9 : 5); };
  const Dataset source = in_memory({16, 4}, GDT_Int16, 1, half);
  source->GetRasterBand(1)->SetNoDataValue(-9);
  const auto raster = open_raster(save("a.tif", source, "GTiff", {"SPARSE_OK=YES", "BLOCKYSIZE=4"}));
  EXPECT_EQ(read_values(*raster), expected(half, 1, {0, 0, 16, 4}));
}

TEST_F(Reading, ReachesBeyondFourGibibytes) {
  constexpr Size kSize{34416, 34992};
  std::filesystem::resize_file(save_bytes("a.bin", ""), kSize.area() * 4 - 4);
  const float marker = 1.5F;
  std::ofstream(path("a.bin"), std::ios::app).write(reinterpret_cast<const char*>(&marker), sizeof marker);
  OpenOptions options;
  options.raw = {kSize, "float32", ByteOrder::little};
  EXPECT_THAT(read_values(*open_raster(path("a.bin"), options), {kSize.rows - 1, kSize.cols - 2, 1, 2}),
              ElementsAre(0.0, 1.5));
}

TEST_F(Reading, TakesEnviBandsOfOverTwoGibibytes) {
  constexpr Size kSize{34416, 34992};
  save_bytes(
      "a.hdr",
      "ENVI\nsamples = 34992\nlines = 34416\nbands = 2\ndata type = 4\ninterleave = bsq\nbyte order = 0\n");
  std::filesystem::resize_file(save_bytes("a.bin", ""), kSize.area() * 8 - 4);
  const float marker = 1.5F;
  std::ofstream(path("a.bin"), std::ios::app).write(reinterpret_cast<const char*>(&marker), sizeof marker);
  EXPECT_THAT(read_values(*open_raster(path("a.bin"), with_band(2)), {kSize.rows - 1, kSize.cols - 2, 1, 2}),
              ElementsAre(0.0, 1.5));
}

TEST_F(Reading, TakesHalfFloatsInATiffExactly) {
  const auto extremes = [](int, Index row, Index) {
    return std::array<Value, 4>{65504, 0x1p-24, -132.125, 0}[row];
  };
  const auto raster =
      open_raster(save("a.tif", in_memory({4, 4}, GDT_Float32, 1, extremes), "GTiff", {"NBITS=16"}));
  EXPECT_EQ(read_values(*raster), expected(extremes, 1, {0, 0, 4, 4}));
}

TEST_F(Reading, TakesHeaderlessFilesInEitherByteOrder) {
  const std::string file = save_bytes("a.bin", "\x01\x02\xff\xfe");
  const auto read_as = [&](Size shape, const char* dtype, ByteOrder order) {
    OpenOptions options;
    options.raw = {shape, dtype, order};
    return read_values(*open_raster(file, options));
  };
  EXPECT_THAT(read_as({2, 2}, "uint8", ByteOrder::big), ElementsAre(1.0, 2.0, 255.0, 254.0));
  EXPECT_THAT(read_as({2, 1}, "int16", ByteOrder::little), ElementsAre(513.0, -257.0));
  EXPECT_THAT(read_as({1, 1}, "complex_int16", ByteOrder::big), ElementsAre(Value(258, -2)));
  EXPECT_THAT(read_as({1, 1}, "int32", ByteOrder::big), ElementsAre(16973822.0));
}

TEST_F(Reading, TakesGdalsVirtualPaths) {
  const Dataset source = in_memory({20, 30}, GDT_UInt16);
  Dataset(GetGDALDriverManager()->GetDriverByName("GTiff")->CreateCopy("/vsimem/a.tif", source.get(), FALSE,
                                                                       nullptr, nullptr, nullptr))
      .reset();
  EXPECT_EQ(read_values(*open_raster("/vsimem/a.tif")), expected(texture, 1, {0, 0, 20, 30}));
  VSIUnlink("/vsimem/a.tif");
}

TEST_F(Reading, GivesNoDataAsTheSamplesHoldIt) {
  const Dataset source = in_memory({2, 2}, GDT_Float32);
  EXPECT_FALSE(open_raster(save("none.tif", source))->info().no_data);
  source->GetRasterBand(1)->SetNoDataValue(-9999.9);
  const std::string file = save("a.dat", source, "ENVI");
  EXPECT_EQ(open_raster(file)->info().no_data, -9999.9F);
  OpenOptions options;
  options.no_data = 7;
  EXPECT_EQ(open_raster(file, options)->info().no_data, 7);
}

}  // namespace
}  // namespace subpix::io
