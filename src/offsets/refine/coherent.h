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
  float sums[kParts][CoherentSums::kFloats];
  dsp::Vector at;
  bool settled;
};

/// Where the large arrays lie in a team's scratch.
struct CoherentScratch {
  Size margin;  ///< The pixels around the window that `loaded` holds.
  SplitComplex row_turns;
  SplitComplex col_turns;
  SplitComplex loaded;
  SplitComplex moved;        ///< The secondary, interpolated across.
  SplitComplex moved_slope;  ///< The slope across of `moved`.
  SplitComplex pattern;
  SplitComplex interferogram;
  float* columns;  ///< The sums down each column, as [sum][row of parts][column].
  Index floats = 0;

  /// With null `memory` it only counts. `around` is what deforming the window reads.
  SUBPIX_HD CoherentScratch(Size size, Size around, float* memory) {
    margin = {greater<Index>(around.rows, kFilterReach), greater<Index>(around.cols, kFilterReach)};
    const Size wide{size.rows + 2 * margin.rows, size.cols + 2 * margin.cols};
    const auto take = [&](Index count) {
      float* first = memory != nullptr ? memory + floats : nullptr;
      floats += round_up(count, 16);
      return first;
    };
    const auto split = [&](Index count) { return SplitComplex{take(count), take(count)}; };
    row_turns = split(wide.rows);
    col_turns = split(wide.cols);
    loaded = split(wide.area());
    moved = split(wide.rows * size.cols);
    moved_slope = split(wide.rows * size.cols);
    pattern = split(size.area());
    interferogram = split(size.area());
    columns = take(CoherentSums::kFloats * kPartsPerSide * size.cols);
  }
};

/// Copies `area`, packed, with a carrier and a level removed. What the image does not hold is zero, as
/// its missing samples are.
template <class Team, class Image>
SUBPIX_HD void demodulate(const Team& team, const Image& image, const Rect area, const dsp::Carrier& carrier,
                          float level, const CoherentScratch& s, const SplitComplex out) {
  const auto rows = static_cast<int>(area.rows);
  const auto cols = static_cast<int>(area.cols);
  const auto top = static_cast<int>(area.row - image.area().row);
  const auto left = static_cast<int>(area.col - image.area().col);
  const auto last_row = static_cast<int>(image.area().rows) - 1;
  const auto last_col = static_cast<int>(image.area().cols) - 1;
  const SplitComplex row_turns = s.row_turns;
  const SplitComplex col_turns = s.col_turns;
  team.each(rows + cols, [&](int k) {
    if (k < rows) {
      const bool held = top + k >= 0 && top + k <= last_row;
      row_turns.put(k, (held ? 1 / level : 0) * phasor(-carrier.row_phase(area.row + k)));
    } else {
      const int x = k - rows;
      const bool held = left + x >= 0 && left + x <= last_col;
      col_turns.put(x, (held ? 1.0F : 0) * phasor(-carrier.col_phase(area.col + x)));
    }
  });
  team.each(rows, cols, [=](int y, int x) {
    out.put(y * cols + x, image.at(clamped(top + y, 0, last_row), clamped(left + x, 0, last_col)) *
                              (row_turns[y] * col_turns[x]));
  });
}

template <class Team, class Image>
SUBPIX_HD void load_pattern(const Team& team, const DeformKernel& kernel, const CoherentTask& task,
                            const Image& reference, const CoherentScratch& s) {
  const Rect area{task.window.row, task.window.col, task.size.rows, task.size.cols};
  dsp::Carrier carrier = task.carrier;
  carrier.origin.row -= task.window.shift_down + static_cast<int>(task.start.down);
  carrier.origin.col -= task.window.shift_across;
  const bool rigid = task.gradient == Gradient{};
  const Rect wide = rigid ? area : grown(area, s.margin.rows, s.margin.cols);
  demodulate(team, reference, wide, carrier, task.pattern_level, s, rigid ? s.pattern : s.loaded);
  for (int part = 0; part < (rigid ? 0 : 2); ++part) {
    deform(team, kernel, Deformation(task.gradient),
           {part == 0 ? s.loaded.real : s.loaded.imag, wide.cols, wide},
           {part == 0 ? s.pattern.real : s.pattern.imag, area.cols, area},
           {static_cast<float>(area.rows - 1) / 2, static_cast<float>(area.cols - 1) / 2}, s.moved.real);
  }
}

SUBPIX_HD Complex<float> convolve(const SplitComplex& in, int first, int stride, const float* weights) {
  Complex<float> sum{};
  SUBPIX_FLAT
  for (int k = 0; k < kCoherentTaps; ++k) sum = sum + weights[k] * in[first + k * stride];
  return sum;
}

