#include "subpix/io/decoder_limit.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>

#include "io/gdal_support.h"

namespace subpix::io {
namespace {

// GDAL's cache is emptied after each chunk, except for the sources of a VRT, so it needs little.
constexpr Index kGdalParts = 4;

std::atomic<Index> total = 0;

void add(Index bytes) {
  static std::mutex mutex;
  static Index usual = 0;
  const std::scoped_lock lock(mutex);
  const GdalErrors ignored;
  if (total == 0) usual = GDALGetCacheMax64();
  total += bytes;
  GDALSetCacheMax64(total > 0 ? std::min(usual, total / kGdalParts) : usual);
}

}  // namespace

DecoderLimit::DecoderLimit(Index bytes) : bytes_(std::max<Index>(bytes, 1)) {
  add(bytes_);
}

DecoderLimit::~DecoderLimit() {
  add(-bytes_);
}

Index DecoderLimit::for_caches() {
  const Index bytes = total;
  return bytes > 0 ? bytes - bytes / kGdalParts : std::numeric_limits<Index>::max();
}

}  // namespace subpix::io
