// The loops over a window's pixels that refine_coherent() leaves to a device.
#include "offsets/cuda/coherent_strip.cuh"
#include "offsets/refine/match.h"

namespace subpix::offsets::cuda {
namespace {

constexpr int kCoherentWarps = kPartsPerSide;

class CoherentStrips {
 public:
  /// `gapless` is a part of the secondary that has no gaps. It is empty if the pattern may have any.
  __device__ CoherentStrips(const GappedImage& reference, const Baseband& pattern,
                            const GappedImage& secondary, const Rect& gapless)
      : reference_(reference), secondary_(secondary), pattern_(pattern), gapless_(gapless) {}

  __device__ __forceinline__ void move(const Baseband& chip, const CoherentWorkspace& /*w*/) { chip_ = chip; }

  __device__ __forceinline__ void gather_looks(CoherentWorkspace& w) const {
    __shared__ alignas(16) float2 all_products[kCoherentWarps][kStripCols][kBlock];
    auto& products = all_products[warp()];
    const int rows = pattern_.area.rows;
    const int cols = pattern_.area.cols;
    const int look_rows = look_size(pattern_.area.size()).rows;
    const int look_cols = look_size(pattern_.area.size()).cols;
    // A warp takes whole looks, so that no two add to one.
    const int looks = max(kStripCols / look_cols, 1);
    const int own_look = lane() % looks;
    const int own_row = lane() / looks;
    const int row_step = kWarp / looks;
    for (int first = warp() * looks * look_cols; first < cols; first += warps() * looks * look_cols) {
      const int end = min(first + looks * look_cols, cols);
      for (int left = first; left < end; left += kStripCols) {
        const int width = min(end - left, kStripCols);
        const int first_x = own_look * look_cols;
        const int end_x = own_row < row_step ? min(first_x + look_cols, width) : 0;
        const int look_col = first / look_cols + own_look;
        Strip<false> strip = begin<false>(left, width, {}, w);
        for (int top = 0; top < rows; top += kBlock) {
          strip.advance(top);
          const StripTile tile = strip.tile(0, rows - top);
          __syncwarp();
#pragma unroll
          for (int half = 0; half < 2; ++half) {
            const Complex<float> upper = tile.t[2 * half] * conjugate(tile.s[2 * half]);
            const Complex<float> lower = tile.t[2 * half + 1] * conjugate(tile.s[2 * half + 1]);
            reinterpret_cast<float4*>(products)[half * kWarp + lane()] = {upper.real, upper.imag, lower.real,
                                                                          lower.imag};
          }
          __syncwarp();
          const int bottom = first_x < end_x ? min(top + kBlock, rows) : 0;
#pragma unroll 1
          for (int i = top / look_rows + own_row; i * look_rows < bottom; i += row_step) {
            Complex<float> sum{};
#pragma unroll 1
            for (int y = max(i * look_rows, top); y < min((i + 1) * look_rows, bottom); ++y) {
#pragma unroll 1
              for (int x = first_x; x < end_x; ++x)
                sum = sum + Complex<float>{products[x][y - top].x, products[x][y - top].y};
            }
            w.fringe.looks[0][i * FringeWorkspace::kPitch + look_col] += sum.real;
            w.fringe.looks[1][i * FringeWorkspace::kPitch + look_col] += sum.imag;
          }
        }
      }
    }
  }

