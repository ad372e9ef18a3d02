#include "subpix/disparity.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/option_ranges.h"
#include "core/resources.h"
#include "disparity/checks.h"
#include "disparity/measurement.h"
#include "disparity/scene_images.h"
#include "disparity/survey/scene.h"

namespace subpix {

std::vector<Baseline> baselines(std::span<const Camera> cameras) {
  // The tolerance is a share of the typical baseline, since offsets such as thirds are written to a few
  // digits.
  const double tolerance = 1e-3 / disparity::step_of(cameras);
  std::vector<Baseline> all;
  for (int second = 1; second < std::ssize(cameras); ++second) {
    for (int first = 0; first < second; ++first) {
      const Offset vector{cameras[second].offset.down - cameras[first].offset.down,
                          cameras[second].offset.across - cameras[first].offset.across};
      const auto equal = [&](const Baseline& other, double sign) {
        return std::hypot(other.vector.down - sign * vector.down,
                          other.vector.across - sign * vector.across) <= tolerance;
      };
      const auto found = std::ranges::find_if(
          all, [&](const Baseline& other) { return equal(other, 1) || equal(other, -1); });
      if (found == all.end()) {
        all.push_back({vector, {{first, second}}});
      } else {
        found->pairs.push_back(equal(*found, 1) ? ShotPair{first, second} : ShotPair{second, first});
      }
    }
  }
  return all;
}

std::vector<float> DisparityResult::depth(double focal_length, double baseline) const {
  std::vector<float> all(disparity.size());
  std::ranges::transform(disparity, all.begin(), [&](float own) {
    return own > 0 ? static_cast<float>(focal_length * baseline / own) : kNan;
  });
  return all;
}

DisparityPlan::DisparityPlan(const DisparityOptions& options, const Execution& execution)
    : options_(options), session_(std::make_unique<lapped::Session>(execution)) {
  if (const auto& range = options.range) {
    check_reach("range", {range->least, range->most});
    if (range->least >= range->most)
      throw OptionError("range", fmt::format("{}:{} is empty; the second number must be the larger",
                                             range->least, range->most));
  }
  if (options.step != 1 && options.step != kTileStride)
    throw OptionError("step", fmt::format("must be 8, for tiles, or 1, for pixels, not {}", options.step));
  static_assert(ranges::kSurfaceRadius.most <= lapped::kPsfReach);
  ranges::kSurfaceRadius.check(options.surface_radius);
}
DisparityPlan::~DisparityPlan() = default;
DisparityPlan::DisparityPlan(DisparityPlan&&) noexcept = default;
DisparityPlan& DisparityPlan::operator=(DisparityPlan&&) noexcept = default;

DisparityResult DisparityPlan::run(std::span<const Camera> cameras, const DisparityExtras& extras) {
  using namespace disparity;
  const Clock::time_point start = Clock::now();
  std::vector<Camera> posed(cameras.begin(), cameras.end());
  if (options_.calibration) {
    if (posed.size() != 2)
      throw OptionError("calibration",
                        fmt::format("describes two cameras, but there are {} images", posed.size()));
    posed[0].offset = {0, 0};
    posed[1].offset = {0, 1};
  }
  const Size size = check_cameras(posed);
  check_extras(posed, extras, size);
  if (extras.initial != nullptr && options_.step == 1)
    throw OptionError("init", "refines tiles, and cannot give a value for each pixel");

  // A pixel's level takes a core as long as this share of a transform, for each camera after the first.
  constexpr double kLevelCost = 0.003;
  const Size frame = rectify(posed, reference_camera(posed), size, options_.calibration).size;
  const double levels = options_.range ? (options_.range->most - options_.range->least) / step_of(posed)
                                       : static_cast<double>(frame.cols) / 8;
  const Index count = std::ssize(posed);
  const Size held = frame.area() > size.area() ? frame : size;
  // Tiles can start from smaller pictures, unless they are refined in rectified ones.
  const bool reducible = options_.step != 1 && !options_.calibration;
  constexpr Index kTileBytes = 96;  // Each tile needs this much for its seed, its estimates and its results.
  session_->choose(kLevelCost * (levels + 64) * static_cast<double>(frame.area() * (count > 2 ? count : 1)),
                   bands_of(shots_of(posed)),
                   reducible ? kTileBytes * tile_grid(size).area() : dense::bytes_held(held, count));
  Watch watch(extras.progress, work_of(size, extras));
  DisparityResult result;
  const auto work = [&](Workspace& workspace) {
    const int factor = reducible ? reduce_to_fit(workspace, held, posed) : 1;
    result = measure(workspace, session_->device(), posed, options_, extras, factor, watch);
    watch.report();
  };
  session_->run(work, &watch);
  result.summary.device = session_->device();
  result.summary.threads = session_->threads();
  result.summary.seconds = seconds_since(start);
  return result;
}

}  // namespace subpix
