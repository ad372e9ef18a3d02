// OME-TIFF as a layout and as tiles.
#include <fmt/format.h>

#include "scan/scans.h"
#include "subpix/io/position_files.h"

namespace subpix::io {
namespace {

constexpr const char* kOnePlane = R"(DimensionOrder="XYZCT" PhysicalSizeX="0.5" PhysicalSizeY="0.25")";

std::string ome(const std::string& body, const std::string& uuid = "own") {
  return fmt::format(R"(<?xml version="1.0"?><!-- A note --><OME UUID="urn:uuid:{}">{}</OME>)", uuid, body);
}

std::string image(const std::string& body, const std::string& attributes = kOnePlane) {
  return fmt::format(R"(<Image><Pixels SizeX="8" SizeY="6" Type="uint16" {}>{}</Pixels></Image>)", attributes,
                     body);
}

std::string at(double x, double y, const std::string& unit = "µm") {
  const std::string units =
      unit.empty() ? "" : fmt::format(R"(PositionXUnit="{0}" PositionYUnit="{0}")", unit);
  return fmt::format(R"(<Plane TheZ="0" TheC="0" TheT="0" PositionX="{}" PositionY="{}" {}/>)", x, y, units);
}

std::string page(int ifd) {
  return fmt::format(R"(<TiffData IFD="{}"/>)", ifd);
}

std::string in_file(int k, int channel = 0) {
  return fmt::format(R"(<TiffData FirstC="{1}"><UUID FileName="{0}.ome.tif">urn:uuid:{0}</UUID></TiffData>)",
                     k, channel);
}

class Ome : public Scans {
 protected:
  /// Writes a 2x2 scan, with a file for each position.
  static std::string four_images() {
    std::string body;
    for (int k = 0; k < 4; ++k) body += image(in_file(k) + at(3 * (k % 2), -(k / 2)));
    return body;
  }
  void write_four(const std::string& body) {
    for (int k = 0; k < 4; ++k) tiff(fmt::format("{}.ome.tif", k), {10 + k}, {ome(body, std::to_string(k))});
  }

