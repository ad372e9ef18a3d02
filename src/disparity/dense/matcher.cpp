#include "disparity/dense/matcher.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "core/watch.h"

namespace subpix::dense {
namespace {

/// The numbers of the matcher's buffers.
enum Slot : std::uint8_t {
  kScratch,
  kMap,
  kOtherMap,
  kMarks,
  kClaims,
  kLinks,
  kLeft,
  kRight,
  kViews,
  kTaps,
  // There is one of each of the following for each view.
  kImages,
  kTextures = kImages + kMostCameras,
};

/// A larger block would gain little, since the paths' run-up is then a small part of it. Blocks change the
/// result, so they are smaller only where memory forbids this size.
constexpr Index kMostCells = Index{1} << 27;
constexpr Index kRunUp = 24;  // In pixels. A path has forgotten its start by then, except on a blank surface.

template <class T>
Plane<const T> readable(const Plane<T>& plane) {
  return {plane.data, plane.pitch, plane.area};
}

bool is_pair(std::span<const View> views) {
  return views.size() == 2 && views[1].offset == Offset{0, 1};
}

/// Returns the size of the blocks' inner parts, such that a block with its run-up has at most `pixels`.
Size block_size(Size image, Index pixels) {
  constexpr Index kMostRows = 1 << 15;  // A GPU's grid has at most twice this many rows.
  if (image.area() <= pixels && image.rows <= kMostRows) return image;
  const auto evenly = [](Index length, Index most) {
    return length <= most ? length : ceil_div(length, ceil_div(length, std::max(most - 2 * kRunUp, kRunUp)));
  };
  const auto side = static_cast<Index>(std::sqrt(static_cast<double>(pixels)));
  const Index rows = evenly(image.rows, side);
  return {rows, evenly(image.cols, pixels / std::min(rows + 2 * kRunUp, image.rows))};
}

Taps taps_of(Offset offset, double disparity) {
  const Offset shift{-disparity * offset.down, -disparity * offset.across};
  const Offset whole{std::floor(shift.down), std::floor(shift.across)};
  const auto y = static_cast<float>(shift.down - whole.down);
  const auto x = static_cast<float>(shift.across - whole.across);
  // Interpolation lessens noise, which would make half pixels the cheapest on a blank surface. Removing the
  // local mean leaves neighbours' noise with a correlation of -0.25.
  constexpr float kCostOfAGreyLevel = 5;
  const auto variance = [](float fraction) { return 1 - 2.5F * fraction * (1 - fraction); };
  return {static_cast<int>(whole.down),
          static_cast<int>(whole.across),
          {(1 - y) * (1 - x), (1 - y) * x, y * (1 - x), y * x},
          kCostOfAGreyLevel * std::sqrt(2 / (1 + variance(y) * variance(x)))};
}

}  // namespace

Index bytes_held(Size size, Index views) {
  // Each view has its picture and its texture. There are three maps, two sets of marks, and the claims.
  return (2 * views + 3) * bordered(whole(size)).area() * Index{sizeof(float)} + 3 * size.area();
}

int levels_per_pixel(std::span<const View> views) {
  // An array compares single pixels, which half a pixel's shift already changes much.
  return is_pair(views) ? 1 : 2;
}

template <class T>
Plane<T> Matcher::plane(int slot, const Rect& area) const {
  return {workspace_.reserve<T>(lapped::Purpose::dense, area.area(), slot), area.cols, area};
}

Matcher::Matcher(lapped::Workspace& workspace, Device device, std::span<const View> views)
    : workspace_(workspace),
      kernels_(device.kind == Device::Kind::cuda ? cuda_kernels(device.index, workspace.backend->stream())
                                                 : cpu_kernels(workspace.backend->watch)),
      views_(views.begin(), views.end()),
      size_(views.front().picture->size()) {
  for (int i = 0; i < std::ssize(views); ++i) {
    Input image = readable(views[i].picture->plane());
    if (!workspace.backend->reaches(Memory::host))
      image.data = workspace.upload(lapped::Purpose::dense, image.data, image.area.area(), kImages + i);
    images_.push_back(image);
  }
}

Output Matcher::map_plane(int slot) const {
  const Output map = plane<float>(slot, bordered(whole(size_)));
  // A float whose bits are all set is NaN.
  workspace_.backend->fill(map.data, 0xFF, map.area.area() * Index{sizeof(float)});
  return map;
}

Index Matcher::scratch_bytes() const {
  // The rest is for the blocks' signatures, and for the tile processor's copies of small pictures.
  return workspace_.device_memory() / 3 * 2;
}

ArrayCosts Matcher::array_costs(const Volume& volume) const {
  // Shading changes with the viewpoint, so most of the local mean goes. The rest tells blank surfaces apart.
  constexpr float kMeanRemoved = 0.89F;
  // The least of several noisy means is low by chance, and the more so the fewer views they have.
  constexpr float kHandicap = 2;
  constexpr float kFactor = 1.125F;
  for (std::size_t i = 0; i < views_.size(); ++i)
    kernels_->run(HighPass{images_[i], kMeanRemoved, 1, textures_[i]}, grown(whole(size_), 1, 1));

  const std::span<const View> others = std::span(views_).subspan(1);
  ArrayCosts costs{readable(textures_[0]), nullptr, static_cast<int>(others.size()), nullptr, {}};
  std::vector<ArrayView> views(others.size());
  for (int group = 0; group < kViewGroups; ++group) {
    const double angle = 2 * std::numbers::pi * group / (kViewGroups - 1);
    const auto belongs = [&](const View& view) {
      return group == 0 || view.offset.down * std::sin(angle) + view.offset.across * std::cos(angle) > 1e-6;
    };
    const auto members = static_cast<float>(std::ranges::count_if(others, belongs));
    costs.handicaps[group] = group == 0 ? 0 : members == 0 ? kMostCost : kHandicap / std::sqrt(members);
    for (std::size_t i = 0; i < others.size(); ++i) {
      views[i].detail = readable(textures_[i + 1]);
      views[i].shares[group] = belongs(others[i]) ? (group == 0 ? 1 : kFactor) / members : 0;
    }
  }
  std::vector<Taps> taps;
  for (int level = 0; level < volume.levels; ++level) {
    for (const View& view : others)
      taps.push_back(taps_of(view.offset, volume.first - volume.step * static_cast<float>(level)));
  }
  costs.views = workspace_.upload(lapped::Purpose::dense, views, kViews);
  costs.taps = workspace_.upload(lapped::Purpose::dense, taps, kTaps);
  return costs;
}

void Matcher::choose(Volume volume, const Rect& inner, const Rect& area) const {
  const auto words = [&]<class Op>(int slot, const Input& image, const Rect& part) {
    Plane<std::uint32_t> own =
        plane<std::uint32_t>(slot, {part.row, part.col, part.rows, part.cols + kMaxLanes});
    own.area = part;
    kernels_->run(Op{image, own}, part);
    return readable(own);
  };
  volume.inner = inner;
  volume.area = area;
  volume.links =
      words.operator()<Link>(kLinks, images_[0], {area.row, area.col, area.rows + 1, area.cols + 1});
  if (volume.is_pair()) {
    const Rect reached =
        overlap({area.row, volume.partner(area.col), area.rows, area.cols + volume.pitch}, whole(size_));
    volume.left = words.operator()<Describe>(kLeft, images_[0], area);
    volume.right = words.operator()<Describe>(kRight, images_[1],
                                              reached.empty() ? Rect{area.row, 0, area.rows, 1} : reached);
  }
  kernels_->choose(volume);
}

void Matcher::match(const Search& search, Index work) {
  const Rect frame = whole(size_);
  textures_.clear();
  for (int i = 0; i < std::ssize(views_); ++i)
    textures_.push_back(plane<float>(kTextures + i, bordered(frame)));
  map_ = map_plane(kMap);
  marks_ = plane<std::uint8_t>(kMarks, frame);

  Volume volume{};
  const int density = levels_per_pixel(views_);
  const double first = std::ceil(search.range.most * density);
  volume.image = size_;
  volume.levels = static_cast<int>(first - std::floor(search.range.least * density)) + 1;
  volume.pitch = static_cast<int>(round_up(volume.levels, kLevelsAtOnce));
  volume.step = 1 / static_cast<float>(density);
  volume.first = static_cast<float>(first) * volume.step;
  volume.blind =
      search.fixed_pattern && first > 0 && first < volume.levels - 1 ? static_cast<int>(first) : -1;
  volume.image_pixels = images_[0];
  volume.map = map_;
  volume.marks = marks_;
  if (is_pair(views_)) {
    volume.claims = plane<std::uint8_t>(kClaims, frame);
    volume.bids = plane<std::uint32_t>(kOtherMap, bordered(frame));  // Only refinement needs that map.
    workspace_.backend->fill(volume.bids.data, 0xFF, volume.bids.area.area() * Index{sizeof(std::uint32_t)});
  } else {
    volume.array = array_costs(volume);
  }

  const auto room = [&](Size inner) {
    return kernels_->room(
        {std::min(inner.rows + 2 * kRunUp, size_.rows), std::min(inner.cols + 2 * kRunUp, size_.cols)},
        volume.pitch);
  };
  Index pixels = kMostCells / volume.pitch;
  while (pixels > 1 && room(block_size(size_, pixels)) > scratch_bytes()) pixels /= 2;
  const Size block = block_size(size_, pixels);
  volume.costs = workspace_.reserve<std::uint8_t>(lapped::Purpose::dense, room(block), kScratch);
  const Size blocks = tiles_under(frame, block).size();
  for (Index k = 0; k < blocks.area(); ++k) {
    const Rect inner =
        overlap({k / blocks.cols * block.rows, k % blocks.cols * block.cols, block.rows, block.cols}, frame);
    choose(volume, inner, overlap(grown(inner, kRunUp, kRunUp), frame));
    if (Watch* watch = workspace_.backend->watch)
      watch->advance((k + 1) * work / blocks.area() - k * work / blocks.area());
  }
  if (volume.is_pair())
    kernels_->run(CrossCheck{readable(volume.claims), readable(volume.bids), size_.cols, map_}, frame);
  if (!search.refine) return;
  if (volume.is_pair()) return refine(2, kPlaneReach / 2);
  // Coarse detail has less noise, but spreads an edge. An array has views enough to end on the finest.
  for (const int gap : {2, 1}) refine(gap, kPlaneReach);
}

void Matcher::refine(int gap, int first_reach) const {
  constexpr Index kPlanes = 7;
  const Rect frame = whole(size_);
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const Output detail = plane<float>(kOtherMap, bordered(frame));
    kernels_->run(HighPass{images_[i], 1, gap, detail}, grown(frame, 4, 4));
    kernels_->run(Equalise{readable(detail), textures_[i]}, grown(frame, 2, 2));
  }
  const Index pitch = map_.pitch;
  const Index fit = std::min(std::max(kernels_->pixels_at_once() / pitch, Index{64}),
                             scratch_bytes() / (kPlanes * pitch * Index{sizeof(float)}));
  const Index rows = std::min(std::max<Index>(fit, kPlaneReach), size_.rows);
  const Index plane_floats = bordered({0, 0, rows, size_.cols}).area();
  auto* scratch = workspace_.reserve<float>(lapped::Purpose::dense, kPlanes * plane_floats, kScratch);
  const Output other = map_plane(kOtherMap);

