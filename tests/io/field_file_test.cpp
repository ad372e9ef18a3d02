// The field file as GDAL shows it, and what a failed write leaves behind.
#include <ogr_spatialref.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "io/files.h"

namespace subpix::io {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class FieldFiles : public Files {
 protected:
  FieldFiles() {
    header_.grid = {.count = {3, 4}, .start = {20, 8}, .step = {32, 10}, .window = {64, 33}};
    header_.reference_size = {200, 100};
  }

  void write(bool overwrite = false) { write_field(file_, header_, numbered_field(header_.grid), overwrite); }

  void set_item(const char* key, const char* value) {
    Dataset(GDALDataset::Open(file_.c_str(), GDAL_OF_UPDATE))->SetMetadataItem(key, value);
  }

  /// The map position of the centre of cell (i, j).
  std::pair<double, double> cell_centre(Index i, Index j) {
    const auto t = open_raster(file_)->georeference().transform.value();
    return {t[0] + (j + 0.5) * t[1] + (i + 0.5) * t[2], t[3] + (j + 0.5) * t[4] + (i + 0.5) * t[5]};
  }

  static std::string wkt(int epsg) {
    OGRSpatialReference system;
    system.importFromEPSG(epsg);
    char* text = nullptr;
    system.exportToWkt(&text);
    return GdalText(text).get();
  }

