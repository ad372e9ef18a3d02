#include "subpix/simulate.h"

#include "sandbox.h"
#include "subpix/io/raster.h"

namespace subpix::cli {
namespace {

using SimulateCommand = Sandbox;

std::string pixels(const ImageSource& image) {
  const Size size = image.info().size;
  const Index row_bytes = size.cols * sample_bytes(image.info().type);
  std::string bytes(size.rows * row_bytes, '\0');
  image.read({0, 0, size.rows, size.cols}, bytes.data(), row_bytes);
  return bytes;
}

TEST_F(SimulateCommand, WritesTheLibrarysSceneWhateverTheThreadsAndMemory) {
  const Scene scene({.size = {300, 270},
                     .coherence = 0.7,
                     .shift = {1.5, -2},
                     .flow = 3,
                     .doppler = -0.2,
                     .doppler_rate = 0.001,
                     .seed = 5});
  for (const std::string resources : {"", "--threads 1 --memory 200K"}) {
    subpix(
        "simulate a.tif b.slc --truth t.tif --size 300x270 --coherence 0.7 --shift 1.5,-2 --flow 3 "
        "--doppler -0.2 --doppler-rate 0.001 --seed 5 --overwrite " +
        resources);
    EXPECT_THAT(files(), testing::ElementsAre("a.tif", "b.slc", "b.slc.hdr", "t.tif"));
    EXPECT_TRUE(pixels(*io::open_raster(path("a.tif"))) == pixels(scene.reference()));
    EXPECT_TRUE(contents("b.slc") == pixels(scene.secondary()));
    EXPECT_TRUE(pixels(*io::open_raster(path("t.tif"))) == pixels(scene.truth_down()));
    EXPECT_TRUE(pixels(*io::open_raster(path("t.tif"), {2, {}, {}})) == pixels(scene.truth_across()));
  }
}

TEST_F(SimulateCommand, WritesAllItsFilesOrNone) {
  expect_refused("simulate a.tif ./a.tif --overwrite", {"a.tif", "two outputs"});
  expect_refused("simulate a.slc b.tif --truth nowhere/t.tif", {"nowhere/t.tif"});
  expect_refused("simulate a.tif b.tif --coherence 2", {"--coherence"});
  write("b.slc.hdr", "earlier");
  expect_refused("simulate a.slc b.slc", {"b.slc.hdr", "--overwrite"});
}

}  // namespace
}  // namespace subpix::cli
