#include <cfloat>

#include "core/cuda/block_team.cuh"
#include "core/cuda/marked_pixels.cuh"
#include "dsp/cuda/survey.h"

namespace subpix::dsp::cuda {
namespace {

using namespace subpix::cuda;

constexpr int kSurveyThreads = 256;

/// A thread takes a square of the seeds' spacing, and tries the seeds along its left and top sides.
template <class T>
__global__ void fill_kernel(DeviceImage image, FillRule rule, int blocks_across, std::uint8_t* fill) {
  const int rows = image.area.rows;
  const int cols = image.area.cols;
  const int spacing = rule.spacing();
  const int top = blockIdx.x / blocks_across * spacing;
  const int left = (blockIdx.x % blocks_across * kSurveyThreads + threadIdx.x) * spacing;
  if (left >= cols) return;
  const auto sample = [&](int y, int x) { return decode(image.at<T>(y, x), image.no_data); };
  for (int k = 0; k < spacing; ++k) {
    if (const int y = top + k; y < rows && left + spacing < cols) {
      mark_fill(
          rule, left, cols, [&](int x) { return sample(y, x); },
          [&](int x) { fill[Index{y} * cols + x] = 1; });
    }
    if (const int x = left + k; x < cols && top + spacing < rows) {
      mark_fill(
          rule, top, rows, [&](int y) { return sample(y, x); },
          [&](int y) { fill[Index{y} * cols + x] = 1; });
    }
  }
}

template <class T>
struct SpreadFill {
  DeviceImage image;
  FillRule rule;
  std::uint8_t* fill;

  __device__ void operator()(int y, int x) const {
    const Index cols = image.area.cols;
    if (fill[y * cols + x] != 1) return;
    spread_fill(
        rule, x, cols, [&](int i) { return decode(image.at<T>(y, i), image.no_data); },
        [&](int i) -> std::uint8_t& { return fill[y * cols + i]; });
    spread_fill(
        rule, y, image.area.rows, [&](int i) { return decode(image.at<T>(i, x), image.no_data); },
        [&](int i) -> std::uint8_t& { return fill[i * cols + x]; });
  }
};

__device__ void add_product(Products& sum, Complex<float> later, Complex<float> earlier) {
  const float real = later.real * earlier.real + later.imag * earlier.imag;
  if (later == earlier || real != real) return;
  sum.real += real;
  sum.imag += later.imag * earlier.real - later.real * earlier.imag;
  sum.count += 1;
}

/// A block takes a cell, a warp a band of its rows, and a lane every 32nd column.
template <class T>
__global__ void __launch_bounds__(kSurveyThreads)
    carrier_kernel(DeviceImage image, Size whole_image, Rect cells, int stride, Carrier* carriers) {
  constexpr int kBand = kCarrierRows / (kSurveyThreads / kWarp);
  constexpr int kColumns = kCarrierCols / kWarp;
  __shared__ CarrierSums sums;

  const int cells_across = cells.cols;
  const Rect support = carrier_support(cells.row + blockIdx.x / cells_across,
                                       cells.col + blockIdx.x % cells_across * stride, whole_image);
  const int top = support.row - image.area.row;
  const int left = support.col - image.area.col;
  const int rows = support.rows;
  const int cols = support.cols;
  const auto unit = [&](int y, int x) {
    const Complex<float> z =
        decode(image.at<T>(top + min(y, rows - 1), left + min(x, cols - 1)), image.no_data);
    const float power = z.real * z.real + z.imag * z.imag;
    const float scale = y < rows && x < cols && power > FLT_MIN ? rsqrtf(power) : kNan;
    return Complex<float>{z.real * scale, z.imag * scale};
  };

  const int lane = threadIdx.x % kWarp;
  const int first = threadIdx.x / kWarp * kBand;
  Complex<float> above[kColumns + 1];
  above[kColumns] = {kNan, kNan};
  for (int k = 0; k < kColumns; ++k) above[k] = unit(first, lane + k * kWarp);
  Products across{};
#pragma unroll 4
  for (int y = first; y < first + kBand; ++y) {
    Products down{};
    for (int k = 0; k < kColumns; ++k) {
      // The last lane's neighbour is the first lane's next column.
      const Complex<float> offer = lane == 0 ? above[k + 1] : above[k];
      add_product(
          across,
          {__shfl_sync(kAllLanes, offer.real, lane + 1), __shfl_sync(kAllLanes, offer.imag, lane + 1)},
          above[k]);
      const Complex<float> below = unit(y + 1, lane + k * kWarp);
      add_product(down, below, above[k]);
      above[k] = below;
    }
    down = {warp_sum(down.real), warp_sum(down.imag), warp_sum(down.count)};
    if (lane == 0 && y + 1 < kCarrierRows) sums.down[y] = down;
  }
  const BlockTeam team;
  across = {team.total(across.real), team.total(across.imag), team.total(across.count)};
  if (threadIdx.x == 0) sums.across = across;
  fit_carrier(team, sums, support, carriers[blockIdx.x]);
}

const subpix::cuda::EarlyKernel kEarlyCarrier(carrier_kernel<Complex<float>>);

}  // namespace

void find_fill(const DeviceImage& image, const FillRule& rule, std::uint8_t* fill, cudaStream_t stream) {
  check(cudaMemsetAsync(fill, 0, image.area.area(), stream), "finding fill");
  if (rule.run == 0) return;
  const Index across = ceil_div(image.area.cols, Index{kSurveyThreads} * rule.spacing());
  const Index blocks = across * ceil_div(image.area.rows, rule.spacing());
  with_sample_type(image.type, [&](auto sample) {
    fill_kernel<decltype(sample)><<<blocks, kSurveyThreads, 0, stream>>>(image, rule, across, fill);
    if constexpr (!kIsComplex<decltype(sample)>)
      each_marked_pixel(fill, image.area.size(), SpreadFill<decltype(sample)>{image, rule, fill}, stream);
  });
  check_launch("finding fill");
}

void find_carriers(const DeviceImage& image, Size whole_image, const Rect& cells, int stride,
                   Carrier* carriers, cudaStream_t stream) {
  with_sample_type(image.type, [&](auto sample) {
    if constexpr (kIsComplex<decltype(sample)>) {
      carrier_kernel<decltype(sample)>
          <<<cells.area(), kSurveyThreads, 0, stream>>>(image, whole_image, cells, stride, carriers);
    }
  });
  check_launch("finding carriers");
}

}  // namespace subpix::dsp::cuda
