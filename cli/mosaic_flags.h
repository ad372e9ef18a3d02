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
#include "subpix/io/scan_files.h"
#include "subpix/mosaic.h"

namespace subpix::cli {

/// A mosaic whose inputs have been checked. Make the ProgressMeter first, so that a signal leaves no file.
struct MosaicOutput {
  /// Under a temporary name. With no name, the host takes the mosaic.
  void create(const io::Output& output, const Common& common);
  /// Also describes the mosaic in `summary`.
  void write(std::span<const Point> positions, const Progress& progress, Summary& summary) const;
  void commit() const { file->commit(); }

  MosaicPlan plan;
  io::MosaicHeader header;
  std::unique_ptr<io::MosaicWriter> file{};
};

class MosaicFlags {
 public:
  void declare(Flags& flags);

  /// Throws OptionError for a flag that would have no effect. `wanted` says whether a mosaic is written.
  void check(bool wanted) const;

  [[nodiscard]] std::vector<std::string> profile_names() const { return {flat_.name, dark_.name}; }

  /// Checks everything that needs no positions. The profiles' files join `inputs`.
  [[nodiscard]] MosaicOutput open(const io::ScanFiles& scan, const Common& common, Inputs& inputs) const;

 private:
  GivenFlags given_;
  MosaicOptions options_;
  io::Input flat_;
  io::Input dark_;
  io::Compression compression_ = io::Compression::deflate;
  std::vector<std::string> channel_names_;
};

}  // namespace subpix::cli
