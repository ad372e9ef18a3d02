// From spectra to the most significant reading. Every sum has a fixed order, so runs repeat to the bit.
#include "core/cuda/block_team.cuh"
#include "stitch/cuda/kernels.h"

namespace subpix::stitch::cuda {
namespace {

using subpix::cuda::BlockTeam;
using subpix::cuda::check_launch;
using subpix::cuda::kWarp;

constexpr int kThreads = 256;

template <class Real>
struct alignas(2 * sizeof(Real)) Bin {
  Real real;
  Real imag;
};

template <class Real>
__global__ void whiten_kernel(const Bin<Real>* pairs, int bins, const dsp::Whitening<Real> whitening,
                              Real scale, Bin<Real>* products) {
  const int bin = blockIdx.x * kThreads + threadIdx.x;
  if (bin >= bins) return;
  const Bin<Real> a = pairs[2 * blockIdx.y * Index{bins} + bin];
  const Bin<Real> b = pairs[(2 * blockIdx.y + 1) * Index{bins} + bin];
  const Real first = sqrt(a.real * a.real + a.imag * a.imag);
  const Real second = sqrt(b.real * b.real + b.imag * b.imag);
  const Real gain = first > whitening.first_floor && second > whitening.second_floor
                        ? scale / (whitening.half ? sqrt(first * second) : first * second)
                        : 0;
  products[blockIdx.y * Index{bins} + bin] = {gain * (a.real * b.real + a.imag * b.imag),
                                              gain * (a.imag * b.real - a.real * b.imag)};
}

template <class Real>
__global__ void cells_kernel(const Batch batch, const Real* surfaces, Real* cells) {
  const Surface<Real> surface = batch.tasks[blockIdx.y].surface(surfaces + blockIdx.y * batch.period.area());
  const int cell = blockIdx.x * kThreads + threadIdx.x;
  if (cell >= surface.cells()) return;
  cells[blockIdx.y * Index{batch.most_cells} + cell] =
      surface.cell_maximum(cell / surface.cols(), cell % surface.cols(), nullptr, 0);
}

template <class Real>
__global__ void __launch_bounds__(2 * kThreads)
    peaks_kernel(const Batch batch, const Real* surfaces, Real* cells, Peak<Real>* peaks) {
  const Task& task = batch.tasks[blockIdx.x];
  pick_peaks(BlockTeam{}, task.surface(surfaces + blockIdx.x * batch.period.area()),
             cells + blockIdx.x * Index{batch.most_cells}, task.peaks, peaks + blockIdx.x * batch.most_peaks);
}

/// A block takes one peak's readings in turn, since most are not allowed.
template <class Real>
__global__ void __launch_bounds__(kThreads)
    overlap_sums_kernel(const Batch batch, const Real* planes, const Peak<Real>* peaks,
                        OverlapSums<Real>* parts) {
  using T = OverlapSums<Real>;
  __shared__ T warps[kThreads / kWarp];
  const Task& task = batch.tasks[blockIdx.z];
  if (blockIdx.y >= task.peaks) return;
  const int pitch = batch.period.cols;
  for (int reading = blockIdx.y * kReadingsPerPeak; reading < (blockIdx.y + 1) * kReadingsPerPeak;
       ++reading) {
    Pixel lag;
    if (!task.reading(peaks + blockIdx.z * batch.most_peaks, reading, lag)) continue;
    const Rect shared = task.shared(lag);
    const int top = shared.rows * blockIdx.x / kSumParts;
    const int rows = shared.rows * (blockIdx.x + 1) / kSumParts - top;
    const int cols = shared.cols;
    const Real* __restrict__ second =
        planes + (2 * blockIdx.z + 1) * batch.period.area() + (shared.row + top) * pitch + shared.col;
    const Real* __restrict__ first = second - batch.period.area() + lag.row * pitch + lag.col;
    T own{};
    BlockTeam{}.spread(rows, cols, [&](int y, int x) {
      const int at = y * pitch + x;
      const int above = top + y > 0 ? at - pitch : at;
      const int before = x > 0 ? at - 1 : at;
      const Real a = __ldg(first + at);
      const Real b = __ldg(second + at);
      const auto add_square = [&](int term, Real value) { own.sum[term] += value * value; };
      own.sum[T::a] += a;
      own.sum[T::b] += b;
      own.sum[T::ab] += a * b;
      add_square(T::aa, a);
      add_square(T::bb, b);
      add_square(T::aabb, a * b);
      add_square(T::a_down, a - __ldg(first + above));
      add_square(T::b_down, b - __ldg(second + above));
      add_square(T::a_across, a - __ldg(first + before));
      add_square(T::b_across, b - __ldg(second + before));
    });
#pragma unroll
    for (int term = 0; term < T::terms; ++term) own.sum[term] = subpix::cuda::warp_sum(own.sum[term]);
    __syncthreads();
    if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = own;
    __syncthreads();
    if (threadIdx.x < T::terms) {
      Real sum = 0;
      for (const T& warp : warps) sum += warp.sum[threadIdx.x];
      parts[(blockIdx.z * batch.readings() + reading) * kSumParts + blockIdx.x].sum[threadIdx.x] = sum;
    }
  }
}

/// Each thread scores one reading, and then one thread chooses among them.
__global__ void choose_kernel(const Batch batch, const Peak<float>* peaks, const OverlapSums<float>* parts,
                              Finding* findings) {
  extern __shared__ Likeness scores[];
  const Task& task = batch.tasks[blockIdx.x];
  peaks += blockIdx.x * batch.most_peaks;
  if (Pixel lag; threadIdx.x < task.peaks * kReadingsPerPeak && task.reading(peaks, threadIdx.x, lag))
    scores[threadIdx.x] = likeness(joined(parts + (blockIdx.x * batch.readings() + threadIdx.x) * kSumParts),
                                   task.shared(lag).area());
  BlockTeam{}.once([&] {
    findings[task.index] = choose(task, peaks, [&](int reading, Pixel) { return scores[reading]; });
  });
}

}  // namespace

template <class Real>
void whiten(const Complex<Real>* pairs, int count, Size period, const dsp::Whitening<Real>& whitening,
            Complex<Real>* products, cudaStream_t stream) {
  const int bins = period.rows * (period.cols / 2 + 1);
  whiten_kernel<<<dim3(ceil_div(bins, kThreads), count), kThreads, 0, stream>>>(
      reinterpret_cast<const Bin<Real>*>(pairs), bins, whitening, Real{1} / period.area(),
      reinterpret_cast<Bin<Real>*>(products));
  check_launch("whitening");
}

template <class Real>
void find_peaks(const Batch& batch, const Real* surfaces, Real* cells, Peak<Real>* peaks) {
  cells_kernel<<<dim3(ceil_div(batch.most_cells, kThreads), batch.count), kThreads, 0, batch.stream>>>(
      batch, surfaces, cells);
  peaks_kernel<<<batch.count, 2 * kThreads, 0, batch.stream>>>(batch, surfaces, cells, peaks);
  check_launch("picking peaks");
}

template <class Real>
void sum_readings(const Batch& batch, const Real* planes, const Peak<Real>* peaks, OverlapSums<Real>* parts) {
  overlap_sums_kernel<<<dim3(kSumParts, batch.most_peaks, batch.count), kThreads, 0, batch.stream>>>(
      batch, planes, peaks, parts);
  check_launch("scoring peaks");
}

void choose_readings(const Batch& batch, const Peak<float>* peaks, const OverlapSums<float>* parts,
                     Finding* findings) {
  choose_kernel<<<batch.count, batch.readings(), batch.readings() * sizeof(Likeness), batch.stream>>>(
      batch, peaks, parts, findings);
  check_launch("choosing peaks");
}

template void whiten(const Complex<float>*, int, Size, const dsp::Whitening<float>&, Complex<float>*,
                     cudaStream_t);
template void whiten(const Complex<double>*, int, Size, const dsp::Whitening<double>&, Complex<double>*,
                     cudaStream_t);
template void find_peaks(const Batch&, const float*, float*, Peak<float>*);
template void find_peaks(const Batch&, const double*, double*, Peak<double>*);
template void sum_readings(const Batch&, const float*, const Peak<float>*, OverlapSums<float>*);
template void sum_readings(const Batch&, const double*, const Peak<double>*, OverlapSums<double>*);

}  // namespace subpix::stitch::cuda
