#include "offsets/steps/steps.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "offsets/refine/match.h"
#include "offsets/steps/centre.h"
#include "offsets/steps/probes.h"
#include "offsets/steps/sides.h"

namespace subpix::offsets {
namespace {

/// Fits each window that `choose` gives a side, on that side. Returns whether there was any.
bool fit_on_side(Band& band, Index end, const std::function<std::optional<Side>(Pixel place)>& choose,
                 const std::function<void(Pixel place, const Outcome& found)>& take) {
  // A side's motion is known to about a pixel, and rounding adds half of one.
  constexpr int kSideReach = 3;

  const bool any = band.choose_sites(end, [&](Pixel place) -> std::optional<Site> {
    const std::optional<Side> side = choose(place);
    if (!side) return {};
    Site site = band.site_at(side->motion, kSideReach);
    site.side.sign = side->sign;
    site.side.tolerance = side->tolerance;
    return site;
  });
  if (!any) return false;
  Matching matching = band.scene.matching;
  matching.second_search = false;
  matching.thresholds.min_snr = 0;  // There is no search to give an SNR, so the first search's stands.
  band.confine();
  band.search(matching, band.grid().window, {.search = {kSideReach, kSideReach}, .sides = true}, take);
  return true;
}

/// Fits each side of the windows that have fits. Every start comes from the estimates as they were before any
/// was replaced, so the result does not depend on the order of the work.
void fit_sides(Band& band, Index end, std::vector<std::unique_ptr<SideFits>>& fits) {
  for (std::size_t turn = 0; turn < kMostSides; ++turn) {
    const auto next_side = [&](Pixel place) -> std::optional<Side> {
      const SideFits* own = fits[band.index(place)].get();
      if (own == nullptr || turn >= own->sides().size()) return {};
      return own->sides()[turn];
    };
    const auto take = [&](Pixel place, const Outcome& found) { fits[band.index(place)]->add(turn, found); };
    if (!fit_on_side(band, end, next_side, take)) return;
  }
}

/// Gives a window the fit of its side, and returns true, if the caller's limits allow.
bool adopt(const Band& band, const Outcome& fitted, Estimate& own) {
  const float snr = own.outcome.match.snr;
  if (below(snr, band.scene.matching.thresholds.min_snr) || (!own.sound && !band.breaks_tie(own, fitted)))
    return false;
  own = {.outcome = fitted, .sound = true, .one_sided = true};
  own.outcome.match.snr = snr;
  return true;
}

/// A scout that the caller's choice of window forbids reporting leaves its place as good as lost.
bool is_hidden_scout(const Estimate& own, const Escalation& escalation) {
  return own.scout && !escalation.free_size;
}

/// Why a window is looked at again. It holds all that depends on the neighbours, which may change meanwhile.
struct Doubt {
  /// What a probe must show if the sides decide nothing. It is set only for a sound window near a step.
  std::optional<Burden> near_step{};
  bool object =
      false;  ///< Its centre's own pixels must fit, since they may lie on something thinner than a probe.
  bool missed = false;  ///< Those pixels were tested, and do not fit.
  bool rival = false;   ///< Even if no other test fails the window, a probe must find no other motion.
};

Doubt doubt_about(const Band& band, Pixel place) {
  const Estimates& estimates = band.estimates;
  Doubt doubt{.rival = may_be_wrong_period(estimates, place)};
  if (may_straddle_step(estimates, place)) {
    const bool backed = is_calm_around(estimates, place) || lies_on_plain(estimates, place);
    doubt.near_step = backed ? Burden::agreement : Burden::precision;
    // A clean window is among the sides that are fitted anyway.
    doubt.object = backed && misfit(estimates.at(place).outcome) > kCleanMisfit;
  } else if (is_carried_out_of_sight(estimates, place, band.scene.secondary.info().size,
                                     band.scene.matching.origin_shift)) {
    doubt.near_step = Burden::precision;
  } else {
    doubt.object = may_hide_object(estimates, place);
    doubt.rival = doubt.rival || may_hide_step(estimates, place);
  }
  doubt.object = doubt.object && !band.scene.matches_moduli();
  return doubt;
}

/// Fits each window that may hide an object from its own motion, and notes whether its centre goes with it.
void test_centres(Band& band, Index end, std::span<Doubt> doubts) {
  const auto own_side = [&](Pixel place) {
    return doubts[band.index(place)].object ? std::optional(side_of(band.estimates.at(place).outcome))
                                            : std::nullopt;
  };
  fit_on_side(band, end, own_side, [&](Pixel place, const Outcome& found) {
    doubts[band.index(place)].missed = found.match.status == Status::ambiguous;
  });
}

/// The sizes of a run's windows, as Match::window counts them, and those of its probes.
struct Sizes {
  std::vector<Size> windows;
  std::vector<Size> probes = probe_sizes(windows);

