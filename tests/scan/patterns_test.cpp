// File patterns as layouts, and the flags that steer them.
#include <fmt/format.h>

#include "scan/scans.h"
#include "workflow/stitch/steps.h"

namespace subpix::io {
namespace {

class Patterns : public Scans {
 protected:
  /// Tiles called 01.tif and so on, each marked with its number.
  void sequence(const Numbers& numbers, const std::string& prefix = "") {
    for (const int n : numbers) tiff(fmt::format("{}{:02}.tif", prefix, n), {n});
  }
  ScanFiles open(const std::string& pattern, const PatternOptions& options = {}) {
    return open_scan(path(pattern), {options});
  }

  /// Returns the slices of a grid of 1x2 tiles that stitching would take.
  std::vector<int> slices(const std::string& pattern, std::vector<workflow::TimeRange> times) {
    workflow::StitchRequest request;
    request.layout = path(pattern);
    request.reading.pattern.grid = Size{1, 2};
    request.times = std::move(times);
    return workflow::times_to_stitch(request);
  }
};

TEST_F(Patterns, EveryOriginAndNumbering) {
  sequence({1, 2, 3, 4, 5, 6});
  const std::pair<Numbering, Numbers> cases[] = {{Numbering::rows, {1, 2, 3, 4, 5, 6}},
                                                 {Numbering::rows_snake, {1, 2, 3, 6, 5, 4}},
                                                 {Numbering::columns, {1, 3, 5, 2, 4, 6}},
                                                 {Numbering::columns_snake, {1, 4, 5, 2, 3, 6}}};
  for (const auto& each : cases) {
    const auto from = [&](GridOrigin origin) {
      return marks_by_cell(open("{pp}.tif", {Size{2, 3}, origin, each.first}), {2, 3});
    };
    const Numbers& n = each.second;
    EXPECT_EQ(from(GridOrigin::upper_left), n);
    EXPECT_THAT(from(GridOrigin::upper_right), ElementsAre(n[2], n[1], n[0], n[5], n[4], n[3]));
    EXPECT_THAT(from(GridOrigin::lower_left), ElementsAre(n[3], n[4], n[5], n[0], n[1], n[2]));
    EXPECT_THAT(from(GridOrigin::lower_right), ElementsAre(n[5], n[4], n[3], n[2], n[1], n[0]));
  }
}

TEST_F(Patterns, RowAndColumnNumbersImplyTheGrid) {
  for (const int n : {38, 39, 48, 49}) tiff(fmt::format("r{}/0{}0{}.tif", n / 10, n / 10, n % 10), {n});
  tiff("r3/0408.tif", {0});  // Its two row numbers disagree.
  const ScanFiles scan = open("r{r}/{rr}{cc}.tif");
  EXPECT_THAT(marks_by_cell(scan, {2, 2}), ElementsAre(38, 39, 48, 49));
  EXPECT_EQ(scan.names[1].name, "r3/0309.tif");
  EXPECT_THAT(scan.warnings, IsEmpty());
  EXPECT_THAT(
      marks_by_cell(open("r{y}/{yy}{xx}.tif", {.origin = GridOrigin::lower_left, .first_col = 7}), {2, 3}),
      ElementsAre(-1, 48, 49, -1, 38, 39));
}

TEST_F(Patterns, NumbersOutgrowTheirWidthButAreNeverOverPadded) {
  for (const char* name : {"9.tif", "10.tif", "011.tif"}) tiff(name, {std::stoi(name)});
  EXPECT_THAT(marks_by_cell(open("{i}.tif", {Size{1, 3}}), {1, 3}), ElementsAre(9, 10, -1));
}

TEST_F(Patterns, MissingAndSurplusFilesDrawWarnings) {
  sequence({2, 3, 5, 6});
  const ScanFiles scan = open("{pp}.tif", {Size{2, 3}});
  EXPECT_THAT(marks_by_cell(scan, {2, 3}), ElementsAre(-1, 2, 3, -1, 5, 6));
  EXPECT_THAT(
      scan.warnings,
      ElementsAre(
          "the 2x3 grid numbered from 1 has no file for 2 of its cells, the first at row 0, column 0"));
  const ScanFiles part = open("{pp}.tif", {.grid = Size{1, 2}, .first_tile = 5});
  EXPECT_THAT(marks(part), ElementsAre(5, 6));
  EXPECT_THAT(part.warnings, ElementsAre(HasSubstr("leaves out 2 of the files that match, such as 02.tif")));
}

TEST_F(Patterns, SubGridKeepsItsCellsAndReadsNoOthers) {
  sequence({0, 1, 2, 4, 5});
  save_bytes("00.tif", "damaged");
  const ScanFiles scan = open_scan(path("{pp}.tif"), {{Size{2, 3}}, Rect{0, 1, 2, 2}});
  EXPECT_THAT(marks_by_cell(scan, {2, 3}), ElementsAre(-1, 1, 2, -1, 4, 5));
  EXPECT_TRUE(scan.cropped);
  EXPECT_THAT(scan.warnings, IsEmpty());
  EXPECT_THAT(refused_file("{pp}.tif", {{Size{2, 3}}, Rect{1, 0, 1, 1}}),
              HasSubstr("sub-grid: holds no tile"));
}

TEST_F(Patterns, TimeSlicesShareOneNumbering) {
  sequence({0, 1}, "t1_");
  sequence({0, 1}, "t2_");
  sequence({1}, "t4_");
  const std::string pattern = "t{t}_{pp}.tif";
  EXPECT_THAT(slices(pattern, {}), ElementsAre(1, 2, 4));
  EXPECT_THAT(slices(pattern, {{4, 4}, {1, 1}}), ElementsAre(1, 4));
  EXPECT_THAT(refusal([&] { slices(pattern, {{1, 4}}); }), HasSubstr("has no slice 3"));
  EXPECT_THAT(refusal([&] { slices("t1_{pp}.tif", {{1, 1}}); }), HasSubstr("has no time slices"));

  EXPECT_THAT(marks_by_cell(open_scan(path(pattern), {.pattern = {Size{1, 2}}, .time = 4}), {1, 2}),
              ElementsAre(-1, 1));
  EXPECT_THAT(refused_file(pattern, {.pattern = {Size{1, 2}}, .time = 3}), HasSubstr("has the time 3"));

  // A listing serves every slice, so it misses a file that came later.
  const auto listing = open_scan(path(pattern), {.pattern = {Size{1, 2}}}).listed;
  sequence({0}, "t4_");
  EXPECT_THAT(marks_by_cell(open_scan(path(pattern), {.pattern = {Size{1, 2}}, .time = 4, .listed = listing}),
                            {1, 2}),
              ElementsAre(-1, 1));
}

TEST_F(Patterns, OptionsForAbsentNumbersAreRefused) {
  sequence({11, 12});
  EXPECT_THAT(refused_file("{r}{c}.tif", {{.numbering = Numbering::columns}}),
              HasSubstr("numbering: applies only"));
  EXPECT_THAT(refused_file("{r}{c}.tif", {{.first_tile = 1}}), HasSubstr("first-tile: applies only"));
  EXPECT_THAT(refused_file("1{c}.tif", {{.first_row = 1}}), HasSubstr("first-row: applies only"));
  EXPECT_THAT(refused_file("{pp}.tif", {{.grid = Size{1, 2}, .first_col = 1}}),
              HasSubstr("first-col: applies only"));
}

TEST_F(Patterns, ErrorsSayWhatToChange) {
  sequence({1, 2});
  EXPECT_EQ(refused_file("{ppp}.tif"), path("{ppp}.tif") + ": no file matches this pattern");
  EXPECT_THAT(refused_file("none/{pp}.tif"), HasSubstr("no file matches"));
  EXPECT_THAT(refused_file("{pp}.tif"), HasSubstr("grid: give the scan's ROWSxCOLS"));
  EXPECT_THAT(refused_file("{pp}.tif", {{Size{0, 2}}}), HasSubstr("grid: must be at least 1x1"));
  EXPECT_THAT(refused_file("{pp}.tif", {{.grid = Size{1, 2}, .first_tile = 9}}),
              HasSubstr("no file lies in"));
  EXPECT_THAT(refused_file("{tt}.tif"), HasSubstr("needs a sequence number"));
  EXPECT_THAT(refused_file("{r}{p}.tif"), HasSubstr("02.tif: row 0, column 0 is already taken by 01.tif"));
  for (const char* pattern : {"{qq}.tif", "{pr}.tif", "{pp", "{"})
    EXPECT_THAT(refused_file(pattern), HasSubstr("braces must hold"));
}

}  // namespace
}  // namespace subpix::io
