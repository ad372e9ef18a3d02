// The GPU's stages, in the order in which a block passes them. Pointers are to device memory, and calls
// only queue work unless they say otherwise.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/uploader.h"
#include "dsp/cuda/cufft.h"
#include "offsets/backend.h"
#include "offsets/cuda/parts.h"
#include "offsets/search/weighted.h"

namespace subpix::offsets::cuda {

/// Marks in `gaps`, which is as find_fill() writes it, the pixels where the mask is zero or missing.
void apply_mask(const DeviceImage& mask, std::uint8_t* gaps, cudaStream_t stream);

/// A complex image in single precision or less, in `memory` if it must be converted.
[[nodiscard]] DeviceImage narrowed(const DeviceImage& image, DeviceBuffer<float>& memory,
                                   cudaStream_t stream);

/// A real image after its prefilters, in `memory`. If it is still real its gaps are bridged, and `gaps` then
/// marks all of them, and not only fill and masked pixels.
[[nodiscard]] DeviceImage clean(const Prefilters& filters, const DeviceImage& image, std::uint8_t* gaps,
                                DeviceBuffer<float>& memory, cudaStream_t stream);

/// Fills `out`, packed, with these bins of an image; see binned(). `gaps` has room for a byte for each pixel.
void bin_pixels(const Input& input, const DeviceImage& image, const DeviceImage& mask, Index factor,
                const Rect& bins, std::uint8_t* gaps, DeviceBuffer<float>& scratch, float* out,
                cudaStream_t stream);

/// A complex image in complex64 or complex_int16, with a byte for each pixel, packed, which is non-zero for
/// fill and where the mask is zero.
struct GappedImage {
  DeviceImage image;
  const std::uint8_t* gaps;
};

/// Conditions one image's part of a block.
class Conditioner {
 public:
  explicit Conditioner(DeviceSlab* slab = nullptr) : filtered_(slab), memory_(slab) {}

  /// The planes last until the next call. `mask` covers the image's area, if the input has one.
  [[nodiscard]] Planes run(const Input& input, const DeviceImage& image, const DeviceImage& mask,
                           const Rect& area, const HalfSampleFilter& filter, cudaStream_t stream);

  /// The carriers that the last call found, if its image was complex.
  [[nodiscard]] CarrierGrid carriers() const { return carriers_; }

  /// The image of the last call, if that was complex.
  [[nodiscard]] GappedImage samples() const { return samples_; }

 private:
  GappedImage samples_{};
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
  Plane<float> reference;  ///< This plane and the next are the coarse ones.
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

/// Does the same as correlate_direct(), by FFT. One object serves one stream.
class FftCorrelator {
 public:
  void correlate(const CellBatch& batch, cudaStream_t stream);

 private:
  Size padded_;
  Index group_ = 0;  ///< The number of cells that are transformed together.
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

/// The most thread blocks for a kernel that takes windows in turn: four to each multiprocessor of the largest
/// GPUs.
inline constexpr int kResidentBlocks = 528;

/// How many thread blocks to start if each needs this much scratch, and takes windows in turn.
[[nodiscard]] constexpr int blocks_with_scratch(int windows, Index floats) {
  constexpr Index kMostFloats = Index{20} << 20;

  return static_cast<int>(clamped<Index>(kMostFloats / floats, 1, lesser<Index>(windows, kResidentBlocks)));
}

class Deformer {
 public:
  explicit Deformer(DeviceSlab* slab) : planes_(slab), scratch_(slab) {}

  /// Planes that hold the batch's deformed windows one below another, from pixel (0, 0), until the next call.
  [[nodiscard]] Planes run(const DeformKernel& kernel, const Batch& batch, const WindowBatch& windows,
                           const Planes& reference, cudaStream_t stream);

 private:
  DeviceBuffer<float> planes_;
  DeviceBuffer<float> scratch_;
};

/// Room for the numbers of those windows of a batch that need a stage which most do not.
struct Shortlist {
  int* count;
  int* windows;
};

/// What a search keeps for each window.
struct SearchMemory {
  float* surfaces;  ///< Each window has the store's surface_floats here.
  Coverage* coverages;
  Shortlist shortlist;
};

/// Fills the coverage and the surface of each window that has gaps, after sum_boxes(). The windows lie where
/// the batch's planes have them. Waits for the stream.
void correlate_weighted(const Setup& setup, const WindowBatch& windows, const CellBatch& cells,
                        const SearchMemory& memory, DeviceBuffer<float>& scratch, cudaStream_t stream);

inline constexpr int kWholeLags = -1;

/// Unless `phase` is kWholeLags, the search is added to those of the half phases before it.
void search_windows(const Setup& setup, const WindowBatch& batch, const CellStore& store,
                    const SearchMemory& memory, int phase, Search* out, cudaStream_t stream);

/// The floats of scratch that each window needs, for its parts' sums and the lists by which they are shared.
inline constexpr Index kRefineFloats = kParts * (sizeof(SharedSums) / sizeof(float) + 6);

/// The planes are the fine ones. Waits for the stream, to learn how many rounds are needed.
void refine_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                    const Plane<float>& reference, const Plane<float>& secondary, float* scratch,
                    Evidence* out, cudaStream_t stream);

/// Gives every window's evidence its gradient, and refines those that want a shape. Waits for the stream.
void refine_shapes(const Setup& setup, const ShapeKernel& kernel, const WindowBatch& batch,
                   const Search* searches, const Planes& reference, const Planes& secondary,
                   const Shortlist& shortlist, Evidence* evidence, cudaStream_t stream);

/// See fit_one_side().
void fit_one_sides(const Setup& setup, const ShapeKernel& kernel, const Planes& reference,
                   const Planes& secondary, const SideStart* starts, int count, DeviceBuffer<float>& scratch,
                   Outcome* out, cudaStream_t stream);

struct CoherentInputs {
  GappedImage reference;
  GappedImage secondary;
  CarrierGrid carriers;  ///< The carriers of the secondary.
  const Search* searches;
  const Evidence* evidence;
};

void correlate_coherently(const Setup& setup, const CoherentKernels& kernels, const WindowBatch& windows,
                          const CoherentInputs& inputs, DeviceBuffer<float>& scratch, Evidence* out,
                          cudaStream_t stream);

void conclude_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                      const Evidence* evidence, const Evidence* coherent, Outcome* out, cudaStream_t stream);

}  // namespace subpix::offsets::cuda
