// Finds the frequency of the fringes in a window's interferogram.
#pragma once

#include <cmath>

#include "core/rect.h"
#include "core/samples.h"
#include "core/team.h"
#include "dsp/two_axes.h"

namespace subpix::offsets {

/// Complex samples in two arrays, so that loops over them vectorise.
struct SplitComplex {
  float* real;
  float* imag;

  [[nodiscard]] constexpr Complex<float> operator[](int index) const { return {real[index], imag[index]}; }
  constexpr void put(int index, Complex<float> value) const {
    real[index] = value.real;
    imag[index] = value.imag;
  }
};

constexpr Complex<float> operator+(Complex<float> a, Complex<float> b) {
  return {a.real + b.real, a.imag + b.imag};
}
constexpr Complex<float> operator-(Complex<float> a, Complex<float> b) {
  return {a.real - b.real, a.imag - b.imag};
}
constexpr Complex<float> operator*(float k, Complex<float> z) {
  return {k * z.real, k * z.imag};
}
constexpr Complex<float> operator*(Complex<float> a, Complex<float> b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
constexpr Complex<float> conjugate(Complex<float> z) {
  return {z.real, -z.imag};
}
/// The real part of a times the conjugate of b.
constexpr float dot(Complex<float> a, Complex<float> b) {
  return a.real * b.real + a.imag * b.imag;
}

struct Fringe {
  dsp::Vector frequency;  ///< The frequency, in cycles per pixel.
  float chance;           ///< The power that the interferogram's sum has at other frequencies near it.
};

/// The interferogram is summed down to this many samples on a side, which can hold half as many fringes.
inline constexpr int kFringeSide = 32;

/// The pixels that are summed into one look.
constexpr Size look_size(Size window) {
  return {ceil_div(window.rows, kFringeSide), ceil_div(window.cols, kFringeSide)};
}

struct FringeWorkspace {
  static constexpr int kPitch = kFringeSide + 1;  // An odd pitch spreads a column over the GPU's banks.
  static constexpr int kFloats = kFringeSide * kPitch;

  float looks[2][kFloats];  ///< The real parts, and the imaginary ones. Looks beyond the window are zero.
  Complex<float> roots[kFringeSide / 2];
  float power[kFringeSide * kFringeSide];
  float lines[2][2 * kFringeSide];  ///< A column for each axis: the looks, summed along the other axis.
  Complex<float> halves[2][2];      ///< The sums of the window's two halves, for each axis.
};

/// Returns exp(-2 pi i k / kFringeSide).
SUBPIX_HD Complex<float> fringe_root(int k) {
  static constexpr float kCosines[]{
      1, 0.98078528F, 0.92387953F, 0.83146961F, 0.70710678F, 0.55557023F, 0.38268343F, 0.19509032F, 0};
  constexpr int kQuarter = kFringeSide / 4;
  const auto cosine = [](int turn) {
    const int folded = std::abs(turn % kFringeSide - 2 * kQuarter);
    return folded < kQuarter ? -kCosines[folded] : kCosines[2 * kQuarter - folded];
  };
  return {cosine(k), cosine(k + kQuarter)};
}

/// The row in which transform_looks() leaves a frequency, which counts modulo kFringeSide.
constexpr int bit_reversed(int k) {
  static_assert(kFringeSide == 32);
  return (k & 1) << 4 | (k & 2) << 2 | (k & 4) | (k & 8) >> 2 | (k & 16) >> 4;
}

/// Transforms each column in place, by decimation in frequency.
template <int kCols, int kPitch, class Team>
SUBPIX_HD void transform_looks(const Team& team, const SplitComplex data, const Complex<float>* roots) {
  for (int bits = 4; bits >= 0; --bits) {
    team.each(kFringeSide / 2, kCols, [=](int pair, int x) {
      const int within = pair & ((1 << bits) - 1);
      const int upper = (2 * pair - within) * kPitch + x;
      const int lower = upper + (kPitch << bits);
      const Complex<float> a = data[upper];
      const Complex<float> b = data[lower];
      data.put(upper, a + b);
      data.put(lower, (a - b) * roots[within << (4 - bits)]);
    });
  }
}

/// Finds the strongest frequency of a window's interferogram, whose looks are in `w`.
template <class Team>
SUBPIX_HD Fringe find_fringe(const Team& team, Size window, FringeWorkspace& w) {
  constexpr int kSide = kFringeSide;
  constexpr int kPitch = FringeWorkspace::kPitch;
  const SplitComplex looks{w.looks[0], w.looks[1]};
  const SplitComplex lines{w.lines[0], w.lines[1]};
  const auto look_rows = static_cast<int>(look_size(window).rows);
  const auto look_cols = static_cast<int>(look_size(window).cols);
  const auto used_rows = static_cast<int>(ceil_div(window.rows, look_rows));
  const auto used_cols = static_cast<int>(ceil_div(window.cols, look_cols));

  team.each(kSide / 2, [&](int k) { w.roots[k] = fringe_root(k); });
  transform_looks<kSide, kPitch>(team, looks, w.roots);
  // This transposes the looks in place, a diagonal at a time.
  team.each(kSide / 2 * kSide, [=](int k) {
    const int i = k % kSide;
    const int gap = k / kSide + 1;
    if (gap == kSide / 2 && i >= gap) return;
    const int j = (i + gap) % kSide;
    const Complex<float> first = looks[i * kPitch + j];
    looks.put(i * kPitch + j, looks[j * kPitch + i]);
    looks.put(j * kPitch + i, first);
  });
  transform_looks<kSide, kPitch>(team, looks, w.roots);
  const auto bin = [=](int down, int across) {
    return looks[bit_reversed(across) * kPitch + bit_reversed(down)];
  };
  team.each(kSide, kSide, [looks, &w](int i, int j) {
    w.power[i * kSide + j] = dot(looks[i * kPitch + j], looks[i * kPitch + j]);
  });
  const int best = greater(team.best(w.power, kSide * kSide, [](int /*index*/) { return true; }).index, 0);
  const int u = bit_reversed(best % kSide);
  const int v = bit_reversed(best / kSide);

  // What is left of the frequency turns one half of the window against the other. Transforming the
  // conjugates of the bins through the peak gives the conjugate of each line's sum, without the fringe.
  team.each(2 * kSide, [=](int k) {
    lines.put(k, conjugate(k % 2 == 0 ? bin((u + k / 2) % kSide, v) : bin(u, (v + k / 2) % kSide)));
  });
  transform_looks<2, 2>(team, lines, w.roots);
  team.each(4, [&](int task) {
    const int axis = task / 2;
    const int used = axis == 0 ? used_rows : used_cols;
    const int first = task % 2 == 0 ? 0 : used - used / 2;
    Complex<float> sum{};
    for (int k = first; k < first + used / 2; ++k) sum = sum + lines[2 * bit_reversed(k) + axis];
    w.halves[axis][task % 2] = conjugate(sum);
  });
  const auto frequency = [&](int axis, int peak, int used, int look) {
    const Complex<float> turn = w.halves[axis][1] * conjugate(w.halves[axis][0]);
    return (static_cast<float>(peak < kSide / 2 ? peak : peak - kSide) / kSide +
            std::atan2(turn.imag, turn.real) / (kTwoPi * static_cast<float>(used - used / 2))) /
           static_cast<float>(look);
  };

  // Chance is judged from 2 to 6 fringes away. That allows for narrow bands and for bright targets, which
  // raise all frequencies alike.
  const int inner_rows = 3 * kSide / (2 * used_rows);
  const int inner_cols = 3 * kSide / (2 * used_cols);
  const int outer_rows = lesser(4 * inner_rows + 2, kSide / 2 - 1);
  const int outer_cols = lesser(4 * inner_cols + 2, kSide / 2 - 1);
  const float ring = team.sum(2 * outer_rows + 1, 2 * outer_cols + 1, [&](int i, int j) {
    if (std::abs(i - outer_rows) <= inner_rows && std::abs(j - outer_cols) <= inner_cols) return 0.0F;
    return w
        .power[bit_reversed(v + j - outer_cols + kSide) * kSide + bit_reversed(u + i - outer_rows + kSide)];
  });
  const int bins = (2 * outer_rows + 1) * (2 * outer_cols + 1) - (2 * inner_rows + 1) * (2 * inner_cols + 1);
  return {{frequency(0, u, used_rows, look_rows), frequency(1, v, used_cols, look_cols)},
          ring / static_cast<float>(bins)};
}

}  // namespace subpix::offsets
