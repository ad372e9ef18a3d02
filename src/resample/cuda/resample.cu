// A thread takes one or two output pixels, and reads their taps through the cache, where its neighbours have
// put them.
#include <algorithm>

#include "core/cuda/block_team.cuh"
#include "resample/cuda/kernels.h"

namespace subpix::resample::cuda {
namespace {

using subpix::cuda::kAllLanes;
using subpix::cuda::kWarp;

constexpr int kBlockRows = 4;

/// A smooth kernel held in the launch's parameters, so that its coefficients cost no loads. Opposite taps
/// mirror each other, so the compiler computes their even and odd terms once.
template <int kTaps>
struct Mirrored {
  using Real = float;
  static constexpr int kMaxTaps = kTaps;
  static constexpr int kTerms = kTaps;

  static bool suits(const Piecewise<float>& kernel) {
    return kernel.length == kTaps && kernel.terms == kTerms && kernel.pieces == 1;
  }
  explicit Mirrored(const Kernel& kernel) {
    for (int term = 0; term < kTerms; ++term)
      std::copy_n(&kernel.coefficients<float>()[term * kTaps], kTaps / 2, coefficient[term]);
  }

  __device__ int taps() const { return kTaps; }
  __device__ __forceinline__ float weight(int tap, float t) const {
    const int own = min(tap, kTaps - 1 - tap);
    const float u = t - 0.5F;
    float even = coefficient[kTerms - 2][own];
    float odd = coefficient[kTerms - 1][own];
#pragma unroll
    for (int term = kTerms - 4; term >= 0; term -= 2) {
      even = fmaf(even, u * u, coefficient[term][own]);
      odd = fmaf(odd, u * u, coefficient[term + 1][own]);
    }
    return fmaf(odd, own == tap ? u : -u, even);
  }

  float coefficient[kTerms][kTaps / 2];
};

template <class Real>
struct Source {
  Place<Real> row;
  Place<Real> col;

  __device__ bool valid() const { return (row.pixel | col.pixel) >= 0; }
};

/// Finds the sources of several rows of one column, whose offsets are all loaded before any is used.
template <class Real, int kCount>
__device__ __forceinline__ void find_sources(const Sources& sources, const int (&rows)[kCount], int col,
                                             Source<Real> (&out)[kCount]) {
  const Geometry& geometry = sources.geometry;
  const auto move = [&](auto offset) {
    decltype(offset(sources.down, 0)) moves[kCount][2];
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      moves[k][0] = offset(sources.down, rows[k]);
      moves[k][1] = offset(sources.across, rows[k]);
    }
#pragma unroll
    for (int k = 0; k < kCount; ++k)
      out[k] = {geometry.down.source<Real>(rows[k], moves[k][0]),
                geometry.across.source<Real>(col, moves[k][1])};
  };
  if (geometry.offsets == Offsets::none) return move([](const DeviceImage&, int) { return Real{0}; });
  const int top = sources.down.area.row;
  const int left = sources.down.area.col;
  if (geometry.offsets == Offsets::lattice) {
    const Axis::Bracket x = geometry.across.bracket(col);
    return move([&](const DeviceImage& lattice, int row) -> Real {
      const Axis::Bracket y = geometry.down.bracket(row);
      const auto between = [&](int j) {
        return blend(lattice.at<float>(y.low - top, j - left), lattice.at<float>(y.high - top, j - left),
                     y.weight);
      };
      return blend(between(x.low), between(x.high), x.weight);
    });
  }
  if (sources.down.type == SampleType::float64)
    return move([&](const DeviceImage& raster, int row) { return raster.at<double>(row - top, col - left); });
  move([&](const DeviceImage& raster, int row) { return Real{raster.at<float>(row - top, col - left)}; });
}

template <class Real>
__global__ void bounds_kernel(const __grid_constant__ Sources sources, Bounds* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned most[4]{};
  for (int y = blockIdx.y; x < sources.area.cols && y < sources.area.rows; y += gridDim.y) {
    Source<Real> found[1];
    find_sources(sources, {static_cast<int>(sources.area.row) + y}, sources.area.col + x, found);
    const Source<Real>& source = found[0];
    if (!source.valid()) continue;
    const int own[4]{~source.row.pixel, ~source.col.pixel, source.row.pixel + 1, source.col.pixel + 1};
    for (int k = 0; k < 4; ++k) most[k] = max(most[k], static_cast<unsigned>(own[k]));
  }
  for (int k = 0; k < 4; ++k) {
    for (int gap = kWarp / 2; gap > 0; gap /= 2)
      most[k] = max(most[k], __shfl_xor_sync(kAllLanes, most[k], gap));
    if (threadIdx.x % kWarp == 0) atomicMax(&out->most[k], most[k]);
  }
}

/// An output pixel's place in the part of the image at hand.
template <class Real>
struct Tap {
  Source<Real> at;
  LocalCarrier<Real> carrier;
};

/// Interpolates a column of output pixels, if they keep step with the image's, from one load of each sample.
/// The cache's bandwidth is what limits a pixel taken alone.
template <class T, class Weights, int kCount>
__device__ __forceinline__ bool interpolate_column(const Samples<T>& image, const Weights& down,
                                                   const Weights& across, const Tap<float> (&taps)[kCount],
                                                   T (&out)[kCount]) {
  constexpr int kTaps = Weights::kMaxTaps;
  constexpr int kFirst = -((kTaps - 1) / 2);
  using Value = detail::Parts<float, sizeof(T) / sizeof(float)>;
  const int top = taps[0].at.row.pixel + kFirst;
  const int left = taps[0].at.col.pixel + kFirst;
  bool in_step = top >= 0 && top + kTaps + kCount - 1 <= static_cast<int>(image.rows) && left >= 0 &&
                 left + kTaps <= static_cast<int>(image.cols);
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    const Source<float>& at = taps[k].at;
    in_step &= at.row.pixel + kFirst == top + k && at.col.pixel + kFirst == left && at.col.t != 0 &&
               taps[k].carrier.across == 0;
  }
  // A warp that took both ways would pay for both.
  if (!__all_sync(__activemask(), in_step)) return false;

