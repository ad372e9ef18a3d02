#include "resample/regrid/grid_map.h"

#include <algorithm>
#include <cmath>

namespace subpix::resample {
namespace {

constexpr int kLargestPatch = 256;
constexpr int kSmallestPatch = 8;
/// A wild warp could otherwise visit patches without number.
constexpr std::size_t kMostPatches = 4096;

}  // namespace

Point Locator::search(Point at) {
  if (!std::isfinite(at.row + at.col)) return {NAN, NAN};
  if (patches_.size() > kMostPatches) {
    patches_.clear();
    last_ = nullptr;
  }
  for (int side = kLargestPatch; side >= kSmallestPatch; side /= 2) {
    const Point corner{std::floor(at.row / side) * side, std::floor(at.col / side) * side};
    const auto [entry, is_new] = patches_.try_emplace({corner.row, corner.col, static_cast<double>(side)});
    if (is_new) entry->second = make_patch(corner, side);
    if (!entry->second.fits) continue;
    last_ = &entry->second;
    return last_->interpolate(at);
  }
  // The transform breaks here, as it does at the date line or at the Earth's limb, or it follows rough
  // terrain.
  map_.locate({&at, 1});
  return at;
}

Locator::Patch Locator::make_patch(Point corner, double side) const {
  // The error of a parabola through three points is largest this far from its ends.
  constexpr double kWorst = 0.211;
  const auto within = [&](double down, double across) {
    return Point{corner.row + down * side, corner.col + across * side};
  };
  const std::array checks = {within(kWorst, kWorst), within(kWorst, 1 - kWorst), within(1 - kWorst, kWorst),
                             within(1 - kWorst, 1 - kWorst)};
  Patch patch{corner, side, 1 / side};
  std::array<Point, 13> exact{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) exact[3 * i + j] = within(i / 2.0, j / 2.0);
  }
  std::ranges::copy(checks, exact.end() - checks.size());
  map_.locate(exact);
  std::copy_n(exact.begin(), patch.nodes.size(), patch.nodes.begin());

  patch.fits = true;
  for (std::size_t k = 0; k < checks.size(); ++k) {
    const Point found = patch.interpolate(checks[k]);
    const Point& wanted = exact[patch.nodes.size() + k];
    patch.fits = patch.fits && std::hypot(found.row - wanted.row, found.col - wanted.col) < tolerance_;
  }
  patch.fits = patch.fits || std::ranges::all_of(exact, [](Point one) { return std::isnan(one.row); });
  return patch;
}

}  // namespace subpix::resample
