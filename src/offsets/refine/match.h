// Decides what a window measured, and whether to believe it.
#pragma once

#include <cmath>

#include "dsp/fisher.h"
#include "offsets/refine/coherent.h"
#include "offsets/refine/error_bar.h"
#include "offsets/refine/refine.h"
#include "offsets/refine/shape.h"

namespace subpix::offsets {

using dsp::fisher;

/// The number of independent samples in the window. The sharper the peak for its height, the smaller the
/// grains that match: a chance peak of relative curvature K comes from grains of pi / (2 sqrt(det K)) square
/// pixels. So one threshold serves speckle, snowfields and paint alike.
SUBPIX_HD float independent_samples(const Setup& setup, const Refined& peak) {
  // White noise has one independent sample for each pixel. The modulus of speckle that fills 0.8 of the band
  // has (1.5 * 0.8)^2.
  const float most = setup.moduli ? 1.44F : 1;
  const float grains = 4 / kTwoPi * std::sqrt(peak.curvature.determinant()) / peak.value;
  return peak.present * static_cast<float>(setup.window.area()) * lesser(grains, most);
}

SUBPIX_HD float significance(const Setup& setup, const Refined& peak) {
  return peak.value > 0 ? fisher(peak.value) * std::sqrt(independent_samples(setup, peak)) : 0;
}

/// How far the peak stands above a rival of this height.
SUBPIX_HD float margin(const Setup& setup, const Refined& peak, float rival) {
  // Interpolated heights err by about this much for each unit of curvature, which would tell apart the
  // equal peaks of a clean periodic pattern.
  constexpr float kHeightError = 0.002F;
  const float doubt = kHeightError * (peak.curvature.down + peak.curvature.across);
  return (fisher(peak.value) - fisher(rival + doubt)) * std::sqrt(independent_samples(setup, peak));
}

/// The most that a peak of the same shape could reach between whole-pixel lags where it measures `sampled`.
SUBPIX_HD float highest_between(const Refined& peak, float sampled) {
  const dsp::Symmetric& k = peak.curvature;
  return sampled * std::exp((k.down + k.across + 2 * std::fabs(k.mixed)) / (8 * peak.value));
}

/// Whether a value misses a threshold that is turned on.
SUBPIX_HD bool below(float value, double least) {
  return least > 0 && !(value >= static_cast<float>(least));
}

/// Whether stripes that are fixed to the sensor may be what holds the peak near zero on one axis.
SUBPIX_HD bool held_by_stripes(const Window& window, const Search& search, const Refined& peak) {
  constexpr float kPull = 1.5F;  // A ridge's flank draws the peak over this many pixels.
  const auto held = [](int ridge, int shift, float at) {
    return std::abs(ridge + 2 * Index{shift}) <= 1 && std::fabs(static_cast<float>(shift) + at) < kPull;
  };
  return held(search.ridge.down, window.shift_down, peak.at.down) ||
         held(search.ridge.across, window.shift_across, peak.at.across);
}

/// Whether the peak may be a static layer's alone, where the ground has nothing to match.
SUBPIX_HD bool held_by_static_layer(const Setup& setup, const Window& window, const Refined& peak) {
  constexpr float kAtRest = 0.2F;  // pixels
  const dsp::Vector shift{static_cast<float>(window.shift_down), static_cast<float>(window.shift_across)};
  return setup.with.static_layer && longer(shift + peak.at) < kAtRest;
}

/// Whether the match is that of the window's rim, while its centre has texture that does not go with it.
SUBPIX_HD bool misses_centre(const Setup& setup, const Evidence& evidence) {
  // The centre has texture if it holds this share of the window's variance. Even texture has 0.25.
  constexpr float kTextured = 0.06F;
  constexpr float kLeastShare = 0.4F;  // The centre should reach this share of the window's correlation.
  constexpr float kSigmas = 3;

  PartShares inner{};
  for (int k = 0; k < kParts; ++k) {
    const PartShares& part = evidence.energies[k];
    if (is_inner(k)) inner = {inner.cross + part.cross, inner.pattern + part.pattern, inner.chip + part.chip};
  }
  if (!(lesser(inner.pattern, inner.chip) > kTextured)) return false;
  const float correlation = inner.cross / std::sqrt(inner.pattern * inner.chip);
  const Refined& peak = evidence.peak;
  return correlation < kLeastShare * peak.value &&
         (fisher(peak.value) - correlation) * std::sqrt(independent_samples(setup, peak) / 4) > kSigmas;
}

/// Whether the peak is the window's match.
SUBPIX_HD Status identify(const Setup& setup, const Window& window, const Search& search,
                          const Evidence& evidence) {
  const Refined& peak = evidence.peak;
  if (peak.status != Status::measured) return peak.status;
  if (below(significance(setup, peak), setup.thresholds.min_significance)) return Status::no_peak;
  const bool held = held_by_stripes(window, search, peak) || held_by_static_layer(setup, window, peak) ||
                    (setup.with.shapes && misses_centre(setup, evidence));
  return below(held ? 0 : margin(setup, peak, evidence.rival), setup.thresholds.min_margin)
             ? Status::ambiguous
             : Status::measured;
}

/// Whether a match is good enough to report.
SUBPIX_HD Status judge(const Thresholds& limit, const Refined& peak, float snr,
                       const dsp::Symmetric& covariance) {
  if (below(peak.value, limit.min_peak) || below(snr, limit.min_snr)) return Status::weak;
  const float sigma = std::sqrt(greater(covariance.down, covariance.across));
  return limit.max_sigma > 0 && !(sigma <= static_cast<float>(limit.max_sigma)) ? Status::uncertain
                                                                                : Status::measured;
}

/// A failure to find the match is put down to large gaps in the search area, where it may well lie.
SUBPIX_HD Status attribute_to_gaps(const Setup& setup, const Window& window, const Search& search,
                                   Status status) {
  constexpr float kNearlyWhole = 0.7F;
  const bool not_found = status == Status::no_peak || status == Status::edge || status == Status::no_texture;
  if (status != Status::no_data && !(not_found && search.present < kNearlyWhole)) return status;
  // The status is `outside` if the secondary's edge accounts for half of what is missing.
  const Rect chip = setup.chip(window);
  const Rect inside = overlap(chip, whole(setup.secondary));
  const float beyond = 1 - static_cast<float>(inside.area()) / static_cast<float>(chip.area());
  return 2 * beyond > 1 - search.present ? Status::outside : Status::no_data;
}

/// Whether the runner-up, whose whole-pixel height is `rival`, must be refined too.
SUBPIX_HD bool is_contested(const Setup& setup, const Refined& peak, float rival) {
  return peak.value > 0 && rival > 0 &&
         margin(setup, peak, highest_between(peak, rival)) <
             static_cast<float>(setup.thresholds.min_margin) &&
         significance(setup, peak) >= static_cast<float>(setup.thresholds.min_significance);
}

/// Which of two refined peaks leads, and the height of the other. A peak that was found twice has no rival.
struct Contest {
  bool overtaken;
  float rival;
};

SUBPIX_HD Contest contest(const Refined& first, const Refined& second) {
  if (longer(second.at - first.at) < 0.5F) return {false, 0};
  return {second.value > first.value, lesser(first.value, second.value)};
}

/// Takes one step in refining the best candidate of a search, and then the runner-up if it could come close.
/// `w.parts` holds the sums that `next` asked for. Returns whether it now asks for others.
template <class Team>
SUBPIX_HD bool weigh_sums(const Team& team, const Setup& setup, const Window& window, const Search& search,
                          Refinement& next, Workspace& w, Evidence& out) {
  constexpr int kMaxTries = 5;  // A ridge's summit can lie a few pixels from its best whole lag.

  Refined peak = next.runner_up ? out.peak : Refined{};
  normalise(team, setup, next.runner_up ? search.second.sign : search.first.sign, w);
  team.once([&] {
    w.centre = next.centre;
    locate(setup, next.attempt == kMaxTries, w);
  });
  if (!w.settled) {
    next = {w.centre, next.attempt + 1, next.runner_up};
    return true;
  }

  const Refined found = w.result;
  float rival = search.second.value;
  bool leads = found.status == Status::measured;
  if (leads && next.runner_up) {
    const Contest result = contest(peak, found);
    rival = result.rival;
    leads = result.overtaken;
  }
  if (leads || !next.runner_up) peak = found;
  if (leads) share_out(team, setup.pattern(window), w, out);
  team.once([&] {
    out.peak = peak;
    out.rival = rival;
  });
  const bool contested = leads && !next.runner_up && is_contested(setup, peak, rival);
  if (contested) next = {search.second.lag, 1, true};
  return contested;
}

/// Whether a window's peak is refined as rigid first, which the fine sums can do only if it has no gaps.
constexpr bool wants_rigid(const Search& search) {
  return search.status == Status::measured && !search.weighted;
}

/// Takes all the steps of weigh_sums(), for a search that wants them. `sum_parts(request)` fills `w.parts`.
template <class SumParts>
void gather_evidence(const Setup& setup, const Window& window, const Search& search, Workspace& w,
                     SumParts sum_parts, Evidence& out) {
  Refinement next{search.first.lag};
  do {
    sum_parts(fine_request(setup, window, search, next));
  } while (weigh_sums(SerialTeam{}, setup, window, search, next, w, out));
}

/// Whether a window goes on to fit_shape(): it has gaps, or its rigid match or its neighbours show
/// deformation.
SUBPIX_HD bool wants_shape(const Setup& setup, const Window& window, const Search& search,
                           const Evidence& rigid) {
  // This share of the least significance is enough, since undoing deformation adds to it.
  constexpr float kPromising = 0.8F;

  if (!wants_rigid(search)) return search.status == Status::measured;
  if (!setup.with.shapes || rigid.peak.status != Status::measured ||
      below(significance(setup, rigid.peak) / kPromising, setup.thresholds.min_significance)) {
    return false;
  }
  if (window.curved) return true;
  const Agreement agreement = weigh_parts(rigid);
  return agreement.deformed || is_scattered(setup, rigid.peak, agreement) ||
         fit_parts(rigid, setup.window).shows_bend;
}

/// Replaces the evidence of a window that wants a shape. Its gradient must be the one that the search used.
/// A rigid match stands if the fit fails.
template <class Team, class SumParts>
SUBPIX_HD void refine_shape(const Team& team, const Setup& setup, const Window& window, const Search& search,
                            const ShapeInputs<SumParts>& inputs, FitWorkspace& w, Evidence& out) {
  const auto lag_of = [](const Candidate& own) {
    return dsp::Vector{static_cast<float>(own.lag.down) / 2, static_cast<float>(own.lag.across) / 2};
  };
  // The runner-up may have overtaken the first candidate of a rigid match.
  const Refined rigid =
      search.weighted ? Refined{{}, lag_of(search.first), 0, {}, search.first.sign, 0} : out.peak;
  const bool overtaken = !search.weighted && search.second.value > 0 &&
                         longer(rigid.at - lag_of(search.second)) < longer(rigid.at - lag_of(search.first));
  const Candidate& other = overtaken ? search.first : search.second;
  const float rival = search.weighted ? other.value : out.rival;

  ShapeStart start{
      {rigid.at, out.gradient}, rigid.sign, (overtaken ? search.second : search.first).chip_mean};
  Refined best{};
  for (int turn = 0; turn < 2; ++turn) {
    const Evidence* at_start = turn == 0 && !search.weighted && setup.with.shapes ? &out : nullptr;
    fit_shape(team, setup, window, start, at_start, search.pattern_mean, inputs, w);
    const Refined found = w.evidence.peak;
    const bool measured = found.status == Status::measured;
    Contest result{search.weighted || measured, rival};
    // A rival that cannot be fitted is taken to gain as much from a shape as the peak did.
    if (turn == 1)
      result = measured ? contest(best, found)
                        : Contest{false,
                                  rival * best.value / (search.weighted ? search.first.value : rigid.value)};
    start = {{lag_of(other), start.shape.gradient}, other.sign, other.chip_mean};
    team.once([&] {
      if (result.overtaken) out = w.evidence;
      out.rival = result.rival;
    });
    // The rival's height is that of a rigid window, so it is the peak's rigid height that must stand above
    // it.
    best = found;
    Refined unshaped = search.weighted ? found : rigid;
    if (search.weighted) unshaped.value = lesser(found.value, search.first.value);
    const bool close = measured && rival > 0 &&
                       margin(setup, unshaped, search.weighted ? highest_between(unshaped, rival) : rival) <
                           static_cast<float>(setup.thresholds.min_margin);
    if (!close || below(significance(setup, found), setup.thresholds.min_significance)) break;
  }
}

/// Whether complex correlation may refine the peak, or vouch for one that amplitudes leave in doubt.
SUBPIX_HD bool wants_coherent(const Setup& setup, const Window& window, const Search& search,
                              const Evidence& evidence) {
  // Complex correlation takes missing samples as zeros, which is as good as weights while they are few. It
  // follows no bend, and a turn would turn the carrier too.
  constexpr float kLeastWhole = 0.8F;
  if (!setup.with.coherent || search.status != Status::measured || evidence.peak.status != Status::measured ||
      evidence.peak.present < kLeastWhole || evidence.bent || is_turned(evidence.gradient)) {
    return false;
  }
  const Size needed = Deformation(evidence.gradient).margin(setup.window);
  if (needed.rows > coherent_margin(setup).rows || needed.cols > coherent_margin(setup).cols) return false;
  const Status status = identify(setup, window, search, evidence);
  return status == Status::measured || status == Status::no_peak;
}

/// Gives a window its outcome. It reads `evidence` only if the search succeeded, and `coherent` only if that
/// was wanted.
SUBPIX_HD_ONCE Outcome conclude(const Setup& setup, const Window& window, const Search& search,
                                const Evidence& evidence, const Evidence* coherent) {
  // A second search is worth its cost if a peak can be this many times higher between whole lags than on
  // them.
  constexpr float kHidden = 1.4F;
  constexpr float kBarely = 1.15F;  // A peak barely passes below this many times the least significance.
  // Bright features can match far better than a barely coherent phase. The variances are themselves
  // uncertain by a third, so only a clear difference counts.
  constexpr float kMuchWorse = 2;

  Outcome out;
  Match& match = out.match;
  if (search.status != Status::measured) {
    match.status = attribute_to_gaps(setup, window, search, search.status);
    out.blank = search.blank;
    out.lost = search.weighted && !search.blank;
    return out;
  }
  Refined peak = evidence.peak;
  Status status = identify(setup, window, search, evidence);
  dsp::Symmetric covariance{};
  if (status == Status::measured) {
    const Agreement agreement = weigh_parts(evidence);
    covariance = allow_for_ripples(evidence, at_least(noise_covariance(setup, peak), agreement.covariance));
    out.parts = agreement.parts;
    out.inner = agreement.inner;
    out.centroid = agreement.centroid;
  }
  const dsp::Symmetric of_amplitudes =
      status == Status::measured ? covariance : dsp::Symmetric{kNan, kNan, kNan};
  if (wants_coherent(setup, window, search, evidence) && coherent->peak.status == Status::measured) {
    const Agreement agreement = weigh_parts(*coherent);
    const dsp::Symmetric own = agreement.covariance;
    if (status != Status::measured ||
        own.down + own.across <= kMuchWorse * (covariance.down + covariance.across)) {
      peak = coherent->peak;
      covariance = own;
      out.parts = agreement.parts;
      out.inner = agreement.inner;
      status = Status::measured;
      match.coherent = true;
    }
  }
  if (status == Status::measured) status = judge(setup.thresholds, peak, search.snr, covariance);

  // A chance peak may also lie where its refinement meets a gap or the border.
  out.lost = status == Status::no_peak || status == Status::edge || status == Status::no_data;
  const bool hides = peak.status != Status::measured || !(highest_between(peak, 1) < kHidden);
  // A peak that barely passes may be chance too, and is then broad, however sharp the true one is.
  const bool barely = status == Status::measured && !match.coherent &&
                      below(significance(setup, peak) / kBarely, setup.thresholds.min_significance);
  out.sharp = (out.lost && hides) || (barely && (hides || setup.moduli));
  match.status = attribute_to_gaps(setup, window, search, status);
  match.peak = peak.sign < 0 ? -peak.value : peak.value;
  match.snr = search.snr;
  if (evidence.peak.status == Status::measured && !match.coherent && evidence.rival > 0)
    out.margin = margin(setup, evidence.peak, evidence.rival);
  match.coherent = match.coherent && status == Status::measured;
  if (status == Status::measured) {
    match.down = static_cast<float>(window.shift_down - setup.origin_shift.down) + peak.at.down;
    match.across = static_cast<float>(window.shift_across - setup.origin_shift.across) + peak.at.across;
    match.var_down = covariance.down;
    match.var_across = covariance.across;
    match.covariance = covariance.mixed;
    match.gradient = evidence.gradient;
    const Gradient& leverage = evidence.leverage;
    match.gradient_variance = {
        leverage.down_per_row * of_amplitudes.down, leverage.down_per_col * of_amplitudes.down,
        leverage.across_per_row * of_amplitudes.across, leverage.across_per_col * of_amplitudes.across};
    out.bent = evidence.bent;
    out.significance = greater(significance(setup, peak), significance(setup, evidence.peak));
  }
  return out;
}

}  // namespace subpix::offsets
