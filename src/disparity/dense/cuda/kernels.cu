// Dense matching on the GPU. A word holds the costs of four levels. Each of the four paths has a copy of the
// volume to itself, so that all run at once.
#include "disparity/dense/kernels.h"

#include "core/cuda/runtime.h"
#include "core/rect.h"

// The second header needs the first.
// clang-format off
#include "disparity/dense/cuda/lanes.cuh"
#include "disparity/dense/pixels-inl.h"
// clang-format on

namespace subpix::dense::cuda {
namespace {

using Word = std::uint32_t;

constexpr int kWarp = 32;
constexpr Word kAllLanes = 0xFFFFFFFF;
constexpr int kThreads = 256;
constexpr int kPaths = 4;
constexpr Word kEachByte = 0x01010101;
constexpr Word kEachHalf = 0x00010001;
constexpr Word kLowBytes = 0x00FF00FF;

SUBPIX_INLINE unsigned thread_number() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

SUBPIX_INLINE Word warp_least(Word value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kAllLanes, value);
#else
  for (int gap = kWarp / 2; gap > 0; gap /= 2) value = min(value, __shfl_xor_sync(kAllLanes, value, gap));
  return value;
#endif
}

/// The paths' copies of the volume follow the costs.
constexpr std::uint8_t* sums_of(const Volume& volume) {
  return volume.costs + volume.bytes();
}

/// Each row has two paths. Each column has one from above, and one from below for each strip.
constexpr Index paths_of(const Volume& volume) {
  return 2 * volume.area.rows + (1 + volume.strips()) * volume.area.cols;
}

/// A block takes kWarp columns of several rows. Blocks are numbered along one axis, which has no low limit.
template <class Op>
__global__ void __launch_bounds__(kThreads)
    pixel_kernel(const __grid_constant__ Op op, Rect area, unsigned blocks_across) {
  const Index row = Index{blockIdx.x / blocks_across} * (kThreads / kWarp) + threadIdx.x / kWarp;
  const Index col = Index{blockIdx.x % blocks_across} * kWarp + threadIdx.x % kWarp;
  if (row < area.rows && col < area.cols) process(op, area.row + row, area.col + col);
}

/// A thread takes 16 levels of one pixel. The grid has a row of blocks for each row of the area.
struct Sixteen {
  SUBPIX_INLINE explicit Sixteen(const Volume& volume)
      : row(volume.area.row + blockIdx.y),
        col(volume.area.col + thread_number() / (volume.pitch / 16)),
        level(16 * (thread_number() % (volume.pitch / 16))) {}

