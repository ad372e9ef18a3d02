// Blocks that are coded as literals alone, with libdeflate as the reader and the yardstick.
#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "io/mosaic/block_encoding.h"
#include "io/mosaic/huffman_deflate.h"
#include "mosaic/fixture.h"

namespace subpix::test {
namespace {

using Stream = std::vector<std::byte>;

Stream bytes_from(std::size_t count, const std::function<int(std::size_t)>& value) {
  Stream bytes(count);
  for (std::size_t k = 0; k < count; ++k) bytes[k] = static_cast<std::byte>(value(k));
  return bytes;
}

/// Expects the bytes to come back from a stream with nothing after its end, and returns its size.
std::size_t literal_size(const Stream& bytes) {
  Stream stream;
  io::append_huffman_deflate(bytes, stream);
  Stream back(bytes.size() + 1);
  std::size_t read = 0;
  std::size_t written = 0;
  libdeflate_decompressor* reader = libdeflate_alloc_decompressor();
  EXPECT_EQ(libdeflate_deflate_decompress_ex(reader, stream.data(), stream.size(), back.data(), back.size(),
                                             &read, &written),
            LIBDEFLATE_SUCCESS);
  libdeflate_free_decompressor(reader);
  back.resize(written);
  EXPECT_TRUE(back == bytes);
  EXPECT_EQ(read, stream.size());
  return stream.size();
}

std::size_t libdeflate_size(const Stream& bytes) {
  libdeflate_compressor* writer = libdeflate_alloc_compressor(io::kDeflateLevel);
  Stream stream(libdeflate_gzip_compress_bound(writer, bytes.size()));
  const std::size_t size =
      libdeflate_gzip_compress(writer, bytes.data(), bytes.size(), stream.data(), stream.size());
  libdeflate_free_compressor(writer);
  return size;
}

TEST(HuffmanDeflate, AnyLengthComesBack) {
  std::minstd_rand random(1);
  for (const std::size_t count : {0, 1, 2, 3, 4, 5, 4095, 4096, 4097, 131071, 131072, 131073})
    literal_size(bytes_from(count, [&](std::size_t) { return std::min(random() % 256, random() % 200); }));
}

TEST(HuffmanDeflate, SkewedCountsCostLittleMoreThanTheirEntropy) {
  // Each value is half as common as the one before, so an unlimited code would be too long. The entropy is 2.
  std::mt19937 random(1);
  constexpr std::size_t kCount = 100'000;
  const Stream bytes =
      bytes_from(kCount, [&](std::size_t) { return std::countr_zero(static_cast<std::uint32_t>(random())); });
  EXPECT_LT(literal_size(bytes), 1.05 * kCount * 2 / 8);
}

TEST(HuffmanDeflate, BytesThatTheSampleMissesStillHaveCodes) {
  // Only the first 64 bytes of every 576 are counted, so nearly all others take the longest codes.
  constexpr std::size_t kCount = 131072;
  const Stream bytes =
      bytes_from(kCount, [](std::size_t k) { return k % 576 < 64 ? std::countr_zero(k | 64) : 7 + k % 249; });
  EXPECT_GT(literal_size(bytes), 1.5 * kCount);
}

TEST(BlockEncoding, NoKindOfBlockIsMuchLargerThanLibdeflateMakesIt) {
  std::minstd_rand random(1);
  const auto noise = [&] { return static_cast<int>(random() % 16 + random() % 16); };
  const Stream row = bytes_from(512, [&](std::size_t) { return noise(); });
  constexpr std::size_t kCount = 256 * 512;
  const std::vector<Stream> blocks{
      bytes_from(kCount, [&](std::size_t) { return noise(); }),
      bytes_from(kCount, [](std::size_t) { return 0; }),
      bytes_from(kCount, [&](std::size_t) { return random() >> 8; }),
      bytes_from(kCount, [&](std::size_t k) { return k % 512 < 100 ? noise() : 0; }),
      bytes_from(kCount, [&](std::size_t k) { return k < kCount / 5 ? noise() : 0; }),
      bytes_from(kCount, [&](std::size_t k) { return std::to_integer<int>(row[k % 512]); }),
      bytes_from(kCount, [](std::size_t k) { return k % 97 == 0 ? k / 5000 : 0; })};
  for (const Stream& block : blocks) {
    SCOPED_TRACE(&block - blocks.data());
    for (const io::Wrapper wrapper : {io::Wrapper::zlib, io::Wrapper::gzip}) {
      const Stream stream = io::deflated(block, wrapper);
      EXPECT_LE(stream.size(), 1.05 * libdeflate_size(block));
      Stream back(block.size());
      io::inflate(stream, back, wrapper);
      EXPECT_TRUE(back == block);
    }
  }
  // Noise takes the fast way, whose stream lies between zlib's header and its checksum.
  EXPECT_EQ(io::deflated(blocks.front(), io::Wrapper::zlib).size(), 2 + literal_size(blocks.front()) + 4);
}

}  // namespace
}  // namespace subpix::test