  [[nodiscard]] Size of(const Estimate& own) const { return windows[own.outcome.match.window]; }
};

/// Passes a window, unless it is to be tested for a rival. A weak probe would often find one by chance.
std::optional<Probe> pass(Estimate& own, bool test_for_rival, const Sizes& sizes) {
  own.unconfirmed = test_for_rival && choose_probe(own.outcome, sizes.of(own), sizes.probes) == 0;
  return own.unconfirmed ? std::optional(Probe{0, Burden::no_rival}) : std::nullopt;
}

/// Acts on what a window's sides showed, and returns the probe that is to have the last word, if any.
std::optional<Probe> weigh_sides(const Band& band, const SideFits* fits, const Doubt& doubt,
                                 const Escalation& escalation, const Sizes& sizes, Estimate& own) {
  if (own.unconfirmed && !doubt.near_step) return doubt.missed ? std::nullopt : pass(own, doubt.rival, sizes);
  const SideVerdict verdict = fits != nullptr ? fits->verdict(own) : SideVerdict::undecided;
  // A side's fit has no search, so it may have slid along an edge, or lie on the wrong period of a weave.
  if (verdict == SideVerdict::replaced && adopt(band, fits->best(), own)) return pass(own, true, sizes);
  if (verdict == SideVerdict::confirmed) return pass(own, doubt.rival, sizes);
  if (!own.measured() || is_hidden_scout(own, escalation) || (own.sound && !own.unconfirmed)) return {};
  if (!doubt.near_step || doubt.missed || verdict == SideVerdict::refuted || verdict == SideVerdict::replaced)
    return probe_for_proof(own.outcome, sizes.of(own), sizes.probes);
  if (repeats(own.outcome)) return {};
  const std::optional<std::uint8_t> size = choose_probe(own.outcome, sizes.of(own), sizes.probes);
  own.unconfirmed = size || verdict == SideVerdict::doubted;
  return size ? std::optional(Probe{*size, *doubt.near_step}) : std::nullopt;
}

}  // namespace

Index settling_bytes() {
  return 2 * sizeof(Site) + sizeof(SideFits) + kMostSides * sizeof(Side) + sizeof(void*) + sizeof(Doubt) +
         sizeof(std::optional<Probe>);
}

bool prove_lone_windows(Band& band, const Escalation& escalation) {
  const Sizes sizes{window_sizes(band.grid().window, escalation)};
  const auto probe_of = [&](Pixel place) -> std::optional<Probe> {
    const Estimate& own = band.estimates.at(place);
    if (own.sound || !own.measured() || is_hidden_scout(own, escalation)) return {};
    return probe_for_proof(own.outcome, sizes.of(own), sizes.probes);
  };
  return run_probes(band, band.estimates.end_row(), sizes.probes, probe_of);
}

void settle_steps(Band& band, Index end, const Escalation& escalation) {
  const bool whole_pixels = !band.scene.matches_moduli();
  std::vector<std::unique_ptr<SideFits>> fits(band.count());
  std::vector<Doubt> doubts(band.count());
  std::atomic<bool> any_in_doubt = false;
  band.each_window(end, [&](Pixel place) {
    const Index k = band.index(place);
    Estimate& own = band.estimates.at(place);
    const bool lost = own.open() || is_hidden_scout(own, escalation);
    const Doubt& doubt = doubts[k] = !lost && own.sound ? doubt_about(band, place) : Doubt{};
    own.unconfirmed = doubt.near_step || doubt.object || doubt.rival;
    if (!lost && !own.unconfirmed) return;
    if (!any_in_doubt) any_in_doubt = true;
    if (!whole_pixels || !(lost || doubt.near_step)) return;
    // A lost window is on a step only if there are two sides to it.
    if (std::vector<Side> sides = sides_around(band.estimates, place); sides.size() > (lost ? 1U : 0U))
      fits[k] = std::make_unique<SideFits>(std::move(sides), !lost && is_calm_around(band.estimates, place));
  });
  if (!any_in_doubt) return;
  fit_sides(band, end, fits);
  test_centres(band, end, doubts);

  const Sizes sizes{window_sizes(band.grid().window, escalation)};
  std::vector<std::optional<Probe>> probes(band.count());
  band.each_window(end, [&](Pixel place) {
    const Index k = band.index(place);
    probes[k] = weigh_sides(band, fits[k].get(), doubts[k], escalation, sizes, band.estimates.at(place));
  });
  fits = decltype(fits)();
  run_probes(band, end, sizes.probes, [&](Pixel place) { return probes[band.index(place)]; });
}

}  // namespace subpix::offsets
