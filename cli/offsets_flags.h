// The flags that say how to measure offsets.
#pragma once

#include <memory>
#include <string>

#include "flags.h"
#include "subpix/io/raster.h"
#include "subpix/offsets.h"

namespace subpix::cli {

struct OffsetsFlags {
  void declare(Flags& flags);

  /// Null where no file was named.
  [[nodiscard]] std::unique_ptr<io::Raster> open_mask(const io::Raster& reference) const;
  [[nodiscard]] std::unique_ptr<OffsetSource> open_prior(const io::Raster& reference) const;

  OffsetsOptions options;
  std::string mask_file;
  std::string prior_file;
};

}  // namespace subpix::cli
