// Measures a dense field of offsets between two images, and writes it. Link subpix::workflow.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "subpix/offsets.h"
#include "subpix/strain.h"
#include "subpix/velocity.h"
#include "subpix/workflow/schema.h"

namespace subpix::workflow {

/// How to match a pair. The three inputs may be empty. The last two lie on the reference's grid.
struct MatchingRequest {
  OffsetsOptions options;  ///< The workflow sets its origin shift from the images' places on the map.
  io::Input mask;          ///< Pixels where it is zero take no part. It is on any grid, or polygons.
  io::Input prior;         ///< A field, or two bands, with the offset that each window is expected to have.
  io::Input search;        ///< The reach of each window's search.
};

/// What to derive from a field. Velocities are added if either the dates or the interval is set.
struct MotionRequest {
  std::optional<std::array<std::string, 2>> dates;  ///< When the two images were taken, in ISO 8601.
  std::optional<double> interval;                   ///< The seconds from the reference to the secondary.
  VelocityUnit velocity_unit = VelocityOptions{}.unit;
  bool true_north =
      false;         ///< Whether velocities point to geodetic east and north, and not along the map's axes.
  io::Input stable;  ///< A mask of ground at rest, on which misregistration is fitted and removed.
  bool strain = false;
  StrainOptions strain_options;
};

/// Keeps the last run's plan, so that a run with the same size and options reuses its buffers.
class PlanCache {
 public:
  [[nodiscard]] OffsetsPlan& get(Size reference, const OffsetsOptions& options, const Execution& execution);

 private:
  std::tuple<Size, OffsetsOptions, Device, int, Index> key_;
  std::optional<OffsetsPlan> plan_;
};

struct OffsetsRequest : Request {
  ImagePair pair;
  io::Output output;
  /// Whether to write a file for each window size, such as field-32.tif, in place of the merged field.
  bool unmerged = false;
  ReportNames report;
  bool resume = false;  ///< Whether to go on where the same request stopped, if it did.
  MatchingRequest matching;
  MotionRequest motion;

  std::shared_ptr<PlanCache> plan_cache;  ///< With none, the run makes a plan of its own.
  Cluster* cluster = nullptr;             ///< If set, its workers match the windows, through answer().
};

[[nodiscard]] Schema declare(OffsetsRequest& request);

SummaryOf<OffsetsSummary> run(const OffsetsRequest& request, const Observer& observer = {});

/// Does the part of another process's run that `message` asks for, and returns the reply. It writes nothing.
[[nodiscard]] std::string answer(const OffsetsRequest& request, std::string_view message,
                                 const Observer& observer = {});

}  // namespace subpix::workflow
