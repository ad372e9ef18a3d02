// The most that a text input may hold. Each is well above what users bring, and bounds what a wrong file
// costs before it is refused.
#pragma once

#include <cstddef>
#include <string_view>

namespace subpix::io {

struct Limit {
  std::size_t most;
  const char* what;

  /// Throws InputError: "<where>: has more than 500,000 tiles, which is the limit".
  void check(std::size_t count, std::string_view where) const;
};

inline constexpr Limit kTileLimit{500'000, "tiles"};

inline constexpr Limit kListSizeLimit{128 << 20, "bytes (128 MiB)"};
/// A spreadsheet may save all of its 1,048,576 rows, however few are filled.
inline constexpr Limit kLineCountLimit{2'000'000, "lines"};
inline constexpr Limit kLineLengthLimit{1 << 16, "bytes on one line"};

inline constexpr Limit kOmeSizeLimit{256 << 20, "bytes (256 MiB) of OME-XML"};
inline constexpr Limit kOmeAxisLimit{1'000'000, "channels, focal planes or time points"};

/// Sentinel-1 annotates a swath in about 1 MiB.
inline constexpr Limit kAnnotationSizeLimit{64 << 20, "bytes (64 MiB)"};

/// A rig of 16 cameras takes about 3 KiB.
inline constexpr Limit kRigSizeLimit{1 << 16, "bytes (64 KiB)"};

/// OpenCV's tools may add every corner that they found to a calibration.
inline constexpr Limit kCalibrationSizeLimit{16 << 20, "bytes (16 MiB)"};

/// This limit applies to XML and JSON.
inline constexpr Limit kNestingLimit{100, "levels of nesting"};

}  // namespace subpix::io
