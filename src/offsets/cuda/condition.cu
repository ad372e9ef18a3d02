#include <type_traits>

#include "dsp/cuda/survey.h"
#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {
namespace {

// A thread block takes a tile of this size. Tiles are laid from the image's first pixel, so each lies within
// one carrier cell.
constexpr int kTileRows = 32;
constexpr int kTileCols = 64;
constexpr int kConditionThreads = 256;
constexpr int kRowsPerThread = kTileRows * kTileCols / kConditionThreads;
constexpr int kHalo = 2 * kFilterReach - 1;
static_assert(dsp::kCarrierRows % kTileRows == 0 && dsp::kCarrierCols % kTileCols == 0);

struct Conditioning {
  DeviceImage image;
  Size whole_image;
  const std::uint8_t* gaps;
  CarrierGrid carriers;  ///< A gradient image has no carriers.
  HalfSampleFilter filter;
  Rect tiles;
  Planes out;
};

__device__ float add_pair(float sum, float weight, float a, float b) {
  return fmaf(weight, a + b, sum);
}
__device__ float2 add_pair(float2 sum, float weight, float2 a, float2 b) {
  return {fmaf(weight, a.x + b.x, sum.x), fmaf(weight, a.y + b.y, sum.y)};
}

__device__ float brightness(float value) {
  return value;
}
__device__ float brightness(float2 z) {
  // The exact root costs as much as the whole filter; this one is within 2 units in the last place.
  float root;
  asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(fmaf(z.x, z.x, z.y * z.y)));
  return root;
}

/// The value midway between taps[kFilterReach - 1] and the next.
template <class Value>
__device__ Value midway(const HalfSampleFilter& filter, const Value* taps) {
  Value sum{};
#pragma unroll
  for (int k = kFilterReach - 1; k >= 0; --k)
    sum = add_pair(sum, filter.weight[k], taps[kFilterReach - 1 - k], taps[kFilterReach + k]);
  return sum;
}

__device__ float2 turn_of(float cycles) {
  float2 turn;
  sincospif(2 * cycles, &turn.y, &turn.x);
  return turn;
}

/// Whether a pixel of the image's area is missing. A complex one then has no brightness, so others need no
/// load.
template <class T>
__device__ bool is_gap(const Conditioning& pass, int y, int x, float brightness) {
  if (kIsComplex<T> && brightness != 0) return false;
  const float value = kIsComplex<T> ? real_part(decode(pass.image.at<T>(y, x), pass.image.no_data)) : 0;
  return pass.gaps[y * pass.image.area.cols + x] != 0 || value != value;
}

template <class T>
__global__ void __launch_bounds__(kConditionThreads, 4) condition_kernel(const Conditioning pass) {
  using Value = std::conditional_t<kIsComplex<T>, float2, float>;
  __shared__ Value samples[kTileRows + kHalo][kTileCols + kHalo];
  __shared__ Value between[kTileRows + kHalo][kTileCols];

  const int tiles_across = pass.tiles.cols;
  const int top =
      (static_cast<int>(pass.tiles.row) + static_cast<int>(blockIdx.x) / tiles_across) * kTileRows;
  const int left =
      (static_cast<int>(pass.tiles.col) + static_cast<int>(blockIdx.x) % tiles_across) * kTileCols;
  const Rect& held = pass.image.area;
  const int first_y = top - kFilterReach + 1 - static_cast<int>(held.row);
  const int first_x = left - kFilterReach + 1 - static_cast<int>(held.col);
  const auto source_y = [&](int y) { return clamped<int>(first_y + y, 0, held.rows - 1); };
  const auto source_x = [&](int x) { return clamped<int>(first_x + x, 0, held.cols - 1); };

  // A thread keeps its column, so that its loads need no arithmetic but a step down. All are made before any
  // is used, so that their waits overlap.
  constexpr int kLoaders = kConditionThreads / (kTileCols + kHalo);
  constexpr int kSteps = ceil_div(kTileRows + kHalo, kLoaders);
  const int own_x = threadIdx.x % (kTileCols + kHalo);
  const int start = threadIdx.x / (kTileCols + kHalo);
  T stored[kSteps];
  unsigned filled = 0;  // A step's bit is set if its sample is a gap.
  if (start < kLoaders) {
    const int from_x = source_x(own_x);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int from_y = source_y(start + step * kLoaders);
      stored[step] = pass.image.at<T>(from_y, from_x);
      if (kIsComplex<T>) filled |= unsigned{pass.gaps[from_y * static_cast<int>(held.cols) + from_x]} << step;
    }
  }

  // The phasors borrow the memory of the next step's results.
  [[maybe_unused]] Value* row_turns = between[0];
  [[maybe_unused]] Value* col_turns = between[1];
  if constexpr (kIsComplex<T>) {
    const dsp::Carrier carrier =
        pass.carriers.carriers != nullptr ? pass.carriers.at(top, left) : dsp::Carrier{};
    const int k = threadIdx.x % (kConditionThreads / 2);
    if (threadIdx.x < kTileRows + kHalo) row_turns[k] = turn_of(carrier.row_phase(held.row + source_y(k)));
    if (threadIdx.x >= kConditionThreads / 2 && k < kTileCols + kHalo)
      col_turns[k] = turn_of(carrier.col_phase(held.col + source_x(k)));
    __syncthreads();
  }

