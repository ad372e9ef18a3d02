// Colour, palettes, alpha and masks.
#include <array>
#include <cmath>

#include "io/files.h"

namespace subpix::io {
namespace {

using testing::ElementsAre;

MATCHER(IsMissing, "") {
  return std::isnan(arg.real());
}

MATCHER_P(IsNear, value, "") {
  return std::abs(arg - Value(value)) < 1e-4;
}

class Colour : public Files {
 protected:
  /// One row of pixels, each with a value for every band.
  static Dataset row_of(const std::vector<std::vector<double>>& pixels, GDALDataType type = GDT_Byte) {
    return in_memory({1, std::ssize(pixels)}, type, std::ssize(pixels[0]),
                     [&](int band, Index, Index col) { return pixels[col][band - 1]; });
  }

  std::string palette_png(const std::vector<GDALColorEntry>& entries) {
    const Dataset source = row_of({{0}, {1}, {2}});
    GDALColorTable table;
    for (const GDALColorEntry& entry : entries) table.SetColorEntry(table.GetColorEntryCount(), &entry);
    source->GetRasterBand(1)->SetColorTable(&table);
    return save("palette.png", source, "PNG");
  }
};

TEST_F(Colour, BecomesGreyWithoutRounding) {
  const std::string file = save("a.png", row_of({{77, 77, 77}, {77, 77, 78}, {255, 0, 0}}), "PNG");
  EXPECT_THAT(read_values(*open_raster(file)), ElementsAre(77.0, IsNear(77.114), IsNear(76.245)));
  EXPECT_THAT(read_values(*open_raster(file, with_band(3))), ElementsAre(77.0, 78.0, 0.0));
}

TEST_F(Colour, JpegMatchesItsChannels) {
  const std::string file = save("a.jpg", in_memory({700, 600}, GDT_Byte, 3), "JPEG");
  const Rect area{430, 5, 20, 590};
  const auto channel = [&](int band) { return read_values(*open_raster(file, with_band(band)), area); };
  const std::array rgb = {channel(1), channel(2), channel(3)};
  const Values grey = read_values(*open_raster(file), area);
  for (Index k = 0; k < area.area(); ++k) {
    ASSERT_THAT(grey[k], IsNear(0.299 * rgb[0][k] + 0.587 * rgb[1][k] + 0.114 * rgb[2][k]));
  }
}

TEST_F(Colour, BandsThatAreNotColourGiveTheFirst) {
  EXPECT_THAT(read_values(*open_raster(save("a.tif", row_of({{1, 2, 3}}, GDT_Float32)))), ElementsAre(1.0));
}

TEST_F(Colour, IsMissingOnlyWhereEveryChannelIsNoData) {
  const Dataset source = row_of({{0, 0, 0}, {0, 100, 0}});
  for (GDALRasterBand* band : source->GetBands()) {
    band->SetNoDataValue(0);
    band->SetColorInterpretation(std::array{GCI_RedBand, GCI_GreenBand, GCI_BlueBand}[band->GetBand() - 1]);
  }
  for (const char* driver : {"GTiff", "PNG"}) {
    const auto raster = open_raster(save(driver, source, driver));
    EXPECT_THAT(read_values(*raster), ElementsAre(IsMissing(), IsNear(58.7))) << driver;
    EXPECT_FALSE(raster->info().no_data);
  }
}

TEST_F(Colour, TransparentPixelsAreMissing) {
  const std::string rgba = save("rgba.png", row_of({{9, 9, 9, 0}, {9, 9, 9, 1}}), "PNG");
  EXPECT_THAT(read_values(*open_raster(rgba)), ElementsAre(IsMissing(), 9.0));
  EXPECT_THAT(read_values(*open_raster(rgba, with_band(2))), ElementsAre(IsMissing(), 9.0));
  EXPECT_THAT(read_values(*open_raster(rgba, with_band(4))), ElementsAre(0.0, 1.0));

  const std::string warped =
      save("a.tif", row_of({{2.5, 255}, {3.5, 0}}, GDT_Float32), "GTiff", {"ALPHA=YES"});
  EXPECT_THAT(read_values(*open_raster(warped)), ElementsAre(2.5, IsMissing()));
}

TEST_F(Colour, AMaskHidesComplexSamplesAndKeepsTheRestWhole) {
  const Dataset source = in_memory({1, 2}, GDT_CInt16);
  ASSERT_EQ(source->CreateMaskBand(GMF_PER_DATASET), CE_None);
  std::array<std::uint8_t, 2> mask = {0, 255};
  ASSERT_EQ(source->GetRasterBand(1)->GetMaskBand()->WriteBlock(0, 0, mask.data()), CE_None);
  const CPLConfigOptionSetter internal("GDAL_TIFF_INTERNAL_MASK", "YES", false);
  const auto raster = open_raster(save("a.tif", source));
  EXPECT_EQ(raster->info().type, SampleType::complex64);
  EXPECT_THAT(read_values(*raster), ElementsAre(IsMissing(), texture(1, 0, 1)));
}

TEST_F(Colour, AGreyPaletteStaysEightBit) {
  const std::string file = palette_png({{200, 200, 200, 255}, {3, 3, 3, 255}, {90, 90, 90, 255}});
  const auto raster = open_raster(file);
  EXPECT_EQ(raster->info().type, SampleType::uint8);
  EXPECT_THAT(read_values(*raster), ElementsAre(200.0, 3.0, 90.0));
  EXPECT_THAT(read_values(*open_raster(file, with_band(1))), ElementsAre(0.0, 1.0, 2.0));
}

TEST_F(Colour, APaletteGivesItsGreysAndItsTransparency) {
  const auto raster = open_raster(palette_png({{0, 0, 255, 255}, {5, 5, 5, 0}, {1, 1, 1, 255}}));
  EXPECT_THAT(read_values(*raster), ElementsAre(IsNear(29.07), IsMissing(), 1.0));
  EXPECT_FALSE(raster->info().no_data);
}

}  // namespace
}  // namespace subpix::io
