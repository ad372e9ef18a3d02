// Sample types that only HDF5 has, and NISAR's products.
#include "io/files.h"
#include "support/hdf5_file.h"

namespace subpix::io {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Hdf5 = Files;

TEST_F(Hdf5, PairsOfHalfFloatsAreExactAndUnknownTypesAreRefused) {
  const hid_t half = H5Tcopy(H5T_IEEE_F32LE);
  H5Tset_fields(half, 15, 10, 5, 0, 10);
  H5Tset_size(half, 2);
  H5Tset_ebias(half, 15);
  const std::array<std::uint16_t, 32> bits{0x7BFF, 0x0001, 0xD821, 0x3C00};
  {
    const test::Hdf5File file(path("a.h5"));
    file.add_complex("HH", {4, 4}, half, bits.data());
    file.add_complex("text", {4, 4}, H5T_C_S1, bits.data());
  }
  H5Tclose(half);

  EXPECT_THAT(read_values(*open_raster("HDF5:\"" + path("a.h5") + "\"://HH"), {0, 0, 1, 2}),
              testing::ElementsAre(Value(65504, 0x1p-24), Value(-132.125, 1)));
  EXPECT_THAT(refusal([&] { (void)open_raster("HDF5:\"" + path("a.h5") + "\"://text"); }),
              AllOf(HasSubstr("//text"), HasSubstr("type")));
}

TEST_F(Hdf5, BytesKeepTheirSign) {
  const std::array<std::int8_t, 4> bytes{-128, -1, 0, 127};
  const Rect row{0, 0, 1, 2};
  test::Hdf5File(path("a.h5")).add("data/x", {2, 2}, H5T_NATIVE_INT8, bytes.data());
  test::Hdf5File(path("b.h5")).add("data/x", {2, 2}, H5T_NATIVE_UINT8, bytes.data());
  EXPECT_THAT(read_values(*open_raster(path("a.h5")), row), testing::ElementsAre(Value(-128), Value(-1)));
  EXPECT_THAT(read_values(*open_raster(path("b.h5")), row), testing::ElementsAre(Value(128), Value(255)));
}

class Nisar : public Files {
 protected:
  static constexpr Rect kAll{0, 0, 3, 4};

  static Values image(int seed) { return expected(texture, seed, kAll, true); }
  static void add(const test::Hdf5File& file, const std::string& name, int seed) {
    file.add_complex("science/" + name, {kAll.rows, kAll.cols}, H5T_NATIVE_DOUBLE, image(seed).data());
  }
  [[nodiscard]] std::string refusal_to_open(const OpenOptions& options = {}) const {
    return refusal([&] { (void)open_raster(file_, options); });
  }

