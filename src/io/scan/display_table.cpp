#include "io/scan/display_table.h"

#include <algorithm>
#include <cmath>

namespace subpix::io {

bool is_display_table(const Palette& palette) {
  constexpr int kGentleStep = 16;  // A level runs from 0 to 255.
  constexpr int kLeastSteps = 16;
  constexpr int kMostJumps = 2;  // The two ends may be marked, to show clipping.
  if (palette.size() < 256) return false;
  int steps = 0;
  int jumps = 0;
  for (std::size_t k = 1; k < palette.size(); ++k) {
    int change = 0;
    for (int part = 0; part < 3; ++part)
      change = std::max(change, std::abs(palette[k][part] - palette[k - 1][part]));
    if (change > 0) ++(change > kGentleStep ? jumps : steps);
  }
  return steps >= kLeastSteps && jumps <= kMostJumps;
}

std::optional<std::uint32_t> tint_of(std::span<const std::array<std::uint8_t, 3>> table) {
  constexpr double kMostBend = 8;  // A level runs from 0 to 255.
  if (table.size() < 256) return std::nullopt;
  const auto& top = table.back();
  for (std::size_t k = 0; k < table.size(); ++k) {
    const double share = static_cast<double>(k) / static_cast<double>(table.size() - 1);
    for (int part = 0; part < 3; ++part) {
      if (std::abs(table[k][part] - share * top[part]) > kMostBend) return std::nullopt;
    }
  }
  return std::uint32_t{top[0]} << 24U | std::uint32_t{top[1]} << 16U | std::uint32_t{top[2]} << 8U | 0xFFU;
}

// The header is words of 32 bits in the file's byte order: "IJIJ", then for each kind of entry its name and
// how many there are. A display table is 256 reds, then the greens, then the blues.
std::vector<std::optional<std::uint32_t>> imagej_tints(std::span<const std::uint8_t> block,
                                                       std::span<const std::uint32_t> sizes) {
  constexpr std::uint32_t kMagic = 0x494A494A;
  constexpr std::uint32_t kTables = 0x6C757473;  // "luts"
  constexpr std::size_t kLevels = 256;
  if (sizes.empty() || sizes[0] < 4 || sizes[0] > block.size()) return {};
  const auto word = [&, big_endian = block[0] == 'I'](std::size_t at) {
    std::uint32_t value = 0;
    for (std::size_t k = 0; k < 4; ++k) value = value << 8U | block[at + (big_endian ? k : 3 - k)];
    return value;
  };
  if (word(0) != kMagic) return {};
  std::vector<std::optional<std::uint32_t>> tints;
  std::size_t entry = 1;
  std::size_t start = sizes[0];
  for (std::size_t at = 4; at + 8 <= sizes[0]; at += 8) {
    for (std::uint32_t k = 0; k < word(at + 4) && entry < sizes.size(); ++k, start += sizes[entry++]) {
      if (word(at) != kTables || sizes[entry] != 3 * kLevels || start + 3 * kLevels > block.size()) continue;
      std::array<std::array<std::uint8_t, 3>, kLevels> table{};
      for (std::size_t n = 0; n < 3 * kLevels; ++n) table[n % kLevels][n / kLevels] = block[start + n];
      tints.push_back(tint_of(table));
    }
  }
  return tints;
}

}  // namespace subpix::io
