// Decides what a window measured, and whether to believe it.
#pragma once

#include <cmath>

#include "dsp/fisher.h"
#include "offsets/error_bar.h"
#include "offsets/refine.h"

namespace subpix::offsets {

using dsp::fisher;

/// Independent samples in the window. The sharper the peak for its height, the smaller the grains that
/// match: a chance peak of relative curvature K comes from grains of pi / (2 sqrt(det K)) square pixels. So
/// one threshold serves speckle, snowfields and paint alike.
SUBPIX_HD float independent_samples(const Setup& setup, const Refined& peak) {
  // For each pixel. White noise has one; the modulus of speckle that fills 0.8 of the band has (1.5 * 0.8)^2.
  const float most = setup.moduli ? 1.44F : 1;
  const float grains = 4 / kTwoPi * std::sqrt(peak.curvature.determinant()) / peak.value;
  return static_cast<float>(setup.window.area()) * lesser(grains, most);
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

SUBPIX_HD bool leaves_secondary(const Setup& setup, const Window& window, const Refined& peak) {
  // Pixels by which a match may overhang the secondary, so that a window on the border may stand still.
  constexpr float kOverhang = 0.5F;

  const Rect middle = moved(setup.pattern(window), window.shift_down, window.shift_across);
  const auto leaves = [](Index start, Index room, float at) {
    return at < -static_cast<float>(start) - kOverhang || at > static_cast<float>(room) + kOverhang;
  };
  return leaves(middle.row, setup.secondary.rows - middle.end_row(), peak.at.down) ||
         leaves(middle.col, setup.secondary.cols - middle.end_col(), peak.at.across);
}

/// Whether stripes that are fixed to the sensor may be what holds the peak near zero on one axis.
SUBPIX_HD bool held_by_stripes(const Window& window, const Search& search, const Refined& peak) {
  constexpr float kPull = 1.5F;  // pixels over which a ridge's flank draws the peak
  const auto held = [](int ridge, int shift, float at) {
    return std::abs(ridge + 2 * Index{shift}) <= 1 && std::fabs(static_cast<float>(shift) + at) < kPull;
  };
  return held(search.ridge.down, window.shift_down, peak.at.down) ||
         held(search.ridge.across, window.shift_across, peak.at.across);
}

/// Whether the peak is the window's match.
SUBPIX_HD Status identify(const Setup& setup, const Window& window, const Search& search,
                          const Evidence& evidence) {
  const Refined& peak = evidence.peak;
  if (peak.status != Status::measured) return peak.status;
  if (leaves_secondary(setup, window, peak)) return Status::outside;
  if (below(significance(setup, peak), setup.thresholds.min_significance)) return Status::no_peak;
  const float lead = held_by_stripes(window, search, peak) ? 0 : margin(setup, peak, evidence.rival);
  return below(lead, setup.thresholds.min_margin) ? Status::ambiguous : Status::measured;
}

/// Whether a match is good enough to report.
SUBPIX_HD Status judge(const Thresholds& limit, const Refined& peak, float snr,
                       const dsp::Symmetric& covariance) {
  if (below(peak.value, limit.min_peak) || below(snr, limit.min_snr)) return Status::weak;
  const float sigma = std::sqrt(greater(covariance.down, covariance.across));
  return limit.max_sigma > 0 && !(sigma <= static_cast<float>(limit.max_sigma)) ? Status::uncertain
                                                                                : Status::measured;
}

/// A failure to find the match is put down to the gaps in the search area, where it may well lie.
SUBPIX_HD Status blame_gaps(const Setup& setup, const Window& window, const Search& search, Status status) {
  const bool not_found = status == Status::no_peak || status == Status::edge || status == Status::no_texture;
  if (!not_found || !search.chip_has_gaps) return status;
  return contains(whole(setup.secondary), setup.chip(window)) ? Status::no_data : Status::outside;
}

/// Takes one step in refining the best candidate of a search, and then the runner-up if it could come close.
/// `w.parts` holds the sums that `next` asked for. Returns whether it now asks for others.
template <class Team>
SUBPIX_HD bool weigh_sums(const Team& team, const Setup& setup, const Window& window, const Search& search,
                          Refinement& next, Workspace& w, Evidence& out) {
  constexpr int kMaxTries = 5;  // a ridge's summit can lie a few pixels from its best whole lag

  Refined peak = next.runner_up ? out.peak : Refined{};
  normalise(team, setup, w);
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
    const bool same =
        greater(std::fabs(found.at.down - peak.at.down), std::fabs(found.at.across - peak.at.across)) < 0.5F;
    rival = same ? 0 : lesser(found.value, peak.value);
    leads = !same && found.value > peak.value;
  }
  if (leads || !next.runner_up) peak = found;
  if (leads) share_out(team, setup.pattern(window), w, out);
  team.once([&] {
    out.peak = peak;
    out.rival = rival;
  });
  const bool contested =
      leads && !next.runner_up && peak.value > 0 && rival > 0 &&
      margin(setup, peak, highest_between(peak, rival)) < static_cast<float>(setup.thresholds.min_margin) &&
      significance(setup, peak) >= static_cast<float>(setup.thresholds.min_significance);
  if (contested) next = {search.second.lag, 1, true};
  return contested;
}

/// All the steps, for a search that succeeded. `sum_parts(request)` fills `w.parts`.
template <class SumParts>
void gather_evidence(const Setup& setup, const Window& window, const Search& search, Workspace& w,
                     SumParts sum_parts, Evidence& out) {
  Refinement next{search.first.lag};
  do {
    sum_parts(fine_request(setup, window, search, next));
  } while (weigh_sums(Solo{}, setup, window, search, next, w, out));
}

/// Whether complex correlation may refine the peak, or vouch for one that amplitudes leave in doubt.
SUBPIX_HD bool wants_coherent(const Setup& setup, const Window& window, const Search& search,
                              const Evidence& evidence) {
  if (!setup.coherent || search.status != Status::measured || evidence.peak.status != Status::measured)
    return false;
  const Status status = identify(setup, window, search, evidence);
  return status == Status::measured || status == Status::no_peak;
}

/// Reads `evidence` only if the search succeeded, and `coherent` only if that was wanted.
SUBPIX_HD Outcome conclude(const Setup& setup, const Window& window, const Search& search,
                           const Evidence& evidence, const Evidence* coherent) {
  // What a peak can lose between whole lags before a second search is worth its cost.
  constexpr float kHidden = 1.4F;
  constexpr float kBarely = 1.15F;  // times the least significance
  // Bright features can match far better than a barely coherent phase. The variances are themselves
  // uncertain by a third, so only a clear difference counts.
  constexpr float kMuchWorse = 2;

  Outcome out;
  Match& match = out.match;
  if (search.status != Status::measured) {
    match.status = blame_gaps(setup, window, search, search.status);
    return out;
  }
  Refined peak = evidence.peak;
  Status status = identify(setup, window, search, evidence);
  dsp::Symmetric covariance{};
  if (status == Status::measured) covariance = allow_for_ripples(evidence, sandwich(evidence));
  if (wants_coherent(setup, window, search, evidence) && coherent->peak.status == Status::measured) {
    const dsp::Symmetric own = sandwich(*coherent);
    if (status != Status::measured ||
        own.down + own.across <= kMuchWorse * (covariance.down + covariance.across)) {
      peak = coherent->peak;
      covariance = own;
      status = Status::measured;
      match.coherent = true;
    }
  }
  if (status == Status::measured) status = judge(setup.thresholds, peak, search.snr, covariance);

  // A chance peak may also lie where its refinement meets a gap or the border.
  out.lost =
      status == Status::no_peak || status == Status::edge || status == Status::no_data ||
      (status == Status::outside && below(significance(setup, peak), setup.thresholds.min_significance));
  const bool hides = peak.status != Status::measured || !(highest_between(peak, 1) < kHidden);
  // A peak that barely passes may be chance too, and is then broad, however sharp the true one is.
  const bool barely = status == Status::measured && !match.coherent &&
                      below(significance(setup, peak) / kBarely, setup.thresholds.min_significance);
  out.sharp = (out.lost && hides) || (barely && (hides || setup.moduli));
  match.status = blame_gaps(setup, window, search, status);
  match.peak = peak.value;
  match.snr = search.snr;
  match.coherent = match.coherent && status == Status::measured;
  if (status == Status::measured) {
    match.down = static_cast<float>(window.shift_down - setup.origin_shift.down) + peak.at.down;
    match.across = static_cast<float>(window.shift_across - setup.origin_shift.across) + peak.at.across;
    match.var_down = covariance.down;
    match.var_across = covariance.across;
    match.covariance = covariance.mixed;
  }
  return out;
}

}  // namespace subpix::offsets
