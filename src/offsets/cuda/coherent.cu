// The loops over a window's pixels that refine_coherent() leaves to a device.
//
// A warp walks down a strip of 32 columns. Each row of the chip passes through one line of shared memory to
// be interpolated across, and then through filters in registers, so no plane is ever stored.
#include "core/cuda/block_team.cuh"
#include "offsets/cuda/kernels.h"
#include "offsets/refine/match.h"

namespace subpix::offsets::cuda {
namespace {

constexpr int kMostStrips = 4;
constexpr int kCoherentSums = CoherentSums::kFloats;

__device__ __forceinline__ Complex<float> quick_phasor(float cycles) {
  Complex<float> turn;
  __sincosf(kTwoPi * cycles, &turn.imag, &turn.real);
  return turn;
}

/// A sample as it was loaded. Loading and using are apart, so that a row's work can fill the wait.
struct StoredSample {
  int real;
  int imag;
  unsigned gap;
  bool held;
};

/// One column of a Baseband.
struct BasebandColumn {
  int x;  ///< The nearest column that the image holds.
  bool held;
  float phase;  ///< The carrier's phase, in cycles.
};

/// Reads a Baseband, less its scale. Nothing branches, since few warps are there to fill the waits. If it is
/// `kWhole`, every sample is known to be present, which spares two thirds of the work.
template <bool kWhole>
class BasebandReader {
 public:
  __device__ __forceinline__ BasebandReader(const GappedImage& from, const Baseband& band)
      : data_(from.image.data),
        row_bytes_(from.image.row_bytes),
        gaps_(from.gaps),
        top_(band.area.row - from.image.area.row),
        left_(band.area.col - from.image.area.col),
        rows_(from.image.area.rows),
        cols_(from.image.area.cols),
        integers_(from.image.type == SampleType::complex_int16),
        no_data_(from.image.no_data),
        band_(band) {}

  __device__ __forceinline__ BasebandColumn column(int x) const {
    const int nearest = clamped(left_ + x, 0, cols_ - 1);
    return {nearest, nearest == left_ + x, band_.carrier.col_phase(band_.area.col + x)};
  }

  __device__ __forceinline__ StoredSample load(int row, BasebandColumn column) const {
    const int y = kWhole ? top_ + row : min(max(top_ + row, 0), rows_ - 1);
    StoredSample sample{0, 0, kWhole ? 0U : __ldca(gaps_ + (y * cols_ + column.x)),
                        y == top_ + row && column.held};
    asm("{ .reg .pred p; setp.ne.b32 p, %3, 0;"
        " @p ld.global.s16 %0, [%2]; @p ld.global.s16 %1, [%2 + 2];"
        " @!p ld.global.b32 %0, [%2]; @!p ld.global.b32 %1, [%2 + 4]; }"
        : "=r"(sample.real), "=r"(sample.imag)
        : "l"(address(y, column)), "r"(int{integers_})
        : "memory");
    return sample;
  }

  /// Starts all the samples on their way from memory, whose wait is longer than a row's work.
  __device__ __forceinline__ void prefetch() const {
    const int per_line = integers_ ? 32 : 16;
    const int cols = band_.area.cols;
    BlockTeam{}.spread(band_.area.rows, ceil_div(cols, per_line) + 1, [&](int row, int line) {
      subpix::cuda::prefetch<2>(
          address(clamped(top_ + row, 0, rows_ - 1), column(min(line * per_line, cols - 1))));
    });
  }

  /// `phase` is in cycles.
  __device__ __forceinline__ Complex<float> value(StoredSample sample, float phase) const {
    const auto part = [&](int bits) { return integers_ ? static_cast<float>(bits) : __int_as_float(bits); };
    const Complex<float> z{part(sample.real), part(sample.imag)};
    const float real = decode(z, no_data_).real;
    const bool present = kWhole || (sample.held & (sample.gap == 0) & (real == real));
    return Complex<float>{present ? z.real : 0, present ? z.imag : 0} * quick_phasor(-phase);
  }

