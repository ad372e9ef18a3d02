// The writer of each format.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "io/staged_file.h"
#include "subpix/error.h"
#include "subpix/io/mosaic_file.h"

namespace subpix::io {

/// What the formats have in common.
class StagedMosaic : public MosaicWriter {
 public:
  void commit() final {
    if (!complete_) throw Error(staged_.path() + ": the mosaic is not complete");
    staged_.commit();
  }

 protected:
  StagedMosaic(const std::string& path, MosaicHeader header, bool overwrite, StagedFile::Kind kind)
      : header_(std::move(header)), staged_(path, overwrite, kind) {}

  MosaicHeader header_;
  StagedFile staged_;
  bool complete_ = false;
};

[[nodiscard]] std::unique_ptr<MosaicWriter> create_ome_tiff(const std::string& path,
                                                            const MosaicHeader& header, bool overwrite);
[[nodiscard]] std::unique_ptr<MosaicWriter> create_ome_zarr(const std::string& path,
                                                            const MosaicHeader& header, bool overwrite);

}  // namespace subpix::io
