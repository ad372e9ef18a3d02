#include "io/mosaic/huffman_deflate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>

namespace subpix::io {
namespace {

static_assert(std::endian::native == std::endian::little, "Bits are stored a word at a time.");

constexpr int kEndOfBlock = 256;
constexpr int kSymbols = kEndOfBlock + 1;

// Four codes of this many bits fit in a word, beside the bits that are left of a byte.
constexpr int kLongestCode = 14;

// Each deflate block of this many bytes has a code of its own, which takes 140 bytes to describe.
constexpr std::size_t kBytesPerCode = std::size_t{128} << 10;

using PerSymbol = std::array<std::uint32_t, kSymbols>;

/// Counts about 16,000 of the bytes, which fixes their code to within 0.3% of its best.
PerSymbol sampled_counts(std::span<const std::byte> bytes) {
  constexpr std::size_t kRun = 64;
  constexpr std::size_t kSampled = std::size_t{16} << 10;
  // An odd number of runs keeps the sample from falling in the same columns of every row.
  const std::size_t stride = kRun * (std::max<std::size_t>(bytes.size() / kSampled, 1) | 1);
  PerSymbol counts{};
  for (std::size_t first = 0; first < bytes.size(); first += stride) {
    for (const std::byte byte : bytes.subspan(first, std::min(kRun, bytes.size() - first)))
      ++counts[std::to_integer<int>(byte)];
  }
  return counts;
}

/// The lengths of Huffman's code, for counts that are raised to `least`.
PerSymbol huffman_lengths(const PerSymbol& counts, std::uint32_t least) {
  std::array<int, kSymbols> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int symbol) { return counts[symbol]; });

  // The leaves come first. The nodes that join them are made in rising order of weight too.
  constexpr int kNodes = 2 * kSymbols - 1;
  std::array<std::uint32_t, kNodes> weights{};
  std::array<int, kNodes> parents{};
  for (int k = 0; k < kSymbols; ++k) weights[k] = std::max(counts[order[k]], least);
  for (int made = kSymbols, leaf = 0, node = kSymbols; made < kNodes; ++made) {
    for (int side = 0; side < 2; ++side) {
      const bool takes_leaf = leaf < kSymbols && (node == made || weights[leaf] <= weights[node]);
      const int child = takes_leaf ? leaf++ : node++;
      parents[child] = made;
      weights[made] += weights[child];
    }
  }
  std::array<std::uint32_t, kNodes> depths{};
  for (int k = kNodes - 2; k >= 0; --k) depths[k] = depths[parents[k]] + 1;
  PerSymbol lengths{};
  for (int k = 0; k < kSymbols; ++k) lengths[order[k]] = depths[k];
  return lengths;
}

/// Deflate packs a code from its highest bit, and everything else from the lowest.
constexpr std::uint32_t reversed(std::uint32_t code, std::uint32_t length) {
  std::uint32_t bits = 0;
  for (std::uint32_t k = 0; k < length; ++k) bits = bits << 1 | (code >> k & 1);
  return bits;
}

/// A canonical code in which every symbol has a place, since the sample may have missed some.
struct LiteralCode {
  explicit LiteralCode(const PerSymbol& counts) : lengths(huffman_lengths(counts, 1)) {
    for (std::uint32_t least = 2; std::ranges::max(lengths) > kLongestCode; least *= 2)
      lengths = huffman_lengths(counts, least);
    std::array<std::uint32_t, kLongestCode + 1> next{};
    for (const std::uint32_t length : lengths) {
      for (std::uint32_t longer = length + 1; longer <= kLongestCode; ++longer)
        next[longer] += 1U << (longer - length);
    }
    for (int symbol = 0; symbol < kSymbols; ++symbol) {
      bits[symbol] = reversed(next[lengths[symbol]]++, lengths[symbol]);
      factors[symbol] = std::uint64_t{1} << lengths[symbol];
    }
  }

  PerSymbol lengths;
  std::array<std::uint64_t, kSymbols> bits{};
  /// Two to the power of each length. Without BMI2, x86 multiplies faster than it shifts by a variable.
  std::array<std::uint64_t, kSymbols> factors{};
};

/// A place in a buffer, which must reach a word beyond the last bit.
struct BitCursor {
  /// Takes up to 56 bits.
  void put(std::uint64_t bits, std::uint32_t length) {
    pending |= bits << count;
    count += length;
    std::memcpy(next, &pending, sizeof pending);
    next += count / 8;
    pending >>= count & ~7U;
    count %= 8;
  }

  std::byte* next;
  std::uint64_t pending = 0;  ///< The bits of a byte that is not yet full.
  std::uint32_t count = 0;
};

BitCursor put_block_header(BitCursor cursor, const LiteralCode& code, bool last) {
  constexpr int kDynamicCodes = 2;
  constexpr int kRepeatSymbols = 3;
  constexpr int kLengthSymbols = 16;
  constexpr int kLengthBits = 4;
  // No distance is used, but not every reader accepts a block with fewer than two.
  constexpr int kDistances = 2;
  cursor.put(last ? 1 : 0, 1);
  cursor.put(kDynamicCodes, 2);
  cursor.put(kSymbols - 257, 5);
  cursor.put(kDistances - 1, 5);
  cursor.put(kRepeatSymbols + kLengthSymbols - 4, 4);
  // The lengths have a code of their own. Here it has no repeats, and gives each length four bits.
  cursor.put(0, 3 * kRepeatSymbols);
  for (int k = 0; k < kLengthSymbols; ++k) cursor.put(kLengthBits, 3);
  for (const std::uint32_t length : code.lengths) cursor.put(reversed(length, kLengthBits), kLengthBits);
  for (int k = 0; k < kDistances; ++k) cursor.put(reversed(1, kLengthBits), kLengthBits);
  return cursor;
}

BitCursor put_literals(BitCursor cursor, const LiteralCode& code, std::span<const std::byte> bytes) {
  const auto& [lengths, bits, factors] = code;
  const auto* in = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const std::uint8_t* const end = in + bytes.size();
  for (; end - in >= 4; in += 4) {
    const auto [a, b, c, d] = std::array<std::size_t, 4>{in[0], in[1], in[2], in[3]};
    cursor.put(bits[a] + factors[a] * (bits[b] + factors[b] * (bits[c] + factors[c] * bits[d])),
               lengths[a] + lengths[b] + lengths[c] + lengths[d]);
  }
  for (; in < end; ++in) cursor.put(bits[*in], lengths[*in]);
  return cursor;
}

}  // namespace

void append_huffman_deflate(std::span<const std::byte> bytes, std::vector<std::byte>& out) {
  // Pieces pass through a buffer that stays in the cache. It holds a piece's longest codes, and a header.
  constexpr std::size_t kPiece = 4096;
  std::array<std::byte, 2 * kPiece> buffer{};
  BitCursor cursor{buffer.data()};
  const auto drain = [&] {
    out.insert(out.end(), buffer.data(), cursor.next);
    cursor.next = buffer.data();
  };
  do {
    const std::span block = bytes.first(std::min(kBytesPerCode, bytes.size()));
    bytes = bytes.subspan(block.size());
    const LiteralCode code(sampled_counts(block));
    cursor = put_block_header(cursor, code, bytes.empty());
    for (std::size_t first = 0; first < block.size(); first += kPiece) {
      cursor = put_literals(cursor, code, block.subspan(first, std::min(kPiece, block.size() - first)));
      drain();
    }
    cursor.put(code.bits[kEndOfBlock], code.lengths[kEndOfBlock]);
  } while (!bytes.empty());
  cursor.put(0, 7);
  drain();
}

}  // namespace subpix::io
