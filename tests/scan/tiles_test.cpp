// The kinds of file that a tile may be.
#include "scan/scans.h"

namespace subpix::io {
namespace {

constexpr Size kSize{70, 50};
constexpr Rect kWhole{0, 0, 70, 50};
constexpr Rect kPart{13, 17, 40, 20};

class Tiles : public Scans {
 protected:
  ScanFiles one(const std::string& file, const ScanOptions& options = {}) {
    return listed("file,row,col\n" + file + ",0,0", options);
  }
  std::string refused_tile(const std::string& file) {
    return refusal([&] { one(file); });
  }

  static void expect_bands(const ScanFiles& scan, int count) {
    ASSERT_EQ(scan.channels.size(), count);
    for (int k = 0; k < count; ++k) {
      const auto source = scan.reader(k)(0);
      EXPECT_EQ(source->info().type, scan.type);
      EXPECT_EQ(read_values(*source), expected(texture, k + 1, kWhole));
      EXPECT_EQ(read_values(*source, kPart, 3), expected(texture, k + 1, kPart));
    }
  }
};

TEST_F(Tiles, SamplesAreVerbatimInEveryArrangement) {
  const std::pair<GDALDataType, SampleType> types[] = {{GDT_Byte, SampleType::uint8},
                                                       {GDT_UInt16, SampleType::uint16},
                                                       {GDT_Float32, SampleType::float32},
                                                       {GDT_Int32, SampleType::float64}};
  const Words arrangements[] = {{},
                                {"BLOCKYSIZE=3", "ENDIANNESS=BIG"},
                                {"TILED=YES", "BLOCKXSIZE=32", "BLOCKYSIZE=16", "BIGTIFF=YES"},
                                {"INTERLEAVE=BAND"},
                                {"COMPRESS=DEFLATE"}};
  for (const auto& type : types) {
    for (const Words& options : arrangements) {
      for (const int bands : {1, 2}) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(type.first, options, bands)));
        const ScanFiles scan = one(save("a.tif", in_memory(kSize, type.first, bands), "GTiff", options));
        EXPECT_EQ(scan.type, type.second);
        EXPECT_FALSE(scan.rgb);
        expect_bands(scan, bands);
      }
    }
  }
}

TEST_F(Tiles, RgbLosesAlphaAndRegistersInGrey) {
  const Dataset colour = in_memory(kSize, GDT_Byte, 4);
  ASSERT_EQ(colour->GetRasterBand(4)->Fill(255), CE_None);
  for (const std::string& file :
       {save("a.tif", colour, "GTiff", {"PHOTOMETRIC=RGB", "ALPHA=YES"}),
        save("b.tif", colour, "GTiff", {"PHOTOMETRIC=RGB", "ALPHA=YES", "COMPRESS=LZW"}),
        save("c.png", colour, "PNG")}) {
    SCOPED_TRACE(file);
    const ScanFiles scan = one(file);
    EXPECT_TRUE(scan.rgb);
    EXPECT_EQ(scan.type, SampleType::uint8);
    EXPECT_THAT(scan.channels, ElementsAre("Red", "Green", "Blue"));
    expect_bands(scan, 3);
    const Values grey = read_values(*scan.default_reader()(0));
    for (Index k = 0; k < kSize.area(); ++k) {
      const auto band = [k](int number) { return texture(number, k / kSize.cols, k % kSize.cols).real(); };
      ASSERT_NEAR(grey[k].real(), 0.299 * band(1) + 0.587 * band(2) + 0.114 * band(3), 1e-4);
    }
  }
}

TEST_F(Tiles, PaletteGivesColoursUnlessItOnlyTintsIntensities) {
  const Dataset indices = in_memory(kSize, GDT_Byte, 1, [](int, Index, Index) { return 1; });
  GDALColorTable table;
  const GDALColorEntry entry{100, 200, 0, 255};
  table.SetColorEntry(1, &entry);
  indices->GetRasterBand(1)->SetColorTable(&table);
  for (const std::string& file : {save("a.tif", indices), save("a.png", indices, "PNG")}) {
    const ScanFiles scan = one(file);
    EXPECT_TRUE(scan.rgb);
    EXPECT_THAT(marks(scan, 1), ElementsAre(200));
    EXPECT_NEAR(read_values(*scan.default_reader()(0))[0].real(), 147.3, 1e-4);
  }
  indices->SetMetadataItem("TIFFTAG_IMAGEDESCRIPTION", "ImageJ=1.54f\n");
  EXPECT_THAT(marks(one(save("b.tif", indices))), ElementsAre(1));
}