  Index row;
  Index col;
  int level;
};

SUBPIX_INLINE void store_sixteen(const Word (&words)[4], std::uint8_t* to) {
  *reinterpret_cast<uint4*>(to) = {words[0], words[1], words[2], words[3]};
}

__global__ void __launch_bounds__(kThreads)
    pair_costs(const __grid_constant__ Volume volume, std::uint8_t* out) {
  const Sixteen own(volume);
  if (own.col >= volume.area.end_col()) return;
  const Word left = *volume.left.at(own.row, own.col);
  const Word* right = volume.right.at(own.row, volume.right.area.col);
  const auto first = static_cast<int>(volume.partner(own.col) + own.level - volume.right.area.col);
  const unsigned known = left >> 24 == 0 ? 0 : static_cast<unsigned>(volume.right.area.cols);
  Word words[4]{};
#pragma unroll
  for (int k = 0; k < 16; ++k) {
    const Word other = static_cast<unsigned>(first + k) < known ? right[first + k] : 0;
    const Word cost =
        __popc((left ^ other) << 8) + min(__usad(left >> 24, other >> 24, 0), kMostGradientCost);
    words[k / 4] |= (other >> 24 == 0 ? kNeutralCost : cost) << (8 * (k % 4));
  }
  store_sixteen(words, out + volume.at(own.row, own.col) + own.level);
}

/// Neighbouring threads take neighbouring pixels, since they load far more than they store.
__global__ void __launch_bounds__(kThreads)
    array_costs(const __grid_constant__ Volume volume, std::uint8_t* out) {
  const auto cols = static_cast<unsigned>(volume.area.cols);
  const Index row = volume.area.row + blockIdx.y;
  const Index col = volume.area.col + thread_number() % cols;
  const auto first = static_cast<int>(16 * (thread_number() / cols));
  if (first >= volume.pitch) return;
  Word words[4]{};
#pragma unroll
  for (int word = 0; word < 4; ++word) {
#pragma unroll 1
    for (int k = 0; k < 4 && first + 4 * word + k < volume.levels; ++k)
      words[word] |= static_cast<Word>(array_cost(volume, row, col, first + 4 * word + k)) << (8 * k);
  }
  store_sixteen(words, out + volume.at(row, col) + first);
}

/// The second averaging, which is the one down the columns, also marks the padding.
template <Axis kAxis>
__global__ void __launch_bounds__(kThreads)
    average(const __grid_constant__ Volume volume, const std::uint8_t* __restrict__ in, std::uint8_t* out) {
  const Sixteen own(volume);
  const Rect& area = volume.area;
  if (own.col >= area.end_col()) return;
  const Eighths eighths(*volume.links.at(own.row, own.col), kAxis);
  const Index index = volume.at(own.row, own.col) + own.level;
  const auto place = static_cast<int>(kAxis == Axis::down ? own.row - area.row : own.col - area.col);
  const auto last = static_cast<int>(kAxis == Axis::down ? area.rows : area.cols) - 1;
  const auto stride = static_cast<int>(kAxis == Axis::down ? area.cols : 1) * volume.pitch;
  Word words[4] = {4 * kEachByte, 4 * kEachByte, 4 * kEachByte, 4 * kEachByte};
#pragma unroll
  for (int k = 0; k < 5; ++k) {
    const uint4 costs =
        *reinterpret_cast<const uint4*>(in + index + clamped(k - 2, -place, last - place) * stride);
    words[0] += eighths.of[k] * costs.x;
    words[1] += eighths.of[k] * costs.y;
    words[2] += eighths.of[k] * costs.z;
    words[3] += eighths.of[k] * costs.w;
  }
#pragma unroll
  for (int word = 0; word < 4; ++word) {
    words[word] = words[word] >> 3 & kMostCost * kEachByte;
    if (const int real = volume.levels - own.level - 4 * word; kAxis == Axis::down && real < 4)
      words[word] |= kPaddingCost * kEachByte << (8 * max(real, 0));
  }
  store_sixteen(words, out + index);
}

__global__ void hide_levels(const __grid_constant__ Volume volume) {
  if (thread_number() < volume.area.area())
    hide_level(volume.costs + Index{thread_number()} * volume.pitch + volume.blind);
}

/// One path's costs at its latest pixel. A lane has kWords words of them, with each cost in half a register.
template <int kWords>
struct Path {
  Word even[kWords]{};
  Word odd[kWords]{};
  Word floor = 0;

  /// Takes a pixel's costs, and leaves the path's in their place.
  SUBPIX_INLINE void advance(Word (&costs)[kWords], Word jump) {
    const unsigned lane = threadIdx.x % kWarp;
    Word below = __shfl_up_sync(kAllLanes, odd[kWords - 1], 1);
    Word above = __shfl_down_sync(kAllLanes, even[0], 1);
    if (lane == 0) below = kPaddingCost * kEachHalf;
    if (lane == kWarp - 1) above = kPaddingCost * kEachHalf;
    const Word ceiling = (floor + jump) * kEachHalf;
    const auto next = [&](Word own, Word before, Word after, Word cost) {
      return __vminu2(__vminu2(own, ceiling), __vminu2(before, after) + kStepPenalty * kEachHalf) + cost -
             floor * kEachHalf;
    };
    Word lowest = kAllLanes;
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word own_even = even[k];
      const Word own_odd = odd[k];
      const Word following = k + 1 < kWords ? even[(k + 1) % kWords] : above;
      even[k] = next(own_even, __funnelshift_r(below, own_odd, 16), own_odd, costs[k] & kLowBytes);
      odd[k] = next(own_odd, own_even, __funnelshift_r(own_even, following, 16), costs[k] >> 8 & kLowBytes);
      below = own_odd;
      costs[k] = even[k] | odd[k] << 8;
      lowest = __vminu2(lowest, __vminu2(even[k], odd[k]));
    }
    floor = warp_least(min(lowest >> 16, lowest & 0xFFFF));
  }
};

