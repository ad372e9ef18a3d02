#include "offsets/cpu/kernels.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "offsets/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using offsets::cpu::Samples;

/// Runs a LineMean. The compiler cannot vectorise a loop around one of unknown length, so this is vectorised
/// by hand. It adds in the same order as the step itself, which does the ends of the rows.
void line_mean(const offsets::LineMean& step) {
  const auto [rows, cols, pitch] = step.shape;
  const Index stride = step.down ? pitch : 1;
  const int inset = step.down ? 0 : step.reach;
  for (int y = 0; y < rows; ++y) {
    const int first = step.down ? greater(-step.reach, -y) : -step.reach;
    const int last = step.down ? lesser(step.reach, rows - 1 - y) : step.reach;
    int x = 0;
    for (; x < lesser(inset, cols); ++x) step(y, x);
    for (; x + kLanes + inset <= cols; x += kLanes) {
      Vec sum = zero();
      Vec count = zero();
      for (int k = first; k <= last; ++k) {
        const Vec value = load(step.in + y * pitch + x + k * stride);
        sum = hn::Add(sum, hn::IfThenElseZero(present(value), value));
        count = hn::Add(count, hn::IfThenElseZero(present(value), splat(1.0F)));
      }
      store(hn::Div(sum, count), step.out + y * pitch + x);
    }
    for (; x < cols; ++x) step(y, x);
  }
}

/// Runs a BalancedMean, which is vectorised by hand for the same reason. The step itself does the edges of
/// the image.
void balanced_mean(const offsets::BalancedMean& step) {
  const auto [rows, cols, pitch] = step.shape;
  const Index stride = step.down ? pitch : 1;
  const Vec least = splat(step.least_weight());
  for (int y = 0; y < rows; ++y) {
    const bool edge = step.down && (y < step.reach || y + step.reach >= rows);
    const int inset = edge ? cols : (step.down ? 0 : step.reach);
    int x = 0;
    for (; x < lesser(inset, cols); ++x) step(y, x);
    for (; x + kLanes + inset <= cols; x += kLanes) {
      const float* at = step.in + y * pitch + x;
      const Vec own = load(at);
      Vec sum = step.smoothing ? own : hn::IfThenElseZero(present(own), own);
      Vec weights = hn::IfThenElseZero(present(own), splat(1.0F));
      float weight = 1;
      for (int k = 1; k <= step.reach; ++k) {
        weight *= step.falloff(k);
        const Vec pair = hn::Add(load(at - k * stride), load(at + k * stride));
        sum = hn::Add(sum, hn::IfThenElseZero(present(pair), hn::Mul(splat(weight), pair)));
        weights = hn::Add(weights, hn::IfThenElseZero(present(pair), splat(2 * weight)));
      }
      store(hn::IfThenElse(hn::Lt(weights, least), splat(kNan), hn::Div(sum, weights)),
            step.out + y * pitch + x);
    }
    for (; x < cols; ++x) step(y, x);
  }
}

// Flattening draws the shared code into these functions, and so into their instruction set.

HWY_FLATTEN Samples prefilter_image(const offsets::Prefilters& filters, const Plane<float>& image,
                                    float* scratch) {
  const offsets::FilterShape shape{static_cast<int>(image.area.rows), static_cast<int>(image.area.cols),
                                   image.pitch};
  offsets::prefilter(filters, shape, image.data, scratch, [&]<class Step>(const Step& step) HWY_ATTR {
    if constexpr (std::is_same_v<Step, offsets::LineMean>) {
      line_mean(step);
    } else if constexpr (std::is_same_v<Step, offsets::BalancedMean>) {
      balanced_mean(step);
    } else {
      SerialTeam{}.each(shape.rows, shape.cols, step);
    }
  });
  if (!filters.makes_complex()) return {image, {}};
  float* imag = scratch + shape.rows * shape.pitch;
  SerialTeam{}.each(shape.rows, shape.cols, offsets::Slopes{shape, image.data, scratch, imag, 1});
  return {{scratch, image.pitch, image.area}, {imag, image.pitch, image.area}};
}

HWY_FLATTEN void deform_pattern(const offsets::DeformKernel& kernel, const Gradient& gradient,
                                const offsets::Planes& in, const offsets::Planes& out, float* scratch) {
  offsets::deform_window(SerialTeam{}, kernel, gradient, in, out, scratch);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::offsets::cpu {

Samples run_prefilters(const Prefilters& filters, const Plane<float>& image, Buffer<float>& scratch) {
  return SUBPIX_DISPATCH(prefilter_image)(filters, image,
                                          scratch.reserve(2 * image.area.rows * image.pitch + kMaxLanes));
}

void run_deform(const DeformKernel& kernel, const Gradient& gradient, const Planes& in, const Planes& out,
                Buffer<float>& scratch) {
  float* memory = scratch.reserve(Deformation(gradient).scratch(out.fine.area.size()));
  SUBPIX_DISPATCH(deform_pattern)(kernel, gradient, in, out, memory);
}

}  // namespace subpix::offsets::cpu
#endif