  // An array's map is finer than a pair's, so it tells closer surfaces apart.
  const float near = is_pair(views_) ? 1 : 0.4F;
  const float steepest = is_pair(views_) ? 0.25F : 0.1F;
  // A round among like pixels holds the edges. The next takes in more, for precision.
  for (const auto& [from, to, guide] :
       {std::tuple{readable(map_), other, Guide{images_[0], 12, first_reach, near, steepest}},
        {readable(other), map_, Guide{images_[0], 48, kPlaneReach, near, steepest}}}) {
    for (Index row = 0; row < size_.rows; row += rows) {
      const Rect strip = overlap({row, 0, rows, size_.cols}, frame);
      const auto part = [&](Index k) { return Output{scratch + k * plane_floats, pitch, bordered(strip)}; };
      const Output weight = part(0);
      const Output change = part(1);
      // The sums take the place of the residuals.
      const Moments<Output> sums{part(2), part(3), part(4), part(5), part(6)};
      const Output& residual = sums.one;
      const Output& slope = sums.x;
      for (std::size_t i = 1; i < views_.size(); ++i) {
        const Offset offset = views_[i].offset;
        kernels_->run(
            Compare{readable(textures_[0]), readable(textures_[i]), from, size_,
                    static_cast<float>(offset.down), static_cast<float>(offset.across), residual, slope},
            grown(strip, kPlaneReach + 1, kPlaneReach + 1));
        kernels_->run(Vote{readable(residual), readable(slope), i == 1, weight, change},
                      grown(strip, kPlaneReach, kPlaneReach));
      }
      kernels_->run(SumRows{guide, from, readable(weight), readable(change), sums},
                    grown(strip, kPlaneReach, 0));
      kernels_->run(FitPlanes{guide, from, sums, to}, strip);
    }
  }
}

PixelMap Matcher::take() {
  PixelMap map{Picture(size_), std::vector<std::uint8_t>(size_.area())};
  workspace_.copy(map.disparity.plane().data, map_.data, map_.area.area());
  workspace_.copy(map.marks.data(), marks_.data, size_.area());
  // A plan keeps its buffers for the next run only if they are slight, since what follows needs room too.
  if (64 * bytes_held(size_, std::ssize(views_)) > workspace_.device_memory()) {
    for (int slot = 0; slot < kTextures + kMostCameras; ++slot)
      workspace_.release(lapped::Purpose::dense, slot);
  }
  return map;
}

}  // namespace subpix::dense
