// Writing positions and seams, and reading positions back.
#include <limits>

#include "scan/scans.h"
#include "subpix/io/position_files.h"

namespace subpix::io {
namespace {

constexpr PositionFormat kFormats[] = {PositionFormat::csv, PositionFormat::mist, PositionFormat::fiji};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

class Positions : public Scans {
 protected:
  /// A row of tiles, marked from 0.
  ScanFiles row_of(const Words& names) {
    std::string text = "file,row,col\n";
    for (int k = 0; k < std::ssize(names); ++k) {
      tiff(names[k], {k});
      text += '"';
      for (const char letter : names[k]) text.append(letter == '"' ? 2 : 1, letter);
      text += "\",1," + std::to_string(k + 1) + "\n";
    }
    return listed(text);
  }

  std::string write(const std::string& name, PositionFormat format, const ScanFiles& scan,
                    const std::vector<Point>& positions, const std::vector<Seam>& seams = {}) {
    PositionsWriter writer(path(name), format, scan, true);
    writer.write(positions, seams);
    writer.commit();
    return path(name);
  }

  std::vector<Point> read(std::string_view text, const ScanFiles& scan) {
    return read_positions(save_bytes("p.txt", text), scan).positions;
  }
};

TEST_F(Positions, EachFormatHasItsSyntax) {
  const ScanFiles scan = row_of({"a.tif", "b.tif", "c.tif"});
  const std::vector<Point> positions{{1.25, -1e-9}, {0, 460.6}, {2, 900}};
  const std::vector<Seam> seams{{0, 1, SeamStatus::measured, {}, 0.75},
                                {1, 2, SeamStatus::rejected, {}, 0.5}};
  EXPECT_EQ(
      contents(write("p", PositionFormat::csv, scan, positions)),
      "file,x,y,row,col\na.tif,0.0000,1.2500,1,1\nb.tif,460.6000,0.0000,1,2\nc.tif,900.0000,2.0000,1,3\n");
  EXPECT_EQ(contents(write("p", PositionFormat::mist, scan, positions, seams)),
            "file: a.tif; corr: -1.0000000000; position: (0, 1); grid: (0, 0);\n"
            "file: b.tif; corr: 0.7500000000; position: (461, 0); grid: (1, 0);\n"
            "file: c.tif; corr: -1.0000000000; position: (900, 2); grid: (2, 0);\n");
  EXPECT_EQ(
      contents(write("p", PositionFormat::fiji, scan, positions)),
      "dim = 2\n\na.tif; ; (0.0000, 1.2500)\nb.tif; ; (460.6000, 0.0000)\nc.tif; ; (900.0000, 2.0000)\n");
}

TEST_F(Positions, AwkwardNamesComeBackFromAnyFolder) {
  const ScanFiles scan =
      row_of({"=a.tif", "x/t.tif", "y/t.tif", "#é \"b\", c.tif", "dim = 2.tif", "back\\slash.tif"});
  const std::vector<Point> positions{{0, 0}, {1, 10}, {2, 20}, {3, 30}, {4, 40}, {5, 50}};
  std::filesystem::create_directories(path("deep/er"));
  std::filesystem::create_directory_symlink(path("deep/er"), path("link"));
  for (const PositionFormat format : kFormats) {
    for (const char* name : {"p.txt", "deep/p.txt", "link/p.txt"}) {
      const std::string file = write(name, format, scan, positions);
      SCOPED_TRACE(contents(file));
      EXPECT_EQ(read_positions(file, scan).positions, positions);
      const ScanFiles again = open_scan(file);
      EXPECT_THAT(marks(again), ElementsAre(0, 1, 2, 3, 4, 5));
      EXPECT_EQ(stages(again), positions);
    }
  }
}

TEST_F(Positions, NoNameBeginsLikeAFormula) {
  const std::string text = contents(
      write("p", PositionFormat::csv, row_of({"=a", "+b", "-c", "@d", "e;=f"}), std::vector<Point>(5)));
  for (const char* line : {"\n./=a,", "\n./+b,", "\n./-c,", "\n./@d,", "\n\"e;=f\","})
    EXPECT_THAT(text, HasSubstr(line));
}

TEST_F(Positions, WhatAFormatCannotHoldIsRefusedAtOnce) {
  const auto refuses = [&](PositionFormat format, const ScanFiles& scan) {
    return refusal([&] { const PositionsWriter writer(path("p"), format, scan, false); });
  };
  ScanFiles scan = row_of({"a;b.tif", "c.tif"});
  EXPECT_THAT(refuses(PositionFormat::fiji, scan),
              HasSubstr("cannot hold the name 'a;b.tif', which has a semicolon"));
  EXPECT_THAT(refuses(PositionFormat::mist, scan), HasSubstr("a semicolon"));
  scan.names[0].path = path("a\nb.tif");
  EXPECT_THAT(refuses(PositionFormat::csv, scan), HasSubstr("a line break"));
  scan.names[0].path = scan.names[1].path;
  EXPECT_THAT(refuses(PositionFormat::mist, scan), HasSubstr("cannot tell apart the series of c.tif"));
  EXPECT_THAT(refuses(PositionFormat::mist, listed("file,x,y\nc.tif,0,0")),
              HasSubstr("needs rows and columns"));
  EXPECT_THAT(listing(), ElementsAre("a;b.tif", "c.tif", "layout.txt"));
}

TEST_F(Positions, FileTakesItsNameOnCommit) {
  const ScanFiles scan = row_of({"a.tif"});
  save_bytes("p", "earlier");
  EXPECT_THAT(refusal([&] { const SeamsWriter writer(path("p"), scan, false); }),
              HasSubstr("already exists"));
  PositionsWriter writer(path("p"), PositionFormat::csv, scan, true);
  EXPECT_THAT(refusal([&] { writer.write({}); }), HasSubstr("0 positions for 1 tiles"));
  writer.write(std::vector<Point>(1));
  EXPECT_EQ(contents(path("p")), "earlier");
  writer.commit();
  EXPECT_THAT(contents(path("p")), testing::StartsWith("file,x,y"));
}

TEST_F(Positions, SeamsTableLeavesUnknownsEmpty) {
  SeamsWriter writer(path("s.csv"), row_of({"=a.tif", "b,c.tif"}), false);
  writer.write(std::vector<Seam>{{0, 1, SeamStatus::guided, {-1.5, 460}, 0.75, 12, 0.02, {0.1, -0.2}},
                                 {1, 0, SeamStatus::inferred, {1, 2}, kNan, 0, kNan, {kNan, kNan}}});
  writer.commit();
  EXPECT_EQ(contents(path("s.csv")),
            "first,second,status,shift_x,shift_y,score,significance,sigma,residual_x,residual_y\n"
            "./=a.tif,\"b,c.tif\",guided,460.0000,-1.5000,0.7500,12.0000,0.0200,-0.2000,0.1000\n"
            "\"b,c.tif\",./=a.tif,inferred,2.0000,1.0000,,0.0000,,,\n");
}

TEST_F(Positions, AreMatchedByNameThenByCell) {
  const ScanFiles scan = row_of({"a.tif", "b.tif"});
  const auto expected = ElementsAre(Point{0, 0}, Point{1, 10});
  EXPECT_THAT(read("file,x,y,row,col\nold/b.tif,5,3,1,1\nold/a.tif,-5,2,1,2", scan), expected);
  EXPECT_THAT(read("file,x,y,row,col\nred_b.tif,5,3,1,2\nred_a.tif,-5,2,1,1", scan), expected);
}

TEST_F(Positions, CellsMayBeCountedFromAnyNumber) {
  const ScanFiles scan = row_of({"a.tif", "b.tif", "c.tif"});
  const ScanFiles part = open_scan(path("layout.txt"), {.sub_grid = Rect{1, 2, 1, 2}});
  const std::string two =
      "file: x; position: (0, 0); grid: (0, 0);\nfile: y; position: (10, 0); grid: (1, 0);\n";
  const std::string three = two + "file: z; position: (30, 0); grid: (2, 0);\n";
  EXPECT_THAT(read(three, scan), ElementsAre(Point{0, 0}, Point{0, 10}, Point{0, 30}));
  EXPECT_THAT(read(three, part), ElementsAre(Point{0, 0}, Point{0, 20}));
  EXPECT_THAT(read(two, part), ElementsAre(Point{0, 0}, Point{0, 10}));
  EXPECT_THAT(read("file,x,y,row,col\ny,0,0,1,2\nz,7,0,1,3", part), ElementsAre(Point{0, 0}, Point{0, 7}));
  EXPECT_THAT(refusal([&] { read(two, scan); }), HasSubstr("no position for c.tif (row 1, column 3)"));
  EXPECT_THAT(refusal([&] { read("file,x,y,row,col\nx,0,0,1,1\ny,7,0,1,2", part); }),
              HasSubstr("no position for c.tif"));
}

TEST_F(Positions, MustCoverExactlyTheScan) {
  const ScanFiles scan = row_of({"a.tif", "b.tif"});
  const auto refuses = [&](const char* text) { return refusal([&] { read(text, scan); }); };
  EXPECT_THAT(refuses("file,x,y\na.tif,0,0"), HasSubstr("p.txt: has no position for b.tif"));
  EXPECT_THAT(refuses("file,x,y\na.tif,0,0\nb.tif,1,1\nc.tif,2,2"),
              HasSubstr("p.txt:4: c.tif is not a tile"));
  EXPECT_THAT(refuses("file,x,y\na.tif,0,0\nb.tif,1,1\na.tif,2,2"),
              HasSubstr("p.txt:4: a.tif already has a position"));
  EXPECT_THAT(refuses("file,row,col\na.tif,0,0\nb.tif,0,1"), HasSubstr("has no columns x and y"));
  EXPECT_THAT(refuses("file,x_um,y_um\na.tif,0,0\nb.tif,0,1"), HasSubstr("needs `pixel-size`"));

  const ScanFiles part = open_scan(path("layout.txt"), {.sub_grid = Rect{1, 2, 1, 1}});
  EXPECT_THAT(read("file,x,y\na.tif,0,0\nb.tif,9,1", part), ElementsAre(Point{0, 0}));
  EXPECT_THAT(refusal([&] {
                read("file,x,y\nt.tif,0,0", row_of({"x/t.tif", "y/t.tif"}));
              }),
              HasSubstr("could mean x/t.tif or y/t.tif"));
}

}  // namespace
}  // namespace subpix::io
