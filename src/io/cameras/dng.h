// Adobe's Digital Negative: a TIFF whose raw frame often lies behind a thumbnail, which is all that GDAL
// shows.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "subpix/image.h"

namespace subpix::io {

/// What a DNG says of its raw mosaic.
struct DngFrame {
  std::string path;
  std::uint64_t directory = 0;    ///< Where the frame's directory begins in the file.
  std::uint64_t orientation = 0;  ///< The value of the Orientation tag, or 0.
  Size size;
  Rect active;  ///< The pixels that see light. The pattern and the black levels begin at its corner.
  /// The colours of the first 2x2 pixels, such as "RGGB". It is empty if the mosaic is not of Bayer's kind.
  std::string pattern;
  std::vector<double>
      linearisation;  ///< Each stored value's meaning, or nothing if that is the value itself.
  Size black_period{1, 1};
  std::vector<double> black{0};
  std::vector<double> black_of_rows;  ///< These two are added to the black level, and may be empty.
  std::vector<double> black_of_columns;
  std::optional<double> white;

  /// If the frame is in lossless JPEG, which GDAL does not decode, its tiles or strips. Otherwise there are
  /// none.
  std::vector<double> chunk_starts;
  std::vector<double> chunk_bytes;
  Size chunk;
};

/// Returns nothing unless the name is a file that is a DNG and holds a mosaic. Throws InputError if its tags
/// contradict one another.
[[nodiscard]] std::optional<DngFrame> find_dng(const std::string& name);

/// Returns the frame's stored values, if it has chunks.
[[nodiscard]] std::unique_ptr<ImageSource> lossless_jpeg_source(const DngFrame& frame,
                                                                std::optional<double> no_data);

/// Returns the active area in float32, made linear, cut off at the white level, and less the black level.
[[nodiscard]] std::unique_ptr<ImageSource> linear_source(const DngFrame& frame,
                                                         std::unique_ptr<ImageSource> stored);

}  // namespace subpix::io