  /// A warp takes a column of parts.
  __device__ __forceinline__ void sum_parts(dsp::Vector frequency, CoherentWorkspace& w) const {
    const int rows = pattern_.area.rows;
    const int cols = pattern_.area.cols;
    for (int column = warp(); column < kPartsPerSide; column += warps()) {
      const int first = part_edge(cols, column);
      const int end = part_edge(cols, column + 1);
      for (int left = first; left < end; left += kStripCols) {
        Strip<true> strip = begin<true>(left, min(end - left, kStripCols), frequency, w);
        int top = -kBlock;
#pragma unroll 1
        for (int band = 0; band < kPartsPerSide; ++band) {
          const int band_end = part_edge(rows, band + 1);
          float sums[kWarp / 2]{};
#pragma unroll 1
          for (int y = part_edge(rows, band); y < band_end; y = top + kBlock) {
            if (y == top + kBlock) strip.advance(top += kBlock);
            add_products(strip.tile(y - top, band_end - top), sums);
          }
          const float sum = sum_transposed<kWarp / 2>(sums);
          if (lane() >= CoherentSums::kFloats) continue;
          float& total = w.sums[band * kPartsPerSide + column][lane()];
          total = left == first ? sum : total + sum;
        }
      }
    }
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

  /// Adds the members of CoherentSums, in order.
  __device__ __forceinline__ static void add_products(const StripTile& tile, float* sums) {
#pragma unroll
    for (int n = 0; n < StripTile::kSamples; ++n) {
      const Complex<float> t = tile.t[n];
      const Complex<float> s = tile.s[n];
      const Complex<float> down = tile.down[n];
      const Complex<float> across = tile.across[n];
      const Complex<float> firsts[]{t, t, t, s, s, t, s, down, across, down};
      const Complex<float> seconds[]{s, down, across, down, across, t, s, down, across, across};
#pragma unroll
      for (int k = 0; k < 10; ++k) {
        const Complex<float> a = firsts[k];
        const Complex<float> b = seconds[k];
        float& real = sums[k < 5 ? 2 * k : k + 5];
        real = fmaf(a.real, b.real, fmaf(a.imag, b.imag, real));
        if (k < 5) sums[2 * k + 1] = fmaf(a.imag, b.real, fmaf(-a.real, b.imag, sums[2 * k + 1]));
      }
    }
  }

  /// Begins a strip of the window, with this fringe removed from the pattern.
  template <bool kSlopes>
  __device__ __forceinline__ Strip<kSlopes> begin(int left, int width, dsp::Vector fringe,
                                                  const CoherentWorkspace& w) const {
    Baseband defringed = pattern_;
    defringed.carrier.down += fringe.down;
    defringed.carrier.across += fringe.across;
    const bool whole = contains(gapless_, chip_.area);
    return {reference_, defringed, secondary_, chip_, whole, left, width, w};
  }

  const GappedImage& reference_;
  const GappedImage& secondary_;
  const Baseband& pattern_;
  Rect gapless_;
  Baseband chip_{};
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
  const BasebandReader reader(reference, band, false);
  team.each(wide.rows, cols, [&](int y, int x) {
    const BasebandLine row = reader.row(y);
    const BasebandLine columns[]{reader.column(x)};
    Complex<float> sample;
    reader.load(row.place, columns, &sample);
    loaded.put(y * cols + x, sample * (row.turn * columns[0].turn));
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
__global__ void __launch_bounds__(kCoherentWarps* kWarp, 3)
    coherent_kernel(const __grid_constant__ Setup setup, const __grid_constant__ CoherentKernels kernels,
                    const WindowBatch batch, const __grid_constant__ CoherentInputs in, float* scratch,
                    Index scratch_floats, int deformers, Evidence* out) {
  __shared__ CoherentWorkspace workspace;
  const bool rigid = blockIdx.x >= deformers;
  for (int k = blockIdx.x - (rigid ? deformers : 0); k < batch.count();
       k += rigid ? batch.count() : deformers) {
    if (!rigid && in.evidence[k].gradient == Gradient{}) continue;
    if (!wants_coherent(setup, batch.windows[k], in.searches[k], in.evidence[k])) continue;
    const CoherentTask task =
        coherent_task(setup, batch.windows[k], in.searches[k], in.evidence[k], in.carriers);
    if (rigid != (task.gradient == Gradient{})) continue;
    BasebandReader(in.reference, coherent_pattern(task), false).prefetch();
    BasebandReader(in.secondary, coherent_chip(task, task.start), false).prefetch();
    const GappedImage reference =
        rigid ? in.reference
              : deformed_pattern(kernels.deform, task, in.reference, scratch + blockIdx.x * scratch_floats);
    const Baseband pattern = rigid ? coherent_pattern(task)
                                   : Baseband{reference.image.area, {{task.window.row, task.window.col}}, 1};
    // A search that met no gap vouches for the pixels that it took.
    const bool whole =
        !in.searches[k].weighted && in.searches[k].present == 1 && (!rigid || batch.gradients == nullptr);
    CoherentStrips strips(reference, pattern, in.secondary, whole ? setup.chip(task.window) : Rect{});
    refine_coherent(BlockTeam{}, kernels, task, strips, workspace, out[k]);
  }
}

const EarlyKernel kEarlyCoherent(coherent_kernel);

}  // namespace

void correlate_coherently(const Setup& setup, const CoherentKernels& kernels, const WindowBatch& windows,
                          const CoherentInputs& inputs, DeviceBuffer<float>& scratch, Evidence* out,
                          cudaStream_t stream) {
  // Every warp repeats the window's own arithmetic, so each should have two strips.
  const int warps = setup.window.cols > kPartsPerSide * kStripCols ? kCoherentWarps : kCoherentWarps / 2;
  const Index floats = deform_floats(setup.window, coherent_margin(setup));
  const int deformers =
      setup.with.shapes || windows.gradients != nullptr ? blocks_with_scratch(windows.count(), floats) : 0;
  coherent_kernel<<<deformers + windows.count(), warps * kWarp, 0, stream>>>(
      setup, kernels, windows, inputs, scratch.reserve(deformers * floats), floats, deformers, out);
  check_launch("correlating coherently");
}

}  // namespace subpix::offsets::cuda