/// Fills the weights for the offset `w.at`, and interpolates the secondary across.
template <class Team, class Image>
SUBPIX_HD void move_chip(const Team& team, const CoherentKernels& kernels, const CoherentTask& task,
                         const Image& secondary, const CoherentScratch& s, CoherentWorkspace& w) {
  const dsp::Vector at = w.at;
  const dsp::Vector whole{std::floor(at.down), std::floor(at.across)};
  team.each(2 * kCoherentTaps, [&](int k) {
    const int axis = k / kCoherentTaps;
    const float x = (axis == 0 ? at.down - whole.down : at.across - whole.across) - 0.5F;
    float value = 0;
    float slope = 0;
    for (int term = CoherentKernels::kTerms - 1; term >= 0; --term) {
      slope = slope * x + value;
      value = value * x + kernels.shift[term][k % kCoherentTaps];
    }
    w.value[axis][k % kCoherentTaps] = value;
    w.slope[axis][k % kCoherentTaps] = slope;
  });
  const Window& window = task.window;
  const Rect chip{window.row + window.shift_down + static_cast<int>(whole.down) - (kFilterReach - 1),
                  window.col + window.shift_across + static_cast<int>(whole.across) - (kFilterReach - 1),
                  task.size.rows + kCoherentTaps - 1, task.size.cols + kCoherentTaps - 1};
  demodulate(team, secondary, chip, task.carrier, task.chip_level, s, s.loaded);
  const auto cols = static_cast<int>(task.size.cols);
  team.each(static_cast<int>(chip.rows), cols, [s, cols, &w](int y, int x) {
    const int first = y * (cols + kCoherentTaps - 1) + x;
    const Complex<float> value = convolve(s.loaded, first, 1, w.value[1]);
    const Complex<float> slope = convolve(s.loaded, first, 1, w.slope[1]);
    s.moved.put(y * cols + x, value);
    s.moved_slope.put(y * cols + x, slope);
  });
}

/// Takes the fringes out of the pattern, and returns the power that its correlation has by chance.
template <class Team>
SUBPIX_HD float remove_fringe(const Team& team, int rows, int cols, const CoherentScratch s,
                              CoherentWorkspace& w) {
  team.each(rows, cols, [s, cols, &w](int y, int x) {
    const int k = y * cols + x;
    s.interferogram.put(k, s.pattern[k] * conjugate(convolve(s.moved, k, cols, w.value[0])));
  });
  const Fringe fringe = find_fringe(team, s.interferogram, rows, cols, w.fringe);
  team.each(rows + cols, [&](int k) {
    if (k < rows) {
      s.row_turns.put(k, phasor(-fringe.frequency.down * static_cast<float>(k)));
    } else {
      s.col_turns.put(k - rows, phasor(-fringe.frequency.across * static_cast<float>(k - rows)));
    }
  });
  team.each(rows, cols, [s, cols](int y, int x) {
    s.pattern.put(y * cols + x, s.pattern[y * cols + x] * (s.row_turns[y] * s.col_turns[x]));
  });
  return fringe.chance;
}

/// Fills `w.sums`.
template <class Team>
SUBPIX_HD void sum_coherent_parts(const Team& team, int rows, int cols, const CoherentScratch s,
                                  CoherentWorkspace& w) {
  constexpr int kFloats = CoherentSums::kFloats;
  const auto edge = [](int length, int k) { return k * length / kPartsPerSide; };
  const int stride = kPartsPerSide * cols;
  team.each(kFloats, stride, [s, stride](int sum, int k) { s.columns[sum * stride + k] = 0; });
  for (int turn = 0; turn < ceil_div(rows, kPartsPerSide); ++turn) {
    team.each(kPartsPerSide, cols, [=, &w](int band, int x) {
      const int y = edge(rows, band) + turn;
      const float use = y < edge(rows, band + 1) ? 1 : 0;
      const int k = lesser(y, rows - 1) * cols + x;
      const Complex<float> t = s.pattern[k];
      const Complex<float> value = convolve(s.moved, k, cols, w.value[0]);
      const Complex<float> down = convolve(s.moved, k, cols, w.slope[0]);
      const Complex<float> across = convolve(s.moved_slope, k, cols, w.value[0]);
      const Complex<float> products[]{t * conjugate(value), t * conjugate(down), t * conjugate(across),
                                      value * conjugate(down), value * conjugate(across)};
      float* to = s.columns + band * cols + x;
      SUBPIX_FLAT
      for (int i = 0; i < 5; ++i) {
        to[2 * i * stride] += use * products[i].real;
        to[(2 * i + 1) * stride] += use * products[i].imag;
      }
      to[10 * stride] += use * dot(t, t);
      to[11 * stride] += use * dot(value, value);
      to[12 * stride] += use * dot(down, down);
      to[13 * stride] += use * dot(across, across);
      to[14 * stride] += use * dot(down, across);
    });
  }
  team.each(kParts * kFloats, [&](int task) {
    const int part = task / kFloats;
    const float* row = s.columns + task % kFloats * stride + part / kPartsPerSide * cols;
    float sum = 0;
    for (int x = edge(cols, part % kPartsPerSide); x < edge(cols, part % kPartsPerSide + 1); ++x)
      sum += row[x];
    w.sums[part][task % kFloats] = sum;
  });
}

