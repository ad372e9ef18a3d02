// The GPU's stages, in the order in which a block passes them. Pointers are to device memory, and every call
// only queues work.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/uploader.h"
#include "dsp/cuda/cufft.h"
#include "offsets/backend.h"
#include "offsets/workspace.h"

namespace subpix::offsets::cuda {

using subpix::cuda::DeviceBuffer;
using subpix::cuda::DeviceImage;

/// Conditions one image's part of a block.
class Conditioner {
 public:
  /// The planes last until the next call.
  [[nodiscard]] Planes run(const Input& input, const DeviceImage& image, const Rect& area,
                           const HalfSampleFilter& filter, cudaStream_t stream);

 private:
  DeviceBuffer<std::uint8_t> fill_;
  DeviceBuffer<dsp::Carrier> carriers_;
  DeviceBuffer<float> planes_;
};

/// A block's cells. The store holds all of them.
struct CellBatch {
  const Cell* cells;
  CellStore store;
  Plane<float> reference;  ///< The coarse planes.
  Plane<float> secondary;
  Size search;
  Size largest_chip;

  [[nodiscard]] constexpr int count() const { return store.rows * store.cols; }
  [[nodiscard]] constexpr int lag_rows() const { return static_cast<int>(2 * search.rows + 1); }
  [[nodiscard]] constexpr int lag_cols() const { return static_cast<int>(2 * search.cols + 1); }
};

/// Fills the store's levels, sums and squares.
void sum_boxes(const CellBatch& batch, cudaStream_t stream);

/// A thread of the direct kernel sums this many columns of a pattern at a time.
inline constexpr int kDirectColumns = 16;

/// How many neighbouring lags a thread of the direct kernel keeps.
[[nodiscard]] int direct_lags_per_thread(int lag_cols);

/// Fills the store's cross sums, after sum_boxes().
void correlate_direct(const CellBatch& batch, cudaStream_t stream);

/// The same by FFT. One object serves one stream.
class FftCorrelator {
 public:
  void correlate(const CellBatch& batch, cudaStream_t stream);

 private:
  Size padded_;
  Index group_ = 0;  ///< Cells transformed together.
  std::optional<dsp::cuda::RealFft> forward_;
  std::optional<dsp::cuda::RealFft> inverse_;
  DeviceBuffer<float> samples_;
  DeviceBuffer<float2> spectra_;
};

struct WindowBatch {
  const Window* windows;
  int rows;
  int cols;

  [[nodiscard]] constexpr int count() const { return rows * cols; }
};

/// `surfaces` is scratch: the store's surface_floats for each window.
void search_windows(const Setup& setup, const WindowBatch& batch, const CellStore& store, float* surfaces,
                    Search* out, cudaStream_t stream);

/// The planes are the fine ones, and `evidence` is scratch for each window.
void match_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                   const Plane<float>& reference, const Plane<float>& secondary, Evidence* evidence,
                   Match* out, cudaStream_t stream);

}  // namespace subpix::offsets::cuda
