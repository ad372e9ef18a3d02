// Refines a match by complex correlation.
//
// With the fringes removed, each part of the window is taken to be the secondary times a complex gain, plus
// noise. Gauss-Newton steps then find the most likely offset, which reaches the bound of Bamler and Eineder
// (2005). Each gain is drawn toward the window's as far as noise explains their difference: so curved fringes
// and patchy coherence are followed where the signal allows, and cost nothing where it does not.
#pragma once

#include "offsets/refine/deform.h"
#include "offsets/refine/fringe.h"
#include "offsets/refine/workspace.h"

namespace subpix::offsets {

inline constexpr int kCoherentTaps = 2 * kFilterReach;

struct CoherentKernels {
  static constexpr int kTerms = 8;  // This many terms fit the weights to 1e-5.

  DeformKernel deform;
  float shift[kTerms][kCoherentTaps];  ///< Polynomials in the distance from the middle of the taps.
};

[[nodiscard]] CoherentKernels coherent_kernels();

struct CoherentTask {
  Window window;
  Size size;
  Gradient gradient;
  dsp::Vector start;  ///< The first offset to try, in pixels from the middle of the search.
  /// The images' mean moduli. Dividing by them keeps fourth powers within range.
  float pattern_level;
  float chip_level;
  /// The secondary's carrier at the match. It is removed from both images, so that only the fringes remain.
  dsp::Carrier carrier;
};

/// The most pixels around a window that deforming it may read. Windows that need more keep their amplitudes.
constexpr Size coherent_margin(const Setup& setup) {
  if (!setup.with.shapes) return {kFilterReach, kFilterReach};
  return {setup.window.rows / 4 + 8, setup.window.cols / 4 + 8};
}

SUBPIX_HD CoherentTask coherent_task(const Setup& setup, const Window& window, const Search& search,
                                     const Evidence& evidence, const CarrierGrid& carriers) {
  constexpr float kNegligible = 0.05F;  // So many pixels at the corners change the offset by under 0.001 px.

  const Refined& peak = evidence.peak;
  return {window,
          setup.window,
          corner_change({}, evidence.gradient, setup.window) > kNegligible ? evidence.gradient : Gradient{},
          peak.at,
          search.pattern_mean,
          search.first.chip_mean,
          carriers.at(
              window.row + window.shift_down + static_cast<int>(peak.at.down) + setup.window.rows / 2,
              window.col + window.shift_across + static_cast<int>(peak.at.across) + setup.window.cols / 2)};
}

/// Sums over a part, of the pattern t, the secondary s, and its slopes down and across.
struct CoherentSums {
  static constexpr int kFloats = 15;

