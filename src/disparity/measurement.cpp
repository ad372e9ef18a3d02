#include "disparity/measurement.h"

#include <algorithm>
#include <deque>

#include "core/parallel.h"
#include "disparity/dense/maps.h"
#include "disparity/initial_map.h"
#include "disparity/pixels.h"
#include "disparity/products.h"
#include "disparity/scene_images.h"
#include "disparity/survey/scene.h"

namespace subpix::disparity {
namespace {

/// Matching the pixels takes as long as this many passes over the tiles.
constexpr Index kMatchingStages = 6;

DisparityRange widened(DisparityRange range, double by) {
  return {range.least - by, range.most + by};
}

/// Drops the estimates that lie outside the range, and returns how many of them had this score or more.
Index drop_outside(Estimates& estimates, DisparityRange range, float good) {
  Index count = 0;
  for (Estimate& estimate : estimates) {
    if (!(estimate.disparity < range.least || estimate.disparity > range.most)) continue;
    count += static_cast<Index>(estimate.score >= good);
    estimate = kNoMatch;
  }
  return count;
}

class Measurement {
 public:
  Measurement(Workspace& workspace, Device device, std::span<const Camera> cameras,
              const DisparityOptions& options, const DisparityExtras& extras, int factor, Watch& watch)
      : workspace_(workspace),
        cameras_(cameras),
        options_(options),
        extras_(extras),
        watch_(watch),
        size_(cameras.front().shot.bands.front()->info().size),
        tiles_(tile_grid(size_)),
        step_(step_of(cameras)),
        factor_(factor),
        result_{options.step == 1 ? size_ : tiles_, {}, {}, {}},
        images_(workspace, device, cameras, factor, watch),
        scene_(workspace, device, images_.reduced(), images_.pictures(result_.summary.survey), options,
               result_.summary.survey),
        centres_(tile_centres(size_)) {
    parallel_for(std::ssize(centres_), [&](Index tile) { centres_[tile] = on_frame(centres_[tile]); });
  }

  [[nodiscard]] DisparityResult finish() {
    extras_.initial != nullptr ? refine_initial() : match();
    if (options_.step == 1) {
      result_.confidence = pixel_confidences(result_.disparity, size_, estimates_);
    } else {
      result_.disparity.resize(estimates_.size());
      result_.confidence.resize(estimates_.size());
      std::ranges::transform(estimates_, result_.disparity.begin(), &Estimate::disparity);
      std::ranges::transform(estimates_, result_.confidence.begin(),
                             [](const Estimate& own) { return clamped(own.score, 0.0F, 1.0F); });
    }
    summarise(result_);
    SceneSurvey& survey = result_.summary.survey;
    if (extras_.initial == nullptr) survey.reduction = swept_ ? int{kTileStride} : factor_ * survey.reduction;
    survey.margin_pixels *= Index{factor_} * factor_;
    if (auto& rows = survey.misalignment) *rows = {factor_ * rows->front(), factor_ * rows->back()};
    if (options_.fill && result_.summary.matched + result_.summary.kept > 0) fill();
    if (scene_.frame().depth)
      result_.depths = cell_depths(result_.disparity, result_.tiles, options_.step, scene_.frame());
    write_products();
    return std::move(result_);
  }

 private:
  static constexpr int kMostRounds = 8;

  [[nodiscard]] Point on_frame(Point in_result) const {
    return mapped(scene_.frame().from_result, dense::rescaled(in_result, 1.0 / factor_));
  }

  /// Calls use(array) with the scene's pictures on the tile processor, or with the images if those are
  /// larger.
  template <class Use>
  void with_scene_array(DisparityRange bounds, Use use) {
    std::deque<ImageView> views;
    std::deque<std::vector<Point>> centres;
    std::vector<Camera> cameras;
    if (factor_ > 1) {
      cameras = placed(images_.scaled(), (bounds.least + bounds.most) / 2, centres);
      for (std::size_t i = 0; i < cameras.size() && !has_kernels(cameras_); ++i)
        cameras[i].shot = {{&images_.luminance(i)}};
    } else {
      for (const dense::Picture& picture : scene_.pictures()) {
        cameras.push_back({{{&views.emplace_back(picture.view())}},
                           scene_.frame().offsets[cameras.size()],
                           {},
                           scene_.frame().from_result ? centres_ : std::span<const Point>()});
      }
    }
    // A step of refinement may pass the range.
    CameraArray array(workspace_, cameras, widened(bounds, 2 * step_), tiles_, watch_);
    use(array);
  }

