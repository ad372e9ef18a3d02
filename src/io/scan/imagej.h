// What ImageJ writes into a TIFF: a description, and a block of metadata in two private tags.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::io {

inline constexpr std::uint32_t kImageJMetadataSizes = 50838;
inline constexpr std::uint32_t kImageJMetadata = 50839;

/// Lines of key=value. The text must outlive it.
class ImageJDescription {
 public:
  ImageJDescription(std::string_view text, std::string path);

  /// Empty if the key is absent.
  [[nodiscard]] std::string_view value(std::string_view key) const;
  /// At least 1. Throws InputError if the value is not a whole number.
  [[nodiscard]] Index count(std::string_view key) const;

 private:
  std::map<std::string_view, std::string_view> values_;
  std::string path_;
};

/// The tint_of() each channel's display table. `sizes` are the bytes of the block's header and of each entry.
[[nodiscard]] std::vector<std::optional<std::uint32_t>> imagej_tints(std::span<const std::uint8_t> block,
                                                                     std::span<const std::uint32_t> sizes);

}  // namespace subpix::io
