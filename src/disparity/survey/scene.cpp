#include "disparity/survey/scene.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/parallel.h"
#include "disparity/conditioning/conditioning.h"
#include "disparity/conditioning/fixed_pattern.h"
#include "disparity/dense/blank_regions.h"
#include "disparity/dense/maps.h"
#include "disparity/dense/patches.h"
#include "disparity/survey/alignment.h"
#include "subpix/error.h"

namespace subpix::disparity {
namespace {

using dense::Picture;

/// A search goes this many pixels past a range, since its first and last levels cannot win.
constexpr double kOvershoot = 2;

/// Pictures with a shorter side than this are not halved in search of a match, since chance would give one.
constexpr Index kLeastSide = 64;

/// A large picture is judged by rows that are spread evenly, with an odd spacing that no mosaic or block
/// shares.
double share_present(const Picture& picture) {
  constexpr Index kSample = Index{1} << 18;
  const Size size = picture.size();
  Index present = 0;
  Index count = 0;
  for (Index row = 0; row < size.rows; row += (size.area() / kSample) | 1, count += size.cols)
    present += std::count_if(picture.row(row), picture.row(row) + size.cols,
                             [](float value) { return !std::isnan(value); });
  return static_cast<double>(present) / static_cast<double>(count);
}

double reach_of(Offset offset) {
  return std::max(std::abs(offset.down), std::abs(offset.across));
}

/// How many times the pictures are halved for a first look, which then costs less than the match itself.
int halvings_for(Size size, bool has_range) {
  constexpr Index kSmall = 160;  // The shorter side is then too short to spare any of it.
  const Index widest = has_range ? 256 : 320;
  int count = 0;
  // A large frame gets a larger look, so that small things still show in it.
  for (Index cols = size.cols; cols > (count < 3 ? widest : 1024) || (count == 0 && cols > kSmall); cols /= 2)
    ++count;
  while (count > 0 && size.rows >> count < 16) --count;
  return count;
}

/// The disparities of a camera whose pictures still overlap usefully.
DisparityRange likely_range(Index width) {
  const auto limit = static_cast<double>(std::min<Index>(width, dense::kMostLevels / 2));
  return {-limit / 4 - kOvershoot, limit * 2 / 5 + kOvershoot};
}

}  // namespace

int reference_camera(std::span<const Camera> cameras, std::span<const Picture> pictures) {
  const auto distance = [](const Camera& camera) {
    return std::hypot(camera.offset.down, camera.offset.across);
  };
  const double least = distance(*std::ranges::min_element(cameras, {}, distance));
  std::vector<int> nearest;
  for (int i = 0; i < std::ssize(cameras); ++i) {
    if (distance(cameras[i]) <= 1.01 * least) nearest.push_back(i);
  }
  if (nearest.size() == 1 || pictures.empty()) return nearest.front();
  return std::ranges::max(nearest, {}, [&](int i) { return share_present(pictures[i]); });
}

Scene::Scene(lapped::Workspace& workspace, Device device, std::span<const Camera> cameras,
             std::vector<Picture> pictures, const DisparityOptions& options, SceneSurvey& survey)
    : workspace_(workspace),
      device_(device),
      options_(options),
      survey_(survey),
      reference_(reference_camera(cameras, pictures)),
      frame_(rectify(cameras, reference_, pictures.front().size(), options.calibration)) {
  const Offset origin = frame_.offsets[reference_];
  for (const Offset& offset : frame_.offsets)
    unit_ = std::max(unit_, reach_of({offset.down - origin.down, offset.across - origin.across}));
  const int other = reference_ == 0 ? 1 : 0;
  survey.fixed_pattern = share_fixed_pattern(pictures[reference_], pictures[other]);
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    const Mapping& to_image = frame_.to_image[i];
    pictures_.push_back(to_image ? resampled(pictures[i], frame_.size, to_image) : std::move(pictures[i]));
    if (std::ssize(pictures_) != other + 1) pictures[i] = {};
  }

  Glance first = glance();
  if (cameras.size() > 2) {
    check_signs(smallest(first));
  } else {
    align(first, std::move(pictures[other]));
  }
  choose_range(first);
  seen_ = first.map.share;
}

std::vector<dense::View> Scene::views_of(const std::vector<Picture>& pictures) const {
  std::vector<dense::View> views{{&pictures[reference_], {}}};
  const Offset origin = frame_.offsets[reference_];
  for (int i = 0; i < std::ssize(pictures); ++i) {
    const Offset own = frame_.offsets[i];
    if (own != origin)
      views.push_back(
          {&pictures[i], {(own.down - origin.down) / unit_, (own.across - origin.across) / unit_}});
  }
  return views;
}

