// Bad input gives exit status 2, one line with the file or flag and the cause, and no partial output.
#include <unistd.h>

#include "sandbox.h"
#include "subpix/execution.h"

namespace subpix::cli {
namespace {

namespace fs = std::filesystem;

class BadInput : public Sandbox {
 protected:
  BadInput() { make_pair("--pattern texture"); }

  void truncate(const std::string& name) const {
    fs::resize_file(path(name), fs::file_size(path(name)) * 2 / 3);
  }
};

TEST_F(BadInput, MissingFile) {
  expect_refused("offsets gone.tif b.tif -o f.tif", {"gone.tif"});
  expect_refused("offsets a.tif gone.tif -o f.tif", {"gone.tif"});
  expect_refused("offsets a.tif b.tif -o f.tif --mask gone.tif", {"--mask", "gone.tif"});
  expect_refused("offsets a.tif b.tif -o f.tif --prior gone.tif", {"--prior", "gone.tif"});
}

TEST_F(BadInput, FileThatIsNoImage) {
  write("notes.tif", "This is not an image.");
  write("empty.tif", "");
  fs::create_directory(path("folder"));
  for (const std::string name : {"notes.tif", "empty.tif", "folder"}) {
    expect_refused("offsets a.tif " + name + " -o f.tif", {name});
  }
}

TEST_F(BadInput, FileThatMayNotBeRead) {
  if (geteuid() == 0) GTEST_SKIP() << "root may read anything";
  fs::permissions(path("b.tif"), fs::perms::none);
  expect_refused("offsets a.tif b.tif -o f.tif", {"b.tif"});
}

TEST_F(BadInput, TruncatedFile) {
  tool("gdal_translate -of ENVI b.tif flat.dat");
  tool("gdal_translate -co COMPRESS=DEFLATE -co TILED=YES b.tif deflate.tif");
  tool("gdal_translate -ot Byte -scale -4 4 b.tif picture.png");
  for (const std::string name : {"b.tif", "flat.dat", "deflate.tif", "picture.png"}) {
    truncate(name);
    expect_refused("offsets a.tif " + name + " -o f.tif", {name});
  }
}

TEST_F(BadInput, OutputThatLiesBehindAnInput) {
  tool("gdal_translate -of VRT b.tif b.vrt");
  expect_refused("offsets a.tif b.vrt -o b.tif --overwrite", {"b.tif", "also an input"});
  expect_refused("offsets a.tif GTIFF_DIR:1:b.tif -o b.tif --overwrite", {"b.tif", "also an input"});
}

TEST_F(BadInput, PriorFromAnotherPlace) {
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 0 6000 6000 0 a.tif here.tif");
  tool("gdal_translate -a_srs EPSG:32607+5773 -a_ullr 0 6000 6000 0 b.tif heights.tif");
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 9000 6000 15000 0 a.tif there.tif");
  subpix("offsets here.tif heights.tif -o prior.tif");
  expect_refused("offsets there.tif there.tif -o f.tif --prior prior.tif", {"--prior", "origin"});
  EXPECT_THAT(run("offsets here.tif b.tif -o f.tif").err, testing::HasSubstr("only here.tif is on a map"));
}

TEST_F(BadInput, DamageFoundMidwayLeavesTheEarlierOutput) {
  tool("gdal_translate -co COMPRESS=DEFLATE b.tif damaged.tif");
  std::string bytes = contents("damaged.tif");
  write("damaged.tif", bytes.replace(bytes.size() / 2, 20000, 20000, '\xff'));
  write("f.tif", "earlier");
  expect_refused("offsets a.tif damaged.tif -o f.tif --overwrite", {"damaged.tif"});
  EXPECT_EQ(contents("f.tif"), "earlier");
}

TEST_F(BadInput, OptionOutOfRange) {
  for (const std::string flag : {"--window=512", "--window=4", "--window=2048", "--search=-1", "--step=0",
                                 "--prior=nan,0", "--min-peak=nan", "--constant-run=-1"}) {
    expect_refused("offsets a.tif b.tif -o f.tif " + flag, {flag.substr(0, flag.find('=')) + ": "});
  }
}

TEST_F(BadInput, DifferingProjectionsOrPixelSizes) {
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 0 6000 6000 0 a.tif utm7.tif");
  tool("gdal_translate -a_srs EPSG:32608 -a_ullr 0 6000 6000 0 b.tif utm8.tif");
  tool("gdal_translate -a_srs EPSG:32607 -a_ullr 0 6000 12000 -6000 b.tif coarse.tif");
  expect_refused("offsets utm7.tif utm8.tif -o f.tif", {"utm8.tif", "shows no part of utm7.tif"});
  subpix("offsets coarse.tif coarse.tif -o prior.tif");
  expect_refused("offsets utm7.tif coarse.tif -o f.tif --prior prior.tif", {"prior.tif", "pixel size"});
}

TEST_F(BadInput, ExistingOutputIsRefusedBeforeAnyInputIsOpened) {
  write("f.tif", "earlier");
  expect_refused("offsets a.tif gone.tif -o f.tif", {"f.tif", "--overwrite"});
  EXPECT_EQ(contents("f.tif"), "earlier");
  subpix("offsets a.tif b.tif -o f.tif --overwrite");
  expect_shift(field("f.tif"), {3.3, -2.6});
}

TEST_F(BadInput, OutputThatIsAnInput) {
  const std::string before = contents("b.tif");
  fs::create_symlink("b.tif", path("link.tif"));
  for (const std::string name : {"b.tif", "./b.tif", "link.tif"}) {
    expect_refused("offsets a.tif b.tif --overwrite -o " + name, {name, "input"});
  }
  expect_refused("offsets a.tif a.tif --mask b.tif -o b.tif --overwrite", {"b.tif", "input"});
  subpix("offsets a.tif b.tif -o f.tif");
  expect_refused("offsets a.tif b.tif --prior f.tif -o f.tif --overwrite", {"f.tif", "input"});
  EXPECT_TRUE(contents("b.tif") == before);
}

TEST_F(BadInput, OutputThatCannotBeCreated) {
  fs::create_directory(path("folder"));
  expect_refused("offsets a.tif b.tif -o nowhere/f.tif", {"nowhere/f.tif"});
  expect_refused("offsets a.tif b.tif -o folder --overwrite", {"folder"});
}

TEST_F(BadInput, WrongBandOrLayout) {
  write("raw", std::string(40000, 'x'));
  expect_refused("offsets a.tif b.tif -o f.tif --secondary-band 2", {"b.tif", "band 2"});
  expect_refused("offsets raw raw -o f.tif", {"raw"});
  expect_refused("offsets raw raw -o f.tif --shape 200", {"--dtype"});
  expect_refused("offsets raw raw -o f.tif --dtype uint8", {"--shape"});
  expect_refused("offsets raw raw -o f.tif --shape 200 --dtype real", {"--dtype", "real"});
  expect_refused("offsets raw raw -o f.tif --shape 200 --dtype float32", {"raw", "40000", "160000"});
}

TEST_F(BadInput, MaskOrPriorOffTheReferenceGrid) {
  subpix("simulate small.tif other.tif --truth truth.tif --size 300 --pattern texture");
  expect_refused("offsets a.tif b.tif -o f.tif --mask small.tif",
                 {"--mask", "small.tif", "300x300", "400x400"});
  expect_refused("offsets a.tif b.tif -o f.tif --prior truth.tif", {"--prior", "truth.tif"});
  expect_refused("offsets a.tif b.tif -o f.tif --prior a.tif", {"--prior", "two bands"});
  tool("gdal_translate -a_ullr 0 400 400 0 a.tif here.tif");
  tool("gdal_translate -a_ullr 900 400 1300 0 a.tif there.tif");
  expect_refused("offsets here.tif here.tif -o f.tif --mask there.tif", {"--mask", "shows no part"});
}

TEST_F(BadInput, GpuThatDoesNotExist) {
  const std::size_t gpus = list_gpus().found.size();
  const std::string device = gpus == 0 ? "cuda" : "cuda:" + std::to_string(gpus);
  expect_refused("offsets a.tif b.tif -o f.tif --device " + device, {"--device", "GPU"});
}

}  // namespace
}  // namespace subpix::cli
