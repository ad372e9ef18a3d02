// Palettes that only tint a channel for display, and the tints that ImageJ states.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace subpix::io {

using Palette = std::vector<std::array<std::uint8_t, 3>>;  ///< The red, green and blue of each index.

/// Whether a palette is a display table, such as a grey or green ramp or a heat map, under which the samples
/// are intensities. Such a table is full and changes gently, whereas a picture's colours come in no order.
[[nodiscard]] bool is_display_table(const Palette& palette);

/// Returns the colour of a display table that rises evenly from black to it, as 0xRRGGBBAA. Other tables have
/// none.
[[nodiscard]] std::optional<std::uint32_t> tint_of(std::span<const std::array<std::uint8_t, 3>> table);

// ImageJ keeps a block of metadata in these two private tags.
inline constexpr std::uint32_t kImageJMetadataSizes = 50838;
inline constexpr std::uint32_t kImageJMetadata = 50839;

/// Returns the tint_of() each channel's display table. `sizes` are the bytes of the block's header and of
/// each entry.
[[nodiscard]] std::vector<std::optional<std::uint32_t>> imagej_tints(std::span<const std::uint8_t> block,
                                                                     std::span<const std::uint32_t> sizes);

}  // namespace subpix::io
