// What a program that runs commands in its own process, such as the Python package, gives and gets.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "subpix/io/mosaic_file.h"
#include "subpix/io/scan_files.h"
#include "subpix/offsets.h"
#include "subpix/stitch.h"

namespace subpix::cli {

/// The last plan, so that a run like the last keeps its buffers.
class KeptPlan {
 public:
  [[nodiscard]] OffsetsPlan& get(Size reference, const OffsetsOptions& options, const Execution& execution) {
    const Key wanted{reference, options, execution.device, execution.threads, execution.memory};
    if (!plan_ || wanted != key_) plan_.emplace(reference, options, execution);
    key_ = wanted;
    return *plan_;
  }

 private:
  using Key = std::tuple<Size, OffsetsOptions, Device, int, Index>;

  Key key_;
  std::optional<OffsetsPlan> plan_;
};

struct Host {
  std::shared_ptr<KeptPlan> plan = std::make_shared<KeptPlan>();

  Cluster* cluster = nullptr;
  /// If set, the command writes nothing, and only puts the answer in `reply`.
  std::optional<std::string> request;
  std::string reply;

  /// Stitching takes these in place of LAYOUT and of registering, if they are set, and sets them.
  std::optional<io::ScanFiles> scan;
  std::optional<StitchResult> stitched;
  /// Takes the mosaic in place of a file.
  std::function<std::unique_ptr<io::MosaicWriter>(const io::MosaicHeader&)> mosaic;
};

}  // namespace subpix::cli
