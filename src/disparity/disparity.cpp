#include "subpix/disparity.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "core/median.h"
#include "core/normalised.h"
#include "core/option_ranges.h"
#include "core/parallel.h"
#include "core/resources.h"
#include "disparity/dense/maps.h"
#include "disparity/pixels.h"
#include "disparity/products.h"
#include "disparity/survey/conditioning.h"
#include "disparity/survey/scene.h"
#include "lapped/overlap_adder.h"

namespace subpix::disparity {
namespace {

/// Matching the pixels takes as long as this many passes over the tiles.
constexpr Index kMatchingStages = 6;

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

/// Describes the result's measured cells. The medians of a large one are those of an even sample.
void summarise(DisparityResult& result) {
  constexpr Index kSample = 1 << 15;
  DisparitySummary& summary = result.summary;
  const Index cells = result.tiles.area();
  const Index stride = (cells / kSample) | 1;
  std::vector<float> values;
  std::vector<float> scores;
  float least = kInfinity;
  float most = -kInfinity;
  for (Index k = 0, wait = 0; k < cells; ++k) {
    const float own = result.disparity[k];
    if (result.confidence[k] == 0) {
      summary.kept += Index{!std::isnan(own)};
      continue;
    }
    ++summary.matched;
    least = std::min(least, own);
    most = std::max(most, own);
    if (wait-- > 0) continue;
    wait = stride - 1;
    values.push_back(own);
    scores.push_back(result.confidence[k]);
  }
  summary.least = summary.median = summary.most = summary.median_confidence = kNan;
  if (values.empty()) return;
  summary.least = least;
  summary.most = most;
  summary.median = median(values);
  summary.median_confidence = median(scores);
}

/// Adds a share of the rows that it is given to a picture.
class AddingSink final : public ImageSink {
 public:
  AddingSink(dense::Picture& picture, float share) : picture_(picture), share_(share) {}

  void write(Index first_row, Index rows, const void* samples) override {
    const auto* in = static_cast<const float*>(samples);
    for (Index row = first_row; row < first_row + rows; ++row) {
      for (float& sum : std::span(picture_.row(row), picture_.size().cols)) sum += share_ * *in++;
    }
  }

 private:
  dense::Picture& picture_;
  float share_;
};

Size reduced(Size size, int factor) {
  return {ceil_div(size.rows, factor), ceil_div(size.cols, factor)};
}

/// Returns where a point lies in a picture that is `scale` times as large.
Point rescaled(Point point, double scale) {
  return {(point.row + 0.5) * scale - 0.5, (point.col + 0.5) * scale - 0.5};
}

/// Returns how many times smaller the pictures must be to seed the tiles, and takes their memory from the
/// workspace's.
int reduce_to_fit(Workspace& workspace, Size frame, Index cameras) {
  constexpr Index kSlight = Index{8} << 20;  // This much is lost among what the program itself takes.
  constexpr Index kMostHeld = Index{512} << 20;
  constexpr Index kStreaming = Index{384} << 20;  // Larger blocks and strips would gain little.
  const auto held = [&](int factor) { return dense::bytes_held(reduced(frame, factor), cameras); };
  int factor = 1;
  while (held(factor) > std::clamp(workspace.memory / 3 * 2, kSlight, kMostHeld)) factor *= 2;
  workspace.memory = std::max(workspace.memory - held(factor), workspace.memory / 3);
  if (factor > 1) workspace.memory = std::min(workspace.memory, kStreaming);
  return factor;
}

/// The stages of one run. If `factor` is above 1, the pixels are matched in pictures that many times smaller,
/// and the tiles are then refined in the images themselves, a strip at a time.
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
        scaled_(normalised(cameras, bands_)),
        scene_(workspace, device, reduced_cameras(), factor > 1 ? reduced_pictures() : conditioned_pictures(),
               options, result_.summary.survey),
        centres_(tile_centres(size_)) {
    for (Point& centre : centres_) centre = on_frame(centre);
  }