TEST_F(Tiles, PagesAreChannelsAndThumbnailsAreNot) {
  for (const bool compressed : {false, true}) {
    const ScanFiles scan = one(tiff("a.tif", {5, 6, 7}, {.compressed = compressed, .thumbnail = true}));
    EXPECT_THAT(scan.channels, ElementsAre("Channel 1", "Channel 2", "Channel 3"));
    EXPECT_THAT(marks(scan, 2), ElementsAre(7));
    EXPECT_EQ(read_values(*scan.default_reader()(0))[0], Value(5));
    EXPECT_THAT(refusal([&] { (void)scan.reader(3); }), HasSubstr("no channel 4"));
  }
}

TEST_F(Tiles, HyperstacksHaveChannelsDepthsAndTimes) {
  const TiffStyle style{.description = "ImageJ=1.54f\nchannels=2\nslices=3\nframes=2\nunit=micron\n",
                        .resolution = 4};
  const std::string file = tiff("a.tif", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, style);
  const ScanFiles scan = one(file);
  EXPECT_EQ(scan.channels.size(), 2);
  EXPECT_EQ(scan.pixel_size, (PixelSize{0.25, 0.25}));
  EXPECT_THAT(scan.warnings, ElementsAre(HasSubstr("3 focal planes")));
  EXPECT_THAT(time_slices(path("layout.txt")), ElementsAre(1, 2));
  EXPECT_THAT(marks(one(file, {.time = 2, .z = 2}), 1), ElementsAre(9));
  EXPECT_THAT(refusal([&] { one(file, {.z = 4}); }), HasSubstr("has no plane 4"));
  EXPECT_THAT(refusal([&] { one(file, {.time = 3}); }), HasSubstr("has no time point 3"));
  EXPECT_THAT(refused_tile(tiff("b.tif", {0, 1}, style)), HasSubstr("b.tif: has 2 pages, too few"));
}

TEST_F(Tiles, MayDifferInSizeButNotInSamples) {
  tiff("a.tif", {1});
  const char* layout = "file,row,col\na.tif,0,0\nb.tif,0,1";
  save("b.tif", in_memory(kSize, GDT_UInt16));
  EXPECT_EQ(listed(layout).tiles[1].size, kSize);
  save("b.tif", in_memory(kSize, GDT_Byte));
  EXPECT_EQ(refused(layout),
            path("b.tif") + ": has 1 channel of Byte, but " + path("a.tif") + " has 1 channel of UInt16");
  tiff("b.tif", {1, 2});
  EXPECT_THAT(refused(layout), HasSubstr("b.tif: has 2 channels"));
  save("b.tif", in_memory(kSize, GDT_CFloat32));
  EXPECT_THAT(refused(layout), HasSubstr("b.tif: its samples are complex"));
}

TEST_F(Tiles, TruncatedTiffIsRefusedOnOpening) {
  for (const std::string& file : {save("a.tif", in_memory(kSize, GDT_UInt16)), tiff("b.tif", {1, 2}),
                                  save("c.tif", in_memory(kSize, GDT_UInt16), "GTiff", {"COMPRESS=LZW"})}) {
    const std::string bytes = contents(file);
    for (const std::size_t kept : {std::size_t{6}, bytes.size() / 2, bytes.size() - 30}) {
      EXPECT_THAT(refused_tile(save_bytes("cut.tif", bytes.substr(0, kept))), HasSubstr("cut.tif: truncated"))
          << file << kept;
    }
  }
  EXPECT_THAT(refused_tile(save_bytes("empty.tif", "")), HasSubstr("empty.tif: cannot be opened"));
}

TEST_F(Tiles, TruncatedPngIsRefusedOnReading) {
  const std::string bytes = contents(save("a.png", in_memory({400, 400}, GDT_Byte), "PNG"));
  const ScanFiles scan = one(save_bytes("cut.png", bytes.substr(0, bytes.size() / 2)));
  EXPECT_THAT(refusal([&] { marks(scan); }), HasSubstr("cut.png: truncated"));
}

TEST_F(Tiles, NoFileStaysOpen) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  tiff("0.tif", {1});
  tiff("1.tif", {2}, {.compressed = true});
  const auto before = open_files();
  const ScanFiles scan = open_scan(path("{c}.tif"));
  EXPECT_THAT(marks(scan), ElementsAre(1, 2));
  EXPECT_EQ(open_files(), before);
}

}  // namespace
}  // namespace subpix::io