Scene::Map Scene::match_views(std::span<const dense::View> views, const dense::Search& search,
                              Index work) const {
  // Chance makes patches of up to this many pixels. A first look keeps smaller ones, which at worst widen the
  // search.
  const Index fewest = search.refine ? 60 : 36;
  dense::Matcher matcher(workspace_, device_, views);
  matcher.match(search, work);
  dense::PixelMap map = matcher.take();
  const Size size = map.disparity.size();
  Rect contested = whole(size);
  for (const dense::View& view : views) {
    for (const double disparity : {search.range.least, search.range.most})
      contested = overlap(contested, moved(whole(size), std::lrint(disparity * view.offset.down),
                                           std::lrint(disparity * view.offset.across)));
  }
  Map kept;
  kept.ambiguous = dense::drop_doubtful_patches(map, std::min(fewest, size.area() / 4), contested,
                                                search.refine && options_.fill ? &kept.guesses : nullptr);
  kept.share = share_present(map.disparity);
  if (search.refine) {
    kept.blank = dense::drop_blank_regions(map, *views.front().picture, contested,
                                           options_.fill ? &kept.guesses : nullptr);
    // A sky's noise may seem to repeat, but its pixels are counted only as blank.
    const auto gaps = std::lrint((1 - share_present(map.disparity)) * static_cast<double>(size.area()));
    if (kept.blank > 0) kept.ambiguous = std::clamp<Index>(gaps - kept.blank, 0, kept.ambiguous);
    // Where compression has left little detail, a match is sure only among many others. The share that is
    // asked for is 0.4 at JPEG's quality of 90, and 0.75 at 40.
    if (survey_.blocking > 0)
      dense::drop_scattered(map.disparity, 0.8 * survey_.blocking / (survey_.blocking + 0.6));
    dense::drop_clipped_areas(map.disparity, *views.front().picture);
  }
  kept.values = std::move(map.disparity);
  return kept;
}

const std::vector<Picture>& Scene::smallest(const Glance& first) const {
  return first.halved.empty() ? pictures_ : first.halved.back();
}

Scene::Glance Scene::glance() const {
  constexpr double kEnough = 0.4;  // With a smaller share matched, the pictures are noisy or far out of line.
  constexpr int kMostFurther = 2;
  Glance best;
  const auto look = [&] {
    const DisparityRange range = likely_range(smallest(best).front().size().cols);
    return match_views(views_of(smallest(best)), {range, false, survey_.fixed_pattern});
  };
  for (int k = halvings_for(frame_.size, options_.range.has_value()); k > 0; --k)
    best.halved.push_back(at_half_size(smallest(best)));
  best.map = look();
  std::size_t depth = best.halved.size();
  for (int k = 0; k < kMostFurther && best.map.share < kEnough; ++k) {
    if (const Size size = smallest(best).front().size(); std::min(size.rows, size.cols) < kLeastSide) break;
    best.halved.push_back(at_half_size(smallest(best)));
    if (Map map = look(); map.share > 1.5 * best.map.share) {
      best.map = std::move(map);
      depth = best.halved.size();
    }
  }
  best.halved.resize(depth);
  return best;
}

void Scene::check_signs(const std::vector<Picture>& pictures) const {
  const std::vector<dense::View> views = views_of(pictures);
  const Size size = pictures.front().size();
  // Returns the disparities that the camera furthest along one axis gives, if any lies near that axis.
  const auto along = [&](double Offset::*axis, double Offset::*other) -> std::optional<Picture> {
    const auto merit = [&](const dense::View& view) {
      return std::abs(view.offset.*axis) - 2 * std::abs(view.offset.*other);
    };
    const dense::View view = std::ranges::max(views, {}, merit);
    if (!(merit(view) > 0)) return std::nullopt;
    const double reach = reach_of(view.offset);
    const double most = -likely_range(std::min(size.rows, size.cols)).least;
    const dense::View pair[] = {views.front(),
                                {view.picture, {view.offset.down / reach, view.offset.across / reach}}};
    return match_views(pair, {{-most, most}, false, survey_.fixed_pattern}).values;
  };
  const std::optional<Picture> downward = along(&Offset::down, &Offset::across);
  const std::optional<Picture> sideways = downward ? along(&Offset::across, &Offset::down) : std::nullopt;
  if (!sideways) return;
  constexpr float kClear = 0.5F;  // A smaller disparity has no sure sign.
  Index alike = 0;
  Index opposite = 0;
  for (Index row = 0; row < size.rows; ++row) {
    for (Index col = 0; col < size.cols; ++col) {
      const float a = downward->row(row)[col];
      const float b = sideways->row(row)[col];
      if (std::abs(a) > kClear && std::abs(b) > kClear) ++(a * b > 0 ? alike : opposite);
    }
  }
  if (opposite > 4 * alike && 10 * opposite > size.area())
    throw OptionError(
        "rig",
        "cameras above one another and cameras side by side give opposite disparities; negate every "
        "\"down\", or else every \"across\"");
}