/// A warp follows one path. The rows' come first, since they are usually the longer.
template <int kWords>
__global__ void __launch_bounds__(kThreads / 2) follow_paths(const __grid_constant__ Volume volume) {
  // Each step waits for the last, so this many pixels are loaded while as many are worked on.
  constexpr int kAhead = kWords < 8 ? 8 / kWords : 1;
  const Rect& area = volume.area;
  const Index number = thread_number() / kWarp;
  if (number >= paths_of(volume)) return;
  const bool across = number < 2 * area.rows;
  const Axis axis = across ? Axis::across : Axis::down;
  const Index upright = number - 2 * area.rows;
  const bool backward = across ? number % 2 == 1 : upright >= area.cols;
  const Index top = across || !backward ? 0 : (upright / area.cols - 1) * kStripRows;
  const Index end = across || !backward ? area.rows : lesser(top + kStripRows + kRowsBelow, area.rows);
  const auto length = static_cast<int>(across ? area.cols : end - top);
  const auto unwritten = static_cast<int>(!across && backward ? length - kStripRows : 0);
  const Index row = area.row + (across ? number / 2 : backward ? end - 1 : 0);
  const Index col = area.col + (!across ? upright % area.cols : backward ? length - 1 : 0);
  const int first_word = static_cast<int>(threadIdx.x % kWarp) * kWords;
  const int words = volume.pitch / 4 - first_word;
  const Index stride = (backward ? -1 : 1) * (across ? 1 : area.cols) * (volume.pitch / 4);
  const Index link_stride = (backward ? -1 : 1) * (across ? 1 : volume.links.pitch);
  const Word* in = reinterpret_cast<const Word*>(volume.costs + volume.at(row, col)) + first_word;
  const Word* links = volume.links.at(row, col) - (backward ? link_stride : 0);
  const int copy = (across ? 0 : 2) + (backward ? 1 : 0);
  Word* out =
      reinterpret_cast<Word*>(sums_of(volume) + copy * volume.bytes() + volume.at(row, col)) + first_word;

  struct Batch {
    Word costs[kAhead][kWords];
    Word links[kAhead];
  };
  const auto fetch = [&](int first) {
    Batch batch;
#pragma unroll
    for (int i = 0; i < kAhead; ++i, in += stride, links += link_stride) {
      batch.links[i] = first + i < length ? __ldg(links) : 0;
#pragma unroll
      for (int k = 0; k < kWords; ++k)
        batch.costs[i][k] = first + i < length && k < words ? __ldg(in + k) : kPaddingCost * kEachByte;
    }
    return batch;
  };
  Path<kWords> path;
  Batch next = fetch(0);
  for (int first = 0; first < length; first += kAhead) {
    Batch batch = next;
    next = fetch(first + kAhead);
#pragma unroll
    for (int i = 0; i < kAhead; ++i, out += stride) {
      path.advance(batch.costs[i], jump_penalty(batch.links[i], axis));
#pragma unroll
      for (int k = 0; k < kWords; ++k) {
        if (first + i >= unwritten && first + i < length && k < words) out[k] = batch.costs[i][k];
      }
    }
  }
}

/// A block of choose_levels() takes this many pixels of a row, and this many levels of them at a time.
constexpr int kRun = 128;
constexpr int kChunk = 128;
constexpr int kChunkWords = kChunk / 4 + 1;  // The spare word puts each pixel in another bank.