  const std::string file_ = path("a [1], é.h5");
};

TEST_F(Nisar, ImagesAreListedUntilOneIsChosen) {
  for (const std::string product : {"LSAR/RSLC", "SSAR/RSLC", "LSAR/SLC"}) {
    {
      const test::Hdf5File file(file_);
      add(file, product + "/swaths/frequencyA/HH", 1);
      add(file, product + "/swaths/frequencyA/RV", 2);
      add(file, product + "/swaths/frequencyB/HH", 3);
      add(file, product + "/swaths/frequencyB/validSamplesSubSwath1", 4);
    }
    EXPECT_EQ(read_values(*open_raster(file_, {.frequency = "A", .polarisation = "HH"})), image(1));
    EXPECT_EQ(read_values(*open_raster(file_, {.polarisation = "rv"})), image(2));
    const auto bands = open_bands(file_, {.frequency = "B"});
    EXPECT_EQ(read_values(*bands.at(0)), image(3));
    EXPECT_THAT(bands[0]->frame().files, testing::ElementsAre(file_));
    EXPECT_EQ(refusal_to_open(), file_ +
                                     ": holds several images; choose one of `frequency=A` `polarisation=HH`, "
                                     "`frequency=A` `polarisation=RV`, `frequency=B` `polarisation=HH`");
    EXPECT_THAT(refusal_to_open({.polarisation = "HH"}), AllOf(HasSubstr("several"), Not(HasSubstr("RV"))));
    EXPECT_THAT(refusal_to_open({.frequency = "B", .polarisation = "RV"}),
                AllOf(HasSubstr("has no image of"), HasSubstr("`frequency=A` `polarisation=RV`")));
  }
}

TEST_F(Nisar, TwoRadarsInOneFileAreToldApartByName) {
  {
    const test::Hdf5File file(file_);
    add(file, "LSAR/RSLC/swaths/frequencyA/HH", 1);
    add(file, "SSAR/RSLC/swaths/frequencyA/HH", 2);
  }
  const std::string name = "HDF5:\"" + file_ + "\"://science/SSAR/RSLC/swaths/frequencyA/HH";
  EXPECT_THAT(refusal_to_open(), HasSubstr(name));
  EXPECT_EQ(read_values(*open_raster(name)), image(2));
  EXPECT_THAT(refusal([&] { (void)open_raster(name, {.polarisation = "VV"}); }), HasSubstr("no such choice"));
}

TEST_F(Nisar, EachFrequencyOfAGslcHasItsOwnMapGrid) {
  {
    const test::Hdf5File file(file_);
    for (const auto& [frequency, step] : {std::pair{"A", 10.0}, std::pair{"B", 40.0}}) {
      const std::string group = std::string("LSAR/GSLC/grids/frequency") + frequency;
      add(file, group + "/HH", 1);
      file.add_numbers("science/" + group + "/xCoordinates",
                       {1000, 1000 + step, 1000 + 2 * step, 1000 + 3 * step});
      file.add_numbers("science/" + group + "/yCoordinates", {700, 695, 690});
      file.add_projection("science/" + group + "/projection", 32611);
    }
  }
  const Georeference a = open_raster(file_, {.frequency = "A"})->georeference();
  EXPECT_EQ(a.transform, (std::array<double, 6>{995, 10, 0, 702.5, 0, -5}));
  EXPECT_THAT(a.projection, HasSubstr("UTM zone 11N"));
  EXPECT_EQ(
      open_raster("HDF5:\"" + file_ + "\"://science/LSAR/GSLC/grids/frequencyB/HH")->georeference().transform,
      (std::array<double, 6>{980, 40, 0, 702.5, 0, -5}));
}

TEST_F(Nisar, AGslcWithABrokenGridIsRefused) {
  const auto fault = [&](const std::vector<double>& x) {
    {
      const test::Hdf5File file(file_);
      add(file, "SSAR/GSLC/grids/frequencyA/HH", 1);
      file.add_numbers("science/SSAR/GSLC/grids/frequencyA/xCoordinates", x);
      file.add_numbers("science/SSAR/GSLC/grids/frequencyA/yCoordinates", {3, 2, 1});
    }
    return refusal_to_open();
  };
  EXPECT_THAT(fault({1, 2, 3}), HasSubstr("xCoordinates are not 4 evenly spaced"));
  EXPECT_THAT(fault({1, 2, 3.5, 4}), HasSubstr("xCoordinates are not 4 evenly spaced"));
  EXPECT_THAT(fault({1, 2, 3, 4}), HasSubstr("no projection"));
}

TEST_F(Nisar, TheTableOfCentroidsIsPlacedOnTheImageInCyclesPerRow) {
  const std::string parameters = "science/LSAR/RSLC/metadata/processingInformation/parameters/";
  const auto swath = [&](const std::string& axes, const std::vector<double>& hertz) {
    {
      const test::Hdf5File file(file_);
      add(file, "LSAR/RSLC/swaths/frequencyA/HH", 1);
      file.add_numbers("science/LSAR/RSLC/swaths/zeroDopplerTime", {100, 100.001, 100.002});
      file.add_numbers("science/LSAR/RSLC/swaths/frequencyA/slantRange", {800, 805, 810, 815});
      file.add_numbers(parameters + axes + "zeroDopplerTime", {99.999, 100.003});
      file.add_numbers(parameters + axes + "slantRange", {800, 810, 830});
      file.add(parameters + "frequencyA/dopplerCentroid", {2, 3}, H5T_NATIVE_DOUBLE, hertz.data());
    }
    return open_raster(file_)->frame().swath;
  };
  for (const char* axes : {"frequencyA/", ""})
    EXPECT_NEAR(swath(axes, {900, 1000, 1200, 1300, 1400, 1600})->table.at({1, 3}), 1.25, 1e-6);
  EXPECT_EQ(swath("", std::vector<double>(6)), nullptr);
}

TEST_F(Nisar, AFileThatShrinksIsNotReadAsZeros) {
  add(test::Hdf5File(file_), "LSAR/RSLC/swaths/frequencyA/HH", 1);
  const auto raster = open_raster(file_);
  std::filesystem::resize_file(file_, std::filesystem::file_size(file_) - 8);
  EXPECT_THAT(refusal([&] { read_values(*raster); }), HasSubstr("truncated"));
}

TEST_F(Nisar, ADoubleQuoteInThePathIsNamedAsTheCause) {
  add(test::Hdf5File(path("a\".h5")), "LSAR/RSLC/swaths/frequencyA/HH", 1);
  EXPECT_THAT(refusal([&] { (void)open_raster(path("a\".h5")); }), HasSubstr("double quote"));
}

TEST_F(Hdf5, TheOnlyRasterOfAnyFileOpens) {
  const Values values = expected(texture, 1, {0, 0, 3, 4}, true);
  test::Hdf5File(path("a.h5")).add_complex("data/VV", {3, 4}, H5T_NATIVE_DOUBLE, values.data());
  EXPECT_EQ(read_values(*open_raster(path("a.h5"))), values);
}

}  // namespace
}  // namespace subpix::io
