// Compressed data is decoded once, and what is kept follows the strip.
#include <array>
#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>

#include "io/files.h"
#include "io/raster/file_layout.h"
#include "io/raster/pixels/chunk_cache.h"
#include "subpix/io/decoder_limit.h"

namespace subpix::io {
namespace {

constexpr ImageInfo kTall{{4000, 120}, SampleType::uint8, std::nullopt};

TEST(ChunkCache, DecodesOnceForOverlappingTilesAndForgetsWhatIsFarBehind) {
  std::atomic<Index> decoded = 0;
  ChunkCache cache(kTall, {10, 120}, 0, [&](const Rect& area, std::byte* out) {
    decoded += area.area();
    std::memset(out, static_cast<int>(area.row / 10 % 256), area.area());
  });
  for (Index row = 0; row + 100 <= 4000; row += 75) {
    std::vector<std::jthread> threads;
    for (const Index col : {0, 35, 70}) {
      threads.emplace_back([&, col] {
        std::vector<std::uint8_t> tile(100 * 50);
        cache.read({row, col, 100, 50}, tile.data(), 50);
        EXPECT_EQ(tile.front(), row / 10 % 256);
        EXPECT_EQ(tile.back(), (row + 99) / 10 % 256);
      });
    }
  }
  EXPECT_EQ(decoded, kTall.size.area());
  std::uint8_t sample = 0;
  cache.read({3500, 0, 1, 1}, &sample, 1);
  EXPECT_EQ(decoded, kTall.size.area() + 10 * 120);
}

TEST(ChunkCache, DecodesAheadWithinItsShareAndNothingTwice) {
  const DecoderLimit limit(kTall.size.area());
  std::atomic<Index> decoded = 0;
  ChunkCache cache(
      kTall, {10, 50}, 0,
      [&](const Rect& area, std::byte* out) {
        decoded += area.area();
        std::memset(out, static_cast<int>((area.row + area.col) % 251), area.area());
      },
      ChunkCache::Decoders::any_threads);
  cache.decode_ahead([] { return true; });
  EXPECT_GT(decoded, kTall.size.area() / 8);
  EXPECT_LE(decoded, DecoderLimit::for_caches() / 4);
  std::array<std::uint8_t, 120> samples{};
  for (Index row = 0; row < 4000; row += 10) {
    cache.read({row, 0, 1, 120}, samples.data(), 120);
    for (const Index col : {0, 50, 100}) ASSERT_EQ(samples[col], (row + col) % 251);
  }
  EXPECT_EQ(decoded, kTall.size.area());
}

TEST(ChunkCache, StopsDecodingAheadWhenToldAndLeavesDamageForTheReadThatMeetsIt) {
  std::atomic<int> tried = 0;
  ChunkCache cache(kTall, {10, 120}, 0, [&](const Rect& area, std::byte* out) {
    ++tried;
    if (area.row == 0) throw InputError("damaged");
    std::memset(out, 7, area.area());
  });
  std::atomic<int> turns = 0;
  cache.decode_ahead([&] { return ++turns < 10; });
  EXPECT_THAT(tried.load(), testing::AllOf(testing::Gt(1), testing::Lt(10)));
  std::uint8_t sample = 0;
  EXPECT_THROW(cache.read({0, 0, 1, 1}, &sample, 1), InputError);
  cache.read({3999, 0, 1, 1}, &sample, 1);
  EXPECT_EQ(sample, 7);
}

TEST(ChunkCache, KeepsNothingFromAFailure) {
  const auto fail = [](const Rect&, std::byte*) { throw InputError("damaged"); };
  ChunkCache cache(kTall, {10, 120}, 0, fail);
  std::uint8_t sample = 0;
  EXPECT_THROW(cache.read({0, 0, 1, 1}, &sample, 1), InputError);
  EXPECT_THROW(cache.read({0, 0, 1, 1}, &sample, 1), InputError);
}

/// Returns the bytes that this process has read from files.
Index bytes_read() {
  std::string label;
  Index bytes = 0;
  std::ifstream("/proc/self/io") >> label >> bytes;
  return bytes;
}

using Decoding = Files;

TEST_F(Decoding, ReadsTheFileOnceInAnyOrderAndLeavesGdalsCacheEmpty) {
  if (bytes_read() == 0) GTEST_SKIP() << "the system does not count reads";
  const Dataset source = in_memory({2100, 600}, GDT_Byte, 3);
  for (const std::string& file :
       {save("a.png", source, "PNG", {"ZLEVEL=1"}), save("a.jpg", source, "JPEG"),
        save("strips.tif", source, "GTiff", {"COMPRESS=LZW"}),
        save("one-strip.tif", source, "GTiff", {"COMPRESS=LZW", "BLOCKYSIZE=2100"})}) {
    const auto raster = open_raster(file);
    const Index cached = GDALGetCacheUsed64();
    const Index before = bytes_read();
    for (Index row = 1800; row >= 0; row -= 300) {
      for (const Index col : {0, 200, 400}) read_values(*raster, {row, col, 300, 200});
    }
    EXPECT_LT(bytes_read() - before, 1.2 * std::filesystem::file_size(file)) << file;
    EXPECT_EQ(GDALGetCacheUsed64(), cached) << file;
  }
  EXPECT_TRUE(is_split_strip(*open_dataset(path("one-strip.tif"))));
  EXPECT_FALSE(is_split_strip(*open_dataset(path("strips.tif"))));
}

TEST_F(Decoding, TheColoursOfAStreamShareOnePass) {
  if (bytes_read() == 0) GTEST_SKIP() << "the system does not count reads";
  const Dataset source = in_memory({2100, 600}, GDT_Byte, 3);
  for (const std::string& file :
       {save("a.png", source, "PNG", {"ZLEVEL=1"}), save("a.jpg", source, "JPEG")}) {
    const auto bands = open_bands(file);
    ASSERT_EQ(bands.size(), 3U);
    const Index cached = GDALGetCacheUsed64();
    const Index before = bytes_read();
    const Rect areas[] = {{1500, 100, 600, 50}, {0, 0, 2100, 600}, {700, 0, 9, 600}};
    const std::array found{read_values(*bands[0], areas[0]), read_values(*bands[1], areas[1]),
                           read_values(*bands[2], areas[2])};
    EXPECT_LT(bytes_read() - before, 1.2 * std::filesystem::file_size(file)) << file;
    EXPECT_EQ(GDALGetCacheUsed64(), cached) << file;
    for (int k = 0; k < 3; ++k)
      EXPECT_EQ(found.at(k), read_values(*open_raster(file, {.band = k + 1}), areas[k]));
  }
}

TEST_F(Decoding, BandsThatAreStoredTogetherAreReadOnceHoweverLittleMemoryIsAllowed) {
  if (bytes_read() == 0) GTEST_SKIP() << "the system does not count reads";
  constexpr Size kSize{200, 300};
  const Dataset cube = in_memory(kSize, GDT_Byte, 12);
  for (const std::string& file : {save("a.png", in_memory(kSize, GDT_Byte, 3), "PNG"),
                                  save("a.tif", cube, "GTiff", {"COMPRESS=LZW", "TILED=YES"}),
                                  save("a.dat", cube, "ENVI", {"INTERLEAVE=BIP"})}) {
    const DecoderLimit limit(100'000);
    const auto bands = open_bands(file);
    const Index before = bytes_read();
    for (int k = 0; k < std::ssize(bands); ++k) {
      for (const Rect area : {Rect{150, 0, 50, 300}, Rect{0, 0, 150, 300}})
        ASSERT_EQ(read_values(*bands[k], area), expected(texture, k + 1, area)) << file;
    }
    // The decoded pixels come back from a temporary file.
    EXPECT_LT(bytes_read() - before - std::ssize(bands) * kSize.area(),
              1.5 * std::filesystem::file_size(file))
        << file;
  }
}

}  // namespace
}  // namespace subpix::io