  FieldHeader header_;
  std::string file_ = path("field.tif");
};

TEST_F(FieldFiles, DescribeThemselves) {
  write();
  EXPECT_THAT(listing(), ElementsAre("field.tif"));
  const Dataset dataset = open_dataset(file_);
  Words names;
  for (GDALRasterBand* band : dataset->GetBands()) {
    names.emplace_back(band->GetDescription());
    EXPECT_EQ(band->GetRasterDataType(), GDT_Float32);
    EXPECT_TRUE(std::isnan(band->GetNoDataValue()));
  }
  EXPECT_THAT(names,
              ElementsAre("down", "across", "peak", "snr", "var_down", "var_across", "covariance", "status"));
  EXPECT_STREQ(dataset->GetRasterBand(2)->GetUnitType(), "pixel");
  EXPECT_STREQ(dataset->GetRasterBand(7)->GetUnitType(), "pixel^2");
  EXPECT_THAT(std::string(metadata(*dataset->GetRasterBand(8), "MEANING")),
              AllOf(StartsWith("0 measured, 1 masked"), HasSubstr("10 outlier")));
  EXPECT_THAT(std::string(metadata(*dataset, "SIGN")), HasSubstr("row + down"));
  EXPECT_EQ(metadata(*dataset, "FIRST_CENTRE"), "51.5,24");
  EXPECT_EQ(metadata(*dataset, "STEP"), "32,10");
  EXPECT_EQ(metadata(*dataset, "WINDOW"), "64,33");
  EXPECT_EQ(metadata(*dataset, "FORMAT_VERSION"), "1");
  EXPECT_EQ(read_values(*open_raster(file_, with_band(2)), {2, 1, 1, 1}), Values{-9});
}

TEST_F(FieldFiles, RoundTripWhenStreamedInPieces) {
  header_.grid.count = {101, 500};
  header_.origin_shift = {0.1, -1e-7};
  header_.filled_band = true;
  header_.settings = {{"reference", "a \"b\" &amp; <c> = 'é雪'.tif"}, {"window", "64x33"}};
  const Field field = numbered_field(header_.grid);
  FieldWriter writer(file_, header_, false);
  const Index cached = GDALGetCacheUsed64();
  for (Index row = 0; row < 101; row += 7) {
    writer.write(row, std::span(field.matches).subspan(row * 500, std::min<Index>(7, 101 - row) * 500));
  }
  EXPECT_EQ(GDALGetCacheUsed64(), cached);
  writer.commit();

  const FieldFile read = read_field(file_);
  EXPECT_EQ(read.header.grid, header_.grid);
  EXPECT_EQ(read.field.grid, header_.grid);
  EXPECT_EQ(read.header.reference_size, header_.reference_size);
  EXPECT_EQ(read.header.origin_shift, header_.origin_shift);
  EXPECT_EQ(read.header.settings, header_.settings);
  EXPECT_FALSE(read.header.georeference.transform);
  const auto values = [](const Match& m) {
    return std::tie(m.down, m.across, m.peak, m.snr, m.var_down, m.var_across, m.covariance, m.status,
                    m.filled);
  };
  EXPECT_TRUE(std::ranges::equal(read.field.matches, field.matches, {}, values, values));
}

TEST_F(FieldFiles, RoundTripOptionalAndDerivedBands) {
  header_.grid.count = {70, 500};
  header_.grid.start = {-12, -3};
  header_.coherent_band = true;
  header_.merged_windows = {{32, 32}, {32, 128}, {96, 128}};
  header_.stable_shift = {0.25, -0.1};
  Field field = numbered_field(header_.grid);
  DerivedBand speed{"speed", "m/d", "how fast", {}};
  for (Index k = 0; k < std::ssize(field.matches); ++k) {
    Match& match = field.matches[k];
    match.coherent = k % 4 == 1;
    match.window = match.status == Status::measured ? k / kStatusCount % 3 : 0;
    speed.values.push_back(2 * match.down);
  }
  FieldWriter writer(file_, header_, false, {speed});
  writer.write(0, field.matches);
  writer.commit();

  EXPECT_EQ(metadata(*open_dataset(file_), "MERGED_WINDOWS"), "32,32 32,128 96,128");
  const Values sides = read_values(*open_raster(file_, with_band(10)), {0, 0, 1, 12});
  EXPECT_EQ(sides[0], Value(32));
  EXPECT_TRUE(std::isnan(sides[1].real()));
  EXPECT_EQ(sides[11], Value(64));
  const FieldFile read = read_field(file_);
  EXPECT_EQ(read.header.grid, header_.grid);
  EXPECT_EQ(read.header.merged_windows, header_.merged_windows);
  EXPECT_EQ(read.header.stable_shift, header_.stable_shift);
  const auto values = [](const Match& m) { return std::tie(m.coherent, m.window); };
  EXPECT_TRUE(std::ranges::equal(read.field.matches, field.matches, {}, values, values));
  const auto parts = [](const DerivedBand& b) { return std::tie(b.name, b.unit, b.meaning, b.values); };
  EXPECT_TRUE(std::ranges::equal(read_derived_bands(file_), std::array{speed}, {}, parts, parts));

  set_item("MERGED_WINDOWS", "32,32 48,48");
  EXPECT_THAT(refusal([&] { (void)read_field(file_); }), HasSubstr("window size 64"));
}

TEST_F(FieldFiles, RefuseADerivedBandOfTheWrongSizeOrATakenName) {
  const auto open_with = [&](const DerivedBand& band) {
    return refusal([&] { const FieldWriter writer(file_, header_, false, {band}); });
  };
  EXPECT_THAT(open_with({"speed", "", "", std::vector<float>(11)}), HasSubstr("11 values for 12 windows"));
  EXPECT_THAT(open_with({"window", "", "", std::vector<float>(12)}), HasSubstr("not 'window'"));
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_F(FieldFiles, StoreEveryStripWhenNothingMatched) {
  write_field(file_, header_, {header_.grid, std::vector<Match>(12, Match{.status = Status::no_peak})});
  EXPECT_EQ(metadata(*open_dataset(file_)->GetRasterBand(1), "BLOCK_SIZE_0_0", "TIFF"), "48");
  const Match match = read_field(file_).field.at(2, 3);
  EXPECT_TRUE(std::isnan(match.down));
  EXPECT_EQ(match.status, Status::no_peak);
}

TEST_F(FieldFiles, ANameThatIsNotUtf8LeavesTheMetadataReadable) {
  header_.settings = {{"reference", "caf\xe9.tif"}};
  write();
  EXPECT_EQ(read_field(file_).header.settings.at(0).second, "caf\uFFFD.tif");
}

TEST_F(FieldFiles, PutEachCellOnItsWindowsCentre) {
  header_.georeference = {{{1000, 4, 3, 5000, 3, -4}}, {}, wkt(32607)};
  write();
  const Point p = header_.grid.centre(2, 3);
  EXPECT_EQ(cell_centre(2, 3), std::pair(1000 + 4 * (p.col + 0.5) + 3 * (p.row + 0.5),
                                         5000 + 3 * (p.col + 0.5) - 4 * (p.row + 0.5)));
  const Georeference read = read_field(file_).header.georeference;
  EXPECT_THAT(read.transform.value(),
              testing::Pointwise(testing::DoubleNear(1e-9), header_.georeference.transform.value()));
  EXPECT_THAT(read.projection, HasSubstr("UTM zone 7N"));
}

TEST_F(FieldFiles, LieOnAnImageThatHasNoMap) {
  write();
  const Point p = header_.grid.centre(2, 3);
  EXPECT_EQ(cell_centre(2, 3), std::pair(p.col + 0.5, -(p.row + 0.5)));
}

TEST_F(FieldFiles, MoveControlPointsToTheirGrid) {
  const Point p = header_.grid.centre(2, 3);
  header_.georeference = {{}, {{p.col + 0.5, p.row + 0.5, -141, 60, 12}}, wkt(4326)};
  write();
  const Georeference cells = open_raster(file_)->georeference();
  EXPECT_FALSE(cells.transform);
  EXPECT_THAT(cells.control_points, ElementsAre(testing::FieldsAre(3.5, 2.5, -141, 60, 12)));
  EXPECT_THAT(cells.projection, HasSubstr("WGS 84"));
  EXPECT_NEAR(read_field(file_).header.georeference.control_points.at(0).line, p.row + 0.5, 1e-9);
}

TEST_F(FieldFiles, ReplaceAnEarlierFileOnlyWhenAskedAndComplete) {
  save_bytes("field.tif", "earlier");
  save_bytes("field.tif.aux.xml", "<PAMDataset/>");
  EXPECT_THAT(refusal([&] { write(); }), StartsWith(file_ + ": already exists"));
  {
    FieldWriter abandoned(file_, header_, true);
    abandoned.write(0, std::vector<Match>(4));
    EXPECT_THROW(abandoned.commit(), Error);
  }
  EXPECT_THAT(listing(), ElementsAre("field.tif", "field.tif.aux.xml"));
  EXPECT_EQ(std::filesystem::file_size(file_), 7);
  write(true);
  EXPECT_THAT(listing(), ElementsAre("field.tif"));
  EXPECT_EQ(read_field(file_).header.grid, header_.grid);
}

TEST_F(FieldFiles, DoNotReplaceAFileThatAppearedMeanwhile) {
  FieldWriter writer(file_, header_, false);
  writer.write(0, std::vector<Match>(12));
  save_bytes("field.tif", "other");
  EXPECT_THAT(refusal([&] { writer.commit(); }), HasSubstr("already exists"));
  EXPECT_EQ(std::filesystem::file_size(file_), 5);
}

TEST_F(FieldFiles, RefuseAPathThatCannotBeAFile) {
  EXPECT_THAT(refusal([&] { FieldWriter(path("no/field.tif"), header_, true); }),
              AllOf(StartsWith(path("no/field.tif: ")), HasSubstr("No such file")));
  EXPECT_THAT(refusal([&] { FieldWriter(path(""), header_, true); }), HasSubstr("not a regular file"));
}

TEST_F(FieldFiles, RefuseRowsOutOfOrder) {
  FieldWriter writer(file_, header_, false);
  EXPECT_THROW(writer.write(1, std::vector<Match>(4)), Error);
  EXPECT_THROW(writer.write(0, std::vector<Match>(5)), Error);
  EXPECT_THROW(writer.write(0, std::vector<Match>(16)), Error);
}

TEST_F(FieldFiles, FailAndLeaveNothingWhenTheDiskFills) {
  for (const Size count : {Size{3, 4}, Size{200, 300}}) {
    header_.grid.count = count;
    write();
    const rlim_t whole = std::filesystem::file_size(file_);
    std::filesystem::remove(file_);
    for (const rlim_t room : {rlim_t{4}, whole / 2, whole - 1}) {
      rlimit usual{};
      getrlimit(RLIMIT_FSIZE, &usual);
      const rlimit tight{room, usual.rlim_max};
      const auto handler = std::signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &tight);
      std::string message;
      try {
        write();
      } catch (const Error& error) {
        message = error.what();
      }
      setrlimit(RLIMIT_FSIZE, &usual);
      std::signal(SIGXFSZ, handler);
      EXPECT_THAT(message, StartsWith(file_ + ": cannot be written")) << room << " of " << whole;
      EXPECT_THAT(listing(), IsEmpty());
    }
  }
}

TEST_F(FieldFiles, AreNotReadUnlessUnderstood) {
  const auto refusal_after = [&](const char* key, const char* value) {
    write(true);
    set_item(key, value);
    return refusal([&] { (void)read_field(file_); });
  };
  EXPECT_THAT(refusal_after("FORMAT_VERSION", "3"), AllOf(StartsWith(file_), HasSubstr("version 3")));
  EXPECT_THAT(refusal_after("STEP", "32"), HasSubstr("STEP is '32'"));
  EXPECT_THAT(refusal_after("COUNT", "30,40"), HasSubstr("cropped"));
  EXPECT_THAT(refusal_after("FIRST_CENTRE", nullptr), HasSubstr("not an offset field"));
}

}  // namespace
}  // namespace subpix::io
