// Where the job meets a device: a block of windows goes in, and their matches come out.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/watch.h"
#include "offsets/setup.h"

namespace subpix::offsets {

struct Input {
  const ImageSource* source = nullptr;
  dsp::FillRule fill;
};

struct Job {
  Setup setup;
  Input reference;
  Input secondary;
};

/// A rectangle of the grid, with all that a back end needs to know of it.
struct Block {
  Rect place;                   ///< In windows.
  std::vector<Window> windows;  ///< Row by row.
  std::vector<Cell> cells;      ///< Row by row; empty if every window is skipped.
  Footprint reference;
  Footprint secondary;
};

/// A device's speeds, in nanoseconds, from which the strategy is chosen.
struct SearchCosts {
  Size direct_cell_tile;  ///< The direct kernel rounds a cell up to multiples of this,
  Size direct_lag_tile;   ///< and the lags to multiples of this.
  double direct_product;
  double fft_butterfly;  ///< For each of n log2(n), n being the padded chip's area.
  double fft_start;      ///< Once for a run.
  double cell;           ///< Fixed, for each cell.
  double cell_sample;    ///< For each sample of a chip, and each lag of a cell: levels and box sums.
  double join;           ///< For each lag of each cell of each window.
};

struct Traits {
  SearchCosts costs;
  Size block_pixels;     ///< The block that runs fastest.
  Index block_bytes;     ///< The most memory that one block should take.
  int most_blocks;       ///< How many blocks are worth computing at once.
  bool keeps_all_cells;  ///< Or only the rows of cells that one row of windows needs.
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual Traits traits(Size search) const = 0;

  /// Finding out may take time, so ask only if the FFT is wanted.
  [[nodiscard]] virtual bool has_fft() const = 0;

  /// Prepares for a run that computes up to `blocks` blocks at once. Returns how many slots it will accept.
  virtual int begin(const Job& job, int blocks) = 0;

  /// Starts a block. Calls never overlap.
  virtual void submit(int slot, const Block& block) = 0;

  /// Finishes it, giving a match for each window and counting them. Calls for different slots overlap.
  virtual void collect(int slot, const Block& block, std::span<Match> out, Watch& watch) = 0;
};

[[nodiscard]] std::unique_ptr<Backend> cpu_backend(int threads);
[[nodiscard]] std::unique_ptr<Backend> cuda_backend(int device, int threads);

}  // namespace subpix::offsets
