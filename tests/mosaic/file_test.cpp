// The writers, with libtiff as a reader. test_readers.py brings tifffile and zarr.
#include <fmt/format.h>
#include <sys/resource.h>
#include <tiffio.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "io/mosaic/tiff_directories.h"
#include "io/staging/output_file.h"
#include "mosaic/fixture.h"
#include "subpix/io/mosaic_file.h"

namespace subpix::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

using Tiff = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

class MosaicFile : public testing::Test {
 protected:
  MosaicFile() { fs::create_directory(folder_); }
  ~MosaicFile() override { fs::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }

  [[nodiscard]] std::vector<std::string> listing() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder_)) names.push_back(entry.path().filename());
    return names;
  }

  /// Writes all of a mosaic, but does not commit it.
  std::unique_ptr<io::MosaicWriter> write(const std::string& name, bool overwrite = false) {
    auto writer = io::create_mosaic(path(name), {}, overwrite);
    scan_.run(*writer, {.block = 64});
    return writer;
  }

  template <class T>
  void expect_round_trip(const io::MosaicHeader& header, Index channels) {
    const Scan<T> scan = noise_scan<T>({2, 3}, {30, 41}, channels, std::is_signed_v<T> ? -255 : 0);
    MemorySink<T> expected;
    scan.run(expected, {.block = 32});
    const auto writer = io::create_mosaic(path("m.ome.tif"), header, true);
    const MosaicShape shape = scan.run(*writer, {.block = 32}).shape;
    writer->commit();

    const Tiff tiff(TIFFOpen(path("m.ome.tif").c_str(), "r"), TIFFClose);
    ASSERT_TRUE(tiff);
    EXPECT_FALSE(TIFFIsBigTIFF(tiff.get()));
    ASSERT_EQ(TIFFNumberOfDirectories(tiff.get()), header.rgb ? 1 : channels);
    MemorySink<T> found;
    found.begin(shape);
    for (Index plane = 0; plane < shape.planes; ++plane) read_plane(tiff.get(), shape, plane, found);
    for (std::size_t level = 0; level < shape.levels.size(); ++level) {
      for (Index channel = 0; channel < channels; ++channel)
        EXPECT_TRUE(same_bits(found.levels[level][channel], expected.levels[level][channel]));
    }
  }

  static void read_plane(TIFF* tiff, const MosaicShape& shape, Index plane, MosaicSink& sink) {
    ASSERT_TRUE(TIFFSetDirectory(tiff, plane));
    std::uint16_t count = 0;
    const std::uint64_t* offsets = nullptr;
    ASSERT_TRUE(TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &offsets));
    const std::vector<std::uint64_t> smaller(offsets, offsets + count);
    ASSERT_EQ(smaller.size() + 1, shape.levels.size());
    std::vector<std::byte> pixels(shape.block_bytes());
    for (Index level = 0; level <= count; ++level) {
      ASSERT_TRUE(level == 0 || TIFFSetSubDirectory(tiff, smaller[level - 1]));
      const Size blocks = shape.blocks(level);
      ASSERT_EQ(TIFFNumberOfTiles(tiff), blocks.area());
      for (Index k = 0; k < blocks.area(); ++k) {
        ASSERT_EQ(TIFFReadEncodedTile(tiff, k, pixels.data(), std::ssize(pixels)), std::ssize(pixels));
        std::ignore = sink.write({plane, level, {k / blocks.cols, k % blocks.cols}, pixels.data()});
      }
    }
  }

  Scan<std::uint16_t> scan_ = noise_scan<std::uint16_t>({2, 2}, {100, 100}, 1, 0, 65535);

 private:
  fs::path folder_ = fs::temp_directory_path() / fmt::format("subpix-mosaic-{:x}", std::random_device()());
};

TEST_F(MosaicFile, LibtiffReadsEveryLevel) {
  expect_round_trip<std::uint8_t>({.rgb = true}, 3);
  expect_round_trip<std::uint16_t>({.rgb = true}, 3);
  expect_round_trip<std::uint16_t>({.compression = io::Compression::none}, 2);
  expect_round_trip<std::int16_t>({}, 3);
  expect_round_trip<float>({}, 1);
  expect_round_trip<double>({}, 2);
}

