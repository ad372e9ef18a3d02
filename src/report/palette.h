// The colours of maps.
#pragma once

#include <array>
#include <cstdint>

namespace subpix::report {

using Colour = std::array<std::uint8_t, 3>;  ///< sRGB

enum class Palette : std::uint8_t {
  amount,     ///< Runs from dark violet through teal to yellow.
  error,      ///< Runs from cream through red to near black.
  diverging,  ///< Runs from blue through white, at the middle, to red.
};
inline constexpr std::array kPalettes = {Palette::amount, Palette::error, Palette::diverging};

/// Lightness changes by equal steps, as the eye judges it.
[[nodiscard]] const std::array<Colour, 256>& colours_of(Palette palette);

/// No data is striped in these two, which lie in no palette and are not grey.
inline constexpr std::array<Colour, 2> kNoData = {{{176, 166, 184}, {150, 139, 160}}};

inline constexpr Colour kInferredSeam = {255, 84, 48};
inline constexpr Colour kRejectedSeam = {255, 64, 224};

// These are two of Okabe and Ito's colours, which the colour-blind tell apart.
inline constexpr Colour kBlue = {0, 114, 178};
inline constexpr Colour kOrange = {230, 159, 0};

}  // namespace subpix::report
