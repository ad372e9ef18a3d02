#include "subpix/disparity.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "core/median.h"
#include "core/normalised.h"
#include "core/option_ranges.h"
#include "core/resources.h"
#include "disparity/products.h"

namespace subpix::disparity {
namespace {

Size check_cameras(std::span<const Camera> cameras) {
  if (cameras.size() < 2 || cameras.size() > kMostCameras)
    throw InputError(fmt::format("disparity takes 2 to {} images, not {}", kMostCameras, cameras.size()));
  const Size size = check_shots(shots_of(cameras));
  for (const Camera& camera : cameras) {
    const auto number = &camera - cameras.data() + 1;
    if (!std::isfinite(static_cast<float>(camera.offset.down) + static_cast<float>(camera.offset.across)))
      throw InputError(fmt::format("the offset of camera {} is not a number", number));
    if (!camera.centres.empty() && std::ssize(camera.centres) != tile_grid(size).area())
      throw InputError(fmt::format("camera {} has {} centres for {} tiles", number, camera.centres.size(),
                                   tile_grid(size).area()));
  }
  if (!std::isfinite(static_cast<float>(step_of(cameras))))
    throw InputError("every camera has the same offset, so disparity moves nothing");
  return size;
}

/// Returns the cameras that have this further band, each with that band as its shot.
std::vector<Camera> cameras_of_band(std::span<const Camera> cameras, std::size_t band) {
  std::vector<Camera> result;
  for (const Camera& camera : cameras) {
    if (band < camera.further_bands.size())
      result.push_back({{{camera.further_bands[band]}}, camera.offset, {}, camera.centres});
  }
  return result;
}

void check_extras(std::span<const Camera> cameras, const DisparityExtras& extras, Size size) {
  if (const Size tiles = tile_grid(size); extras.initial != nullptr) {
    const ImageInfo& info = extras.initial->info();
    if (is_complex(info.type)) throw OptionError("init", "the map is complex");
    if (!std::isnormal(extras.initial_scale))
      throw OptionError("init-scale", "must be a number other than 0");
    if (info.size != size && info.size != tiles) {
      throw OptionError(
          "init",
          fmt::format("the map is {}x{}, which is neither the images' {}x{} pixels nor their {}x{} tiles",
                      info.size.rows, info.size.cols, size.rows, size.cols, tiles.rows, tiles.cols));
    }
  }
  const auto fits = [&](const Camera& camera) { return camera.shot.colours() == std::ssize(extras.fused); };
  if (!extras.fused.empty() && !std::ranges::all_of(cameras, fits))
    throw OptionError("fused",
                      fmt::format("every image must have the {} colours of the result", extras.fused.size()));
  for (std::size_t band = 0; band < extras.further_fused.size(); ++band) {
    const std::vector<Camera> having = cameras_of_band(cameras, band);
    if (having.empty() || check_shots(shots_of(having)) != size)
      throw OptionError("fused",
                        fmt::format("no camera has a further band {} of the images' size", band + 1));
  }
  if (!extras.surfaces.empty() && extras.surfaces.size() != baselines(cameras).size())
    throw OptionError("surfaces", "there must be a sink for each baseline");
}

/// Returns the cameras with bands that suit single precision. `bands` owns those.
std::vector<Camera> normalised(std::span<const Camera> cameras, std::deque<Normalised>& bands) {
  std::vector<Camera> result(cameras.begin(), cameras.end());
  for (Camera& camera : result) {
    for (const ImageSource*& band : camera.shot.bands)
      band = &bands.emplace_back(*band, bands.empty() ? nullptr : &bands.front()).image();
  }
  return result;
}

/// Drops initial values that are out of range, and returns the range of the rest.
DisparityRange bound_initial(Estimates& initial, const std::optional<DisparityRange>& range) {
  const DisparityRange allowed = range.value_or(DisparityRange{-kMaxImageSide, kMaxImageSide});
  DisparityRange found{kInfinity, -kInfinity};
  for (Estimate& estimate : initial) {
    if (estimate.disparity < allowed.least || estimate.disparity > allowed.most) estimate.disparity = kNan;
    found = {std::fmin(found.least, estimate.disparity), std::fmax(found.most, estimate.disparity)};
  }
  return found.least <= found.most ? found : DisparityRange{};
}

/// Drops the lowest initial value, since other programs mark "no match" by one below all others, such as 0 or
/// -1.
void forget_least(Estimates& initial, DisparityRange spanned) {
  for (Estimate& estimate : initial) {
    if (estimate.disparity == spanned.least && spanned.least < spanned.most) estimate.disparity = kNan;
  }
}

DisparityRange widened(DisparityRange range, double by) {
  return {range.least - by, range.most + by};
}

/// Drops the estimates that lie outside the range, and returns how many of them were good matches.
Index drop_outside(Estimates& estimates, DisparityRange range) {
  constexpr float kGood = 0.5F;
  Index count = 0;
  for (Estimate& estimate : estimates) {
    if (!(estimate.disparity < range.least || estimate.disparity > range.most)) continue;
    count += static_cast<Index>(estimate.score > kGood);
    estimate = kNoMatch;
  }
  return count;
}

void report(const Estimates& estimates, DisparityResult& result) {
  std::vector<float> values;
  std::vector<float> scores;
  DisparitySummary& summary = result.summary;
  for (const Estimate& estimate : estimates) {
    const float confidence = std::clamp(estimate.score, 0.0F, 1.0F);
    result.disparity.push_back(estimate.disparity);
    result.confidence.push_back(confidence);
    if (estimate.significance > 0) {
      values.push_back(estimate.disparity);
      scores.push_back(confidence);
    } else if (!std::isnan(estimate.disparity)) {
      ++summary.kept;
    }
  }
  summary.matched = std::ssize(values);
  summary.least = summary.median = summary.most = summary.median_confidence = kNan;
  if (values.empty()) return;
  summary.least = std::ranges::min(values);
  summary.most = std::ranges::max(values);
  summary.median = median(values);
  summary.median_confidence = median(scores);
}

}  // namespace
}  // namespace subpix::disparity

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
  std::vector<float> depths(disparity.size());
  std::ranges::transform(disparity, depths.begin(), [&](float own) {
    return own > 0 ? static_cast<float>(focal_length * baseline / own) : kNan;
  });
  return depths;
}