  [[nodiscard]] DisparityResult finish() {
    extras_.initial != nullptr ? refine_initial() : match();
    if (options_.step == 1) {
      result_.confidence = pixel_confidences(result_.disparity, size_, estimates_);
    } else {
      for (const Estimate& estimate : estimates_) {
        result_.disparity.push_back(estimate.disparity);
        result_.confidence.push_back(std::clamp(estimate.score, 0.0F, 1.0F));
      }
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
    return mapped(scene_.frame().from_result, rescaled(in_result, 1.0 / factor_));
  }

  [[nodiscard]] bool has_kernels() const {
    return std::ranges::any_of(
        cameras_, [](const Camera& camera) { return !camera.psfs.empty() || camera.shot.kernels; });
  }

  /// Returns the cameras as the scene has them. Their offsets shrink with the pictures, so a disparity keeps
  /// its value.
  [[nodiscard]] std::vector<Camera> reduced_cameras() {
    std::vector<Camera> cameras(cameras_.begin(), cameras_.end());
    if (factor_ == 1) return cameras;
    for (Camera& camera : cameras) {
      camera.offset = {camera.offset.down / factor_, camera.offset.across / factor_};
      if (camera.centres.empty()) continue;
      std::vector<Point>& centres = reduced_centres_.emplace_back(tile_centres(reduced(size_, factor_)));
      for (Point& centre : centres) {
        const Point place = rescaled(centre, factor_);
        const Pixel tile{std::min(static_cast<Index>(place.row) / kTileStride, tiles_.rows - 1),
                         std::min(static_cast<Index>(place.col) / kTileStride, tiles_.cols - 1)};
        const Point given = camera.centres[tile.row * tiles_.cols + tile.col];
        const Point plain = cell_centre(tile, kTileStride);
        centre = {centre.row + (given.row - plain.row) / factor_,
                  centre.col + (given.col - plain.col) / factor_};
      }
      camera.centres = centres;
    }
    return cameras;
  }

  [[nodiscard]] std::vector<dense::Picture> reduced_pictures() {
    std::vector<dense::Picture> pictures;
    pictures.reserve(scaled_.size());
    for (const Camera& camera : scaled_)
      pictures.push_back(mended_.emplace_back(camera.shot).reduced(factor_, result_.summary.survey, watch_));
    // What is lone in these pictures is the scene's own, so only their margins are reported.
    SceneSurvey found;
    condition(pictures, std::vector<bool>(pictures.size()), found);
    result_.summary.survey.margin_pixels = found.margin_pixels;
    return pictures;
  }

  /// Returns each camera's luminance, sharpened by any kernels that it has.
  [[nodiscard]] std::vector<dense::Picture> conditioned_pictures() {
    const std::vector<Camera>& cameras = scaled_;
    std::vector<dense::Picture> pictures(cameras.size());
    std::vector<bool> mosaics(cameras.size());
    if (has_kernels()) {
      CameraArray array(workspace_, cameras, {}, tiles_, watch_);
      for (int i = 0; i < std::ssize(cameras); ++i) {
        const int colours = cameras[i].shot.colours();
        pictures[i] = dense::Picture(size_);
        AddingSink green(pictures[i], colours == 1 ? 1 : share_of(kGreen));
        AddingSink other(pictures[i], share_of(0));
        const std::vector<ImageSink*> sinks =
            colours == 1 ? std::vector<ImageSink*>{&green} : std::vector<ImageSink*>{&other, &green, &other};
        render_shot(array.loaded, i, sinks, nullptr);
      }
    } else {
      parallel_each(std::ssize(cameras),
                    [&](Index i) { pictures[i] = read_luminance(cameras[i].shot, whole(size_)); });
      for (std::size_t i = 0; i < cameras.size(); ++i) mosaics[i] = cameras[i].shot.bayer.has_value();
    }
    watch_.advance(0);
    condition(pictures, mosaics, result_.summary.survey);
    return pictures;
  }

  /// Calls use(array) with the scene's pictures on the tile processor, or with the images if those are
  /// larger.
  template <class Use>
  void with_scene_array(DisparityRange bounds, Use use) {
    std::deque<ImageView> views;
    std::deque<std::vector<Point>> centres;
    std::vector<Camera> cameras;
    if (factor_ > 1) {
      dense::release_buffers(workspace_);
      cameras = placed(scaled_, (bounds.least + bounds.most) / 2, centres);
      for (std::size_t i = 0; i < cameras.size() && !has_kernels(); ++i) cameras[i].shot = {{&mended_[i]}};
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
    const double scale = has_kernels() ? 0 : 1.0 / factor_;
    seed.estimate.slope = {static_cast<float>(scale * (slope.down * way.across + slope.across * way.down)),
                           static_cast<float>(scale * (slope.across * way.across - slope.down * way.down))};
  }

  void match() {
    DisparitySummary& summary = result_.summary;
    Scene::Map map = scene_.match(kMatchingStages * tiles_.rows);
    summary.ambiguous = map.ambiguous * factor_ * factor_ / (Index{options_.step} * options_.step);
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
      const Point seen = rescaled(scene_.frame().to_image[camera]({centres[tile].row - d * turned.down,
                                                                   centres[tile].col - d * turned.across}),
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
    std::vector<Camera> scaled = scaled_;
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
  std::deque<Normalised> bands_;
  std::vector<Camera> scaled_;  ///< The cameras, with bands that suit single precision.
  std::deque<MendedLuminance> mended_;
  std::deque<std::vector<Point>> reduced_centres_;
  Scene scene_;
  std::vector<Point> centres_;  ///< Where each tile lies in the scene's frame.
  DisparityRange bounds_;       ///< No estimate lies outside this.
  Estimates estimates_;
  dense::Picture guesses_;
  bool swept_ = false;
};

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
  const Index products =
      Index{!extras.fused.empty()} + Index{!extras.surfaces.empty()} + std::ssize(extras.further_fused);
  const Index stages = 1 + (extras.initial == nullptr ? kMatchingStages : 0) + products + Index{products > 0};
  Watch watch(extras.progress, stages * tile_grid(size).rows);
  DisparityResult result;
  const auto measure = [&](Workspace& workspace) {
    const int factor = reducible ? reduce_to_fit(workspace, held, count) : 1;
    result = Measurement(workspace, session_->device(), posed, options_, extras, factor, watch).finish();
    watch.report();
  };
  session_->run(measure, &watch);
  result.summary.device = session_->device();
  result.summary.threads = session_->threads();
  result.summary.seconds = seconds_since(start);
  return result;
}

}  // namespace subpix
