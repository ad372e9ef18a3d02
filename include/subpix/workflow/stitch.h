// Finds where the tiles of a scan lie, and writes the mosaic and the positions. Link subpix::workflow.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/io/mosaic_file.h"
#include "subpix/io/scan_files.h"
#include "subpix/mosaic.h"
#include "subpix/stitch.h"
#include "subpix/workflow/schema.h"

namespace subpix::workflow {

/// A file whose name is empty is not written. With several time slices, -t1, -t2 and so on join the names.
struct StitchOutputs {
  io::Output mosaic;
  std::string positions;  ///< Each tile's top-left pixel in the mosaic, as CSV.
  std::string mist;       ///< The same as MIST's global positions.
  std::string fiji;       ///< The same as Fiji's TileConfiguration.
  std::string seams;      ///< Each seam's shift, score, residual and status, as CSV.
  ReportNames report;
};

struct MosaicRequest {
  MosaicOptions options;  ///< The workflow sets its profiles, and what the tiles' values stand for.
  io::Input flat;
  io::Input dark;
  io::Compression compression = io::Compression::deflate;
  std::vector<std::string> channel_names;  ///< If any are given, they replace the tiles' own.
  Index stored_level = 0;                  ///< The level of the pyramid that a mosaic in memory holds.
};

/// The time slices from `first` to `last`, both included.
struct TimeRange {
  int first = 0;
  int last = 0;
};

struct StitchRequest : Request {
  std::string layout;
  io::ScanOptions reading;       ///< Leave its time unset, and use `times`.
  std::vector<TimeRange> times;  ///< With none, every time slice is stitched.
  bool single_slice = false;  ///< Whether to refuse a layout of which several time slices would be stitched.
  /// A scan that is already open, such as one of arrays. It takes the place of the layout.
  std::optional<io::ScanFiles> scan;

  StitchOutputs outputs;
  bool resume = false;  ///< Whether to go on where the same request stopped, if it did.

  StitchOptions registration;
  std::string channel;  ///< The number, from 1, or the name of the channel to register.
  /// Either of these takes the place of registration: a file of positions, or an earlier run's result.
  std::string reuse;
  std::optional<StitchResult> registered;
  Cluster* cluster = nullptr;  ///< If set, its workers search the seams, through answer().

  MosaicRequest mosaic;
};

struct StitchedSlices {
  std::vector<StitchResult> registrations;  ///< There is one for each time slice that this run stitched.
  std::optional<io::ScanFiles> scan;        ///< This is set unless there were several slices.
};

[[nodiscard]] Schema declare(StitchRequest& request);

SummaryOf<StitchedSlices> run(const StitchRequest& request, const Observer& observer = {});

/// Does the part of another process's run that `message` asks for, and returns the reply. It writes nothing.
[[nodiscard]] std::string answer(const StitchRequest& request, std::string_view message,
                                 const Observer& observer = {});

}  // namespace subpix::workflow
