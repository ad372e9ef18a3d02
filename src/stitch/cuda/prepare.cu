// A block filters a piece of a cut in shared memory. Sums down a column stay in registers.
#include "stitch/cuda/kernels.h"

namespace subpix::stitch::cuda {
namespace {

constexpr int kWidth = 64;  // columns read; the filter's reach takes 16 of them
constexpr int kCols = kWidth - 2 * kFilterReach;
constexpr int kGroups = 4;  // of threads, down a piece
template <class Real>
constexpr int kRows = sizeof(Real) == sizeof(float) ? 48 : 16;  // what fits in 48 KB

template <class Real>
struct Piece {
  Real raw[kRows<Real> + 2 * kFilterReach][kWidth];  ///< Later the rows blurred across.
  Real sums[kRows<Real> + 2 * kBlurReach][kWidth];
  Real detail[kRows<Real> + 2 * kBlurReach][kWidth];
};

template <class T, class Real>
__device__ void read_as(const TileView& tile, const Rect& frame, Treatment treatment, int top, int left, Piece<Real>& piece) {
  const Real level = pivot<T, Real>(tile);
  const auto missing = static_cast<Real>(tile.no_data);
  const int first_row = frame.row;
  const int end_row = frame.end_row();
  const Reflection across(left + threadIdx.x, frame.col, frame.end_col());
  const char* const samples = tile.data;
  const Index row_bytes = tile.row_bytes;
  const float* const pattern = tile.pattern;
  const int pitch = tile.size.cols;
  const auto value = [&](int row, int col) {
    const Real sample = decode(__ldg(reinterpret_cast<const T*>(samples + row * row_bytes) + col), missing) - level;
    return pattern != nullptr ? sample - __ldg(pattern + (row * pitch + col)) : sample;
  };
  // Every load first, with no branch between them; then the few pixels outside the frame are mended.
  constexpr int kRun = (kRows<Real> + 2 * kFilterReach) / kGroups;
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    const int y = k * kGroups + threadIdx.y;
    piece.raw[y][threadIdx.x] = value(Reflection(top + y, first_row, end_row).mirrored, across.mirrored);
  }
  if (treatment == Treatment::raw) return;
  for (int y = threadIdx.y; y < kRun * kGroups && top + y < end_row + kFilterReach + dsp::kPatchReach; y += kGroups) {
    const Reflection down(top + y, first_row, end_row);
    if (down.edge == down.mirrored && across.edge == across.mirrored) continue;
    piece.raw[y][threadIdx.x] = continued(down, treatment, [&](int row) {
      return continued(across, treatment, [&](int col) { return value(row, col); });
    });
  }
}

template <class Real>
__device__ void read_piece(const TileView& tile, const Rect& frame, Treatment treatment, int top, int left, Piece<Real>& piece) {
  switch (tile.type) {
    case SampleType::uint8:
      return read_as<std::uint8_t>(tile, frame, treatment, top, left, piece);
    case SampleType::uint16:
      return read_as<std::uint16_t>(tile, frame, treatment, top, left, piece);
    case SampleType::int16:
      return read_as<std::int16_t>(tile, frame, treatment, top, left, piece);
    case SampleType::float32:
      return read_as<float>(tile, frame, treatment, top, left, piece);
    default:
      return read_as<double>(tile, frame, treatment, top, left, piece);
  }
}

template <class Real>
__device__ Real blur(const Real* at) {
  return Real{0.0625} * (at[0] + at[4]) + (Real{0.25} * (at[1] + at[3]) + Real{0.375} * at[2]);
}

/// Leaves in `raw` the high-passed rows, blurred across.
template <class Real>
__device__ void filter_piece(Piece<Real>& piece) {
  constexpr int kRun = (kRows<Real> + 2 * kBlurReach) / kGroups;
  const int x = threadIdx.x;
  const int top = threadIdx.y * kRun;
  Real column[kRun + 2 * kBoxReach];
#pragma unroll
  for (int k = 0; k < kRun + 2 * kBoxReach; ++k) column[k] = piece.raw[top + k][x];
#pragma unroll
  for (int y = 0; y < kRun; ++y) {
    Real sum = column[y];
#pragma unroll
    for (int k = 1; k < kBoxSide; k += 2) sum += column[y + k] + column[y + k + 1];
    piece.sums[top + y][x] = sum;
  }
  __syncthreads();
  if (x >= kBoxReach && x < kWidth - kBoxReach) {
#pragma unroll
    for (int y = 0; y < kRun; ++y) {
      const Real* sums = &piece.sums[top + y][x - kBoxReach];
      Real sum = sums[0];
#pragma unroll
      for (int k = 1; k < kBoxSide; k += 2) sum += sums[k] + sums[k + 1];
      const Real value = column[y + kBoxReach];
      const Real detail = value - sum * (Real{1} / (kBoxSide * kBoxSide));
      piece.detail[top + y][x - kBoxReach] = fabs(detail) <= kFlatShare * fabs(value) ? 0 : detail;
    }
  }
  __syncthreads();
  if (x < kCols) {
#pragma unroll
    for (int y = 0; y < kRun; ++y) piece.raw[top + y][x] = blur(&piece.detail[top + y][x]);
  }
  __syncthreads();
}

/// Writes this block's piece of the cut, and zeros as far as `fill`.
template <class Real>
__device__ void prepare_piece(const TileView& tile, const Cut& cut, Treatment treatment, Size fill, int pitch, Real* out) {
  constexpr int kRun = kRows<Real> / kGroups;
  __shared__ Piece<Real> piece;
  const int top = blockIdx.y * kRows<Real>;
  const int left = blockIdx.x * kCols;
  const int rows = cut.area.rows - top;
  const int cols = cut.area.cols - left;
  const int rows_to_fill = fill.rows - top;
  if (rows_to_fill <= 0 || left >= fill.cols) return;
  const bool inside = rows > 0 && cols > 0;
  if (inside) {
    read_piece(tile, cut.frame, treatment, cut.area.row + top - kFilterReach, cut.area.col + left - kFilterReach, piece);
    __syncthreads();
    if (treatment != Treatment::raw) filter_piece(piece);
  }

  const int x = threadIdx.x;
  if (x >= kCols || left + x >= fill.cols) return;
  const int first = threadIdx.y * kRun;
  Real column[kRun + 2 * kBlurReach];
#pragma unroll
  for (int k = 0; k < kRun + 2 * kBlurReach; ++k) {
    column[k] = !inside ? 0 : treatment == Treatment::raw ? piece.raw[first + k + kBoxReach][x + kFilterReach] : piece.raw[first + k][x];
  }
  out += (top + first) * Index{pitch} + left + x;
#pragma unroll
  for (int y = 0; y < kRun; ++y) {
    Real value = treatment == Treatment::raw ? column[y + kBlurReach] : blur(column + y);
    if (isnan(value) || first + y >= rows || x >= cols) value = 0;
    if (treatment == Treatment::compressed) value = copysign(sqrt(fabs(value)), value);
    if (first + y < rows_to_fill) out[y * pitch] = value;
  }
}

template <class Real>
__global__ void __launch_bounds__(kWidth* kGroups) areas_kernel(const Batch batch, Treatment treatment, Real* planes) {
  const Task& task = batch.tasks[blockIdx.z / 2];
  const TileView& tile = blockIdx.z % 2 == 0 ? task.first : task.second;
  Rect area = blockIdx.z % 2 == 0 ? task.first_area : task.second_area;
  if (treatment == Treatment::raw) area = {area.row, area.col, batch.period.rows, batch.period.cols};
  prepare_piece(tile, {area, whole(tile.size)}, treatment, batch.period, batch.period.cols, planes + blockIdx.z * batch.period.area());
}

__global__ void __launch_bounds__(kWidth* kGroups) overlaps_kernel(const Batch batch, const Finding* findings, float* planes) {
  const Task& task = batch.tasks[blockIdx.z / 2];
  const Finding& finding = findings[task.index];
  if (finding.state != Finding::State::refining) return;
  const RefineCuts cuts = refine_cuts(task, finding.best.lag);
  const Cut cut = blockIdx.z % 2 == 0 ? cuts.first : cuts.second;
  prepare_piece(blockIdx.z % 2 == 0 ? task.first : task.second, cut, Treatment::band_passed, cut.area.size(), batch.refined().cols,
                planes + blockIdx.z * batch.refined().area());
}

template <class Real>
dim3 pieces(Size size, int count) {
  return dim3(ceil_div(size.cols, kCols), ceil_div(size.rows, kRows<Real>), 2 * count);
}

}  // namespace

template <class Real>
void prepare_areas(const Batch& batch, Treatment treatment, Real* planes) {
  areas_kernel<<<pieces<Real>(batch.period, batch.count), dim3(kWidth, kGroups), 0, batch.stream>>>(batch, treatment, planes);
  subpix::cuda::check_launch("filtering tiles");
}

template void prepare_areas(const Batch&, Treatment, float*);
template void prepare_areas(const Batch&, Treatment, double*);

void prepare_overlaps(const Batch& batch, const Finding* findings, float* planes) {
  overlaps_kernel<<<pieces<float>(batch.refined(), batch.count), dim3(kWidth, kGroups), 0, batch.stream>>>(batch, findings, planes);
  subpix::cuda::check_launch("filtering overlaps");
}

}  // namespace subpix::stitch::cuda