  Complex<float> t_s;
  Complex<float> t_slope[2];
  Complex<float> s_slope[2];
  float t_t;
  float s_s;
  dsp::Symmetric slopes;
};

struct CoherentWorkspace {
  FringeWorkspace fringe;
  float value[2][kCoherentTaps];  ///< The weights down, and across.
  float slope[2][kCoherentTaps];
  float sums[kParts][CoherentSums::kFloats];  ///< The members of each part's CoherentSums, in order.
  Complex<float> gains[kParts];               ///< Each part's own gain.
  float noises[kParts];                       ///< The variance that noise gives that gain.
  dsp::LocalSurface shares[kParts];
  CoherentSums whole;  ///< Only t_s, t_t and s_s are summed over the window.
  float spread;        ///< The variance of the gains, beyond their noise.
  dsp::Vector at;
  bool settled;
};

/// Where a part begins along a side of the window, in pixels.
constexpr int part_edge(int length, int part) {
  return part * length / kPartsPerSide;
}

/// Part of an image, with a carrier removed and a scale applied. What the image does not hold is zero, as its
/// missing samples are.
struct Baseband {
  Rect area;
  dsp::Carrier carrier;
  float scale;
};

/// The pattern, with the margin that deforming it reads unless it is rigid.
SUBPIX_HD Baseband coherent_pattern(const CoherentTask& task) {
  dsp::Carrier carrier = task.carrier;
  carrier.origin.row -= task.window.shift_down + static_cast<int>(task.start.down);
  carrier.origin.col -= task.window.shift_across;
  const Size margin = task.gradient == Gradient{} ? Size{} : Deformation(task.gradient).margin(task.size);
  return {grown({task.window.row, task.window.col, task.size.rows, task.size.cols}, margin.rows, margin.cols),
          carrier, 1 / task.pattern_level};
}

/// The samples of the secondary from which it is interpolated at this offset.
SUBPIX_HD Baseband coherent_chip(const CoherentTask& task, dsp::Vector at) {
  const Window& window = task.window;
  return {{window.row + window.shift_down + static_cast<int>(std::floor(at.down)) - (kFilterReach - 1),
           window.col + window.shift_across + static_cast<int>(std::floor(at.across)) - (kFilterReach - 1),
           task.size.rows + kCoherentTaps - 1, task.size.cols + kCoherentTaps - 1},
          task.carrier,
          1 / task.chip_level};
}

/// Deforms the real or the imaginary part of coherent_pattern().
template <class Team>
SUBPIX_HD void deform_coherent(const Team& team, const DeformKernel& kernel, const CoherentTask& task,
                               const Plane<float>& in, float* out, Index pitch, float* scratch) {
  const Size size = task.size;
  deform(team, kernel, Deformation(task.gradient), in,
         {out, pitch, {task.window.row, task.window.col, size.rows, size.cols}},
         {static_cast<float>(size.rows - 1) / 2, static_cast<float>(size.cols - 1) / 2}, scratch);
}

/// Fills the weights for the offset `w.at`.
template <class Team>
SUBPIX_HD void weigh_taps(const Team& team, const CoherentKernels& kernels, CoherentWorkspace& w) {
  team.each(2, kCoherentTaps, [&](int axis, int tap) {
    const float at = axis == 0 ? w.at.down : w.at.across;
    const float x = at - std::floor(at) - 0.5F;
    float value = 0;
    float slope = 0;
    SUBPIX_FLAT
    for (int term = CoherentKernels::kTerms - 1; term >= 0; --term) {
      slope = slope * x + value;
      value = value * x + kernels.shift[term][tap];
    }
    w.value[axis][tap] = value;
    w.slope[axis][tap] = slope;
  });
}

/// Finds how each part pulls on the offset.
template <class Team>
SUBPIX_HD void share_out_coherent(const Team& team, const CoherentTask& task, CoherentWorkspace& w) {
  const auto part = [&](int k) {
    const float* f = w.sums[k];
    return CoherentSums{{f[0], f[1]}, {{f[2], f[3]}, {f[4], f[5]}}, {{f[6], f[7]}, {f[8], f[9]}}, f[10],
                        f[11],        {f[12], f[13], f[14]}};
  };
  team.each(kParts, [&](int k) {
    // A part has this many independent samples.
    const float samples = 0.64F * static_cast<float>(task.size.area()) / kParts;
    const CoherentSums p = part(k);
    w.gains[k] = 1 / p.s_s * p.t_s;
    w.noises[k] = greater(p.t_t - dot(p.t_s, p.t_s) / p.s_s, 1e-6F * p.t_t) / (samples * p.s_s);
  });
  team.once([&] {
    CoherentSums all{};
    for (int k = 0; k < kParts; ++k) {
      all.t_s = all.t_s + part(k).t_s;
      all.t_t += part(k).t_t;
      all.s_s += part(k).s_s;
    }
    float spread = 0;
    for (int k = 0; k < kParts; ++k) {
      const Complex<float> gap = w.gains[k] - 1 / all.s_s * all.t_s;
      spread += part(k).s_s * (dot(gap, gap) - w.noises[k]);
    }
    w.whole = all;
    w.spread = greater(spread / all.s_s, 0.0F);
  });
  team.each(kParts, [&](int k) {
    const CoherentSums p = part(k);
    const Complex<float> common = 1 / w.whole.s_s * w.whole.t_s;
    const Complex<float> own = w.gains[k];
    const Complex<float> gain = common + w.spread / (w.spread + w.noises[k]) * (own - common);
    // The share of each slope that only changes the gain is left out, and with it what is left of the
    // carrier.
    const dsp::Vector pull{dot(p.t_slope[0] - own * p.s_slope[0], gain),
                           dot(p.t_slope[1] - own * p.s_slope[1], gain)};
    const dsp::Symmetric along{dot(p.s_slope[0], p.s_slope[0]), dot(p.s_slope[1], p.s_slope[1]),
                               dot(p.s_slope[0], p.s_slope[1])};
    const dsp::Symmetric stiffness = dot(gain, gain) * (p.slopes + -1 / p.s_s * along);
    w.shares[k] = {0, 0.5F * pull, 0.25F * stiffness};  // The shares count half pixels.
  });
}

/// One Gauss-Newton step from the shares, which also gives the evidence as it then stands.
SUBPIX_HD void step_coherent(const CoherentTask& task, float chance, CoherentWorkspace& w, Evidence& out) {
  // Chance exceeds this power, over its mean, with probability exp(-25) at each of 1024 frequencies.
  constexpr float kSignificant = 25;
  constexpr float kLastStep = 0.06F;  // A step of this many pixels leaves a twentieth of the noise.
  constexpr float kFarthest = 1;      // The peak may lie this many pixels from that of the amplitudes.

  dsp::Vector slope{};
  dsp::Symmetric curvature{};
  for (int k = 0; k < kParts; ++k) {
    out.shares[k] = w.shares[k];
    slope = slope + 2 * w.shares[k].slope;
    curvature = curvature + 4 * w.shares[k].curvature;
  }
  const dsp::Vector step = curvature.inverse() * slope;
  w.at = w.at + step;
  const CoherentSums& all = w.whole;
  const Complex<float> common = 1 / all.s_s * all.t_s;
  // Comparisons are put so that NaN, from a part with no pixels, fails them.
  const bool sound = curvature.positive() && longer(w.at - task.start) <= kFarthest &&
                     dot(all.t_s, all.t_s) >= kSignificant * chance;
  const bool last = longer(step) <= kLastStep;
  out.peak = {sound && last ? Status::measured : Status::no_peak,
              w.at,
              lesser(std::sqrt((dot(common, common) + w.spread) * all.s_s / all.t_t), 1.0F),
              curvature,
              1,
              1};
  out.extrapolation = 1;
  out.bent = false;
  w.settled = last || !sound;
}

/// Refines one match, whose peak is measured if the pair is coherent. `pixels` is the device's loops over the
/// window: move(chip, w) takes the secondary with the weights in `w`, gather_looks(w) then adds up the
/// interferogram in `w.fringe.looks`, and sum_parts(frequency, w) fills `w.sums` with that fringe removed.
template <class Team, class Pixels>
SUBPIX_HD void refine_coherent(const Team& team, const CoherentKernels& kernels, const CoherentTask& task,
                               Pixels& pixels, CoherentWorkspace& w, Evidence& out) {
  constexpr int kMaxSteps = 5;

  team.once([&] { w.at = task.start; });
  team.each(2, FringeWorkspace::kFloats, [&](int part, int k) { w.fringe.looks[part][k] = 0; });
  Fringe fringe{};
  for (int step = 0; step < kMaxSteps; ++step) {
    weigh_taps(team, kernels, w);
    pixels.move(coherent_chip(task, w.at), w);
    if (step == 0) {
      pixels.gather_looks(w);
      fringe = find_fringe(team, task.size, w.fringe);
    }
    pixels.sum_parts(fringe.frequency, w);
    share_out_coherent(team, task, w);
    team.once([&] { step_coherent(task, fringe.chance, w, out); });
    if (w.settled) break;
  }
}

}  // namespace subpix::offsets
