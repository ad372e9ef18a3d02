#include "offsets/cpu/conditioner.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "offsets/cpu/conditioner.cpp"
#include <hwy/foreach_target.h>

#include "dsp/cpu/fft-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using offsets::kFilterReach;

// A row of scratch holds a piece's samples from kLead columns before it, then the values midway between.
constexpr Index kLead = 8;
constexpr Index kWide = dsp::kCarrierCols + 2 * kLead;
constexpr Index kPitch = kWide + dsp::kCarrierCols;
constexpr Index kScratchRows = dsp::kCarrierRows + 2 * kFilterReach - 1;

struct Piece {
  const offsets::cpu::Samples& tile;
  Size image;
  Rect area;
  const dsp::Carrier& carrier;
  const offsets::HalfSampleFilter& filter;

  [[nodiscard]] Index source_row(Index y) const {
    return std::clamp<Index>(area.row - kFilterReach + 1 + y, 0, image.rows - 1);
  }
  /// The lead is wider than the filter, so it may also pass the tile.
  [[nodiscard]] Index source_col(Index x) const {
    const Rect& held = tile.real.area;
    return std::clamp(area.col - kLead + x, held.col, held.end_col() - 1);
  }

  void prefetch_samples(const Plane<float>& plane, Index y) const {
    prefetch(plane.at(source_row(y), source_col(0)), area.cols + 2 * kLead + kMaxLanes);
  }

  /// Row y of the samples, lead included. If it passes the edge, it is copied into `spare` with the edge
  /// repeated.
  [[nodiscard]] const float* samples(const Plane<float>& plane, Index y, float* spare) const {
    const Index count = area.cols + 2 * kLead;
    if (source_col(count - 1) - source_col(0) == count - 1) return plane.at(source_row(y), source_col(0));
    for (Index x = 0; x < count; ++x) spare[x] = *plane.at(source_row(y), source_col(x));
    return spare;
  }
};

HWY_INLINE Vec midway(const float* sample, Index stride, const Vec (&weight)[kFilterReach]) {
  // The sum runs from the small outer weights inward, which rounds least.
  Vec sum = zero();
#pragma GCC unroll 6
  for (int k = kFilterReach - 1; k >= 0; --k) {
    sum = hn::MulAdd(weight[k], hn::Add(load(sample - k * stride), load(sample + (k + 1) * stride)), sum);
  }
  return sum;
}

void demodulate(const Piece& piece, Index rows, Strip<float> out) {
  const Index count = piece.area.cols + 2 * kLead;
  HWY_ALIGN float turns[2][kWide];
  HWY_ALIGN float spare[2][kWide];
  HWY_ALIGN float row_turns[2][round_up(kScratchRows, kMaxLanes)];
  fill_phasors(count, {turns[0], turns[1], 0},
               [&](Index x) { return piece.carrier.col_phase(piece.source_col(x)); });
  fill_phasors(rows, {row_turns[0], row_turns[1], 0},
               [&](Index y) { return piece.carrier.row_phase(piece.source_row(y)); });
  for (Index y = 0; y < rows; ++y) {
    const ComplexVec<float> row_turn{splat(row_turns[0][y]), splat(row_turns[1][y])};
    piece.prefetch_samples(piece.tile.real, y + kRowsAhead);
    piece.prefetch_samples(piece.tile.imag, y + kRowsAhead);
    const float* real = piece.samples(piece.tile.real, y, spare[0]);
    const float* imag = piece.samples(piece.tile.imag, y, spare[1]);
    for (Index x = 0; x < count; x += kLanes) {
      const ComplexVec<float> carrier = ComplexVec<float>{load(turns[0] + x), load(turns[1] + x)} * row_turn;
      out.from_column(x).put(y, times_conjugate({load(real + x), load(imag + x)}, carrier));
    }
  }
}

