#include "bursts/pairing.h"

#include <algorithm>
#include <cmath>

#include "bursts/swath.h"

namespace subpix::bursts {
namespace {

// As a share of an orbit, this is 1.3 s, which is nearly half of the time from one burst to the next.
constexpr double kSamePlace = 2.2e-4;

/// The burst at the least distance, if that is within `limit`.
template <class Distance>
std::optional<Partner> nearest(const std::vector<Burst>& bursts, double limit, Distance distance) {
  const auto best = std::ranges::min_element(bursts, {}, distance);
  if (!(distance(*best) <= limit)) return std::nullopt;
  return Partner{static_cast<std::size_t>(best - bursts.begin())};
}

}  // namespace

SwathPair completed(SwathPair given, const ImageSource& reference, const ImageSource& secondary,
                    const Execution& execution) {
  const auto complete = [&](std::shared_ptr<const Swath>& swath, const ImageSource& image) {
    if (!swath || !is_complex(image.info().type)) swath = find_bursts(image, execution);
    check(*swath, image.info().size);
  };
  complete(given.reference, reference);
  if (!given.reference->bursts.empty()) complete(given.secondary, secondary);
  return given;
}

std::vector<std::optional<Partner>> partners(const SwathPair& swaths, double down) {
  const std::vector<Burst>& own = swaths.reference->bursts;
  const std::vector<Burst>& others = swaths.secondary->bursts;
  std::vector<std::optional<Partner>> all(own.size(), Partner{});
  if (others.empty()) return all;

  std::ranges::transform(own, all.begin(), [&](const Burst& burst) {
    return nearest(others, kSamePlace, [&](const Burst& other) {
      return burst.orbit_share && other.orbit_share
                 ? std::abs(std::remainder(*other.orbit_share - *burst.orbit_share, 1))
                 : 1;
    });
  });
  if (std::ranges::none_of(all, [](const auto& partner) { return partner.has_value(); })) {
    std::ranges::transform(own, all.begin(), [&](const Burst& burst) {
      const auto distance = [&](const Burst& other) { return std::abs(other.middle - burst.middle - down); };
      const Index longest = std::max(burst.rows, std::ranges::max_element(others, {}, &Burst::rows)->rows);
      return nearest(others, 0.75 * static_cast<double>(longest), distance);
    });
  }
  if (!swaths.reference->annotated || !swaths.secondary->annotated) return all;
  for (std::size_t k = 0; k < own.size(); ++k) {
    if (std::optional<Partner>& partner = all[k]) {
      partner->expected = Offset{others[partner->burst].middle - own[k].middle,
                                 swaths.reference->near_range - swaths.secondary->near_range};
    }
  }
  return all;
}

}  // namespace subpix::bursts