  /// Checks the scan, and also the layout that each kind of position file makes of it.
  void expect_four(const std::string& layout) {
    SCOPED_TRACE(layout);
    const ScanFiles scan = open_scan(path(layout));
    const std::vector<Point> expected{{0, 0}, {0, 6}, {-4, 0}, {-4, 6}};
    EXPECT_THAT(marks(scan), ElementsAre(10, 11, 12, 13));
    EXPECT_EQ(stages(scan), expected);
    EXPECT_THAT(scan.warnings, IsEmpty());
    for (const PositionFormat format : {PositionFormat::csv, PositionFormat::fiji}) {
      PositionsWriter writer(path("p.txt"), format, scan, true);
      writer.write(expected);
      writer.commit();
      EXPECT_THAT(marks(open_scan(path("p.txt"))), ElementsAre(10, 11, 12, 13));
      EXPECT_THAT(read_positions(path("p.txt"), scan).positions,
                  ElementsAre(Point{4, 0}, Point{4, 6}, Point{0, 0}, Point{0, 6}));
    }
  }
};

TEST_F(Ome, OneFileHoldsEveryPosition) {
  std::string body;
  for (int k = 0; k < 4; ++k) body += image(page(3 - k) + at(3 * (k % 2), -(k / 2)));
  tiff("a.ome.tif", {13, 12, 11, 10}, {.description = ome(body), .compressed = true});
  expect_four("a.ome.tif");
  const ScanFiles scan = open_scan(path("a.ome.tif"));
  EXPECT_EQ(to_string(scan.names[2]), "a.ome.tif (series 2)");
  EXPECT_EQ(scan.pixel_size, (PixelSize{0.25, 0.5}));
  EXPECT_THAT(contents(path("p.txt")), HasSubstr("multiseries = true\n\na.ome.tif; 0; ("));
  EXPECT_THAT(refused("file,row,col\na.ome.tif,0,0"),
              HasSubstr("describes 4 images; name one by its series"));
}

// https://github.com/fiji/Stitching/issues/50
TEST_F(Ome, EachPositionGetsItsOwnPixelsWhenEveryFileDescribesAll) {
  write_four(four_images());
  expect_four("2.ome.tif");
  expect_four("");
  EXPECT_THAT(marks(open_scan(path("{c}.ome.tif"))), ElementsAre(10, 11, 12, 13));
}

TEST_F(Ome, RenamedFilesAreFoundByUuid) {
  write_four(four_images());
  std::filesystem::rename(path("1.ome.tif"), path("x.tif"));
  std::filesystem::rename(path("3.ome.tif"), path("1.ome.tif"));
  expect_four("x.tif");
  expect_four("");
  EXPECT_THAT(marks(listed("file,row,col\nx.tif,0,0\n1.ome.tif,0,1")), ElementsAre(11, 13));
  std::filesystem::remove(path("2.ome.tif"));
  EXPECT_THAT(refused_file("x.tif"), HasSubstr("2.ome.tif: is missing"));
}

TEST_F(Ome, FolderOfFilesThatEachDescribeThemselves) {
  // Each still bears the name and the UUID of the file that it was made from.
  for (int k = 0; k < 4; ++k)
    tiff(fmt::format("{}.ome.tif", k), {10 + k}, {ome(image(in_file(0) + at(3 * (k % 2), -(k / 2))), "0")});
  expect_four("");
  EXPECT_THAT(open_scan(path("1.ome.tif")).warnings, ElementsAre(HasSubstr("give their folder")));
  tiff("mosaic.ome.tif", {0}, {ome(image(page(0)))});
  EXPECT_THAT(open_scan(path("")).warnings, ElementsAre(HasSubstr("left out, such as mosaic.ome.tif")));
}

TEST_F(Ome, CompanionDescribesTheFiles) {
  write_four(R"(<BinaryOnly MetadataFile="s.companion.ome"/>)");
  EXPECT_THAT(refused_file("3.ome.tif"), HasSubstr("the file that holds its OME-XML is missing"));
  save_bytes("s.companion.ome", ome(four_images()));
  for (const char* layout : {"s.companion.ome", "3.ome.tif", ""}) expect_four(layout);
  EXPECT_THAT(open_scan(path("3.ome.tif")).files, testing::Contains(path("s.companion.ome")));
  for (int k = 0; k < 4; ++k) tiff(fmt::format("{}.ome.tif", k), {10 + k});
  expect_four("s.companion.ome");
}

TEST_F(Ome, ChannelsMayLieInSeparateFiles) {
  const std::string channels = R"(<Channel Name="DAPI"/><Channel/>)";
  const std::string shape = std::string(kOnePlane) + R"( SizeC="2")";
  write_four(image(channels + in_file(0) + in_file(1, 1) + at(0, 0), shape) +
             image(channels + in_file(3, 1) + in_file(2) + at(3, 0), shape));
  const ScanFiles scan = open_scan(path(""));
  EXPECT_THAT(scan.channels, ElementsAre("DAPI", "Channel 2"));
  EXPECT_THAT(marks(scan, 0), ElementsAre(10, 12));
  EXPECT_THAT(marks(scan, 1), ElementsAre(11, 13));
}

TEST_F(Ome, FilesOfOtherTimesAndImagesAreListed) {
  const std::string later = R"(<TiffData FirstT="1"><UUID FileName="1.ome.tif">urn:uuid:1</UUID></TiffData>)";
  write_four(image(in_file(0) + later + at(0, 0), std::string(kOnePlane) + R"( SizeT="2")") +
             image(in_file(2)));
  std::filesystem::rename(path("1.ome.tif"), path("x.tif"));
  EXPECT_THAT(open_scan(path("0.ome.tif")).other_files, ElementsAre(path("2.ome.tif"), path("x.tif")));
}

TEST_F(Ome, DimensionOrderPicksThePage) {
  const std::pair<const char*, int> cases[] = {{"XYZCT", 8},  {"XYZTC", 5}, {"XYCZT", 10},
                                               {"XYCTZ", 10}, {"XYTZC", 5}, {"XYTCZ", 9}};
  const std::string later = R"(<Plane TheZ="0" TheC="0" TheT="1" PositionX="7" PositionY="0"/>)";
  for (const auto& each : cases) {
    const std::string shape =
        fmt::format(R"(DimensionOrder="{}" SizeZ="3" SizeC="2" SizeT="2" PhysicalSizeX="1")", each.first);
    tiff("a.tif", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11},
         {ome(image("<TiffData/>" + at(0, 0) + later, shape))});
    const ScanFiles scan = open_scan(path("a.tif"), {.time = 2, .z = 3});
    EXPECT_THAT(marks(scan), ElementsAre(each.second)) << each.first;
    EXPECT_THAT(stages(scan), ElementsAre(Point{0, 7}));
  }
  EXPECT_THAT(time_slices(path("a.tif")), ElementsAre(1, 2));
}

TEST_F(Ome, PrefixedXmlWithStageLabelAndColour) {
  const Dataset colour = in_memory({6, 8}, GDT_Byte, 3);
  colour->SetMetadataItem("TIFFTAG_IMAGEDESCRIPTION",
                          R"(<o:OME><o:Image><o:StageLabel X="3" Y="1"/>)"
                          R"(<o:Pixels DimensionOrder="XYCZT" SizeC="3" PhysicalSizeX="0.5">)"
                          R"(<o:Channel SamplesPerPixel="3"/></o:Pixels></o:Image></o:OME>)");
  const ScanFiles scan = open_scan(save("a.tif", colour));
  EXPECT_TRUE(scan.rgb);
  EXPECT_THAT(stages(scan), ElementsAre(Point{2, 6}));
}

TEST_F(Ome, UnitsAreConverted) {
  const std::pair<const char*, double> cases[] = {{"mm", 8000},     {"nm", 0.008},  {"m", 8e6},
                                                  {"&#xC5;", 8e-4}, {"in", 203200}, {"pixel", 4}};
  const char* shape = R"(DimensionOrder="XYZCT" PhysicalSizeX="500" PhysicalSizeXUnit="nm")";
  for (const auto& each : cases) {
    const std::string file = tiff("a.tif", {1}, {ome(image(page(0) + at(4, 0, each.first), shape))});
    EXPECT_DOUBLE_EQ(stages(open_scan(file))[0].col, each.second) << each.first;
  }
}

// https://github.com/labsyspharm/ashlar/issues/122
TEST_F(Ome, RoundedPixelSizesAndNoUnitStillOpen) {
  const auto write = [&](const std::string& second) {
    const auto shape = [](const std::string& size) {
      return R"(DimensionOrder="XYZCT" PhysicalSizeX="0.293388" PhysicalSizeY=")" + size + '"';
    };
    return tiff("a.tif", {1, 2},
                {ome(image(page(0) + at(0, 0, ""), shape("0.293389")) +
                     image(page(1) + at(2.93388, 0, "reference frame"), shape(second)))});
  };
  const ScanFiles scan = open_scan(write("0.293388"));
  EXPECT_NEAR(stages(scan)[1].col, 10, 1e-9);
  EXPECT_THAT(scan.warnings, ElementsAre(HasSubstr("micrometres are assumed")));
  const ScanFiles told = open_scan(path("a.tif"), {.stage_unit = "mm"});
  EXPECT_NEAR(stages(told)[1].col, 10000, 1e-6);
  EXPECT_THAT(told.warnings, IsEmpty());
  write("0.6");
  EXPECT_THAT(refused_file("a.tif"), HasSubstr("a.tif (series 1): its pixels are 0.6x0.293388 um"));
}

TEST_F(Ome, ErrorsNameTheFileAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "no OME-XML"},
      {ome(image(page(0))), "no OME-TIFF image with a stage position"},
      {ome(image(page(1) + at(0, 0))), "needs page 2, but it has 1"},
      {ome(image(page(0) + at(0, 0), R"(DimensionOrder="XYZCT" SizeC="2")")),
       "no TiffData holds its channel 2"},
      {ome(image("<TiffData/>" + at(0, 0)) + image("<TiffData/>" + at(3, 0))),
       "(series 1): has the same pixels as"},
      {ome(image(page(0) + at(0, 0, "rod"))), "PositionXUnit is 'rod'"},
      {ome(image(page(0), R"(DimensionOrder="XYZZT")")), "DimensionOrder is 'XYZZT'"},
      {ome(image(page(0), R"(DimensionOrder="XYZCT" SizeZ="0")")), "SizeZ is 0"},
      {ome("<Image>"), "its OME-XML is damaged"},
  };
  for (const auto& each : cases) {
    tiff("a.tif", {1}, {each.first});
    EXPECT_THAT(refused_file("a.tif"), AllOf(testing::StartsWith(path("a.tif")), HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace subpix::io