/// One Gauss-Newton step from the sums, which also gives the evidence as it then stands.
SUBPIX_HD void step_coherent(const CoherentTask& task, float chance, CoherentWorkspace& w, Evidence& out) {
  // Chance exceeds this power, over its mean, with probability exp(-25) at each of 1024 frequencies.
  constexpr float kSignificant = 25;
  constexpr float kLastStep = 0.06F;  // A step of this many pixels leaves a twentieth of the noise.
  constexpr float kFarthest = 1;      // The peak may lie this many pixels from that of the amplitudes.

  const auto part = [&](int k) {
    const float* f = w.sums[k];
    return CoherentSums{{f[0], f[1]}, {{f[2], f[3]}, {f[4], f[5]}}, {{f[6], f[7]}, {f[8], f[9]}}, f[10],
                        f[11],        {f[12], f[13], f[14]}};
  };
  const auto gain_of = [](const CoherentSums& p) { return 1 / p.s_s * p.t_s; };
  // A part has this many independent samples.
  const float samples = 0.64F * static_cast<float>(task.size.area()) / kParts;
  const auto noise_of = [&](const CoherentSums& p) {
    return greater(p.t_t - dot(p.t_s, p.t_s) / p.s_s, 1e-6F * p.t_t) / (samples * p.s_s);
  };
  Complex<float> t_s{};
  float t_t = 0;
  float s_s = 0;
  for (int k = 0; k < kParts; ++k) {
    t_s = t_s + part(k).t_s;
    t_t += part(k).t_t;
    s_s += part(k).s_s;
  }
  const Complex<float> common = 1 / s_s * t_s;
  float spread = 0;
  for (int k = 0; k < kParts; ++k) {
    const Complex<float> gap = gain_of(part(k)) - common;
    spread += part(k).s_s / s_s * (dot(gap, gap) - noise_of(part(k)));
  }
  spread = greater(spread, 0.0F);

  dsp::Vector slope{};
  dsp::Symmetric curvature{};
  for (int k = 0; k < kParts; ++k) {
    const CoherentSums p = part(k);
    const Complex<float> own = gain_of(p);
    const Complex<float> gain = common + spread / (spread + noise_of(p)) * (own - common);
    // The share of each slope that only changes the gain is left out, and with it what is left of the
    // carrier.
    const dsp::Vector pull{dot(p.t_slope[0] - own * p.s_slope[0], gain),
                           dot(p.t_slope[1] - own * p.s_slope[1], gain)};
    const dsp::Symmetric along{dot(p.s_slope[0], p.s_slope[0]), dot(p.s_slope[1], p.s_slope[1]),
                               dot(p.s_slope[0], p.s_slope[1])};
    const dsp::Symmetric stiffness = dot(gain, gain) * (p.slopes + -1 / p.s_s * along);
    out.shares[k] = {0, 0.5F * pull, 0.25F * stiffness};  // The shares count half pixels.
    slope = slope + pull;
    curvature = curvature + stiffness;
  }
  const dsp::Vector step = curvature.inverse() * slope;
  w.at = w.at + step;
  // Comparisons are put so that NaN, from a part with no pixels, fails them.
  const bool sound = curvature.positive() && longer(w.at - task.start) <= kFarthest &&
                     dot(t_s, t_s) >= kSignificant * chance;
  const bool last = longer(step) <= kLastStep;
  out.peak = {sound && last ? Status::measured : Status::no_peak,
              w.at,
              lesser(std::sqrt(dot(common, common) * s_s / t_t + spread * s_s / t_t), 1.0F),
              curvature,
              1,
              1};
  out.extrapolation = 1;
  out.bent = false;
  w.settled = last || !sound;
}

/// Refines one match. The images give area(), and at(y, x) counted from its corner. The peak is measured if
/// the pair is coherent.
template <class Team, class Image>
SUBPIX_HD void refine_coherent(const Team& team, const CoherentKernels& kernels, const CoherentTask& task,
                               const Image& reference, const Image& secondary, float* memory,
                               CoherentWorkspace& w, Evidence& out) {
  constexpr int kMaxSteps = 5;

  const CoherentScratch scratch(task.size, Deformation(task.gradient).margin(task.size), memory);
  const auto rows = static_cast<int>(task.size.rows);
  const auto cols = static_cast<int>(task.size.cols);
  load_pattern(team, kernels.deform, task, reference, scratch);
  team.once([&] { w.at = task.start; });
  float chance = 0;
  for (int step = 0; step < kMaxSteps; ++step) {
    move_chip(team, kernels, task, secondary, scratch, w);
    if (step == 0) chance = remove_fringe(team, rows, cols, scratch, w);
    sum_coherent_parts(team, rows, cols, scratch, w);
    team.once([&] { step_coherent(task, chance, w, out); });
    if (w.settled) break;
  }
}

}  // namespace subpix::offsets
