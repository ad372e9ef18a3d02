// The flags that say how to assemble a mosaic, and the mosaic that they make.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "command.h"
#include "files.h"
#include "flags.h"
#include "given_flags.h"
#include "subpix/io/mosaic_file.h"
#include "subpix/mosaic.h"

namespace subpix::cli {

/// A mosaic whose inputs have been checked. Make the ProgressMeter first, so that a signal leaves no file.
struct MosaicOutput {
  /// Also describes the mosaic in `summary`.
  void write(std::span<const Point> positions, const Progress& progress, Summary& summary) const;
  void commit() const { file->commit(); }

  MosaicPlan plan;
  std::unique_ptr<io::MosaicWriter> file;
};

class MosaicFlags {
 public:
  void declare(Flags& flags);

  /// Throws OptionError for a flag that would have no effect. `wanted` says whether a mosaic is written.
  void check(bool wanted) const;

  /// Checks everything that needs no positions, and creates the output under a temporary name. `header` is
  /// what the scan says of itself; the flags complete it. The profiles' files join `inputs`. With no
  /// path, the host takes the mosaic.
  [[nodiscard]] MosaicOutput open(const std::string& path, std::span<const Tile> tiles,
                                  std::vector<TileReader> channels, io::MosaicHeader header,
                                  const Common& common, Inputs& inputs) const;

 private:
  GivenFlags given_;
  MosaicOptions options_;
  io::Input flat_;
  io::Input dark_;
  io::Compression compression_ = io::Compression::deflate;
  std::vector<std::string> channel_names_;
};

}  // namespace subpix::cli
