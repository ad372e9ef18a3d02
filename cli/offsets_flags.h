// The flags that say how to measure offsets.
#pragma once

#include <memory>
#include <string>

#include "files.h"
#include "flags.h"
#include "subpix/io/field_file.h"
#include "subpix/offsets.h"

namespace subpix::cli {

struct OffsetsInputs : Inputs {
  Pair pair;
  std::unique_ptr<io::Raster> mask;  ///< Null if none was named, as are the next two.
  std::unique_ptr<OffsetSource> prior;
  std::unique_ptr<OffsetSource> search;
};

struct OffsetsFlags {
  void declare(Flags& flags);

  /// Also sets the options' origin shift.
  [[nodiscard]] OffsetsInputs open(const PairFlags& images);
  [[nodiscard]] io::FieldHeader header(const OffsetsPlan& plan, const PairFlags& images,
                                       const Pair& pair) const;

  OffsetsOptions options;
  io::Input mask_file;
  io::Input prior_file;
  io::Input search_file;
};

}  // namespace subpix::cli
