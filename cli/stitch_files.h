// The files that stitching writes or reuses, and the check that no input is replaced.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting.h"
#include "subpix/io/scan_files.h"
#include "summary.h"

namespace subpix::cli {

/// Empty names stand for files that were not asked for.
struct OutputNames {
  /// Those that were asked for, without and with the report's.
  [[nodiscard]] std::vector<std::string> results() const;
  [[nodiscard]] std::vector<std::string> all() const;
  /// "scan.ome.tif" becomes "scan-t03.ome.tif", with as many digits as `last` has.
  [[nodiscard]] OutputNames for_slice(int time, int last) const;
  /// Throws InputError unless each can be created, or may be replaced.
  void check(bool overwrite) const;
  /// Throws InputError if one of them is an input, or a folder that holds one.
  void protect(const std::vector<std::string>& inputs) const;

  std::string mosaic;
  std::string positions;
  std::string mist;
  std::string fiji;
  std::string seams;
  ReportNames report;
};

/// What --reuse means for a time slice: `name` if it exists, or else that slice's own, such as "p-t03.csv".
/// Throws OptionError if a slice has neither.
[[nodiscard]] std::string find_reused(const std::string& name, std::optional<int> time);

/// Reads a file of positions, and checks it against a few pairs of `channel`: a stage's axes may be mirrored
/// or swapped in the images. Says in `summary` what was done.
[[nodiscard]] std::vector<Point> reuse_positions(const std::string& path, const io::ScanFiles& scan,
                                                 const TileReader& channel, const Execution& execution,
                                                 const Progress& progress, Summary& summary);

}  // namespace subpix::cli
