#include "io/scan/imagej.h"

#include <algorithm>
#include <utility>

#include "io/scan/page.h"
#include "io/text_file.h"

namespace subpix::io {

ImageJDescription::ImageJDescription(std::string_view text, std::string path) : path_(std::move(path)) {
  for (const std::string_view line : split_trimmed(text, '\n')) {
    const auto pieces = split_trimmed(line, '=');
    values_[pieces.front()] = pieces.back();
  }
}

std::string_view ImageJDescription::value(std::string_view key) const {
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : "";
}

Index ImageJDescription::count(std::string_view key) const {
  return values_.contains(key) ? std::max(1, require_whole(value(key), path_, key)) : 1;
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