double Scene::search_rows(const Glance& first) const {
  constexpr double kUsual = 0.65;  // Pairs whose rows line up match at least this share.
  constexpr int kFurthest = 6;     // In rows of the reduced pictures, each of which tolerates one more.
  const double own = first.map.share;
  if (own >= kUsual || 4 * first.map.ambiguous > first.map.values.size().area()) return 0;
  std::vector<dense::View> views = views_of(smallest(first));
  const Picture& second = *views[1].picture;
  double best = std::max(1.2 * own, 0.2);
  int found = 0;
  for (int down = -kFurthest; down <= kFurthest; down += 2) {
    if (down == 0) continue;
    const Picture moved = resampled(second, second.size(), [down](Point place) {
      return Point{place.row + down, place.col};
    });
    views[1].picture = &moved;
    const double share =
        match_views(views, {likely_range(second.size().cols), false, survey_.fixed_pattern}).share;
    if (share > best) std::tie(best, found) = std::pair{share, down};
  }
  return std::ldexp(found, static_cast<int>(first.halved.size()));
}

void Scene::align(Glance& first, Picture unrectified) {
  constexpr int kMostRounds = 3;
  const int other = 1 - reference_;
  const Mapping rest = frame_.to_image[other];
  Misalignment total{frame_.size};
  // The picture is always resampled from the camera's own, so that it is blurred only once.
  const auto remove = [&](const Misalignment& more) {
    std::ranges::transform(total.coefficients, more.coefficients, total.coefficients.begin(), std::plus{});
    if (!frame_.to_image[other]) unrectified = std::move(pictures_[other]);
    frame_.to_image[other] = [total, rest](Point place) {
      return mapped(rest, {place.row + total.at(place), place.col});
    };
    pictures_[other] = resampled(unrectified, frame_.size, frame_.to_image[other]);
    survey_.misalignment = total.extremes();
  };
  if (const double down = search_rows(first); down != 0) {
    remove({frame_.size, {static_cast<float>(down)}});
    first = glance();
  }
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<PairLevel> levels{{&pictures_[reference_], &pictures_[other]}};
    for (const std::vector<Picture>& own : first.halved) levels.push_back({&own[reference_], &own[other]});
    const std::optional<Misalignment> more = find_misalignment(levels, first.map.values);
    if (!more) return;
    remove(*more);
    // The first look stands, unless its own rows were over half a pixel out.
    if (const auto [least, most] = more->extremes();
        std::max(-least, most) < std::ldexp(0.5, static_cast<int>(first.halved.size())))
      return;
    first = glance();
  }
}

void Scene::choose_range(const Glance& first) {
  // These are the extremes, since percentiles would lose a small near object.
  const Picture& map = first.map.values;
  const double scale = std::ldexp(1.0, static_cast<int>(first.halved.size()));
  float low = kInfinity;
  float high = -kInfinity;
  for (Index row = 0; row < map.size().rows; ++row) {
    for (const float value : std::span(map.row(row), map.size().cols)) {
      low = lesser(low, value);
      high = greater(high, value);
    }
  }
  const std::vector<dense::View> views = views_of(pictures_);
  const int density = dense::levels_per_pixel(views);
  const DisparityRange seen{scale * low, scale * high};
  // What is too thin to show at the reduced size mostly lies near what does show.
  const double margin = kOvershoot * scale + (seen.most - seen.least) / 10;
  DisparityRange range{seen.least - margin, seen.most + margin};
  if (const auto& given = options_.range) {
    // Beyond this, not even the nearest camera's picture overlaps the reference's.
    double apart = 0;
    for (const dense::View& view : std::span(views).subspan(1)) {
      apart = std::max(apart, std::min(static_cast<double>(frame_.size.rows) / std::abs(view.offset.down),
                                       static_cast<double>(frame_.size.cols) / std::abs(view.offset.across)));
    }
    const DisparityRange own{std::clamp(unit_ * given->least, -apart, apart) - kOvershoot,
                             std::clamp(unit_ * given->most, -apart, apart) + kOvershoot};
    // A surface beyond the range is searched for too, or it would match something wrong within it.
    range = {seen.least < own.least ? seen.least - kOvershoot * scale : own.least,
             seen.most > own.most ? seen.most + kOvershoot * scale : own.most};
  } else if (!(low <= high)) {
    ambiguous_ = first.map.ambiguous << (2 * first.halved.size());
    return;
  }
  // Levels cost the same in whole batches. What is further than all that was seen can show only through gaps,
  // so a few levels at that end are not worth a batch of their own.
  const double top = std::ceil(range.most * density);
  const auto levels = static_cast<Index>(top - std::floor(range.least * density)) + 1;
  if (const Index spare = levels % dense::kLevelsAtOnce;
      levels > dense::kLevelsAtOnce && 4 * spare <= dense::kLevelsAtOnce && low <= high) {
    const double trimmed = (top - static_cast<double>(levels - spare - 1)) / density;
    // The half level survives rounding, on the way through other units.
    if (trimmed + kOvershoot < seen.least) range = {trimmed + 0.5 / density, (top - 0.5) / density};
  }
  survey_.searched = {range.least / unit_, range.most / unit_};
}