  /// Brings a seed from the reduced frame to the images' own axes and pixels.
  void enlarge(Seed& seed) const {
    const Offset way = scene_.frame().baseline;
    const Shift slope = seed.estimate.slope;
    // The tile processor cannot shear what it sharpens.
    const double scale = has_kernels(cameras_) ? 0 : 1.0 / factor_;
    seed.estimate.slope = {static_cast<float>(scale * (slope.down * way.across + slope.across * way.down)),
                           static_cast<float>(scale * (slope.across * way.across - slope.down * way.down))};
  }

  void match() {
    DisparitySummary& summary = result_.summary;
    Scene::Map map = scene_.match(kMatchingStages * tiles_.rows);
    const auto cells = [&](Index pixels) {
      return pixels * factor_ * factor_ / (Index{options_.step} * options_.step);
    };
    summary.ambiguous = cells(map.ambiguous);
    summary.blank = cells(map.blank);
    bounds_ = summary.survey.searched.value_or(DisparityRange{});
    std::vector<Seed> seeds = seed_tiles(map.values, centres_, scene_.unit());
    const int coarseness = factor_ * map.coarseness;
    estimates_.reserve(seeds.size());
    for (Seed& seed : seeds) {
      if (factor_ > 1) enlarge(seed);
      seed.whole = seed.whole || coarseness > 1;  // A coarse map places an edge no better than a tile does.
      estimates_.push_back(seed.estimate);
    }
    // A map of pixels takes only their confidence from the tiles.
    const int rounds = options_.step == 1 ? 1 : kMostRounds;
    with_scene_array(bounds_,
                     [&](CameraArray& array) { refine(array, bounds_, rounds, estimates_, &watch_); });
    if (options_.step != 1 && 4 * coarseness > kTileStride) {
      // So few pixels cannot vouch for a tile, which must then match by itself.
      drop_unsupported(estimates_, tiles_, step_);
    } else {
      settle_seeds(seeds, options_.step == 1 ? 0 : coarseness * step_, estimates_);
    }
    seeds = std::vector<Seed>();
    constexpr Index kThin = 32;  // A picture with a shorter side has too few pixels to vouch for a patch.
    const bool thin = coarseness > 1 && std::min(size_.rows, size_.cols) < coarseness * kThin;
    if ((cameras_.size() > 2 || thin) && map.ambiguous < scene_.frame().size.area() / 4)
      sweep_if_better(map.values);
    const DisparityRange range =
        widened(options_.range.value_or(DisparityRange{-kInfinity, kInfinity}), step_ / 2);
    summary.out_of_range = drop_outside(estimates_, range, 0);
    guesses_ = std::move(map.guesses);
    if (options_.step != 1) return;
    result_.disparity = pixel_disparities(map.values, scene_.unit(), scene_.frame().from_result, size_);
    summary.out_of_range = 0;
    for (float& value : result_.disparity) {
      if (!(value < range.least || value > range.most)) continue;
      value = kNan;
      ++summary.out_of_range;
    }
  }

