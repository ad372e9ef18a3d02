#include "offsets/steps/steps.h"

#include <algorithm>
#include <atomic>
#include <memory>

#include "offsets/refine/match.h"
#include "offsets/steps/centre.h"
#include "offsets/steps/sides.h"

namespace subpix::offsets {
namespace {

/// Fits each side of the windows that have fits. Every start comes from the estimates as they were before any
/// was replaced, so the result does not depend on the order of the work.
void fit_sides(Band& band, Index end, std::vector<std::unique_ptr<SideFits>>& fits) {
  // A side's motion is known to about a pixel, and rounding adds half of one.
  constexpr int kSideReach = 3;

  Matching matching = band.scene.matching;
  matching.second_search = false;
  matching.thresholds.min_snr = 0;  // There is no search to give an SNR, so the first search's stands.
  for (std::size_t turn = 0; turn < kMostSides; ++turn) {
    const bool any = band.choose_sites(end, [&](Pixel place) -> std::optional<Site> {
      const SideFits* own = fits[band.index(place)].get();
      if (own == nullptr || turn >= own->sides().size()) return {};
      Site site = band.site_at(own->sides()[turn].motion, kSideReach);
      site.side.sign = own->sides()[turn].sign;
      site.side.tolerance = own->sides()[turn].tolerance;
      return site;
    });
    if (!any) return;
    band.confine();
    band.search(matching, band.grid().window, {.search = {kSideReach, kSideReach}, .sides = true},
                [&](Pixel place, const Outcome& found) { fits[band.index(place)]->add(turn, found); });
  }
}

/// Gives a window the fit of its side, if the caller's limits allow.
void adopt(const Band& band, const Outcome& fitted, Estimate& own) {
  const float snr = own.outcome.match.snr;
  if (below(snr, band.scene.matching.thresholds.min_snr) || (!own.sound && !band.breaks_tie(own, fitted)))
    return;
  own = {.outcome = fitted, .sound = true, .one_sided = true};
  own.outcome.match.snr = snr;
}

/// Tests each unconfirmed window that has a probe with that probe.
void probe_centres(Band& band, Index end, std::span<const Size> probes) {
  Matching lenient = band.scene.matching;
  lenient.thresholds = {0, 0, 0, 0, 0};
  lenient.with.shapes = false;
  lenient.second_search = false;
  const auto take = [&](Pixel place, const Outcome& found) {
    Estimate& own = band.estimates.at(place);
    own.unconfirmed = found.match.status != Status::measured || !confirms(found.match, own.outcome.match);
  };
  for (std::size_t k = 0; k + 1 < probes.size(); ++k) {
    const bool any = band.choose_sites(end, [&](Pixel place) -> std::optional<Site> {
      const Estimate& own = band.estimates.at(place);
      if (own.probe != k) return {};
      return band.site_at({own.offset(), own.outcome.match.gradient}, kProbeReach);
    });
    if (any) band.search(lenient, probes[k], {{kProbeReach, kProbeReach}}, take);
  }
}

}  // namespace

Index settling_bytes() {
  return 2 * sizeof(Site) + sizeof(SideFits) + kMostSides * sizeof(Side) + sizeof(void*);
}

void settle_steps(Band& band, Index end, const Escalation& escalation) {
  const bool whole_pixels = !band.scene.matches_moduli();
  std::vector<std::unique_ptr<SideFits>> fits(band.count());
  std::atomic<bool> any_in_doubt = false;
  band.each_window(end, [&](Pixel place) {
    Estimate& own = band.estimates.at(place);
    // A scout that the caller's choice of window forbids reporting leaves its place as good as lost.
    const bool lost = own.open() || (own.scout && !escalation.free_size);
    own.unconfirmed = !lost && own.sound && may_straddle_step(band.estimates, place);
    if (!lost && !own.unconfirmed) return;
    if (!any_in_doubt) any_in_doubt = true;
    if (!whole_pixels) return;
    // A lost window is on a step only if there are two sides to it.
    if (std::vector<Side> sides = sides_around(band.estimates, place); sides.size() > (lost ? 1U : 0U))
      fits[band.index(place)] =
          std::make_unique<SideFits>(std::move(sides), !lost && is_calm_around(band.estimates, place));
  });
  if (!any_in_doubt) return;
  fit_sides(band, end, fits);

  const std::vector<Size> windows = window_sizes(band.grid().window, escalation);
  const std::vector<Size> probes = probe_sizes(windows);
  band.each_window(end, [&](Pixel place) {
    Estimate& own = band.estimates.at(place);
    const SideFits* tried = fits[band.index(place)].get();
    const SideVerdict verdict = tried != nullptr ? tried->verdict(own) : SideVerdict::undecided;
    if (verdict == SideVerdict::replaced) adopt(band, tried->best(), own);
    if (verdict == SideVerdict::confirmed) own.unconfirmed = false;
    if ((verdict != SideVerdict::undecided && verdict != SideVerdict::doubted) || !own.unconfirmed) return;
    if (repeats(own.outcome)) return;
    own.probe = choose_probe(own.outcome, windows[own.outcome.match.window], probes);
    own.unconfirmed = own.probe || verdict == SideVerdict::doubted;
  });
  fits = decltype(fits)();
  probe_centres(band, end, probes);
}

}  // namespace subpix::offsets
