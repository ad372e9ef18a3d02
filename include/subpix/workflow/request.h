// What the requests of all workflows share. Link subpix::workflow. See docs/cpp.md.
//
// A workflow does what one command does: it opens and protects the inputs, plans the memory, runs a job,
// judges the result, records how it was made, and writes it with any report. Each is an overload of run().
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "subpix/execution.h"
#include "subpix/io/input.h"
#include "subpix/io/output.h"
#include "subpix/workflow/summary.h"

namespace subpix::workflow {

struct Request {
  Device device;
  int threads = 0;  ///< 0 uses every core that the process may run on.
  /// The most bytes that the whole process may use. Half goes to the job's buffers, as Execution::memory. 0
  /// stands for three quarters of what the machine or the container has.
  Index memory_limit = 0;
  bool overwrite = false;  ///< Whether outputs that exist may be replaced.
};

/// What a run that failed leaves on the disk.
struct Leftovers {
  bool resumable = false;  ///< Whether the same request with `resume` would go on from there.
  std::vector<std::string> complete_outputs;  ///< The outputs that had already taken their names.
};

/// The callbacks by which a caller watches a run. Either may be empty.
struct Observer {
  /// This is first called, with 0, just before the run creates a file.
  Progress progress{};
  /// This is called just before a run throws, unless its options were refused before it began.
  std::function<void(const Leftovers&)> on_failure{};
};

/// The files that show a result. A file whose name is empty is not written.
struct ReportNames {
  [[nodiscard]] bool any() const { return !page.empty() || !preview.empty(); }

  std::string page;     ///< A web page that judges the result; its name ends in .html.
  std::string preview;  ///< The page's main picture; its name ends in .png.
};

/// How to read an image, where its file does not say or offers a choice.
struct ImageOptions {
  /// Returns these options, with those of `shared` in place of any that are not set.
  [[nodiscard]] ImageOptions over(const ImageOptions& shared) const;

  std::optional<int> band;                  ///< Bands count from 1.
  std::optional<std::string> frequency;     ///< "A" or "B", in a NISAR file that has both.
  std::optional<std::string> polarisation;  ///< Such as "HH", in a radar product that has several.
  std::optional<double> no_data;            ///< This marks missing pixels, in place of the file's own value.
  /// These three describe a file that has no header.
  std::optional<Size> shape;
  std::optional<std::string> dtype;
  std::optional<io::ByteOrder> byte_order;
  std::optional<std::string> swath{};  ///< Such as "IW1", in a Sentinel-1 product that has several.
};

struct ImagePair {
  io::Input reference;
  io::Input secondary;
  /// An image is read by its own options, and by those of `both` wherever its own are not set.
  ImageOptions both;
  ImageOptions reference_only;
  ImageOptions secondary_only;
  /// Whether the two are paired pixel for pixel, whatever their maps, control points or lookup rasters say.
  bool ignore_georeferencing = false;
};

}  // namespace subpix::workflow