DisparityPlan::DisparityPlan(const DisparityOptions& options, const Execution& execution)
    : options_(options), session_(std::make_unique<lapped::Session>(execution)) {
  if (const auto& range = options.range) {
    check_reach("range", {range->least, range->most});
    if (range->least >= range->most)
      throw OptionError("range", fmt::format("{}:{} is empty; the second number must be the larger",
                                             range->least, range->most));
  }
  static_assert(ranges::kSurfaceRadius.most <= lapped::kPsfReach);
  ranges::kSurfaceRadius.check(options.surface_radius);
}
DisparityPlan::~DisparityPlan() = default;
DisparityPlan::DisparityPlan(DisparityPlan&&) noexcept = default;
DisparityPlan& DisparityPlan::operator=(DisparityPlan&&) noexcept = default;

DisparityResult DisparityPlan::run(std::span<const Camera> cameras, const DisparityExtras& extras) {
  using namespace disparity;
  constexpr double kMostTrials = 1 << 14;
  constexpr double kWander = 4;  // Refinement may move this many steps beyond the initial map's values.
  // Each tile needs this much for its estimates, its trials and its results.
  constexpr Index kTileBytes = 96;
  const Clock::time_point start = Clock::now();
  const Size size = check_cameras(cameras);
  check_extras(cameras, extras, size);
  const double step = step_of(cameras);
  Estimates initial;
  if (extras.initial != nullptr) {
    initial = read_initial(*extras.initial, size);
    for (Estimate& estimate : initial) estimate.disparity *= static_cast<float>(extras.initial_scale);
  } else if (!options_.range) {
    throw OptionError("range", "is needed, unless there is an initial map");
  } else if (const double pixels = (options_.range->most - options_.range->least) / step;
             pixels > kMostTrials) {
    throw OptionError("range", fmt::format("spans {:.0f} pixels between cameras, over the limit of {}",
                                           pixels, kMostTrials));
  }
  const DisparityRange spanned = bound_initial(initial, options_.range);
  const DisparityRange range = options_.range.value_or(widened(spanned, kWander * step));

  DisparityResult result{tile_grid(size), {}, {}, {}};
  const Index transforms = 4 + (initial.empty() ? trials_of(range, step) / kTrialsAtOnce : 0);
  session_->choose(
      static_cast<double>(transforms * std::ssize(cameras)) * static_cast<double>(result.tiles.area()),
      bands_of(shots_of(cameras)), kTileBytes * result.tiles.area());
  const Index stages = 1 + Index{initial.empty()} + Index{!extras.fused.empty()} +
                       Index{!extras.surfaces.empty()} + std::ssize(extras.further_fused);
  Watch watch(extras.progress, stages * result.tiles.rows);
  const auto match = [&](Workspace& workspace) {
    std::deque<Normalised> bands;
    const std::vector<Camera> matched = normalised(cameras, bands);
    // The sweep's last trials, and then a step of refinement, may pass the range.
    CameraArray array(workspace, matched, widened(range, 3 * step), watch);
    Estimates estimates = initial.empty() ? sweep(array, range, watch) : initial;
    refine(array, widened(range, step), estimates, watch);
    result.summary.out_of_range = drop_outside(estimates, widened(range, step / 2));
    drop_unsupported(estimates, result.tiles, step);
    if (initial.empty()) {
      settle_edges(array, estimates);
    } else {
      forget_least(initial, spanned);
      settle_moves(array, initial, estimates);
    }
    report(estimates, result);
    const double usual = result.summary.matched > 0 ? result.summary.median : range.least;
    if (!extras.surfaces.empty())
      write_surfaces(array, estimates, options_.surface_radius, extras.surfaces, watch);
    if (!extras.fused.empty()) {
      // The fused picture keeps the images' own values.
      std::optional<CameraArray> unchanged;
      if (bands_of(shots_of(matched)) != bands_of(shots_of(cameras)))
        unchanged.emplace(workspace, cameras, widened(range, 3 * step), watch);
      write_fused(unchanged ? *unchanged : array, estimates, usual, extras.fused, watch);
    }
    for (std::size_t band = 0; band < extras.further_fused.size(); ++band) {
      const std::vector<Camera> having = cameras_of_band(cameras, band);
      CameraArray views(workspace, having, widened(range, 3 * step), watch);
      write_fused(views, estimates, usual, {&extras.further_fused[band], 1}, watch);
    }
    watch.report();
  };
  session_->run(match, &watch);
  result.summary.device = session_->device();
  result.summary.threads = session_->threads();
  result.summary.seconds = seconds_since(start);
  return result;
}

}  // namespace subpix