#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const int y = start + step * kLoaders;
    if (start >= kLoaders || y >= kTileRows + kHalo) break;
    const auto value = decode(stored[step], pass.image.no_data);
    if constexpr (kIsComplex<T>) {
      const float2 a = row_turns[y];
      const float2 b = col_turns[own_x];
      const float2 turn{a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
      const bool missing = (filled >> step & 1) != 0 || value.real != value.real;
      samples[y][own_x] = missing ? float2{}
                                  : float2{value.real * turn.x + value.imag * turn.y,
                                           value.imag * turn.x - value.real * turn.y};
    } else {
      samples[y][own_x] = value;
    }
  }
  __syncthreads();

  const int x = threadIdx.x % kTileCols;
  const int group = threadIdx.x / kTileCols;
  for (int y = group; y < kTileRows + kHalo; y += kConditionThreads / kTileCols)
    between[y][x] = midway(pass.filter, &samples[y][x]);
  __syncthreads();

  const int first = group * kRowsPerThread;
  float level[2][kRowsPerThread];
  float below[2][kRowsPerThread];
#pragma unroll
  for (int phase = 0; phase < 2; ++phase) {
    Value column[kRowsPerThread + kHalo];
#pragma unroll
    for (int y = 0; y < kRowsPerThread + kHalo; ++y)
      column[y] = phase == 0 ? samples[first + y][x + kFilterReach - 1] : between[first + y][x];
#pragma unroll
    for (int y = 0; y < kRowsPerThread; ++y) {
      level[phase][y] = brightness(column[y + kFilterReach - 1]);
      below[phase][y] = brightness(midway(pass.filter, column + y));
    }
  }

  const Rect& area = pass.out.coarse.area;
  const Index col = left + x;
  if (col < area.col || col >= area.end_col()) return;
  const bool col_inside = col >= 0 && col < pass.whole_image.cols;
  float* coarse = pass.out.coarse.at(top + first, col);
  float* fine = pass.out.fine.at(2 * Index{top + first}, 2 * col);
#pragma unroll
  for (int y = 0; y < kRowsPerThread; ++y, coarse += pass.out.coarse.pitch, fine += 2 * pass.out.fine.pitch) {
    const int row = top + first + y;
    if (row < area.row || row >= area.end_row()) continue;
    const bool inside = col_inside && row >= 0 && row < pass.whole_image.rows;
    *coarse = inside && !is_gap<T>(pass, row - held.row, col - held.col, level[0][y]) ? level[0][y] : kNan;
    *reinterpret_cast<float2*>(fine) = {level[0][y], level[1][y]};
    *reinterpret_cast<float2*>(fine + pass.out.fine.pitch) = {below[0][y], below[1][y]};
  }
}

const EarlyKernel kEarlyCondition(condition_kernel<Complex<float>>);

}  // namespace

Planes Conditioner::run(const Input& input, const DeviceImage& image, const DeviceImage& mask,
                        const Rect& area, const HalfSampleFilter& filter, cudaStream_t stream) {
  const Size size = input.source->info().size;
  const Rect cells = dsp::carrier_cells(area, size);
  const auto [gaps, carriers, memory] = reserve_together<std::uint8_t, dsp::Carrier, float>(
      memory_, {image.area.area(), cells.area(), 5 * area.area()});
  carriers_ = is_complex(image.type) ? CarrierGrid{carriers, cells} : CarrierGrid{};
  dsp::cuda::find_fill(image, input.fill, gaps, stream);
  if (input.mask != nullptr) apply_mask(mask, gaps, stream);
  if (is_complex(image.type)) dsp::cuda::find_carriers(image, size, cells, 1, carriers, stream);
  const DeviceImage samples = is_complex(image.type)
                                  ? narrowed(image, filtered_, stream)
                                  : clean(input.prefilters, image, gaps, filtered_, stream);
  samples_ = {samples, gaps};

  const Planes planes{{memory, area.cols, area}, {memory + area.area(), 2 * area.cols, doubled(area)}};
  const Conditioning pass{samples, size, gaps, carriers_, filter, tiles_under(area, {kTileRows, kTileCols}),
                          planes};
  with_sample_type(samples.type, [&]<class T>(T /*type*/) {
    if constexpr ((kIsComplex<T> && sizeof(T) <= sizeof(float2)) || std::is_same_v<T, float>)
      condition_kernel<T><<<pass.tiles.area(), kConditionThreads, 0, stream>>>(pass);
  });
  check_launch("conditioning");
  return planes;
}

}  // namespace subpix::offsets::cuda
