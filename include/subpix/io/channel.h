// What tiles state of a channel, and a mosaic keeps. Link subpix::io.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace subpix::io {

struct ChannelMetadata {
  /// The colour in which to show the channel, as 0xRRGGBBAA.
  std::optional<std::uint32_t> colour{};
  std::string fluorophore{};
  /// These two wavelengths are in nanometres. A spectral band's own wavelength counts as its emission.
  std::optional<double> excitation{};
  std::optional<double> emission{};
  /// A sample means sample * scale + offset, in this unit.
  std::string unit{};
  double scale = 1;
  double offset = 0;

  [[nodiscard]] bool is_scaled() const { return scale != 1 || offset != 0; }
};

}  // namespace subpix::io
