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
SUBPIX_HD Complex<float> phasor(float cycles) {
  const float angle = kTwoPi * (cycles - std::rint(cycles));
  return {std::cos(angle), std::sin(angle)};
}

struct Fringe {
  dsp::Vector frequency;  ///< The frequency, in cycles per pixel.
  float chance;           ///< The power that the interferogram's sum has at other frequencies near it.
};

/// The interferogram is summed down to this many samples on a side, which can hold half as many fringes.
inline constexpr int kFringeSide = 32;

struct FringeWorkspace {
  static constexpr int kArea = kFringeSide * kFringeSide;

  float looks[2][kArea];
  float half_done[2][kArea];  ///< The looks, transformed across only.
  float twiddles[2][kArea];
  float power[kArea];
  Complex<float> roots[kFringeSide];
  Complex<float> halves[2][2];  ///< The sums of the window's two halves, for each axis.
};

/// Finds the strongest frequency of an interferogram, whose rows are packed.
template <class Team>
SUBPIX_HD Fringe find_fringe(const Team& team, const SplitComplex interferogram, int rows, int cols,
                             FringeWorkspace& w) {
  constexpr int kSide = kFringeSide;
  const SplitComplex looks{w.looks[0], w.looks[1]};
  const SplitComplex half_done{w.half_done[0], w.half_done[1]};
  const SplitComplex twiddles{w.twiddles[0], w.twiddles[1]};
  const auto look_rows = static_cast<int>(ceil_div(rows, kSide));
  const auto look_cols = static_cast<int>(ceil_div(cols, kSide));
  const auto used_rows = static_cast<int>(ceil_div(rows, look_rows));
  const auto used_cols = static_cast<int>(ceil_div(cols, look_cols));

  team.each(kSide, [&](int k) { w.roots[k] = phasor(-static_cast<float>(k) / kSide); });
  team.each(kSide, kSide, [&](int i, int j) {
    twiddles.put(i * kSide + j, w.roots[i * j % kSide]);
    Complex<float> sum{};
    for (int y = i * look_rows; y < lesser(rows, (i + 1) * look_rows); ++y) {
      for (int x = j * look_cols; x < lesser(cols, (j + 1) * look_cols); ++x)
        sum = sum + interferogram[y * cols + x];
    }
    looks.put(i * kSide + j, sum);
  });
  const auto product = [](const SplitComplex& left, const SplitComplex& right, int i, int j) {
    Complex<float> sum{};
    SUBPIX_FLAT
    for (int k = 0; k < kSide; ++k) sum = sum + left[i * kSide + k] * right[k * kSide + j];
    return sum;
  };
  team.each(kSide, kSide,
            [&](int i, int v) { half_done.put(i * kSide + v, product(looks, twiddles, i, v)); });
  team.each(kSide, kSide, [&](int u, int v) {
    const Complex<float> bin = product(twiddles, half_done, u, v);
    w.power[u * kSide + v] = dot(bin, bin);
  });
  const int best =
      greater(team.best(w.power, FringeWorkspace::kArea, [](int /*index*/) { return true; }).index, 0);
  const int u = best / kSide;
  const int v = best % kSide;

  // What is left of the frequency turns one half of the window against the other.
  team.each(4, [&](int task) {
    const bool down = task < 2;
    const int used = down ? used_rows : used_cols;
    const int first = task % 2 == 0 ? 0 : used - used / 2;
    Complex<float> sum{};
    for (int k = first; k < first + used / 2; ++k) {
      sum = sum + (down ? twiddles[u * kSide + k] * half_done[k * kSide + v]
                        : twiddles[v * kSide + k] * product(twiddles, looks, u, k));
    }
    w.halves[task / 2][task % 2] = sum;
  });
  const auto frequency = [&](int axis, int bin, int used, int look) {
    const Complex<float> turn = w.halves[axis][1] * conjugate(w.halves[axis][0]);
    return (static_cast<float>(bin < kSide / 2 ? bin : bin - kSide) / kSide +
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
    return w.power[(u + i - outer_rows + kSide) % kSide * kSide + (v + j - outer_cols + kSide) % kSide];
  });
  const int bins = (2 * outer_rows + 1) * (2 * outer_cols + 1) - (2 * inner_rows + 1) * (2 * inner_cols + 1);
  return {{frequency(0, u, used_rows, look_rows), frequency(1, v, used_cols, look_cols)},
          ring / static_cast<float>(bins)};
}

}  // namespace subpix::offsets