 private:
  __device__ __forceinline__ const char* address(int y, BasebandColumn column) const {
    return data_ + y * row_bytes_ + column.x * (integers_ ? 4 : 8);
  }

  const char* data_;
  Index row_bytes_;
  const std::uint8_t* gaps_;
  int top_;
  int left_;
  int rows_;
  int cols_;
  bool integers_;
  float no_data_;
  const Baseband& band_;
};

/// A carrier's phase at each row of a Baseband.
struct RowPhases {
  float first;
  float down;
  float half_rate;

  __device__ explicit RowPhases(const Baseband& band)
      : first(static_cast<float>(band.area.row - band.carrier.origin.row)),
        down(band.carrier.down),
        half_rate(band.carrier.rate / 2) {}

  __device__ __forceinline__ float operator()(int row) const {
    const float y = first + static_cast<float>(row);
    return y * (down + half_rate * y);
  }
};

/// A filter in transposed form, whose multiply-adds also move its sums along.
struct RunningFilter {
  Complex<float> sums[kCoherentTaps - 1]{};

  /// Returns the output whose last tap is `sample`.
  __device__ __forceinline__ Complex<float> push(Complex<float> sample,
                                                 const float (&weights)[kCoherentTaps]) {
    const Complex<float> out = sums[kCoherentTaps - 2] + weights[kCoherentTaps - 1] * sample;
#pragma unroll
    for (int tap = kCoherentTaps - 2; tap > 0; --tap) sums[tap] = sums[tap - 1] + weights[tap] * sample;
    sums[0] = weights[0] * sample;
    return out;
  }
};

/// What a warp keeps in shared memory.
struct StripMemory {
  float2 line[kWarp + kCoherentTaps];
  float parts[kParts][kCoherentSums];
};

class CoherentStrips {
 public:
  /// `gapless` is a part of the secondary that has no gaps. It is empty if the pattern may have any.
  __device__ CoherentStrips(const GappedImage& reference, const Baseband& pattern,
                            const GappedImage& secondary, const Rect& gapless, StripMemory* memory)
      : reference_(reference), secondary_(secondary), pattern_(pattern), gapless_(gapless), memory_(memory) {}

  __device__ __forceinline__ void move(const Baseband& chip, const CoherentWorkspace& /*w*/) { chip_ = chip; }

  __device__ __forceinline__ void gather_looks(CoherentWorkspace& w) const {
    const Size size = pattern_.area.size();
    const int rows = size.rows;
    const int look_rows = look_size(size).rows;
    const int look_cols = look_size(size).cols;
    // A warp takes whole looks, so that no two add to one.
    const int width = max(kWarp / look_cols, 1) * look_cols;
    for (int first = warp() * width; first < size.cols; first += warps() * width) {
      const int end = min(first + width, static_cast<int>(size.cols));
      for (int left = first; left < end; left += kWarp) {
        const int x = left + lane();
        const int own = min(look_cols - x % look_cols, min(end, left + kWarp) - x);
        const bool leads = x < end && (lane() == 0 || x % look_cols == 0);
        int look = x / look_cols;
        int due = look_rows;
        Complex<float> sum{};
        walk<false>(left, {}, w,
                    [&](int y, Complex<float> t, Complex<float> s, auto /*down*/, auto /*across*/) {
                      sum = sum + t * conjugate(s);
                      if (--due > 0 && y + 1 < rows) return;
                      Complex<float> all = sum;
#pragma unroll 1
                      for (int k = 1; k < min(look_cols, kWarp); ++k) {
                        const Complex<float> other{__shfl_down_sync(kAllLanes, sum.real, k),
                                                   __shfl_down_sync(kAllLanes, sum.imag, k)};
                        if (k < own) all = all + other;
                      }
                      if (leads) {
                        w.fringe.looks[0][look] += all.real;
                        w.fringe.looks[1][look] += all.imag;
                      }
                      look += FringeWorkspace::kPitch;
                      due = look_rows;
                      sum = {};
                    });
      }
    }
  }

