// Bounds what open rasters keep of the pixels that they have decoded. Link subpix::io.
#pragma once

#include "subpix/geometry.h"

namespace subpix::io {

/// While it lives, all rasters of the process together keep at most this many bytes, GDAL's block cache
/// included. Limits that live at once add up.
class DecoderLimit {
 public:
  explicit DecoderLimit(Index bytes);
  ~DecoderLimit();
  DecoderLimit(const DecoderLimit&) = delete;
  DecoderLimit& operator=(const DecoderLimit&) = delete;

  /// Returns the bytes that the library's own caches may hold together, which is the limit less GDAL's share.
  [[nodiscard]] static Index for_caches();

 private:
  Index bytes_;
};

}  // namespace subpix::io