  /// An array may be too noisy for its pixels, or a reduced picture too thin, and yet the tiles may match.
  /// Then the map becomes the tiles'.
  void sweep_if_better(dense::Picture& map) {
    constexpr Index kFifths = 4;  // With this many fifths of the tiles matched, a sweep would gain little.
    const auto matched = [](const Estimates& all) {
      return std::ranges::count_if(all, [](const Estimate& own) { return !std::isnan(own.disparity); });
    };
    if (5 * matched(estimates_) >= kFifths * tiles_.area()) return;
    if (options_.step == 1 && scene_.frame().from_result)
      return;  // The tiles do not lie along that map's axes.
    const double reach =
        static_cast<double>(std::min(size_.rows, size_.cols)) / 4 / (factor_ * scene_.unit());
    const DisparityRange range = options_.range ? bounds_ : DisparityRange{-reach, reach};
    Estimates swept;
    // The sweep's last trials may pass the range.
    with_scene_array(widened(range, 3 * step_), [&](CameraArray& array) {
      swept = sweep(array, range);
      refine(array, widened(range, step_), kMostRounds, swept, nullptr);
    });
    drop_unsupported(swept, tiles_, step_);
    if (kFifths * matched(swept) <= 5 * matched(estimates_)) return;
    estimates_ = std::move(swept);
    result_.summary.survey.searched = bounds_ = range;
    swept_ = true;
    if (options_.step != 1) return;
    dense::Picture small(tiles_);
    small.fill(kNan);
    for (Index k = 0; k < tiles_.area(); ++k)
      small.row(k / tiles_.cols)[k % tiles_.cols] =
          estimates_[k].disparity * static_cast<float>(scene_.unit() / kTileStride);
    map = dense::enlarged(small, kTileStride, size_);
  }

  /// A surface that matched, though too faintly to count as measured, is a better guess than the background.
  void fill() {
    const Size cells = result_.tiles;
    const DisparityRange range = options_.range.value_or(bounds_);
    parallel_for(guesses_.size().area() > 0 ? cells.rows : 0, [&](Index row) {
      for (Index col = 0; col < cells.cols; ++col) {
        float& own = result_.disparity[row * cells.cols + col];
        if (!std::isnan(own)) continue;
        const double guess =
            dense::sample_surface(guesses_, on_frame(cell_centre({row, col}, options_.step))) / scene_.unit();
        if (guess >= range.least && guess <= range.most) own = static_cast<float>(guess);
      }
    });
    guesses_ = {};
    const Offset way = scene_.frame().baseline;
    dense::fill_holes(result_.disparity, cells,
                      std::abs(way.down) > std::abs(way.across) ? dense::Axis::down : dense::Axis::across);
    result_.summary.filled = cells.area() - result_.summary.matched - result_.summary.kept;
  }

  void refine_initial() {
    constexpr double kWander = 4;  // Refinement may move this many steps beyond the map's values.
    constexpr float kGood = 0.5F;
    Estimates initial = read_initial(*extras_.initial, size_);
    for (Estimate& estimate : initial) estimate.disparity *= static_cast<float>(extras_.initial_scale);
    const DisparityRange spanned = bound_initial(initial, options_.range);
    const DisparityRange range = options_.range.value_or(widened(spanned, kWander * step_));
    bounds_ = widened(range, step_);
    estimates_ = initial;
    result_.summary.survey.searched.reset();
    with_scene_array(bounds_, [&](CameraArray& array) {
      refine(array, bounds_, kMostRounds, estimates_, &watch_);
      result_.summary.out_of_range = drop_outside(estimates_, widened(range, step_ / 2), kGood);
      drop_unsupported(estimates_, tiles_, step_);
      forget_least(initial, spanned);
      settle_moves(array, initial, estimates_);
    });
  }

  /// Returns the centres that put each tile where the scene found it in a camera's own image.
  [[nodiscard]] std::vector<Point> centres_in(std::size_t camera, double usual) const {
    const Offset own = cameras_[camera].offset;
    const Offset turned = scene_.frame().offsets[camera];
    std::vector<Point> centres = centres_;
    for (std::size_t tile = 0; tile < centres.size(); ++tile) {
      const double d = std::isnan(estimates_[tile].disparity) ? usual : estimates_[tile].disparity;
      const Point seen =
          dense::rescaled(scene_.frame().to_image[camera](
                              {centres[tile].row - d * turned.down, centres[tile].col - d * turned.across}),
                          factor_);
      centres[tile] = {seen.row + d * own.down, seen.col + d * own.across};
    }
    return centres;
  }

