// Offsets between, beyond and in the holes of a field's windows, and from per-pixel rasters.
#include <algorithm>
#include <cmath>
#include <random>

#include "dsp/nearest_fill.h"
#include "io/files.h"

namespace subpix::io {
namespace {

using testing::HasSubstr;

constexpr Size kReference{200, 100};

Offset plane(Point p) {
  return {0.5 * p.row - 0.25 * p.col, 3 + 0.125 * p.row + p.col};
}

Offset at(const OffsetSource& source, Point p) {
  Offset offset;
  source.sample(p, 1, {&offset, 1});
  return offset;
}

void expect_plane(const OffsetSource& source, Point first, double spacing) {
  std::vector<Offset> row(9);
  source.sample(first, spacing, row);
  for (int k = 0; k < 9; ++k) {
    const Offset truth = plane({first.row, first.col + k * spacing});
    EXPECT_NEAR(row[k].down, truth.down, 1e-9);
    EXPECT_NEAR(row[k].across, truth.across, 1e-9);
  }
}

class OffsetFiles : public Files {
 protected:
  static constexpr Grid kGrid{.count = {3, 4}, .start = {20, 8}, .step = {32, 10}, .window = {64, 33}};

  std::string field(const std::function<bool(Index i, Index j)>& measured) {
    FieldHeader header;
    header.grid = kGrid;
    header.reference_size = kReference;
    header.origin_shift = {100, 100};
    Field values{kGrid, std::vector<Match>(12, Match{.status = Status::no_peak})};
    for (Index k = 0; k < 12; ++k) {
      const Offset d = plane(kGrid.centre(k / 4, k % 4));
      if (measured(k / 4, k % 4))
        values.matches[k] = {static_cast<float>(d.down), static_cast<float>(d.across)};
    }
    write_field(path("field.tif"), header, values);
    return path("field.tif");
  }

  static Value plane_bands(int band, Index row, Index col) {
    const Offset d = plane({static_cast<double>(row), static_cast<double>(col)});
    return band == 1 ? d.down : d.across;
  }
};

TEST_F(OffsetFiles, FieldIsBilinearBetweenCentresAndClampedBeyond) {
  const auto source = open_offsets(field([](Index, Index) { return true; }), kReference);
  expect_plane(*source, {70.3, 24}, 3.7);
  EXPECT_EQ(at(*source, {0, 0}), plane(kGrid.centre(0, 0)));
  EXPECT_EQ(at(*source, {199, 29}), plane({kGrid.centre(2, 0).row, 29}));
}

TEST_F(OffsetFiles, HolesTakeTheNearestOnTheGround) {
  const auto source = open_offsets(
      field([](Index i, Index j) { return (i == 0 && j == 3) || (i == 1 && j == 0); }), kReference);
  // Three cells across are 30 pixels; one down is 32.
  EXPECT_EQ(at(*source, kGrid.centre(0, 0)), plane(kGrid.centre(0, 3)));
}

TEST_F(OffsetFiles, FieldOfHolesIsUnknown) {
  const Offset d = at(*open_offsets(field([](Index, Index) { return false; }), kReference), {60, 30});
  EXPECT_TRUE(std::isnan(d.down) && std::isnan(d.across));
}

TEST(NearestFill, AgreesWithExhaustiveSearch) {
  constexpr Size kCount{23, 31};
  std::mt19937 random(1);
  for (const Size step : {Size{1, 1}, Size{7, 2}, Size{3, 50}}) {
    for (const unsigned one_in : {2, 20, 200}) {
      // Each known cell holds its own position.
      std::vector<Offset> cells(kCount.area(), {std::nan(""), 0});
      std::vector<Offset> known;
      const auto position = [&](Index k) {
        return Offset{1.0 * (k / kCount.cols * step.rows), 1.0 * (k % kCount.cols * step.cols)};
      };
      for (Index k = 0; k < kCount.area(); ++k) {
        if (random() % one_in == 0 || k == 400) known.push_back(cells[k] = position(k));
      }
      dsp::fill_from_nearest(cells, kCount, step);
      for (Index k = 0; k < kCount.area(); ++k) {
        const auto distance = [p = position(k)](Offset q) {
          return std::hypot(p.down - q.down, p.across - q.across);
        };
        ASSERT_THAT(known, testing::Contains(cells[k]));
        ASSERT_DOUBLE_EQ(distance(cells[k]), distance(std::ranges::min(known, {}, distance)));
      }
    }
  }
}

TEST_F(OffsetFiles, RasterIsBilinearAndClamped) {
  const Dataset bands = in_memory(kReference, GDT_Float32, 2, plane_bands);
  for (const std::string& file :
       {save("a.dat", bands, "ENVI"), save("a.tif", bands, "GTiff", {"COMPRESS=LZW"})}) {
    const auto source = open_offsets(file, kReference);
    expect_plane(*source, {51.5, 24.25}, 8);
    expect_plane(*source, {199, 99}, -1.5);
    EXPECT_EQ(at(*source, {-5, 300}), plane({0, 99}));
  }
}

TEST_F(OffsetFiles, RasterHonoursScaleAndNoData) {
  const Dataset packed = in_memory(kReference, GDT_Int16, 2, [](int band, Index row, Index col) {
    return band == 2 && row == 5 && col == 5 ? -9999 : 6 * band;
  });
  for (GDALRasterBand* band : packed->GetBands()) {
    band->SetScale(0.25);
    band->SetNoDataValue(-9999);
  }
  const auto source = open_offsets(save("a.tif", packed), kReference);
  EXPECT_EQ(at(*source, {5, 4}), (Offset{1.5, 3}));
  EXPECT_EQ(at(*source, {4, 5}), (Offset{1.5, 3}));
  EXPECT_TRUE(std::isnan(at(*source, {5, 5}).across));
  EXPECT_TRUE(std::isnan(at(*source, {4.5, 5.5}).down));
}

TEST_F(OffsetFiles, MustFitTheReference) {
  const auto refusal_of = [](const std::string& file, Size reference) {
    return refusal([&] { (void)open_offsets(file, reference); });
  };
  EXPECT_THAT(refusal_of(field([](Index, Index) { return true; }), {200, 50}),
              HasSubstr("200x100, not 200x50"));
  EXPECT_THAT(refusal_of(save("a.tif", in_memory({4, 5}, GDT_Float32, 2)), {5, 4}),
              HasSubstr("4x5, not 5x4"));
  EXPECT_THAT(refusal_of(save("b.tif", in_memory({4, 5}, GDT_Float32, 3)), {4, 5}), HasSubstr("two bands"));
  EXPECT_THAT(refusal_of(save("c.tif", in_memory({4, 5}, GDT_CFloat32, 2)), {4, 5}), HasSubstr("complex"));
}

}  // namespace
}  // namespace subpix::io
