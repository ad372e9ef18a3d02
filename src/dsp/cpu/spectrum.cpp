#include "dsp/cpu/spectrum.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/cpu/spectrum.cpp"
#include <hwy/foreach_target.h>

#include "dsp/cpu/fft-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using dsp::cpu::kSpectrumLength;

/// Sums the power spectra of columns that are `length` long and zero below. It overwrites the columns.
dsp::cpu::PowerSpectrum column_power(Strip<float> columns, Index length, float* scratch) {
  static const dsp::FftPlan<float> plan(kSpectrumLength);
  float window[kSpectrumLength];
  for (Index y = 0; y < length; ++y) window[y] = 1 - std::cos(kTwoPi * (y + 0.5F) / length);

  Vec sums[kSpectrumLength];
  for (Vec& sum : sums) sum = zero();
  for (Index x = 0; x < kSpectrumLength; x += kLanes) {
    const Strip<float> strip = columns.from_column(x);
    const ComplexVec<float> first = strip.get(0);
    ComplexVec<float> mean = first;
    for (Index y = 0; y < length; ++y) mean = plus(mean, window[y] / length, strip.get(y) - first);
    for (Index y = 0; y < length; ++y) strip.put(y, plus({zero(), zero()}, window[y], strip.get(y) - mean));
    fft_strip(plan, strip, strip, scratch);
    for (Index bin = 0; bin < kSpectrumLength; ++bin) {
      const Vec power = times_conjugate(strip.get(bin), strip.get(bin)).real;
      sums[bin] = hn::Add(sums[bin], hn::IfThenElseZero(present(power), power));
    }
  }
  dsp::cpu::PowerSpectrum power{};
  for (Index bin = 0; bin < kSpectrumLength; ++bin) power[bin] = total(sums[bin]);
  return power;
}

dsp::cpu::AxisSpectra tile_spectra(const dsp::cpu::Tile& tile, const dsp::Carrier& carrier) {
  constexpr Index kArea = kSpectrumLength * kSpectrumLength;
  Buffer<float> buffer;
  float* memory = buffer.reserve(4 * kArea + fft_scratch<float>(kSpectrumLength));
  const Strip<float> upright{memory, memory + kArea, kSpectrumLength};
  const Strip<float> turned = upright.from_column(2 * kArea);
  const Rect area = tile.real().area;

  float turns[2][kSpectrumLength]{};
  for (Index x = 0; x < area.cols; ++x) {
    turns[0][x] = std::cos(kTwoPi * carrier.col_phase(area.col + x));
    turns[1][x] = std::sin(kTwoPi * carrier.col_phase(area.col + x));
  }
  for (Index y = 0; y < area.rows; ++y) {
    const float angle = kTwoPi * carrier.row_phase(area.row + y);
    const ComplexVec<float> row_turn{splat(std::cos(angle)), splat(std::sin(angle))};
    for (Index x = 0; x < area.cols; x += kLanes) {
      const auto get = [&](const Plane<float>& plane) {
        return hn::IfThenElseZero(first_lanes(area.cols - x), load(plane.at(area.row + y, area.col + x)));
      };
      const ComplexVec<float> turn = ComplexVec<float>{load(turns[0] + x), load(turns[1] + x)} * row_turn;
      upright.from_column(x).put(
          y, times_conjugate({get(tile.real()), tile.complex() ? get(tile.imag()) : zero()}, turn));
    }
  }
  transpose(upright.real, kSpectrumLength, kSpectrumLength, kSpectrumLength, turned.real, kSpectrumLength);
  transpose(upright.imag, kSpectrumLength, kSpectrumLength, kSpectrumLength, turned.imag, kSpectrumLength);
  return {column_power(upright, area.rows, memory + 4 * kArea),
          column_power(turned, area.cols, memory + 4 * kArea)};
}

void square_transform(std::span<std::complex<float>> bins, Index side, bool forward) {
  const dsp::FftPlan<float> plan(side);
  const Index area = side * side;
  Buffer<float> buffer;
  float* memory = buffer.reserve(4 * area + fft_scratch<float>(side));
  Strip<float> own{memory, memory + area, side};
  Strip<float> turned = own.from_column(2 * area);
  for (Index k = 0; k < area; ++k) {
    own.real[k] = bins[k].real();
    own.imag[k] = bins[k].imag();
  }
  for (int axis = 0; axis < 2; ++axis) {
    for (Index x = 0; x < side; x += kLanes) {
      const Strip<float> columns = (forward ? own : own.swapped()).from_column(x);
      fft_strip(plan, columns, columns, memory + 4 * area);
    }
    transpose(own.real, side, side, side, turned.real, side);
    transpose(own.imag, side, side, side, turned.imag, side);
    std::swap(own, turned);
  }
  for (Index k = 0; k < area; ++k) bins[k] = {own.real[k], own.imag[k]};
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

dsp::cpu::AxisSpectra dsp::cpu::axis_spectra(const Tile& tile, const Carrier& carrier) {
  return SUBPIX_DISPATCH(tile_spectra)(tile, carrier);
}

void dsp::cpu::transform_square(std::span<std::complex<float>> bins, Index side, bool forward) {
  SUBPIX_DISPATCH(square_transform)(bins, side, forward);
}

}  // namespace subpix
#endif
