// The shift between two images' origins, and when there is no such thing.
#include <ogr_spatialref.h>

#include "io/files.h"

namespace subpix::io {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Transform = std::array<double, 6>;

constexpr Transform kMap = {465000, 15, 0, 6681000, 0, -15};

class OriginShift : public Files {
 protected:
  std::unique_ptr<Raster> image(const std::string& name, Transform transform, int epsg = 32607,
                                const std::string& driver = "GTiff") {
    const Dataset source = in_memory({100, 200}, GDT_Byte);
    OGRSpatialReference system;
    system.importFromEPSG(epsg);
    source->SetSpatialRef(&system);
    GDALSetGeoTransform(source.get(), transform.data());
    return open_raster(save(name, source, driver));
  }
};

TEST_F(OriginShift, IsWhereTheReferenceBeginsInTheSecondary) {
  // The secondary begins 3 pixels further north and 2.5 further east.
  EXPECT_EQ(origin_shift(*image("a.tif", kMap), *image("b.tif", {465037.5, 15, 0, 6681045, 0, -15})),
            (Offset{3, -2.5}));
}

TEST_F(OriginShift, FollowsARotatedGrid) {
  // One row is (3, -4) on the map and one column (4, 3).
  EXPECT_EQ(origin_shift(*image("a.tif", {100 + 2 * 3 + 7 * 4, 4, 3, 500 - 2 * 4 + 7 * 3, 3, -4}),
                         *image("b.tif", {100, 4, 3, 500, 3, -4})),
            (Offset{2, 7}));
}

TEST_F(OriginShift, IsZeroUnlessBothAreOnAMap) {
  const auto mapped = image("a.tif", kMap);
  EXPECT_EQ(origin_shift(*mapped, *open_raster(save("b.tif", in_memory({9, 9}, GDT_Byte)))), Offset{});
  EXPECT_EQ(origin_shift(*image("c.slc", {0, 1, 0, 0, 0, 1}, 4326, "ISCE"), *mapped), Offset{});
}

TEST_F(OriginShift, ToleratesRoundingAndOtherSpellings) {
  EXPECT_EQ(origin_shift(*image("a.tif", kMap),
                         *image("b.dat", {465000.000001, 15.0000001, 0, 6681000, 0, -15}, 32607, "ENVI")),
            Offset{});
  const Transform degrees = {10, 0.1, 0, 50, 0, -0.1};
  EXPECT_EQ(origin_shift(*image("c.tif", degrees, 4326), *image("d.dat", degrees, 4326, "ENVI")), Offset{});
}

TEST_F(OriginShift, RefusesDifferentGrids) {
  const auto reference = image("a.tif", kMap);
  const auto refusal_of = [&](const Transform& transform, int epsg) {
    const auto secondary = image("b.tif", transform, epsg);
    return refusal([&] { (void)origin_shift(*reference, *secondary); });
  };
  EXPECT_THAT(refusal_of(kMap, 32608), AllOf(HasSubstr("a.tif"), HasSubstr("b.tif"), HasSubstr("zone 8N")));
  EXPECT_THAT(refusal_of({465000, 15.001, 0, 6681000, 0, -15}, 32607),
              HasSubstr("pixel size (15.001 by -15)"));
  EXPECT_THAT(refusal_of({465000, 15, 0, 6681000, 0, 15}, 32607), HasSubstr("pixel size"));
  EXPECT_THAT(refusal_of({465000, 15, 0.01, 6681000, 0.01, -15}, 32607), HasSubstr("rotated"));
}

}  // namespace
}  // namespace subpix::io