  /// Returns the cameras with the centres that the scene found, which `centres` owns.
  [[nodiscard]] std::vector<Camera> placed(std::span<const Camera> given, double usual,
                                           std::deque<std::vector<Point>>& centres) const {
    std::vector<Camera> cameras(given.begin(), given.end());
    for (std::size_t i = 0; i < cameras.size(); ++i) {
      // A camera's own centres are finer than a reduced scene's.
      const bool found = factor_ == 1 || (result_.summary.survey.misalignment && cameras[i].centres.empty());
      if (found && scene_.frame().to_image[i])
        cameras[i].centres = centres.emplace_back(centres_in(i, usual));
    }
    return cameras;
  }

  /// These come from the images themselves, with their colours and on their own axes.
  void write_products() {
    if (extras_.surfaces.empty() && extras_.fused.empty() && extras_.further_fused.empty()) return;
    const double usual = result_.summary.matched > 0 ? result_.summary.median
                                                     : options_.range.value_or(DisparityRange{}).least;
    std::deque<std::vector<Point>> centres;
    const std::vector<Camera> cameras = placed(cameras_, usual, centres);
    const DisparityRange bounds = widened(bounds_, 2 * step_);
    std::vector<Camera> scaled = images_.scaled();
    for (std::size_t i = 0; i < scaled.size(); ++i) scaled[i].centres = cameras[i].centres;
    CameraArray array(workspace_, scaled, bounds, tiles_, watch_);
    // Merging needs to know how much these views differ.
    Estimates compared = estimates_;
    for (Estimate& estimate : compared) estimate.slope = {};
    refine(array, bounds_, 1, compared, &watch_);
    for (std::size_t tile = 0; tile < compared.size(); ++tile)
      compared[tile].disparity = estimates_[tile].disparity;

    if (!extras_.surfaces.empty())
      write_surfaces(array, compared, options_.surface_radius, extras_.surfaces, watch_);
    if (!extras_.fused.empty()) {
      // The fused picture keeps the images' own values.
      std::optional<CameraArray> unchanged;
      if (bands_of(shots_of(scaled)) != bands_of(shots_of(cameras)))
        unchanged.emplace(workspace_, cameras, bounds, tiles_, watch_);
      write_fused(unchanged ? *unchanged : array, compared, usual, extras_.fused, watch_);
    }
    for (std::size_t band = 0; band < extras_.further_fused.size(); ++band) {
      const std::vector<Camera> having = cameras_of_band(cameras, band);
      CameraArray views(workspace_, having, bounds, tiles_, watch_);
      write_fused(views, compared, usual, {&extras_.further_fused[band], 1}, watch_);
    }
  }

  Workspace& workspace_;
  std::span<const Camera> cameras_;
  const DisparityOptions& options_;
  const DisparityExtras& extras_;
  Watch& watch_;
  Size size_;
  Size tiles_;
  double step_;
  int factor_;
  DisparityResult result_;
  SceneImages images_;
  Scene scene_;
  std::vector<Point> centres_;  ///< Where each tile lies in the scene's frame.
  DisparityRange bounds_;       ///< No estimate lies outside this.
  Estimates estimates_;
  dense::Picture guesses_;
  bool swept_ = false;
};

}  // namespace

Index work_of(Size size, const DisparityExtras& extras) {
  const Index products =
      Index{!extras.fused.empty()} + Index{!extras.surfaces.empty()} + std::ssize(extras.further_fused);
  const Index stages = 1 + (extras.initial == nullptr ? kMatchingStages : 0) + products + Index{products > 0};
  return stages * tile_grid(size).rows;
}

DisparityResult measure(Workspace& workspace, Device device, std::span<const Camera> cameras,
                        const DisparityOptions& options, const DisparityExtras& extras, int factor,
                        Watch& watch) {
  return Measurement(workspace, device, cameras, options, extras, factor, watch).finish();
}

}  // namespace subpix::disparity
