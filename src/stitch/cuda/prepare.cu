// A block filters a piece of a crop in shared memory. Sums down a column stay in registers.
#include "stitch/cuda/kernels.h"

namespace subpix::stitch::cuda {
namespace {

constexpr int kWidth = 64;  // A piece reads this many columns, of which the filter's reach takes 16.
constexpr int kCols = kWidth - 2 * kFilterReach;
constexpr int kGroups = 4;  // This many groups of threads share the rows of a piece.
template <class Real>
constexpr int kRows = sizeof(Real) == sizeof(float) ? 48 : 16;  // A piece of this many rows fits in 48 KB.

template <class Real>
struct Piece {
  /// The pixels as read, and later the rows blurred across.
  Real raw[kRows<Real> + 2 * kFilterReach][kWidth];
  Real sums[kRows<Real> + 2 * kBlurReach][kWidth];
  Real detail[kRows<Real> + 2 * kBlurReach][kWidth];
};

template <class T, class Real>
__device__ void read_as(const TileView& tile, const Rect& frame, int top, int left, Piece<Real>& piece) {
  const Real level = pivot<T, Real>(tile);
  const auto missing = static_cast<Real>(tile.no_data);
  const int first_row = frame.row;
  const int end_row = frame.end_row();
  const int col = Reflection(left + threadIdx.x, frame.col, frame.end_col()).mirrored;
  const char* const samples = tile.data;
  const Index row_bytes = tile.row_bytes;
  const float* const pattern = tile.pattern;
  const int pitch = tile.size.cols;
#pragma unroll
  for (int k = 0; k < (kRows<Real> + 2 * kFilterReach) / kGroups; ++k) {
    const int y = k * kGroups + threadIdx.y;
    const int row = Reflection(top + y, first_row, end_row).mirrored;
    const Real sample =
        decode(__ldg(reinterpret_cast<const T*>(samples + row * row_bytes) + col), missing) - level;
    piece.raw[y][threadIdx.x] = pattern != nullptr ? sample - __ldg(pattern + (row * pitch + col)) : sample;
  }
}

/// Turns the mirrored pixels outside the frame into continued ones. Any edge that the piece crosses lies in
/// it.
template <class Real>
__device__ void continue_piece(const Rect& frame, int top, int left, Piece<Real>& piece) {
  constexpr int kHeight = kRows<Real> + 2 * kFilterReach;
  const int x = threadIdx.x;
  if (const Reflection across(left + x, frame.col, frame.end_col()); across.edge != across.mirrored) {
#pragma unroll 4
    for (int y = threadIdx.y; y < kHeight; y += kGroups)
      piece.raw[y][x] = 2 * piece.raw[y][across.edge - left] - piece.raw[y][x];
  }
  __syncthreads();
  if (top >= frame.row && top + kHeight <= frame.end_row()) return;
  for (int y = threadIdx.y; y < kHeight; y += kGroups) {
    const Reflection down(top + y, frame.row, frame.end_row());
    if (down.edge != down.mirrored) piece.raw[y][x] = 2 * piece.raw[down.edge - top][x] - piece.raw[y][x];
  }
  __syncthreads();
}

template <class Real>
__device__ void read_piece(const TileView& tile, const Rect& frame, int top, int left, Piece<Real>& piece) {
  switch (tile.type) {
    case SampleType::uint8:
      return read_as<std::uint8_t>(tile, frame, top, left, piece);
    case SampleType::uint16:
      return read_as<std::uint16_t>(tile, frame, top, left, piece);
    case SampleType::int16:
      return read_as<std::int16_t>(tile, frame, top, left, piece);
    case SampleType::float32:
      return read_as<float>(tile, frame, top, left, piece);
    default:
      return read_as<double>(tile, frame, top, left, piece);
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

/// Writes the piece of the crop at (top, left), and zeros as far as `fill`.
template <class Real>
__device__ void prepare_piece(const TileView& tile, const Crop& crop, Treatment treatment, int top, int left,
                              Size fill, int pitch, Real* out) {
  constexpr int kRun = kRows<Real> / kGroups;
  __shared__ Piece<Real> piece;

  const int rows = crop.area.rows - top;
  const int cols = crop.area.cols - left;
  const int rows_to_fill = fill.rows - top;

  const bool inside = rows > 0 && cols > 0;
  if (inside) {
    const int first_row = crop.area.row + top - kFilterReach;
    const int first_col = crop.area.col + left - kFilterReach;
    read_piece(tile, crop.frame, first_row, first_col, piece);
    __syncthreads();
    if (treatment != Treatment::raw) {
      continue_piece(crop.frame, first_row, first_col, piece);
      filter_piece(piece);
    }
  }

  const int x = threadIdx.x;
  if (x >= kCols || left + x >= fill.cols) return;
  const int first = threadIdx.y * kRun;
  Real column[kRun + 2 * kBlurReach];
#pragma unroll
  for (int k = 0; k < kRun + 2 * kBlurReach; ++k) {
    column[k] = !inside                       ? 0
                : treatment == Treatment::raw ? piece.raw[first + k + kBoxReach][x + kFilterReach]
                                              : piece.raw[first + k][x];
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
__global__ void __launch_bounds__(kWidth* kGroups, 4)
    areas_kernel(const Batch batch, Treatment treatment, Real* planes) {
  const Task& task = batch.tasks[blockIdx.z / 2];
  const TileView& tile = blockIdx.z % 2 == 0 ? task.first : task.second;
  Rect area = blockIdx.z % 2 == 0 ? task.first_area : task.second_area;
  if (treatment == Treatment::raw) area = {area.row, area.col, batch.period.rows, batch.period.cols};
  prepare_piece(tile, {area, whole(tile.size)}, treatment, blockIdx.y * kRows<Real>, blockIdx.x * kCols,
                batch.period, batch.period.cols, planes + blockIdx.z * batch.period.area());
}

__global__ void __launch_bounds__(kWidth* kGroups, 4)
    overlaps_kernel(const Batch batch, const Finding* findings, float* planes) {
  const Task& task = batch.tasks[blockIdx.z / 2];
  const Finding& finding = findings[task.index];
  if (finding.state != Finding::State::refining) return;
  const RefineCrops crops = refine_crops(task, finding.best.lag);
  const Crop crop = blockIdx.z % 2 == 0 ? crops.first : crops.second;
  const int across = ceil_div(crop.area.cols, kCols);
  const int count = across * ceil_div(crop.area.rows, kRows<float>);
  for (int piece = blockIdx.x; piece < count; piece += gridDim.x) {
    prepare_piece(blockIdx.z % 2 == 0 ? task.first : task.second, crop, Treatment::band_passed,
                  piece / across * kRows<float>, piece % across * kCols, crop.area.size(),
                  batch.refined().cols, planes + blockIdx.z * batch.refined().area());
    __syncthreads();
  }
}

}  // namespace

template <class Real>
void prepare_areas(const Batch& batch, Treatment treatment, Real* planes) {
  const dim3 pieces(ceil_div(batch.period.cols, kCols), ceil_div(batch.period.rows, kRows<Real>),
                    2 * batch.count);
  areas_kernel<<<pieces, dim3(kWidth, kGroups), 0, batch.stream>>>(batch, treatment, planes);
  subpix::cuda::check_launch("filtering tiles");
}

template void prepare_areas(const Batch&, Treatment, float*);
template void prepare_areas(const Batch&, Treatment, double*);

void prepare_overlaps(const Batch& batch, int attempt, const Finding* findings, float* planes) {
  overlaps_kernel<<<dim3(blocks_per_overlap(attempt), 1, 2 * batch.count), dim3(kWidth, kGroups), 0,
                    batch.stream>>>(batch, findings, planes);
  subpix::cuda::check_launch("filtering overlaps");
}

}  // namespace subpix::stitch::cuda