/// The least of a pixel's values that are more than kReach levels from the chosen one.
template <int kReach>
SUBPIX_INLINE Word least_rival(Word* values, int count, int chosen) {
  auto* bytes = reinterpret_cast<std::uint8_t*>(values);
  for (int level = max(chosen - kReach, 0); level <= min(chosen + kReach, count - 1); ++level)
    bytes[level] = 255;
  Word lowest = kAllLanes;
  for (int k = 0; k < count / 4; ++k)
    lowest = __vminu2(lowest, __vminu2(values[k] & kLowBytes, values[k] >> 8 & kLowBytes));
  return min(lowest >> 16, lowest & 0xFFFF);
}

/// The block brings its pixels' values to shared memory, where each thread then goes through one pixel's.
__global__ void __launch_bounds__(kRun) choose_levels(const __grid_constant__ Volume volume) {
  __shared__ Word held[kRun][kChunkWords];
  const Index row = volume.inner.row + blockIdx.y;
  const Index first_col = volume.inner.col + Index{blockIdx.x} * kRun;
  const auto pixels = static_cast<int>(min(volume.inner.end_col() - first_col, Index{kRun}));
  const auto own = static_cast<int>(threadIdx.x);
  const Index bytes = volume.bytes();
  // Holds `count` levels of the sum of some copies of the volume.
  const auto hold = [&](const std::uint8_t* from, auto copies, int first, int count) {
    __syncthreads();
    const int level = 16 * (own % (kChunk / 16));
#pragma unroll 4
    for (int pixel = own / (kChunk / 16); pixel < kRun; pixel += kRun / (kChunk / 16)) {
      if (pixel >= pixels || level >= count) continue;
      const std::uint8_t* source = from + volume.at(row, first_col + pixel) + first + level;
      uint4 sum = __ldg(reinterpret_cast<const uint4*>(source));
#pragma unroll
      for (int copy = 1; copy < copies; ++copy) {
        const uint4 more = __ldg(reinterpret_cast<const uint4*>(source + copy * bytes));
        sum = {__vaddus4(sum.x, more.x), __vaddus4(sum.y, more.y), __vaddus4(sum.z, more.z),
               __vaddus4(sum.w, more.w)};
      }
      Word* to = &held[pixel][level / 4];
      to[0] = sum.x;
      to[1] = sum.y;
      to[2] = sum.z;
      to[3] = sum.w;
    }
    __syncthreads();
  };
  constexpr std::integral_constant<int, kPaths> kSums;
  constexpr std::integral_constant<int, 1> kCosts;
  const auto chunk = [&](int first) { return min(volume.pitch - first, kChunk); };
  const auto held_byte = [&](int pixel, int level) -> Word {
    return reinterpret_cast<std::uint8_t*>(held[pixel])[level];
  };

  Word best = kAllLanes;  // The sum is above the level, so that the first of equal sums wins.
  for (int first = 0; first < volume.pitch; first += kChunk) {
    const int count = chunk(first);
    hold(sums_of(volume), kSums, first, count);
    for (int k = 0; k < count / 4 && own < pixels; ++k) {
      const Word sums = held[own][k];
#pragma unroll
      for (int byte = 0; byte < 4; ++byte)
        best = min(best, __byte_perm(sums, first + 4 * k + byte, 0x7054 | byte << 8));
    }
    // The offers for one right pixel lie on a diagonal.
    for (int diagonal = own; volume.is_pair() && diagonal < pixels + count - 1; diagonal += kRun) {
      const Index col = volume.partner(first_col) + first + diagonal;
      if (col < 0 || col >= volume.image.cols) continue;
      Word bid = 255;
      for (int pixel = max(diagonal - count + 1, 0); pixel <= min(diagonal, pixels - 1); ++pixel)
        bid = min(bid, held_byte(pixel, diagonal - pixel));
      atomicMin(volume.bids.at(row, col), bid);
    }
  }
  const auto level = static_cast<int>(best & 0xFFFF);
  Word sum_rival = 255;
  Word cost_rival = 255;
  for (int first = 0; first < volume.pitch; first += kChunk) {
    if (volume.pitch > kChunk) hold(sums_of(volume), kSums, first, chunk(first));
    __syncthreads();
    if (own < pixels)
      sum_rival = min(sum_rival, least_rival<kSumReach>(held[own], chunk(first), level - first));
    hold(volume.costs, kCosts, first, chunk(first));
    if (own < pixels)
      cost_rival = min(cost_rival, least_rival<kCostReach>(held[own], chunk(first), level - first));
  }
  if (own >= pixels) return;
  const Index col = first_col + own;
  const Index chosen = volume.at(row, col) + level;
  const Choice choice{level, volume.costs[chosen], static_cast<int>(sum_rival), static_cast<int>(cost_rival)};
  record(volume, row, col, choice, [&](int past) {
    const std::uint8_t* sums = sums_of(volume) + chosen + past;
    return min(sums[0] + sums[bytes] + sums[2 * bytes] + sums[3 * bytes], 255);
  });
}

