// The GPU's stages, in the order in which a block passes them. Pointers are to device memory, and calls
// only queue work unless they say otherwise.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/uploader.h"
#include "dsp/cuda/cufft.h"
#include "offsets/backend.h"
#include "offsets/cuda/parts.h"

namespace subpix::offsets::cuda {

using subpix::cuda::DeviceBuffer;
using subpix::cuda::DeviceImage;

/// The image after its prefilters, in `memory`. `fill` is as find_fill() writes it.
[[nodiscard]] DeviceImage run_prefilters(const Prefilters& filters, const DeviceImage& image,
                                         const std::uint8_t* fill, DeviceBuffer<float>& memory,
                                         cudaStream_t stream);

/// Conditions one image's part of a block.
class Conditioner {
 public:
  /// The planes last until the next call.
  [[nodiscard]] Planes run(const Input& input, const DeviceImage& image, const Rect& area,
                           const HalfSampleFilter& filter, cudaStream_t stream);

  /// Those that the last call found, if its image was complex.
  [[nodiscard]] CarrierGrid carriers() const { return carriers_; }

 private:
  CarrierGrid carriers_{};
  DeviceBuffer<float> filtered_;
  DeviceBuffer<char> memory_;
};

/// A coarse plane of the image moved by half_phase(index), in `memory`.
[[nodiscard]] Plane<float> take_phase(const Planes& planes, int index, DeviceBuffer<float>& memory,
                                      cudaStream_t stream);

/// A batch's cells. The store holds all of them.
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

/// The direct kernel pads a pattern's columns and the lags to multiples of these.
inline constexpr int kDirectColumns = 16;
inline constexpr int kDirectLagRows = 16;
[[nodiscard]] int direct_lag_cols(int lag_cols);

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
  const Gradient* gradients = nullptr;

  [[nodiscard]] constexpr int count() const { return rows * cols; }
};

/// How many thread blocks to start if each needs this much scratch, and takes windows in turn.
[[nodiscard]] constexpr int blocks_with_scratch(int windows, Index floats) {
  constexpr Index kMostFloats = Index{16} << 20;
  constexpr Index kMostBlocks = 528;  // four to each multiprocessor of the largest GPUs
  return static_cast<int>(clamped<Index>(kMostFloats / floats, 1, lesser<Index>(windows, kMostBlocks)));
}

class Deformer {
 public:
  /// Planes that hold the batch's deformed windows one below another, from pixel (0, 0), until the next call.
  [[nodiscard]] Planes run(const DeformKernel& kernel, const Batch& batch, const WindowBatch& windows,
                           const Plane<float>& fine, cudaStream_t stream);

 private:
  DeviceBuffer<float> planes_;
  DeviceBuffer<float> scratch_;
};

inline constexpr int kWholeLags = -1;

/// `surfaces` is scratch: the store's surface_floats for each window. Unless `phase` is kWholeLags, the
/// search is added to those of the half phases before it.
void search_windows(const Setup& setup, const WindowBatch& batch, const CellStore& store, float* surfaces,
                    int phase, Search* out, cudaStream_t stream);

/// Scratch for each window: its parts' sums, and the lists by which they are shared.
inline constexpr Index kRefineFloats = kParts * (sizeof(SharedSums) / sizeof(float) + 6);

/// The planes are the fine ones. Waits for the stream, to learn how many rounds are needed.
void refine_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                    const Plane<float>& reference, const Plane<float>& secondary, float* scratch,
                    Evidence* out, cudaStream_t stream);

struct CoherentInputs {
  DeviceImage reference;
  DeviceImage secondary;
  CarrierGrid carriers;  ///< The secondary's.
  const Search* searches;
  const Evidence* evidence;
};

void correlate_coherently(const CoherentKernels& kernels, const Batch& batch, const WindowBatch& windows,
                          const CoherentInputs& inputs, DeviceBuffer<float>& scratch, Evidence* out,
                          cudaStream_t stream);

void conclude_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                      const Evidence* evidence, const Evidence* coherent, Outcome* out, cudaStream_t stream);

}  // namespace subpix::offsets::cuda