  __device__ __forceinline__ void sum_parts(dsp::Vector frequency, CoherentWorkspace& w) const {
    // The columns' sums are handed over in the memory of the looks, which are done with.
    constexpr int kStagePitch = kWarp + 1;
    static_assert(kMostStrips * kCoherentSums * kStagePitch * sizeof(float) <= sizeof w.fringe.looks);
    float* stage = reinterpret_cast<float*>(&w.fringe.looks) + warp() * kCoherentSums * kStagePitch;
    float* parts = memory_[warp()].parts[0];
    const int rows = pattern_.area.rows;
    const int cols = pattern_.area.cols;
    for (int k = lane(); k < kParts * kCoherentSums; k += kWarp) parts[k] = 0;
    __syncthreads();
    for (int left = warp() * kWarp; left < cols; left += warps() * kWarp) {
      float sums[kCoherentSums]{};
      int band = 0;
      int band_end = part_edge(rows, 1);
      walk<true>(left, frequency, w,
                 [&](int y, Complex<float> t, Complex<float> s, Complex<float> down, Complex<float> across) {
                   const Complex<float> firsts[]{t, t, t, s, s, t, s, down, across, down};
                   const Complex<float> seconds[]{s, down, across, down, across, t, s, down, across, across};
#pragma unroll
                   for (int k = 0; k < 10; ++k) {
                     const Complex<float> a = firsts[k];
                     const Complex<float> b = seconds[k];
                     float& real = sums[k < 5 ? 2 * k : k + 5];
                     real = fmaf(a.real, b.real, fmaf(a.imag, b.imag, real));
                     if (k < 5)
                       sums[2 * k + 1] = fmaf(a.imag, b.real, fmaf(-a.real, b.imag, sums[2 * k + 1]));
                   }
                   if (y + 1 < band_end) return;
#pragma unroll
                   for (int k = 0; k < kCoherentSums; ++k) {
                     stage[k * kStagePitch + lane()] = sums[k];
                     sums[k] = 0;
                   }
                   __syncwarp();
                   const int first_part = ((left + 1) * kPartsPerSide - 1) / cols;
#pragma unroll 1
                   for (int task = first_part * kCoherentSums + lane(); task < kPartsPerSide * kCoherentSums;
                        task += kWarp) {
                     const int part = task / kCoherentSums;
                     float sum = 0;
                     for (int x = max(part_edge(cols, part) - left, 0);
                          x < min(part_edge(cols, part + 1) - left, kWarp); ++x)
                       sum += stage[task % kCoherentSums * kStagePitch + x];
                     parts[band * kPartsPerSide * kCoherentSums + task] += sum;
                   }
                   band_end = part_edge(rows, ++band + 1);
                 });
    }
    BlockTeam{}.each(kParts, kCoherentSums, [&](int part, int k) {
      float sum = 0;
      for (int other = 0; other < warps(); ++other) sum += memory_[other].parts[part][k];
      w.sums[part][k] = sum;
    });
  }

 private:
  __device__ static int lane() {
    return threadIdx.x % kWarp;
  }
  __device__ static int warp() {
    return threadIdx.x / kWarp;
  }
  __device__ static int warps() {
    return blockDim.x / kWarp;
  }

  /// Calls visit(y, t, s, down, across) for each row of the strip that begins at column `left`, with the
  /// pattern less this fringe, the secondary, and its slopes if they are wanted.
  template <bool kSlopes, class Visit>
  __device__ __forceinline__ void walk(int left, dsp::Vector fringe, const CoherentWorkspace& w,
                                       Visit visit) const {
    if (contains(gapless_, chip_.area)) return walk<kSlopes, true>(left, fringe, w, visit);
    walk<kSlopes, false>(left, fringe, w, visit);
  }

