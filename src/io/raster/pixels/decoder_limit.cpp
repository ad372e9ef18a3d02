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

std::atomic<Index> total_limit = 0;

void add_to_limit(Index bytes) {
  static std::mutex mutex;
  static Index usual = 0;
  const std::scoped_lock lock(mutex);
  const GdalErrors ignored;
  if (total_limit == 0) usual = GDALGetCacheMax64();
  total_limit += bytes;
  GDALSetCacheMax64(total_limit > 0 ? std::min(usual, total_limit / kGdalParts) : usual);
}

}  // namespace

DecoderLimit::DecoderLimit(Index bytes) : bytes_(std::max<Index>(bytes, 1)) {
  add_to_limit(bytes_);
}

DecoderLimit::~DecoderLimit() {
  add_to_limit(-bytes_);
}

Index DecoderLimit::for_caches() {
  const Index bytes = total_limit;
  return bytes > 0 ? bytes - bytes / kGdalParts : std::numeric_limits<Index>::max();
}

}  // namespace subpix::io
