// Where the job meets a device: a block of the images is loaded, then batches of windows are matched in it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/watch.h"
#include "offsets/refine/coherent.h"
#include "offsets/refine/shape_sums.h"
#include "offsets/search/prefilter.h"

namespace subpix::offsets {

struct Input {
  const ImageSource* source = nullptr;
  dsp::FillRule fill;
  Prefilters prefilters{};
  /// The mask is on the source's grid. Pixels where it is zero are missing.
  const ImageSource* mask = nullptr;
};

/// What a back end must hold of the two images to match a block.
struct Footprints {
  Footprint reference;
  Footprint secondary;
};

/// Windows of one size and one reach, within a block.
struct Batch {
  Setup setup;
  Size shape;  ///< The windows form a rectangle of the grid if they share cells, and else one column.
  std::vector<Window> windows;  ///< The windows, row by row.
  std::vector<Cell> cells;      ///< The cells, row by row.
  /// A gradient for each window, or none if they are rigid. Deformed windows share no cells.
  std::vector<Gradient> gradients;
  bool half_lags = false;  ///< Whether to search between the whole lags, and not on them.
};

/// A block whose images are loaded. It conditions them once, for any number of batches.
class Matcher {
 public:
  virtual ~Matcher() = default;
  virtual void match(const Batch& batch, std::span<Outcome> out, Watch& watch) = 0;
  virtual void fit_sides(const Setup& setup, std::span<const SideStart> starts, std::span<Outcome> out,
                         Watch& watch) = 0;
};

/// What is the same for every block of a sweep over the grid.
struct SweepInputs {
  Input reference;
  Input secondary;
  HalfSampleFilter filter;
  DeformKernel deform;       ///< The kernel that deforms the fine planes.
  ShapeKernel shape;         ///< The kernel with which a shape is fitted on the fine planes.
  CoherentKernels coherent;  ///< These are set only if the coherent method is used.
};

/// A device's speeds, in nanoseconds, from which the strategy is chosen.
struct SearchCosts {
  Size direct_cell_tile;  ///< The direct kernel rounds a cell up to multiples of this.
  Size direct_lag_tile;   ///< The direct kernel rounds the lags up to multiples of this.
  double direct_product;
  double fft_butterfly;  ///< An FFT costs this times n log2(n), n being the padded chip's area.
  double fft_start;      ///< Starting the FFT costs this once in a run.
  double cell;           ///< Each cell costs this whatever its size.
  double cell_sample;    ///< Levels and box sums cost this for each sample of a chip and each lag of a cell.
  double join;           ///< Joining costs this for each lag of each cell of each window.
};

struct BackendTraits {
  SearchCosts costs;
  Size block_pixels;       ///< The block that runs fastest.
  Index block_bytes;       ///< The most memory that one block should take.
  int most_blocks;         ///< How many blocks are worth computing at once.
  bool keeps_all_cells;    ///< If false, it keeps only the cells that one row of windows needs.
  Index fixed_bytes = 0;   ///< What a block takes however small it is.
  Index refine_bytes = 0;  ///< Refining takes this for each window of a batch, in place of the surfaces.
  bool thread_per_block = false;  ///< If false, the whole device works on each block.
};

/// Images of which several sweeps will read the same rows.
struct RereadImages {
  const ImageSource* reference = nullptr;
  const ImageSource* secondary = nullptr;
  const ImageSource* mask = nullptr;
  Index rows = 0;  ///< About how many rows that is, from the first that is read.
};

/// Pixel i is centred on (i + 0.5) * factor - 0.5 of the original. NaN marks no-data.
struct Binned {
  Size size;
  std::vector<float> pixels;

  [[nodiscard]] ImageView view() const { return {pixels.data(), size}; }
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual BackendTraits traits(Size search) const = 0;

  /// Finding out may take time, so ask only if the FFT is wanted.
  [[nodiscard]] virtual bool has_fft() const = 0;

  /// Lets the device keep what it reads of these images until the next call, if it has room beside its
  /// blocks. `memory` is as in Execution.
  virtual void keep(const RereadImages& /*images*/, Index /*memory*/) {}

  /// Does what binned() does, on the threads of the current arena or on the device.
  [[nodiscard]] virtual Binned bin(const Input& input, Index factor, Index memory, Watch& watch) = 0;

  /// Prepares for a run that computes up to `blocks` blocks at once. Returns how many slots it will accept.
  /// `spare_bytes` is what they will probably take together, or 0 if there is no room to set that aside in
  /// vain.
  virtual int begin(const SweepInputs& inputs, int blocks, Index spare_bytes) = 0;

  /// Starts a block. Calls never overlap.
  virtual void submit(int slot, const Footprints& block) = 0;

  /// Lends the block that was submitted to `work`. Calls for different slots overlap.
  virtual void lend(int slot, const Footprints& block, const std::function<void(Matcher&)>& work) = 0;
};

[[nodiscard]] std::unique_ptr<Backend> cpu_backend(int threads);
[[nodiscard]] std::unique_ptr<Backend> cuda_backend(int device, int threads);

}  // namespace subpix::offsets
