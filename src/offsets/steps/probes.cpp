#include "offsets/steps/probes.h"

#include <algorithm>
#include <cmath>

#include "offsets/steps/centre.h"

namespace subpix::offsets {
namespace {

/// A probe searches this many pixels around the offset that it is to confirm, which shows it the next period
/// of a fine weave.
constexpr int kProbeReach = 8;
/// A probe that may be noisy searches less far, so that chance gives it fewer peaks.
constexpr int kShortProbeReach = 4;

/// Whether the whole of a probe matches at one offset and at no other, far above chance.
bool is_conclusive(const Outcome& probe) {
  constexpr float kLeastParts = 13;  // An edge between two objects, or a single feature, fills fewer.
  constexpr float kLeastSignificance = 10;
  constexpr float kLeastMargin = 0.4F;  // This is a share of the significance.
  return probe.parts >= kLeastParts && probe.significance >= kLeastSignificance &&
         probe.margin >= kLeastMargin * probe.significance;
}

}  // namespace

std::vector<Size> probe_sizes(std::vector<Size> windows) {
  for (Size size = windows.front(); scout_window(size) != size;) {
    size = scout_window(size);
    if (std::ranges::count(windows, size) == 0) windows.push_back(size);
  }
  std::ranges::stable_sort(windows, {}, &Size::area);
  return windows;
}

std::optional<std::uint8_t> choose_probe(const Outcome& whole, Size window, std::span<const Size> probes) {
  constexpr float kLeastSignificance = 4;  // Chance reaches 3 standard deviations in so short a search.
  for (std::size_t k = 0; probes[k].area() < window.area(); ++k) {
    const float share = static_cast<float>(probes[k].area()) / static_cast<float>(window.area());
    if (whole.significance * std::sqrt(share) >= kLeastSignificance) return static_cast<std::uint8_t>(k);
  }
  return {};
}

std::optional<Probe> probe_for_proof(const Outcome& whole, Size window, std::span<const Size> probes) {
  if (probes.front().area() >= window.area() || repeats(whole)) return {};
  return Probe{0, Burden::proof};
}

bool confirms(const Outcome& probe, const Outcome& whole, Burden burden) {
  // These bound the centre's miss, in pixels. A probe that holds two motions gives too small an error bar,
  // so they leave some of the pixel to spare.
  constexpr float kPrecise = 0.8F;
  constexpr float kClose = 0.7F;
  constexpr float kAboutAsWell = 0.7F;  // A probe that is half on other ground reaches half the peak.
  constexpr float kFewestParts = 11;    // With fewer, the probe may rest on an edge beside the centre.

  const Match& found = probe.match;
  if (found.status != Status::measured) return burden == Burden::no_rival && found.status == Status::no_data;
  const dsp::Vector miss{std::fabs(found.down - whole.match.down),
                         std::fabs(found.across - whole.match.across)};
  const float bound =
      longer(miss + kNoiseSigmas * dsp::Vector{std::sqrt(found.var_down), std::sqrt(found.var_across)});
  switch (burden) {
    case Burden::no_rival:
      return longer(miss) < kClose;
    case Burden::agreement:
      // In a clean window, a probe with a wide error bar saw only an edge, along which it would fit anywhere.
      return bound < 1 || (misfit(whole) > kCleanMisfit && longer(miss) < 1 &&
                           found.peak / whole.match.peak > kAboutAsWell);
    case Burden::precision:
      return bound < kPrecise && probe.parts >= kFewestParts;
    case Burden::proof:
      return bound < kClose && is_conclusive(probe);
  }
  return false;
}

bool run_probes(Band& band, Index end, std::span<const Size> sizes,
                const std::function<std::optional<Probe>(Pixel place)>& probe_of) {
  Matching lenient = band.scene.matching;
  lenient.thresholds = {0, 0, 0, 0, 0};
  lenient.with.shapes = false;
  lenient.second_search = false;
  bool any_passed = false;
  const auto take = [&](Pixel place, const Outcome& found) {
    Estimate& own = band.estimates.at(place);
    const std::optional<Probe> probe = probe_of(place);
    if (!probe || !confirms(found, own.outcome, probe->burden)) return;
    own.sound = any_passed = true;
    own.unconfirmed = false;
    own.proved = own.proved || probe->burden == Burden::proof;
  };
  for (std::size_t k = 0; k + 1 < sizes.size(); ++k) {
    const bool any = band.choose_sites(end, [&](Pixel place) -> std::optional<Site> {
      const std::optional<Probe> probe = probe_of(place);
      if (!probe || probe->size != k) return {};
      const Estimate& own = band.estimates.at(place);
      return band.site_at({own.offset(), own.outcome.match.gradient},
                          probe->burden == Burden::agreement ? kShortProbeReach : kProbeReach);
    });
    if (any) band.search(lenient, sizes[k], {{kProbeReach, kProbeReach}}, take);
  }
  return any_passed;
}

}  // namespace subpix::offsets
