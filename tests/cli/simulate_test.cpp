#include "subpix/simulate.h"

#include <csignal>
#include <sstream>

#include "sandbox.h"
#include "subpix/io/raster.h"
#include "subpix/simulate_scan.h"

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

TEST_F(SimulateCommand, WritesTheLibrarysScanWhateverTheThreadsAndMemory) {
  const ScanScene scene({.grid = {2, 3},
                         .tile = {70, 300},
                         .overlap = 20,
                         .jitter = 2,
                         .backlash = -3,
                         .angle = 1,
                         .shading = 0.4,
                         .sensor_pattern = 10,
                         .noise = 20,
                         .empty = 0.3,
                         .seed = 5});
  for (const std::string resources : {"", "--threads 1 --memory 10K"}) {
    subpix(
        "simulate . --tiles 2x3 --size 70x300 --overlap 20 --jitter 2 --backlash -3 --angle 1 --shading 0.4 "
        "--sensor-pattern 10 --noise 20 --empty 0.3 --seed 5 --overwrite " +
        resources);
    EXPECT_EQ(files().size(), 8);
    EXPECT_EQ(contents("tiles.csv"),
              "file,row,col\n"
              "tile_r00_c00.tif,0,0\ntile_r00_c01.tif,0,1\ntile_r00_c02.tif,0,2\n"
              "tile_r01_c00.tif,1,0\ntile_r01_c01.tif,1,1\ntile_r01_c02.tif,1,2\n");
    std::istringstream truth(contents("truth.csv"));
    std::string name;
    std::getline(truth, name);
    EXPECT_EQ(name, "file,x,y");
    for (Index tile = 0; tile < 6; ++tile) {
      Point position;
      char comma = 0;
      ASSERT_TRUE(std::getline(truth, name, ',') >> position.col >> comma >> position.row >> std::ws);
      EXPECT_NEAR(position.row, scene.truth()[tile].row, 1e-6);
      EXPECT_NEAR(position.col, scene.truth()[tile].col, 1e-6);
      EXPECT_TRUE(pixels(*io::open_raster(path(name))) == pixels(*scene.reader()(tile))) << name;
    }
  }
}

TEST_F(SimulateCommand, GivesTilesACamerasSizeAndNamesOfOneWidth) {
  subpix("simulate scan --tiles 1");
  EXPECT_EQ(io::open_raster(path("scan/tile_r00_c00.tif"))->info().size, (Size{1040, 1392}));
  subpix("simulate row --tiles 1x101 --size 4");
  EXPECT_THAT(contents("row/tiles.csv"),
              testing::HasSubstr("tile_r000_c099.tif,0,99\ntile_r000_c100.tif,0,100\n"));
}

TEST_F(SimulateCommand, RefusesTheFlagsOfTheOtherMode) {
  expect_refused("simulate scan --tiles 2 --shift 1,1", {"--shift", "--tiles"});
  expect_refused("simulate scan --tiles 2 --truth t.tif", {"--truth", "--tiles"});
  expect_refused("simulate a.tif b.tif --overlap 10", {"--overlap", "--tiles"});
  expect_refused("simulate a.tif b.tif --tiles 2", {"b.tif", "--tiles"});
  expect_refused("simulate a.tif", {"SEC", "--tiles"});
}

TEST_F(SimulateCommand, WritesAWholeScanOrNothing) {
  expect_refused("simulate scan --tiles 0x2", {"--tiles"});
  expect_refused("simulate nowhere/scan --tiles 2", {"nowhere/scan"});
  write("truth.csv", "earlier");
  expect_refused("simulate truth.csv --tiles 2 --overwrite", {"truth.csv", "folder"});
  expect_refused("simulate . --tiles 2", {"truth.csv", "--overwrite"});
  for (const std::string folder : {".", "scan"}) {
    EXPECT_EQ(interrupt("simulate " + folder + " --tiles 20 --overwrite", SIGINT).signal, SIGINT);
    EXPECT_THAT(files(), testing::ElementsAre("truth.csv"));
  }
  EXPECT_EQ(contents("truth.csv"), "earlier");
  std::filesystem::create_directory(path("tile_r01_c01.tif"));
  expect_refused("simulate . --tiles 2 --overwrite", {"tile_r01_c01.tif", "not a regular file"});
}

}  // namespace
}  // namespace subpix::cli