  template <bool kSlopes, bool kWhole, class Visit>
  __device__ __forceinline__ void walk(int left, dsp::Vector fringe, const CoherentWorkspace& w,
                                       Visit visit) const {
    constexpr int kLead = kCoherentTaps - 1;
    float values[2][kCoherentTaps];
    float slopes[2][kCoherentTaps];
#pragma unroll
    for (int tap = 0; tap < kCoherentTaps; ++tap) {
      values[0][tap] = w.value[0][tap];
      slopes[0][tap] = w.slope[0][tap];
      values[1][tap] = chip_.scale * w.value[1][tap];
      slopes[1][tap] = chip_.scale * w.slope[1][tap];
    }
    Baseband defringed = pattern_;
    defringed.carrier.down += fringe.down;
    defringed.carrier.across += fringe.across;
    const BasebandReader<kWhole> pattern(reference_, defringed);
    const BasebandReader<kWhole> chip(secondary_, chip_);
    const BasebandColumn columns[]{chip.column(left + lane()), chip.column(left + kWarp + min(lane(), kLead)),
                                   pattern.column(left + lane())};
    const RowPhases pattern_phases(defringed);
    const RowPhases chip_phases(chip_);
    float2* line = memory_[warp()].line;
    const int rows = chip_.area.rows;
    const float pattern_scale = pattern_.scale;

    RunningFilter filters[3];
    StoredSample coming[]{chip.load(0, columns[0]), chip.load(0, columns[1]), {}};
#pragma unroll 1
    for (int row = 0; row < rows; ++row) {
      const int y = row - kLead;
      const Complex<float> own = chip.value(coming[0], chip_phases(row) + columns[0].phase);
      const Complex<float> beyond = chip.value(coming[1], chip_phases(row) + columns[1].phase);
      const Complex<float> t = pattern_scale * pattern.value(coming[2], pattern_phases(y) + columns[2].phase);
      __syncwarp();
      line[lane()] = {own.real, own.imag};
      if (lane() < kLead) line[kWarp + lane()] = {beyond.real, beyond.imag};
      __syncwarp();
      // Waiting for one load waits for all, so the next begin only once the last have been used.
      coming[0] = chip.load(min(row + 1, rows - 1), columns[0]);
      coming[1] = chip.load(min(row + 1, rows - 1), columns[1]);
      coming[2] = pattern.load(min(max(y + 1, 0), rows - kCoherentTaps), columns[2]);
      Complex<float> value = values[1][0] * own;
      Complex<float> slope = slopes[1][0] * own;
#pragma unroll
      for (int tap = 1; tap < kCoherentTaps; ++tap) {
        const float2 sample = line[lane() + tap];
        value = value + values[1][tap] * Complex<float>{sample.x, sample.y};
        slope = slope + slopes[1][tap] * Complex<float>{sample.x, sample.y};
      }
      const Complex<float> s = filters[0].push(value, values[0]);
      const Complex<float> down = kSlopes ? filters[1].push(value, slopes[0]) : s;
      const Complex<float> across = kSlopes ? filters[2].push(slope, values[0]) : s;
      if (y >= 0) visit(y, t, s, down, across);
    }
  }

