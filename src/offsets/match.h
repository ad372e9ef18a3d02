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

SUBPIX_HD Status judge(const Setup& setup, const Window& window, const Refined& peak, float rival, float snr,
                       const dsp::Symmetric& covariance) {
  // Pixels by which a match may overhang the secondary, so that a window on the border may stand still.
  constexpr float kOverhang = 0.5F;

  if (peak.status != Status::measured) return peak.status;
  const Rect middle = moved(setup.pattern(window), window.shift_down, window.shift_across);
  const auto leaves = [](Index start, Index room, float at) {
    return at < -static_cast<float>(start) - kOverhang || at > static_cast<float>(room) + kOverhang;
  };
  if (leaves(middle.row, setup.secondary.rows - middle.end_row(), peak.at.down) ||
      leaves(middle.col, setup.secondary.cols - middle.end_col(), peak.at.across)) {
    return Status::outside;
  }
  const Thresholds& limit = setup.thresholds;
  const auto below = [](float value, double least) {
    return least > 0 && !(value >= static_cast<float>(least));
  };
  if (below(significance(setup, peak), limit.min_significance)) return Status::no_peak;
  if (below(margin(setup, peak, rival), limit.min_margin)) return Status::ambiguous;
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

/// Refines the best candidate of a search that succeeded, and the runner-up if it could come close.
template <class Team, class SumParts>
SUBPIX_HD void gather_evidence(const Team& team, const Setup& setup, const Window& window,
                               const Search& search, Workspace& w, SumParts sum_parts, Evidence& out) {
  // One loop, so that the GPU compiles the large sum_parts() once.
  Refined peak{};
  float rival = search.second.value;
  for (int turn = 0; turn < 2; ++turn) {
    const Refined found = refine(team, setup, window, search.pattern_mean,
                                 turn == 0 ? search.first : search.second, w, sum_parts);
    if (turn == 0) peak = found;
    if (found.status != Status::measured) break;
    if (turn == 1) {
      const bool same = greater(std::fabs(found.at.down - peak.at.down),
                                std::fabs(found.at.across - peak.at.across)) < 0.5F;
      rival = same ? 0 : lesser(found.value, peak.value);
      if (same || found.value <= peak.value) break;
      peak = found;
    }
    share_out(team, setup.pattern(window), w, out);
    const bool contested =
        peak.value > 0 && rival > 0 &&
        margin(setup, peak, highest_between(peak, rival)) < static_cast<float>(setup.thresholds.min_margin) &&
        significance(setup, peak) >= static_cast<float>(setup.thresholds.min_significance);
    if (!contested) break;
  }
  team.once([&] {
    out.peak = peak;
    out.rival = rival;
  });
}

/// Reads `evidence` only if the search succeeded.
SUBPIX_HD Match conclude(const Setup& setup, const Window& window, const Search& search,
                         const Evidence& evidence) {
  Match match;
  if (search.status != Status::measured) {
    match.status = blame_gaps(setup, window, search, search.status);
    return match;
  }
  const Refined& peak = evidence.peak;
  const dsp::Symmetric covariance =
      peak.status == Status::measured ? allow_for_ripples(evidence, sandwich(evidence)) : dsp::Symmetric{};
  match.status =
      blame_gaps(setup, window, search, judge(setup, window, peak, evidence.rival, search.snr, covariance));
  match.peak = peak.value;
  match.snr = search.snr;
  if (match.status == Status::measured) {
    match.down = static_cast<float>(window.shift_down - setup.origin_shift.down) + peak.at.down;
    match.across = static_cast<float>(window.shift_across - setup.origin_shift.across) + peak.at.across;
    match.var_down = covariance.down;
    match.var_across = covariance.across;
    match.covariance = covariance.mixed;
  }
  return match;
}

/// Both steps on one thread.
template <class SumParts>
Match match_window(const Setup& setup, const Window& window, const Search& search, Workspace& w,
                   SumParts sum_parts) {
  Evidence evidence{};
  if (search.status == Status::measured)
    gather_evidence(Solo{}, setup, window, search, w, sum_parts, evidence);
  return conclude(setup, window, search, evidence);
}

}  // namespace subpix::offsets
