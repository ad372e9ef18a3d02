// Layouts that list their tiles: CSV, MIST's and Fiji's.
#include "scan/scans.h"

namespace subpix::io {
namespace {

class Lists : public Scans {
 protected:
  Lists() {
    tiff("a.tif", {1});
    tiff("b.tif", {2});
  }
};

TEST_F(Lists, CellsComeFromRowAndCol) {
  const ScanFiles scan = listed("file,row,col\nb.tif,0,1\na.tif,1,0\n");
  EXPECT_EQ(scan.format, "CSV");
  EXPECT_THAT(marks_by_cell(scan, {2, 2}), ElementsAre(-1, 2, 1, -1));
  EXPECT_EQ(scan.names[0].name, "b.tif");
  EXPECT_EQ(scan.tiles[0].size, (Size{6, 8}));
  EXPECT_FALSE(scan.tiles[0].stage);
  EXPECT_THAT(scan.files, ElementsAre(path("a.tif"), path("b.tif"), path("layout.txt")));
  EXPECT_THAT(time_slices(path("layout.txt")), IsEmpty());
}

TEST_F(Lists, TablesAreReadHoweverSaved) {
  for (const char* text :
       {"file,x,y\na.tif,0,0\nb.tif,920.5,-3\n",
        "\uFEFFFile, X ,Y\r\n\"a.tif\", 0, 0\r\n\r\n,,\r\nb.tif, \"920.5\", -3,",
        "y;file;x;note\r0;a.tif;0;\"one; \n\"\"two\"\"\"\r-3;b.tif;920,5\r",
        "file,x,y\na.tif,0,0\nb.tif,\"920,5\",-3\n",
        "Scan of a profile\n\nfilename\tx [px]\ty [px]\na.tif\t0\t0\n# Moved\nb.tif\t9.205e2\t-3\n"}) {
    const ScanFiles scan = listed(text);
    EXPECT_THAT(stages(scan), ElementsAre(Point{0, 0}, Point{-3, 920.5})) << text;
    EXPECT_THAT(marks(scan), ElementsAre(1, 2)) << text;
  }
}

TEST_F(Lists, NamesMayComeFromWindows) {
  tiff("día 1/c, d.tif", {3});
  EXPECT_THAT(marks(listed("file,row,col\n\"día 1\\c, d.tif\",0,0\nD:\\scan\\a.tif,0,1\n.\\b.tif,0,2")),
              ElementsAre(3, 1, 2));
}

TEST_F(Lists, TilesMayLieInAnotherFolder) {
  tiff("raw/a.tif", {7});
  EXPECT_THAT(marks(listed("file,row,col\na.tif,0,0", {.tile_dir = path("raw")})), ElementsAre(7));
}

TEST_F(Lists, LengthsBecomePixels) {
  const char* named = "file,x_um,Y (mm),row,col\na.tif,10,2,0,0";
  EXPECT_THAT(stages(listed(named, {.pixel_size = 0.5})), ElementsAre(Point{4000, 20}));
  EXPECT_THAT(refused(named), HasSubstr("pixel-size: is needed"));
  const char* bare = "file,x,y\na.tif,10,2";
  EXPECT_THAT(stages(listed(bare, {.pixel_size = 0.5})), ElementsAre(Point{2, 10}));
  EXPECT_THAT(stages(listed(bare, {.pixel_size = 0.5, .stage_unit = "um"})), ElementsAre(Point{4, 20}));
  EXPECT_THAT(refused(bare, {.stage_unit = "rods"}), HasSubstr("stage-unit: 'rods'"));
  EXPECT_THAT(refused(bare, {.pixel_size = 0}), HasSubstr("pixel-size: 0 is not above 0"));
}

TEST_F(Lists, MistGivesCellAndStage) {
  tiff("c d.tif", {3});
  const ScanFiles scan = listed(
      "file: a.tif; corr: -1,0000000000; position: (0, 2); grid: (0, 0);\r\n"
      "file: c d.tif; corr: 3,8518307915; position: (461, 7); grid: (1, 0);\r\n");
  EXPECT_EQ(scan.format, "MIST global positions");
  EXPECT_THAT(marks_by_cell(scan, {1, 2}), ElementsAre(1, 3));
  EXPECT_THAT(stages(scan), ElementsAre(Point{2, 0}, Point{7, 461}));
}

TEST_F(Lists, FijiGivesStageInOnePlane) {
  for (const char* text : {"# Sizes\ndim = 2\n\na.tif; ; (0.0, 0.0)\nb.tif;;(920.51,-0.04)\n",
                           "dim=3\na.tif; ; (0, 0, 5)\nb.tif; ; (920.51, -0.04, 5.0)"}) {
    const ScanFiles scan = listed(text);
    EXPECT_EQ(scan.format, "Fiji TileConfiguration");
    EXPECT_THAT(stages(scan), ElementsAre(Point{0, 0}, Point{-0.04, 920.51}));
  }
}

TEST_F(Lists, ATitleAndASpreadsheetsPaddingAreIgnored) {
  for (const char* text :
       {"Scan 4 (left);;;\n;;;\ncorr: -1; file: a.tif; position: (0, 2); grid: (0, 0);\n;;;\n",
        "Scan 4 (left);;\ndim = 2;;\n;;\na.tif; ; (0, 2);\n", "File: scan 4;;\nfile;x;y\na.tif;0;2\n"}) {
    EXPECT_THAT(stages(listed(text)), ElementsAre(Point{2, 0})) << text;
  }
}

TEST_F(Lists, ErrorsNameTheLine) {
  using namespace std::string_view_literals;
  const std::pair<std::string_view, const char*> cases[] = {
      {"file,row,col\na.tif,0,0\n\nb.tif,0,0\n", ":4: row 0, column 0 is already taken by a.tif"},
      {"file,row,col\na.tif,0,0\na.tif,0,1\n", ":3: a.tif is already listed at"},
      {"file,row,col,note\na.tif,0,0,\"x\ny\"\nb.tif,0.5,1\n", ":4: row is '0.5', not a whole number"},
      {"file,row,col\na.tif,0\n", ":2: col is ''"},
      {"file,row,col\n,0,0\n", ":2: the file name is empty"},
      {"file,row,col\n\"a.tif,0,0\nb.tif,0,1\n", ":2: a quote is not closed"},
      {"file,row,col,note\na.tif,0,0,5\" wafer\nb.tif,0,1,5\" wafer\n", ":2: a quote is not closed"},
      {"file,x,y\na.tif,nan,0\n", ":2: x is 'nan', not a number"},
      {"file,x,y\na.tif,1,5,2,5\n", ":2: has 5 fields, but the header has 3"},
      {"file;x;y\na.tif;0;0\nb.tif;1,250;0\n", ":3: '1,250' could hold decimals or thousands"},
      {"file,x,y\na.tif,\"1,250\",0\n", ":2: '1,250' could hold decimals or thousands"},
      {"file;x;y\na.tif;0,5;0\nb.tif;1.25;0\n", ":3: '1.25' mixes commas and points"},
      {"file,row,x,y\n", ":1: the header has only one of row and col"},
      {"file,x,y,x_um\n", ":1: the column 'x_um' repeats"},
      {"file,x (\xB5m),y (\xB5m)\na.tif,0,0\n", ":1: the header is not UTF-8"},
      {"file,row,col\n", ": lists no tiles"},
      {"a.tif,0,0\n", ": not a known list of tiles"},
      {"f\0i\0l\0e\0"sv, ": not UTF-8 text"},
      {"file: a.tif; corr: 1; position: (0, 0);\n", ":1: has no 'grid:'"},
      {"file: a.tif; corr: 1; position: (0); grid: (0, 0);\n", ":1: '(0)' is not 2 numbers"},
      {"fiel: b.tif; position: (0, 0);\nfile: a.tif; position: (0, 0); grid: (0, 0);", ":1: has no 'file:'"},
      {"dim = 3\na.tif; ; (0, 0, 0)\nb.tif; ; (9, 0, 4)\n", ":3: z is 4, but the first tile's is 0"},
      {"dim = 4\n", ":1: dim must be 2 or 3"},
      {"a.tif; ; (0, 0)\ndim = 2\n", ":1: 'dim = 2' must come before"},
      {"dim = 2\na.tif; (0, 0)\n", ":2: expected a line such as"},
  };
  for (const auto& each : cases)
    EXPECT_THAT(refused(each.first), HasSubstr(path("layout.txt") + each.second));
  EXPECT_THAT(refused("file,row,col\nc.tif,0,0"),
              HasSubstr("layout.txt:2: " + path("c.tif") + ": cannot be opened"));
  EXPECT_THAT(refused("dim = 2\na.tif; 1; (0, 0)"), HasSubstr("a.tif: has no series 1"));
  EXPECT_THAT(refused_file("absent.csv"), HasSubstr("absent.csv: cannot be opened"));
}

TEST_F(Lists, MistakesDrawAdviceThatFits) {
  EXPECT_THAT(refused("file,row,col\nc.tif,0,0"), HasSubstr("`tile-dir`"));
  save_bytes("c.tif", "no image");
  EXPECT_THAT(refused("file,row,col\nc.tif,0,0"), testing::EndsWith("not in a known image format"));
  save("a.png", in_memory({6, 8}, GDT_Byte), "PNG");
  for (const char* image : {"a.tif", "a.png"})
    EXPECT_THAT(refused_file(image), HasSubstr("not a layout; give a list"));
}

TEST_F(Lists, OptionsThatCannotApplyAreRefused) {
  const char* text = "file,x,y\na.tif,0,0";
  EXPECT_THAT(refused(text, {.pattern = {.origin = GridOrigin::lower_left}}),
              HasSubstr("only when the layout is a file pattern"));
  EXPECT_THAT(refused(text, {.sub_grid = Rect{0, 0, 1, 1}}), HasSubstr("sub-grid: the layout has no rows"));
  EXPECT_THAT(refused_file("{p}.tif", {.tile_dir = "raw"}), HasSubstr("tile-dir: applies only"));
  EXPECT_THAT(refused("file,x,y\n" + path("a.tif") + ",0,0", {.tile_dir = "raw"}), HasSubstr("are absolute"));
}

TEST(RealScans, OpenInEachOfTheirLayouts) {
  const std::string folder = SUBPIX_DATA "/stitch/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "needs " << folder;
  const ScanFiles speckle = open_scan(folder + "lscm-speckle-a/TileConfiguration.registered.txt");
  EXPECT_EQ(speckle.tiles.size(), 12);
  EXPECT_TRUE(speckle.rgb);
  EXPECT_EQ(read_values(*speckle.default_reader()(3), {500, 7, 90, 300}),
            read_values(*open_raster(speckle.names[3].path), {500, 7, 90, 300}));
  EXPECT_EQ(open_scan(folder + "stitch2d-2x3/stitch2d_ex[Grid@{c} {r}].jpg").tiles.back().cell,
            (Pixel{2, 1}));

  const std::string pattern = folder + "nist-test-5x5/ImageName_t{tt}_p{pp}.tif";
  const ScanOptions options{.pattern = {.grid = Size{5, 5}, .numbering = Numbering::columns}};
  EXPECT_THAT(time_slices(pattern, options), ElementsAre(1, 2, 3));
  EXPECT_EQ(marks_by_cell(open_scan(pattern, options), {5, 5}),
            marks_by_cell(open_scan(folder + "nist-test-5x5/tiles.csv"), {5, 5}));
}

}  // namespace
}  // namespace subpix::io
