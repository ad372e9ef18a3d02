// Sample types that only HDF5 has.
#include "io/files.h"
#include "support/hdf5_file.h"

namespace subpix::io {
namespace {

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
              testing::AllOf(testing::HasSubstr("//text"), testing::HasSubstr("type")));
}

}  // namespace
}  // namespace subpix::io