class CudaKernels final : public Kernels {
 public:
  CudaKernels(int device, cudaStream_t stream) : device_(device), stream_(stream) {}

  void run(const PixelOp& op, const Rect& area) override {
    const subpix::cuda::DeviceScope scope(device_);
    const auto across = static_cast<unsigned>(ceil_div(area.cols, kWarp));
    const Index blocks = across * ceil_div(area.rows, kThreads / kWarp);
    std::visit([&](const auto& own) { pixel_kernel<<<blocks, kThreads, 0, stream_>>>(own, area, across); },
               op);
    subpix::cuda::check_launch("matching pixels");
  }

  void choose(const Volume& volume) override {
    const subpix::cuda::DeviceScope scope(device_);
    const Rect& area = volume.area;
    const dim3 grid(ceil_div(area.cols * volume.pitch / 16, kThreads), area.rows);
    std::uint8_t* raw = sums_of(volume);
    std::uint8_t* halfway = raw + volume.bytes();
    (volume.is_pair() ? pair_costs : array_costs)<<<grid, kThreads, 0, stream_>>>(volume, raw);
    average<Axis::across><<<grid, kThreads, 0, stream_>>>(volume, raw, halfway);
    average<Axis::down><<<grid, kThreads, 0, stream_>>>(volume, halfway, volume.costs);
    if (volume.blind >= 0) hide_levels<<<ceil_div(area.area(), kThreads), kThreads, 0, stream_>>>(volume);
    const Index words = ceil_div(volume.pitch, 4 * kWarp);
    const auto follow = words <= 1   ? follow_paths<1>
                        : words <= 2 ? follow_paths<2>
                        : words <= 5 ? follow_paths<5>
                                     : follow_paths<kMostLevels / (4 * kWarp)>;
    follow<<<ceil_div(paths_of(volume) * kWarp, kThreads / 2), kThreads / 2, 0, stream_>>>(volume);
    choose_levels<<<dim3(ceil_div(volume.inner.cols, kRun), volume.inner.rows), kRun, 0, stream_>>>(volume);
    subpix::cuda::check_launch("choosing disparities");
  }

  [[nodiscard]] Index room(Size area, int pitch) const override { return (1 + kPaths) * area.area() * pitch; }

  [[nodiscard]] Index pixels_at_once() const override { return Index{1} << 19; }

 private:
  int device_;
  cudaStream_t stream_;
};

}  // namespace
}  // namespace subpix::dense::cuda

namespace subpix::dense {

std::unique_ptr<Kernels> cuda_kernels(int device, void* stream) {
  return std::make_unique<cuda::CudaKernels>(device, static_cast<cudaStream_t>(stream));
}

}  // namespace subpix::dense