  float weights[kCount][kTaps];
#pragma unroll
  for (int k = 0; k < kCount * kTaps; ++k)
    weights[k / kTaps][k % kTaps] = across.weight(k % kTaps, taps[k / kTaps].at.col.t);
  Value along[kCount][kTaps]{};
  const T* row = image.data + top * image.pitch + left;
#pragma unroll
  for (int y = 0; y < kTaps + kCount - 1; ++y, row += image.pitch) {
#pragma unroll
    for (int x = 0; x < kTaps; ++x) {
      const auto sample = __builtin_bit_cast(Value, __ldg(row + x));
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        if (y >= k && y < k + kTaps) along[k][y - k].add(weights[k][x], sample);
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    const Value sum = detail::sum_down(down, taps[k].at.row.t, taps[k].carrier,
                                       [&](int y) { return along[k][y - kFirst]; });
    out[k] = detail::or_missing<T>(sum, true);
  }
  return true;
}

/// This kernel mostly waits for memory. Seven blocks are as many as fit without spilling the column's
/// registers.
template <int kCount, class T, class Weights>
__global__ void __launch_bounds__(kWarp* kBlockRows, kCount > 1 ? 7 : 0)
    resample_kernel(const __grid_constant__ Resampling pass, const __grid_constant__ Samples<T> window,
                    const __grid_constant__ Weights down, const __grid_constant__ Weights across) {
  using Real = typename Weights::Real;
  constexpr bool kComplex = sizeof(T) > sizeof(Real);
  const Rect& area = pass.sources.area;
  const int rows = area.rows;
  const int top = (blockIdx.y * kBlockRows + threadIdx.y) * kCount;
  const int x = blockIdx.x * kWarp + threadIdx.x;
  if (top >= rows || x >= static_cast<int>(area.cols)) return;
  const int col = static_cast<int>(area.col) + x;
  const int image_col = pass.image.area.col;

  int own_rows[kCount];
#pragma unroll
  for (int k = 0; k < kCount; ++k) own_rows[k] = static_cast<int>(area.row) + min(top + k, rows - 1);
  Source<Real> sources[kCount];
  find_sources(pass.sources, own_rows, col, sources);
  Tap<Real> taps[kCount];
#pragma unroll
  for (int k = 0; k < kCount; ++k) {
    Tap<Real>& tap = taps[k];
    tap.at = sources[k];
    if (kComplex && tap.at.valid())
      tap.carrier = pass.carriers.at(pass.sources.geometry, tap.at.row, tap.at.col);
    tap.at.row.pixel -= static_cast<int>(pass.image.area.row);
    tap.at.col.pixel -= image_col;
  }

  if constexpr (kCount > 1) {
    // The lowest taps are the last to be loaded, and the only ones that no thread above has fetched.
    const unsigned row = taps[0].at.row.pixel + Weights::kMaxTaps / 2 + x % kCount;
    const unsigned middle = taps[0].at.col.pixel;
    if (row < static_cast<unsigned>(window.rows) && middle < static_cast<unsigned>(window.cols))
      subpix::cuda::prefetch<2>(window.data + row * window.pitch + middle);
  }

  int missing = 0;
  const auto put = [&](int y, Place<Real> source_col, T value) {
    if constexpr (kComplex) {
      if (pass.fringe.wanted) {
        source_col.pixel += image_col;
        const auto cycles =
            static_cast<Real>(pass.fringe.at(col, pass.sources.geometry.across.position(source_col)));
        const auto turned = detail::Parts<Real, 2>{{value.x, value.y}} * detail::phasor(cycles);
        value = {turned.part[0], turned.part[1]};
      }
      missing += value.x != value.x;
    } else {
      missing += value != value;
    }
    reinterpret_cast<T*>(pass.out.data + y * pass.out.row_bytes)[x] = value;
  };
  bool done = false;
  if constexpr (kCount > 1) {
    T values[kCount];
    done = interpolate_column(window, down, across, taps, values);
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      if (done && top + k < rows) put(top + k, taps[k].at.col, values[k]);
    }
  }
#pragma unroll 1
  for (int y = top; !done && y < min(top + kCount, rows); ++y) {
    const Tap<Real> tap = taps[0];
    put(y, tap.at.col, interpolate(window, down, across, tap.at.row, tap.at.col, tap.carrier));
#pragma unroll
    for (int k = 1; k < kCount; ++k) taps[k - 1] = taps[k];
  }
  // The compiler makes one addition of a warp's.
  if (missing > 0) atomicAdd(pass.missing, missing);
}