TEST_F(MosaicFile, OnlyAFileBeyond4GiBIsABigTiff) {
  // The files are sparse: every tile is the same one, just before the directories.
  const Image<std::uint8_t> tile = noise<std::uint8_t>({16, 16}, 0, 255, 1);
  for (const Index short_by : {5001, 300, -5001}) {
    const Index at = (Index{1} << 32) - short_by;
    const std::vector<io::TiffTiles> levels{{{at, at}, {256, 256}}, {{at}, {256}}};
    const io::TiffContents contents{
        {{{16, 32}, {8, 16}}, SampleType::uint8, 2, 1, 16}, false, false, "text", {levels, levels}, at + 256};
    const io::TiffDirectories directories = io::tiff_directories(contents);
    const std::string name = path(fmt::format("{}.tif", at));
    io::OutputFile file(name, name);
    file.write(0, directories.header);
    file.write(at, std::as_bytes(std::span(tile.pixels)));
    file.write(contents.end, directories.trailer);
    file.close();

    const Tiff tiff(TIFFOpen(name.c_str(), "r"), TIFFClose);
    ASSERT_TRUE(tiff);
    EXPECT_EQ(TIFFIsBigTIFF(tiff.get()) != 0, short_by != 5001);
    class : public MosaicSink {
     public:
      void begin(const MosaicShape& /*shape*/) override {}
      InOrder write(const MosaicBlock& block) override {
        tiles.emplace_back(ImageView(static_cast<const std::uint8_t*>(block.pixels), {16, 16}));
        return {};
      }
      std::vector<Image<std::uint8_t>> tiles;
    } found;
    read_plane(tiff.get(), contents.shape, 1, found);
    ASSERT_EQ(found.tiles.size(), 3);
    for (const Image<std::uint8_t>& own : found.tiles) EXPECT_TRUE(same_bits(own, tile));
  }
}

TEST_F(MosaicFile, BadNamesAndHeadersAreRefused) {
  EXPECT_THAT([&] { write("m.png"); }, refuses("m.png: a mosaic's name must end in"));
  EXPECT_THAT([&] { write("absent/m.zarr"); }, refuses("cannot be created"));
  const auto run = [&](const io::MosaicHeader& header) {
    return [this, header] { scan_.run(*io::create_mosaic(path("m.tif"), header, false)); };
  };
  EXPECT_THAT(run({.channel_names = {"a", "b"}}), refuses("channel-names: there are 2"));
  EXPECT_THAT(run({.rgb = true}), refuses("3 channels, not 1"));
  EXPECT_THAT(run({.pixel_size = Offset{0.65, 0}}), refuses("pixel-size"));
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_F(MosaicFile, AFolderThatIsNoZarrIsKept) {
  fs::create_directory(path("m.zarr"));
  std::ofstream(path("m.zarr/thesis.txt")) << "keep";
  EXPECT_THAT([&] { write("m.zarr", true); }, refuses("m.zarr: exists and is not a Zarr"));
  EXPECT_TRUE(fs::exists(path("m.zarr/thesis.txt")));
}

TEST_F(MosaicFile, AReplacedZarrKeepsNoOldChunk) {
  write("m.zarr")->commit();
  ASSERT_TRUE(fs::exists(path("m.zarr/0/0/2/2")));
  scan_ = noise_scan<std::uint16_t>({1, 1}, {20, 20});
  write("m.zarr", true).reset();
  EXPECT_TRUE(fs::exists(path("m.zarr/0/0/2/2")));
  write("m.zarr/", true)->commit();
  EXPECT_FALSE(fs::exists(path("m.zarr/0/0/2/2")));
  EXPECT_THAT(listing(), ElementsAre("m.zarr"));
}

class EitherFormat : public MosaicFile, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(, EitherFormat, testing::Values("m.ome.tif", "m.ome.zarr"));

TEST_P(EitherFormat, TakesItsNameOnlyWhenCommitted) {
  auto writer = write(GetParam());
  EXPECT_FALSE(fs::exists(path(GetParam())));
  writer->commit();
  writer.reset();
  EXPECT_THAT([&] { write(GetParam()); }, refuses("already exists"));
  write(GetParam(), true)->commit();
  EXPECT_THAT(listing(), ElementsAre(GetParam()));
}

TEST_P(EitherFormat, LeavesNothingAfterABadTile) {
  scan_.tiles.back().size.rows += 1;
  auto writer = io::create_mosaic(path(GetParam()), {}, false);
  EXPECT_THROW(scan_.run(*writer, {.block = 16}), InputError);
  EXPECT_THAT([&] { writer->commit(); }, refuses<Error>("not complete"));
  writer.reset();
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_P(EitherFormat, SaysWhenThereIsNoRoom) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{4000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  setrlimit(RLIMIT_FSIZE, &small);
  try {
    write(GetParam());
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(message, path(GetParam()) + ": cannot be written: File too large");
  EXPECT_THAT(listing(), IsEmpty());
}

}  // namespace
}  // namespace subpix::test