Scene::Map Scene::match(Index work) {
  if (!survey_.searched) {
    Map nothing{Picture(frame_.size), {}, ambiguous_};
    nothing.values.fill(kNan);
    return nothing;
  }
  // Among few levels, one often stands out by chance. So more are tried, unless they bring in other periods
  // of a pattern.
  const auto padded = [&](DisparityRange range) {
    const double fewest =
        static_cast<double>(dense::kLevelsAtOnce - 3) / dense::levels_per_pixel(views_of(pictures_));
    const double spare = std::max(fewest - (range.most - range.least), 0.0) / 2;
    return dense::Search{{range.least - spare, range.most + spare}, true, survey_.fixed_pattern};
  };
  const DisparityRange range{unit_ * survey_.searched->least, unit_ * survey_.searched->most};
  dense::Search search = padded(range);
  Map map;
  const auto each_picture = [&map](const auto& change) {
    for (Picture* own : {&map.values, &map.guesses}) {
      if (own->size().area() > 0) *own = change(*own);
    }
  };

  const auto search_at = [&](int factor) {
    return padded({range.least / factor - 1, range.most / factor + 1});
  };
  const auto adopt = [&](Map smaller, int factor) {
    map = std::move(smaller);
    for (Index* count : {&map.ambiguous, &map.blank}) *count *= Index{factor} * factor;
    each_picture([&](const Picture& small) { return dense::enlarged(small, factor, frame_.size); });
    survey_.reduction = factor;
    search.range = {factor * search_at(factor).range.least, factor * search_at(factor).range.most};
  };

  // Smaller pictures bring a range of any width within the levels that a matcher has.
  const double widest =
      static_cast<double>(dense::kMostLevels - 5) / dense::levels_per_pixel(views_of(pictures_)) - 2;
  std::vector<Picture> halved;
  int coarseness = 1;
  for (; range.most - range.least > coarseness * widest; coarseness *= 2)
    halved = at_half_size(coarseness == 1 ? pictures_ : halved);
  if (coarseness > 1) {
    adopt(match_views(views_of(halved), search_at(coarseness), work), coarseness);
    map.coarseness = coarseness;
  } else {
    map = match_views(views_of(pictures_), search, work);
    if (const double gaps = (1 - map.share) * static_cast<double>(frame_.size.area());
        search.range.most > range.most && options_.range && static_cast<double>(5 * map.ambiguous) > gaps) {
      map = {};
      search.range = range;
      map = match_views(views_of(pictures_), search);
    }
  }

  // Noise or blur may hide at full size what the first look saw.
  constexpr double kMuchLess = 0.5;
  constexpr double kBeyondChance = 0.3;
  constexpr int kMostReduction = 8;
  // Tiles are refined at full size anyway, so those of a large, soft frame start from half the size for a
  // smaller gain. A sharp frame matches nearly as much at full size, and places its edges better there.
  constexpr double kClearlyLess = 0.875;
  const bool large_for_tiles = options_.step != 1 && frame_.size.area() > kLargeFrame;
  for (int factor = 2 * coarseness; factor <= kMostReduction && seen_ > kBeyondChance &&
                                    2 * std::min(frame_.size.rows, frame_.size.cols) >= factor * kLeastSide;
       factor *= 2) {
    const bool eager = large_for_tiles && factor == 2;
    const double less = eager ? kClearlyLess : kMuchLess;
    if (map.share >= less * (eager ? 1 : seen_)) break;
    halved = at_half_size(factor == 2 ? pictures_ : halved);
    Map smaller = match_views(views_of(halved), search_at(factor));
    if (map.share < less * smaller.share) adopt(std::move(smaller), factor);
  }
  survey_.searched = {search.range.least / unit_, search.range.most / unit_};
  if (const Offset own = frame_.offsets[reference_]; own != Offset{})
    each_picture([&](const Picture& seen) {
      return dense::seen_from(seen, {-own.down / unit_, -own.across / unit_});
    });
  return map;
}

}  // namespace subpix::disparity
