#include "mosaic/canvas.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/rect.h"
#include "dsp/cpu/decode.h"
#include "mosaic/rows.h"

namespace subpix::mosaic {
namespace {

// This many rows of a tile pass through the filters together, which is few enough to stay in cache.
constexpr Index kStripRows = 64;
constexpr Index kMaxTaps = Piecewise<float>::kMaxTaps;

/// The pitch has room for a block's row, the kernel's reach, and a vector beyond.
Index pitch_for(const Inputs& inputs) {
  return inputs.shape.block + round_up(inputs.kernel.taps(), kMaxLanes) + kMaxLanes;
}

Index strip_area(const Inputs& inputs) {
  return (kStripRows + inputs.kernel.taps()) * pitch_for(inputs);
}

}  // namespace

Ramps make_ramps(const Inputs& inputs) {
  // Weights are scaled and bounded so that the product of two is an ordinary float.
  constexpr double kTypicalDistance = 32;
  constexpr double kBound = 1e18;
  const double power = inputs.options.blend == Blend::linear ? inputs.options.alpha : 0;
  Ramps ramps;
  for (const Placement& placement : inputs.placements) {
    for (const Index side : {placement.area.rows, placement.area.cols}) {
      std::vector<double>& ramp = ramps[side];
      for (Index k = std::ssize(ramp); k < side; ++k) {
        const auto distance = static_cast<double>(std::min(k + 1, side - k));
        ramp.push_back(std::min(std::pow(distance / kTypicalDistance, power), kBound));
      }
    }
  }
  return ramps;
}

template <class Real>
Canvas<Real>::Taps::Taps(const Kernel& kernel, double fraction) {
  if (fraction == 0 || kernel.taps() == 1) return;
  const Place<double> at = place<double>(0, fraction, kernel.taps());
  extra = kernel.taps() - 1;
  first = at.pixel - extra / 2;
  for (int tap = 0; tap < kernel.taps(); ++tap)
    weights.push_back(static_cast<Real>(kernel.view<double>().weight(tap, at.t)));
}

template <class Real>
Canvas<Real>::Canvas(const Inputs& inputs, const Ramps& ramps)
    : inputs_(inputs), ramps_(ramps), pitch_(pitch_for(inputs)) {
  mean_.reserve(inputs.shape.block * pitch_);
  weight_.reserve(inputs.shape.block * pitch_);
  read_.reserve(strip_area(inputs));
  shifted_.reserve(strip_area(inputs));
  line_.reserve(pitch_);
  column_weights_.reserve(pitch_);
}

template <class Real>
Index Canvas<Real>::bytes(const Inputs& inputs) {
  return (2 * (inputs.shape.block + 1) * pitch_for(inputs) + 3 * strip_area(inputs)) * Index{sizeof(Real)};
}

template <class Real>
void Canvas<Real>::clear(const Rect& area) {
  area_ = area;
  std::fill_n(mean_.data(), area.rows * pitch_, Real{0});
  std::fill_n(weight_.data(), area.rows * pitch_, Real{0});
}

template <class Real>
void Canvas<Real>::add(const ImageSource& tile, const Placement& placement, const Shading& shading,
                       const Rim* rim) {
  constexpr Real kFringeWeight = 1e-4;
  const Taps down(inputs_.kernel, placement.fraction.down);
  const Taps across(inputs_.kernel, placement.fraction.across);
  // From here on, everything is counted in the tile's pixels.
  const Rect block = moved(area_, -placement.area.row, -placement.area.col);
  const Rect part = overlap(block, whole(placement.area.size()));
  const Plane<Real> mean{mean_.data(), pitch_, block};
  const Plane<Real> weight{weight_.data(), pitch_, block};

  const std::vector<double>& row_weights = ramps_.at(placement.area.rows);
  Real* column_weights = column_weights_.data();
  const double* ramp = &ramps_.at(placement.area.cols)[part.col];
  std::copy_n(ramp, part.cols, column_weights);
  std::fill_n(column_weights + part.cols, kMaxLanes, Real{0});

  for (Index top = part.row; top < part.end_row(); top += kStripRows) {
    const Index rows = std::min(kStripRows, part.end_row() - top);
    const Rect needed{top + down.first, part.col + across.first, rows + down.extra, part.cols + across.extra};
    const Plane<Real> strip = shift_across(read(tile, needed, shading, rim), across);
    for (Index y = top; y < top + rows; ++y) {
      if (rim != nullptr) {
        std::copy_n(ramp, part.cols, column_weights);
        rim->with_fringe.for_each_in_row(y, part.col, part.end_col(),
                                         [&](Index x) { column_weights[x - part.col] *= kFringeWeight; });
      }
      blend_row(BlendRow<Real>{shift_down(strip, down, y), column_weights, static_cast<Real>(row_weights[y]),
                               part.cols, inputs_.options.blend == Blend::overlay, mean.at(y, part.col),
                               weight.at(y, part.col)});
    }
  }
  if (rim != nullptr && rim->padding.value() != 0)
    keep_padding(rim->padding, shading, tile.info().size, part, block);
}

// What was taken for padding may be saturated or flat specimen. So it yields to any picture, but is not lost.
template <class Real>
void Canvas<Real>::keep_padding(const Padding& padding, const Shading& shading, Size tile, const Rect& part,
                                const Rect& block) {
  const Plane<Real> mean{mean_.data(), pitch_, block};
  const Plane<Real> weight{weight_.data(), pitch_, block};
  for (Index y = part.row; y < part.end_row(); ++y) {
    padding.for_each_in_row(y, part.col, part.end_col(), [&](Index x) {
      if (*weight.at(y, x) != 0) return;
      *mean.at(y, x) = static_cast<Real>(padding.value());
      if (const Index at = y * tile.cols + x; !shading.flat.empty())
        correct_row(mean.at(y, x), &shading.dark[at], &shading.flat[at], 1);
    });
  }
}

template <class Real>
Plane<Real> Canvas<Real>::read(const ImageSource& tile, const Rect& area, const Shading& shading,
                               const Rim* rim) {
  const Size size = tile.info().size;
  const Rect inside = overlap(area, whole(size));
  const Plane<Real> out{read_.data(), pitch_, {inside.row, area.col, inside.rows, area.cols}};
  dsp::cpu::decode_area(tile, inside, out, {}, encoded_);
  for (Index y = inside.row; y < inside.end_row(); ++y) {
    Real* begin = out.at(y, inside.col);
    Real* end = begin + inside.cols;
    if (rim != nullptr)
      rim->padding.for_each_in_row(y, inside.col, inside.end_col(), [&](Index x) { *out.at(y, x) = kNan; });
    if (const Index at = y * size.cols + inside.col; !shading.flat.empty())
      correct_row(begin, &shading.dark[at], &shading.flat[at], inside.cols);
    std::fill(out.at(y, area.col), begin, *begin);
    std::fill(end, out.at(y, area.end_col()), end[-1]);
  }
  return out;
}

template <class Real>
Plane<Real> Canvas<Real>::shift_across(const Plane<Real>& in, const Taps& taps) {
  if (taps.weights.empty()) return in;
  const Rect area{in.area.row, in.area.col - taps.first, in.area.rows, in.area.cols - taps.extra};
  const Plane<Real> out{shifted_.data(), pitch_, area};
  std::array<const Real*, kMaxTaps> rows{};
  for (Index y = area.row; y < area.end_row(); ++y) {
    for (Index tap = 0; tap <= taps.extra; ++tap) rows[tap] = in.at(y, in.area.col + tap);
    filter_row(FilterRow<Real>{rows.data(), taps.weights, rows[-taps.first], area.cols, out.at(y, area.col)});
  }
  return out;
}

template <class Real>
const Real* Canvas<Real>::shift_down(const Plane<Real>& in, const Taps& taps, Index row) {
  if (taps.weights.empty()) return in.at(row, in.area.col);
  std::array<const Real*, kMaxTaps> rows{};
  for (Index tap = 0; tap <= taps.extra; ++tap)
    rows[tap] = in.at(std::clamp(row + taps.first + tap, in.area.row, in.area.end_row() - 1), in.area.col);
  filter_row(FilterRow<Real>{rows.data(), taps.weights, rows[-taps.first], in.area.cols, line_.data()});
  return line_.data();
}

template <class Real>
void Canvas<Real>::store(void* block) const {
  const Index row_bytes = inputs_.shape.block_bytes() / inputs_.shape.block;
  for (Index y = 0; y < area_.rows; ++y)
    store_row(inputs_.shape, mean_.data() + y * pitch_, area_.cols,
              static_cast<char*>(block) + y * row_bytes);
}

template class Canvas<float>;
template class Canvas<double>;

}  // namespace subpix::mosaic
