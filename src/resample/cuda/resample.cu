// A thread takes an output pixel, and reads its taps through the cache, where its neighbours have put them.
#include <algorithm>

#include "core/cuda/crew.cuh"
#include "resample/cuda/kernels.h"

namespace subpix::resample::cuda {
namespace {

using subpix::cuda::kAllLanes;
using subpix::cuda::kWarp;

constexpr int kBlockRows = 8;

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

template <class Real>
__device__ __forceinline__ Source<Real> source_of(const Sources& sources, int row, int col) {
  const Geometry& geometry = sources.geometry;
  const auto moved = [&](auto down, auto across) {
    return Source<Real>{geometry.down.source<Real>(row, down), geometry.across.source<Real>(col, across)};
  };
  if (geometry.offsets == Offsets::none) return moved(Real{0}, Real{0});
  const int top = sources.down.area.row;
  const int left = sources.down.area.col;
  if (geometry.offsets == Offsets::lattice) {
    const Axis::Bracket y = geometry.down.bracket(row);
    const Axis::Bracket x = geometry.across.bracket(col);
    const auto at = [&](const DeviceImage& lattice) -> Real {
      const auto between = [&](int j) {
        return blend(lattice.at<float>(y.low - top, j - left), lattice.at<float>(y.high - top, j - left),
                     y.weight);
      };
      return blend(between(x.low), between(x.high), x.weight);
    };
    return moved(at(sources.down), at(sources.across));
  }
  if (sources.down.type == SampleType::float64)
    return moved(sources.down.at<double>(row - top, col - left),
                 sources.across.at<double>(row - top, col - left));
  return moved(Real{sources.down.at<float>(row - top, col - left)},
               Real{sources.across.at<float>(row - top, col - left)});
}

template <class Real>
__global__ void bounds_kernel(const __grid_constant__ Sources sources, Bounds* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned most[4]{};
  for (int y = blockIdx.y; x < sources.area.cols && y < sources.area.rows; y += gridDim.y) {
    const Source<Real> source = source_of<Real>(sources, sources.area.row + y, sources.area.col + x);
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

template <class T, class Weights>
__global__ void __launch_bounds__(kWarp* kBlockRows)
    resample_kernel(const __grid_constant__ Resampling job, const __grid_constant__ Samples<T> window,
                    const __grid_constant__ Weights down, const __grid_constant__ Weights across) {
  using Real = typename Weights::Real;
  constexpr bool kComplex = sizeof(T) > sizeof(Real);
  const Rect& area = job.sources.area;
  const int y = blockIdx.y * kBlockRows + threadIdx.y;
  const int x = blockIdx.x * kWarp + threadIdx.x;
  bool missing = false;
  if (y < static_cast<int>(area.rows) && x < static_cast<int>(area.cols)) {
    const int col = static_cast<int>(area.col) + x;
    const Source<Real> source = source_of<Real>(job.sources, static_cast<int>(area.row) + y, col);
    LocalCarrier<Real> carrier;
    if (kComplex && source.valid()) carrier = job.carriers.at(job.sources.geometry, source.row, source.col);
    T value = interpolate(window, down, across,
                          Place<Real>{source.row.pixel - static_cast<int>(job.image.area.row), source.row.t},
                          Place<Real>{source.col.pixel - static_cast<int>(job.image.area.col), source.col.t},
                          carrier);
    if constexpr (kComplex) {
      if (job.fringe.wanted) {
        const auto cycles =
            static_cast<Real>(job.fringe.at(col, job.sources.geometry.across.position(source.col)));
        const auto turned = detail::Parts<Real, 2>{{value.x, value.y}} * detail::phasor(cycles);
        value = {turned.part[0], turned.part[1]};
      }
      missing = value.x != value.x;
    } else {
      missing = value != value;
    }
    reinterpret_cast<T*>(job.out.data + y * job.out.row_bytes)[x] = value;
  }
  if (const int count = __popc(__ballot_sync(kAllLanes, missing)); count > 0 && threadIdx.x == 0)
    atomicAdd(job.missing, count);
}

template <class T, class Weights>
void launch(const Resampling& job, const Weights& down, const Weights& across, cudaStream_t stream) {
  const Samples<T> window{reinterpret_cast<const T*>(job.image.data), job.image.area.rows,
                          job.image.area.cols, job.image.row_bytes / Index{sizeof(T)}};
  const dim3 blocks(ceil_div(job.sources.area.cols, kWarp), ceil_div(job.sources.area.rows, kBlockRows));
  resample_kernel<<<blocks, dim3(kWarp, kBlockRows), 0, stream>>>(job, window, down, across);
}

struct Launcher {
  const Resampling& job;
  const DeviceKernel& down;
  const DeviceKernel& across;
  cudaStream_t stream;

  template <class T, class Real>
  void operator()(T /*type*/, Real /*part*/) const {
    if constexpr (std::is_same_v<Real, float>) {
      if (Mirrored<8>::suits(down.view<float>()))
        return launch<T>(job, Mirrored<8>(*down.kernel), Mirrored<8>(*across.kernel), stream);
      if (Mirrored<4>::suits(down.view<float>()))
        return launch<T>(job, Mirrored<4>(*down.kernel), Mirrored<4>(*across.kernel), stream);
    }
    launch<T>(job, down.view<Real>(), across.view<Real>(), stream);
  }
};

}  // namespace

void find_bounds(const Sources& sources, bool in_double, Bounds* out, cudaStream_t stream) {
  constexpr int kThreads = 256;
  constexpr int kRowsPerThread = 32;
  subpix::cuda::check(cudaMemsetAsync(out, 0, sizeof *out, stream), "finding bounds");
  const dim3 blocks(ceil_div(sources.area.cols, kThreads), ceil_div(sources.area.rows, kRowsPerThread));
  (in_double ? bounds_kernel<double> : bounds_kernel<float>)<<<blocks, kThreads, 0, stream>>>(sources, out);
  subpix::cuda::check_launch("finding bounds");
}

void resample(const Resampling& job, const DeviceKernel& down, const DeviceKernel& across,
              cudaStream_t stream) {
  with_output_type(job.image.type, Launcher{job, down, across, stream});
  subpix::cuda::check_launch("resampling");
}

}  // namespace subpix::resample::cuda
