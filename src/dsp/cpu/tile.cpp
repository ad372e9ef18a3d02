#include "dsp/cpu/tile.h"

#include <algorithm>

#include "core/rect.h"
#include "core/samples.h"
#include "core/team.h"
#include "dsp/cpu/decode.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/cpu/tile.cpp"
#include <hwy/foreach_target.h>

#include "dsp/cpu/fft-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using dsp::kCarrierCols;

struct ProductSums {
  HWY_INLINE ProductSums() : real(zero()), imag(zero()), count(zero()) {}

  HWY_INLINE void add(ComplexVec<float> later, ComplexVec<float> earlier) {
    const ComplexVec<float> product = times_conjugate(later, earlier);
    const auto equal = hn::And(hn::Eq(later.real, earlier.real), hn::Eq(later.imag, earlier.imag));
    const auto use = hn::AndNot(equal, present(product.real));
    real = hn::Add(real, hn::IfThenElseZero(use, product.real));
    imag = hn::Add(imag, hn::IfThenElseZero(use, product.imag));
    count = hn::Add(count, hn::IfThenElseZero(use, splat(1.0F)));
  }
  [[nodiscard]] HWY_INLINE dsp::Products sum() const { return {total(real), total(imag), total(count)}; }

  Vec real;
  Vec imag;
  Vec count;
};

void gather_carrier(const dsp::cpu::Tile& tile, const Rect& support, dsp::CarrierSums& sums) {
  // These arrays hold the unit phasors of this row and the one above. They are NaN where a sample is missing
  // or zero, and beyond the support.
  constexpr Index kPitch = kCarrierCols + kMaxLanes;
  HWY_ALIGN float real[2 * kPitch];
  HWY_ALIGN float imag[2 * kPitch];
  std::fill_n(real, 2 * kPitch, kNan);
  std::fill_n(imag, 2 * kPitch, kNan);
  const Strip<float> units{real, imag, kPitch};
  const Strip<float> image{tile.real().at(support.row, support.col), tile.imag().at(support.row, support.col),
                           tile.real().pitch};
  const Index cols = support.cols;

  ProductSums across;
  for (Index y = 0; y <= support.rows; ++y) {
    prefetch(image.real + (y + kRowsAhead) * image.pitch, cols + kMaxLanes);
    prefetch(image.imag + (y + kRowsAhead) * image.pitch, cols + kMaxLanes);
    ProductSums down;
    for (Index x = 0; x < cols; x += kLanes) {
      // The products across use the row above, because loading across two fresh stores would stall.
      const ComplexVec<float> above = units.from_column(x).get((y + 1) % 2);
      across.add(units.from_column(x + 1).get((y + 1) % 2), above);
      if (y == support.rows) continue;
      const ComplexVec<float> z = image.from_column(x).get(y);
      const Vec power = hn::MulAdd(z.real, z.real, hn::Mul(z.imag, z.imag));
      const auto use =
          hn::And(first_lanes(cols - x), hn::Gt(power, splat(std::numeric_limits<float>::min())));
      const Vec scale = hn::IfThenElse(use, hn::ApproximateReciprocalSqrt(power), splat(kNan));
      const ComplexVec<float> unit{hn::Mul(z.real, scale), hn::Mul(z.imag, scale)};
      units.from_column(x).put(y % 2, unit);
      down.add(unit, above);
    }
    if (y > 0 && y < support.rows) sums.down[y - 1] = down.sum();
  }
  sums.across = across.sum();
}

/// The first place at which two rows are equal, or `count` if there is none.
int first_equal(const float* first, const float* second, int count) {
  for (int x = 0; x < count; x += kLanes) {
    const auto equal = hn::Eq(load(first + x), load(second + x));
    if (!hn::AllFalse(kFloats, equal))
      return std::min(x + static_cast<int>(hn::FindFirstTrue(kFloats, equal)), count);
  }
  return count;
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::dsp::cpu {

void Tile::load(const ImageSource& source, const Rect& area) {
  const bool has_imag = is_complex(source.info().type);
  const Index pitch = round_up(area.cols, kMaxLanes);
  const Index plane = pitch * area.rows + kMaxLanes;
  real_ = {samples_.reserve(has_imag ? 2 * plane : plane), pitch, area};
  imag_ = {has_imag ? real_.data + plane : nullptr, pitch, area};
  decode_area(source, area, real_, imag_, encoded_);
}

Carrier Tile::carrier(const Rect& support) const {
  CarrierSums sums{};
  SUBPIX_DISPATCH(gather_carrier)(*this, support, sums);
  Carrier found;
  fit_carrier(SerialTeam{}, sums, support, found);
  return found;
}

void Tile::erase_fill(const FillRule& rule) {
  if (rule.run == 0) return;
  const auto rows = static_cast<int>(real_.area.rows);
  const auto cols = static_cast<int>(real_.area.cols);
  const Index pitch = real_.pitch;
  const int spacing = rule.spacing();
  const float* real = real_.data;
  const float* imag = complex() ? imag_.data : real;

  // Marks wait in a mask, because erasing a sample would cut the runs through it.
  fill_.clear();
  const auto scan = [&](Index first, Index stride, int seed, int length) {
    if (real[first + seed * stride] != real[first + (seed + spacing) * stride]) [[likely]]
      return;
    mark_fill(
        rule, seed, length,
        [&](int i) {
          return Complex<float>{real[first + i * stride], imag[first + i * stride]};
        },
        [&](int i) {
          fill_.resize(rows * pitch);
          fill_[first + i * stride] = 1;
        });
  };
  for (int y = 0; y < rows; ++y) {
    // Most rows of most images hold no equal samples at all, which vectors show quickly.
    const float* row = real + y * pitch;
    const int first = SUBPIX_DISPATCH(first_equal)(row, row + spacing, std::max(cols - spacing, 0));
    for (int x = first - first % spacing; x + spacing < cols; x += spacing) scan(y * pitch, 1, x, cols);
    if (y % spacing != 0 || y + spacing >= rows) continue;
    for (int x = SUBPIX_DISPATCH(first_equal)(row, row + spacing * pitch, cols); x < cols; ++x)
      scan(x, pitch, y, rows);
  }
  for (Index k = 0; !complex() && k < std::ssize(fill_); ++k) {
    if (fill_[k] != 1) continue;
    const auto spread = [&](Index at, Index stride, int length) {
      const Index first = k - at * stride;
      spread_fill(
          rule, static_cast<int>(at), length, [&](int i) { return real[first + i * stride]; },
          [&](int i) -> std::uint8_t& { return fill_[first + i * stride]; });
    };
    spread(k % pitch, 1, cols);
    spread(k / pitch, pitch, rows);
  }
  for (std::size_t i = 0; i < fill_.size(); ++i) {
    if (fill_[i] == 0) continue;
    real_.data[i] = kNan;
    if (complex()) imag_.data[i] = kNan;
  }
}

}  // namespace subpix::dsp::cpu
#endif
