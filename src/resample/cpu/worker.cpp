#include "resample/cpu/worker.h"

#include <algorithm>

#include "dsp/cpu/decode.h"

namespace subpix::resample::cpu {

template <class Real>
template <class Number>
void Worker<Real>::place_axis(const Axis& axis, bool is_down, const ImageSource* offsets, Places<Real> out) {
  const Geometry& geometry = setup_->geometry;
  const Rect area = geometry.offsets_under(block_);
  Number row[kMaxRun];
  std::fill_n(row, block_.cols, 0);
  Plane<Number> per_pixel{nullptr, area.cols, area};
  Plane<float> lattice{nullptr, area.cols, area};
  if (geometry.offsets == Offsets::per_pixel) {
    if constexpr (std::is_same_v<Number, float>) {
      per_pixel.data = narrow_.reserve(area.area());
    } else {
      per_pixel.data = wide_.reserve(area.area());
    }
    dsp::cpu::decode_area(*offsets, area, per_pixel, {}, encoded_);
  } else if (geometry.offsets == Offsets::lattice) {
    lattice.data = narrow_.reserve(area.area() + area.cols);
    dsp::cpu::decode_area(*offsets, area, lattice, {}, encoded_);
  }

  for (Index y = block_.row; y < block_.end_row(); ++y) {
    if (lattice.data != nullptr) {
      const auto [low, high, weight] = geometry.down.bracket(y);
      float* between = lattice.data + area.area();
      for (Index j = 0; j < area.cols; ++j)
        between[j] = blend(lattice.at(low, area.col)[j], lattice.at(high, area.col)[j], weight);
      for (Index x = 0; x < block_.cols; ++x) {
        const Axis::Bracket& col = brackets_[x];
        row[x] = blend(between[col.low - area.col], between[col.high - area.col], col.weight);
      }
    }
    place_row<Real, Number>({axis, static_cast<int>(is_down ? y : block_.col), is_down ? 0 : 1,
                             per_pixel.data != nullptr ? per_pixel.at(y, block_.col) : row, block_.cols,
                             out.from(index(y, block_.col))});
  }
}

template <class Real>
void Worker<Real>::load(const Rect& taps, Run<Real>& run) {
  const bool complex = is_complex(setup_->type);
  // An odd number of cache lines to a row spreads the taps' rows over the cache's sets.
  const Index pitch = (ceil_div(taps.cols, kMaxLanes) | 1) * kMaxLanes;
  const Index plane = taps.rows * pitch + 4 * kMaxLanes;
  Real* memory = samples_.reserve((complex ? 2 : 1) * plane + kMaxLanes) + kMaxLanes;
  run.real = {memory, pitch, taps};
  run.imag = {complex ? memory + plane : nullptr, pitch, taps};

  const Rect inside = overlap(taps, whole(setup_->secondary->info().size));
  if (inside.empty()) return;
  if (inside != taps) std::fill_n(memory, (complex ? 2 : 1) * plane, std::numeric_limits<Real>::quiet_NaN());
  dsp::cpu::decode_area(*setup_->secondary, inside, run.real, run.imag, encoded_);
  if (setup_->doppler != nullptr) {
    const Plane<float> raster{narrow_.reserve(inside.area()), inside.cols, inside};
    dsp::cpu::decode_area(*setup_->doppler, inside, raster, {}, encoded_);
    run.carriers.raster = {raster.data, raster.pitch, inside};
  }
}

template <class Real>
Index Worker<Real>::fill(const Rect& area, const Target& out) {
  Bounds bounds;
  for (Index y = area.row; y < area.end_row(); ++y)
    widen(bounds, down_.pixel + index(y, area.col), across_.pixel + index(y, area.col), area.cols);
  const Rect taps = bounds.rect().empty() ? Rect{} : setup_->geometry.taps_around(bounds.rect());
  if (!setup_->geometry.is_compact(area, taps)) {
    const auto [first, second] = halves(area);
    return fill(first, out) + fill(second, out);
  }

  Run<Real> run{setup_, setup_->carriers, {}, {}, {}, {}, static_cast<int>(area.col), area.cols, nullptr};
  load(taps, run);
  Index missing = 0;
  Run<Real> runs[]{run, run};
  for (Index top = area.row; top < area.end_row(); top += std::ssize(runs)) {
    const std::span rows(runs, std::min(std::ssize(runs), area.end_row() - top));
    for (Index y = top; Run<Real> & row : rows) {
      row.down = down_.from(index(y, area.col));
      row.across = across_.from(index(y, area.col));
      row.out = reinterpret_cast<Real*>(out.from(y++ - block_.row, area.col - block_.col, setup_->type).data);
    }
    missing += interpolate_rows<Real>(rows);
  }
  return missing;
}

template <class Real>
Index Worker<Real>::resample(const Setup& setup, const Rect& block, const Target& out) {
  setup_ = &setup;
  block_ = block;
  const Index count = block.area() + kMaxLanes;
  down_ = {pixels_.reserve(2 * count), fractions_.reserve(2 * count)};
  across_ = down_.from(count);
  brackets_.clear();
  for (Index x = block.col; setup.geometry.offsets == Offsets::lattice && x < block.end_col(); ++x)
    brackets_.push_back(setup.geometry.across.bracket(x));

  const auto place_both = [&]<class Number>(Number /*type*/) {
    place_axis<Number>(setup.geometry.down, true, setup.offsets_down, down_);
    place_axis<Number>(setup.geometry.across, false, setup.offsets_across, across_);
  };
  if (setup.wide_offsets()) {
    place_both(double{});
  } else {
    place_both(Real{});
  }
  return fill(block, out);
}

template class Worker<float>;
template class Worker<double>;

}  // namespace subpix::resample::cpu