template <int kCount, class T, class Weights>
void launch(const Resampling& pass, const Weights& down, const Weights& across, cudaStream_t stream) {
  const Samples<T> window{reinterpret_cast<const T*>(pass.image.data), pass.image.area.rows,
                          pass.image.area.cols, pass.image.row_bytes / Index{sizeof(T)}};
  const dim3 blocks(ceil_div(pass.sources.area.cols, kWarp),
                    ceil_div(pass.sources.area.rows, kBlockRows * kCount));
  resample_kernel<kCount><<<blocks, dim3(kWarp, kBlockRows), 0, stream>>>(pass, window, down, across);
}

}  // namespace

void find_bounds(const Sources& sources, bool in_double, Bounds* out, cudaStream_t stream) {
  constexpr int kThreads = 256;
  constexpr int kRowsPerThread = 32;
  subpix::cuda::check(cudaMemsetAsync(out, 0, sizeof *out, stream), "finding bounds");
  const dim3 blocks(ceil_div(sources.area.cols, kThreads), ceil_div(sources.area.rows, kRowsPerThread));
  (in_double ? bounds_kernel<double> : bounds_kernel<float>)<<<blocks, kThreads, 0, stream>>>(sources, out);
  subpix::cuda::check_launch("finding bounds");
}

void resample(const Resampling& pass, const DeviceKernel& down, const DeviceKernel& across,
              cudaStream_t stream) {
  with_output_type(pass.image.type, [&]<class T, class Real>(T /*type*/, Real /*part*/) {
    if constexpr (std::is_same_v<Real, float>) {
      // Columns of three or four pixels save more loads, but their registers leave too few warps.
      if (Mirrored<8>::suits(down.view<float>()))
        return launch<2, T>(pass, Mirrored<8>(*down.kernel), Mirrored<8>(*across.kernel), stream);
      if (Mirrored<4>::suits(down.view<float>()))
        return launch<2, T>(pass, Mirrored<4>(*down.kernel), Mirrored<4>(*across.kernel), stream);
    }
    launch<1, T>(pass, down.view<Real>(), across.view<Real>(), stream);
  });
  subpix::cuda::check_launch("resampling");
}

}  // namespace subpix::resample::cuda