  const GappedImage& reference_;
  const GappedImage& secondary_;
  const Baseband& pattern_;
  Rect gapless_;
  Baseband chip_{};
  StripMemory* memory_;
};

/// The floats of scratch for a deformed window of this size, of which up to `margin` more pixels are read.
constexpr Index deform_floats(Size size, Size margin) {
  const Size wide{size.rows + 2 * margin.rows, size.cols + 2 * margin.cols};
  return round_up(2 * wide.area() + 2 * size.area() + greater(wide.rows, wide.cols) * size.cols, 4);
}

/// Deforms the pattern into the scratch, and returns that as an image that needs no demodulating.
__device__ __noinline__ GappedImage deformed_pattern(const DeformKernel& kernel, const CoherentTask& task,
                                                     const GappedImage& reference, float* scratch) {
  const BlockTeam team;
  const Baseband band = coherent_pattern(task);
  const Rect wide = band.area;
  const int cols = wide.cols;
  const int area = task.size.area();
  const SplitComplex loaded{scratch, scratch + wide.area()};
  const SplitComplex pattern{scratch + 2 * wide.area(), scratch + 2 * wide.area() + area};
  const RowPhases phases(band);
  const BasebandReader<false> reader(reference, band);
  team.each(wide.rows, cols, [&](int y, int x) {
    const BasebandColumn column = reader.column(x);
    loaded.put(y * cols + x, band.scale * reader.value(reader.load(y, column), phases(y) + column.phase));
  });
  for (int part = 0; part < 2; ++part) {
    deform_coherent(team, kernel, task, {part == 0 ? loaded.real : loaded.imag, cols, wide},
                    part == 0 ? pattern.real : pattern.imag, task.size.cols, pattern.imag + area);
  }
  auto* gaps = reinterpret_cast<std::uint8_t*>(pattern.imag + area);
  team.each(area, [&](int k) {
    reinterpret_cast<Complex<float>*>(scratch)[k] = pattern[k];
    gaps[k] = 0;
  });
  return {{reinterpret_cast<const char*>(scratch),
           task.size.cols * Index{sizeof(Complex<float>)},
           {task.window.row, task.window.col, task.size.rows, task.size.cols},
           SampleType::complex64,
           kNan},
          gaps};
}

/// The first `deformers` blocks have scratch, and take the deformed windows in turn. Each of the others takes
/// one window if it is rigid.
__global__ void __launch_bounds__(kMostStrips* kWarp, 2)
    coherent_kernel(const __grid_constant__ Setup setup, const __grid_constant__ CoherentKernels kernels,
                    const WindowBatch batch, const __grid_constant__ CoherentInputs in, float* scratch,
                    Index scratch_floats, int deformers, Evidence* out) {
  __shared__ CoherentWorkspace workspace;
  extern __shared__ float2 strip_memory[];
  const bool rigid = blockIdx.x >= deformers;
  for (int k = blockIdx.x - (rigid ? deformers : 0); k < batch.count();
       k += rigid ? batch.count() : deformers) {
    if (!rigid && in.evidence[k].gradient == Gradient{}) continue;
    if (!wants_coherent(setup, batch.windows[k], in.searches[k], in.evidence[k])) continue;
    const CoherentTask task =
        coherent_task(setup, batch.windows[k], in.searches[k], in.evidence[k], in.carriers);
    if (rigid != (task.gradient == Gradient{})) continue;
    BasebandReader<false>(in.reference, coherent_pattern(task)).prefetch();
    BasebandReader<false>(in.secondary, coherent_chip(task, task.start)).prefetch();
    const GappedImage reference =
        rigid ? in.reference
              : deformed_pattern(kernels.deform, task, in.reference, scratch + blockIdx.x * scratch_floats);
    const Baseband pattern = rigid ? coherent_pattern(task)
                                   : Baseband{reference.image.area, {{task.window.row, task.window.col}}, 1};
    // A search that met no gap vouches for the pixels that it took.
    const bool whole =
        !in.searches[k].weighted && in.searches[k].present == 1 && (!rigid || batch.gradients == nullptr);
    CoherentStrips strips(reference, pattern, in.secondary, whole ? setup.chip(task.window) : Rect{},
                          reinterpret_cast<StripMemory*>(strip_memory));
    refine_coherent(BlockTeam{}, kernels, task, strips, workspace, out[k]);
  }
}

const EarlyKernel kEarlyCoherent(coherent_kernel);

}  // namespace

void correlate_coherently(const Setup& setup, const CoherentKernels& kernels, const WindowBatch& windows,
                          const CoherentInputs& inputs, DeviceBuffer<float>& scratch, Evidence* out,
                          cudaStream_t stream) {
  const int strips = lesser<Index>(ceil_div(setup.window.cols, kWarp), kMostStrips);
  const Index floats = deform_floats(setup.window, coherent_margin(setup));
  const int deformers =
      setup.with.shapes || windows.gradients != nullptr ? blocks_with_scratch(windows.count(), floats) : 0;
  coherent_kernel<<<deformers + windows.count(), strips * kWarp, strips * sizeof(StripMemory), stream>>>(
      setup, kernels, windows, inputs, scratch.reserve(deformers * floats), floats, deformers, out);
  check_launch("correlating coherently");
}

}  // namespace subpix::offsets::cuda