template <bool kComplex>
HWY_INLINE void condition(const Piece& piece, float* scratch, const offsets::Planes& out) {
  constexpr Index kImag = kScratchRows * kPitch;
  const Rect area = piece.area;
  const Index rows = area.rows + 2 * kFilterReach - 1;
  if (kComplex) {
    demodulate(piece, rows, {scratch, scratch + kImag, kPitch});
  } else {
    for (Index y = 0; y < rows; ++y) {
      float* row = scratch + y * kPitch;
      piece.prefetch_samples(piece.tile.real, y + kRowsAhead);
      const float* samples = piece.samples(piece.tile.real, y, row);
      if (samples != row) std::copy_n(samples, area.cols + 2 * kLead, row);
    }
  }

  Vec weight[kFilterReach];
  for (int k = 0; k < kFilterReach; ++k) weight[k] = splat(piece.filter.weight[k]);
  const Index fine_pitch = out.fine.pitch;
  for (Index y = 0; y < rows; ++y) {
    for (Index x = 0; x < area.cols; x += kLanes) {
      float* at = scratch + y * kPitch + x;
      store(midway(at + kLead, 1, weight), at + kWide);
      if (kComplex) store(midway(at + kImag + kLead, 1, weight), at + kImag + kWide);
    }
    // The last row filtered across completes the taps of an earlier row, whose neighbours are still in cache.
    const Index row = area.row + y - (2 * kFilterReach - 1);
    if (row < area.row) continue;
    const Index later = std::min(row + 2, area.end_row() - 1);
    const float* later_coarse = out.coarse.at(later, area.col);
    const float* later_fine = out.fine.at(2 * later, 2 * area.col);
    float* coarse = out.coarse.at(row, area.col);
    float* fine = out.fine.at(2 * row, 2 * area.col);
    for (Index x = 0; x < area.cols; x += kLanes) {
      const float* at = scratch + (y - kFilterReach) * kPitch + x;
      prefetch(later_coarse + x, kLanes);
      prefetch(later_fine + 2 * x, 2 * kLanes);
      prefetch(later_fine + fine_pitch + 2 * x, 2 * kLanes);
      Vec value[4];
#pragma GCC unroll 4
      for (int phase = 0; phase < 4; ++phase) {
        const float* from = at + (phase % 2 == 0 ? kLead : kWide);
        value[phase] = phase < 2 ? load(from) : midway(from, kPitch, weight);
        if (kComplex) {
          const Vec imag = phase < 2 ? load(from + kImag) : midway(from + kImag, kPitch, weight);
          value[phase] = hn::Sqrt(hn::MulAdd(value[phase], value[phase], hn::Mul(imag, imag)));
        }
      }
      store(value[0], coarse + x);
      hn::StoreInterleaved2(value[0], value[1], kFloats, fine + 2 * x);
      hn::StoreInterleaved2(value[2], value[3], kFloats, fine + fine_pitch + 2 * x);
    }
  }
}

void condition_piece(const offsets::cpu::Samples& tile, Size image, const Rect& area,
                     const dsp::Carrier& carrier, const offsets::HalfSampleFilter& filter,
                     Buffer<float>& memory, const offsets::Planes& out) {
  const Piece piece{tile, image, area, carrier, filter};
  float* scratch = memory.reserve(2 * kScratchRows * kPitch);
  if (tile.imag.data != nullptr) {
    condition<true>(piece, scratch, out);
  } else {
    condition<false>(piece, scratch, out);
  }
  if (contains(whole(image), area)) return;
  for (Index y = area.row; y < area.end_row(); ++y) {
    for (Index x = area.col; x < area.end_col(); ++x) {
      if (y < 0 || y >= image.rows || x < 0 || x >= image.cols) *out.coarse.at(y, x) = kNan;
    }
  }
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::offsets::cpu {
namespace {
constexpr Size kPiece{dsp::kCarrierRows, dsp::kCarrierCols};
}

void Conditioner::load(const Input& input, const Footprint& footprint, const HalfSampleFilter& filter) {
  image_ = input.source->info().size;
  filter_ = filter;
  const Rect& area = footprint.planes;
  pieces_ = tiles_under(area, kPiece);
  ready_.assign(pieces_.area(), false);
  carriers_.assign(pieces_.area(), {});

  const dsp::cpu::Tile& tile = cleaner_.load(input, footprint.input);
  if (tile.complex()) {
    const Rect cells = dsp::carrier_cells(area, image_);
    for (Index k = 0; k < pieces_.area(); ++k) {
      const Index row = std::clamp(pieces_.row + k / pieces_.cols, cells.row, cells.end_row() - 1);
      const Index col = std::clamp(pieces_.col + k % pieces_.cols, cells.col, cells.end_col() - 1);
      carriers_[k] = tile.carrier(dsp::carrier_support(row, col, image_));
    }
  }
  samples_ = cleaner_.clean(input);
  cleaner_.bridge(samples_);

  // An odd number of cache lines to a row spreads a column over all of the cache's sets.
  const Index pitch = (area.cols / kMaxLanes | 1) * kMaxLanes;
  const Index fine_pitch = 2 * area.cols + kMaxLanes;
  // The refiner's idle lanes read up to a vector before the planes, and one after.
  float* memory = memory_.reserve(area.rows * (pitch + 2 * fine_pitch) + 2 * kMaxLanes) + kMaxLanes;
  planes_ = {{memory, pitch, area}, {memory + area.rows * pitch, fine_pitch, doubled(area)}};
}

void Conditioner::prepare(const Rect& area) {
  const Rect wanted = tiles_under(area, kPiece);
  for (Index row = wanted.row; row < wanted.end_row(); ++row) {
    for (Index col = wanted.col; col < wanted.end_col(); ++col) {
      const Index k = (row - pieces_.row) * pieces_.cols + col - pieces_.col;
      if (ready_[k]) continue;
      ready_[k] = true;
      const Rect piece =
          overlap({row * kPiece.rows, col * kPiece.cols, kPiece.rows, kPiece.cols}, planes_.coarse.area);
      SUBPIX_DISPATCH(condition_piece)
      (samples_, image_, piece, carriers_[k], filter_, scratch_, planes_);
      cleaner_.restore_gaps(planes_.coarse, piece);
    }
  }
}

}  // namespace subpix::offsets::cpu
#endif
